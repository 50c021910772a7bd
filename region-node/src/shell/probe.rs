//! Finds out whether any node is running, without a coordinator to ask.

use std::time::Duration;

use prost::Message;
use throng_cluster::{Bus, BusError};
use throng_proto::Address;
use throng_proto::bus::{Envelope, envelope::Body};
use tokio_stream::StreamExt;

/// A node announces its regions every second.
const LISTEN: Duration = Duration::from_millis(1500);

/// Whether a node announces regions. A node that has no region, is paused or is cut off goes unnoticed.
pub async fn is_any_node_running(bus: &dyn Bus) -> Result<bool, BusError> {
    let mut messages = bus.subscribe(&Address::AllGateways.subject()).await?;
    let announcement = messages.any(|payload| {
        matches!(Envelope::decode(payload).unwrap_or_default().body, Some(Body::Ownerships(_)))
    });
    Ok(tokio::time::timeout(LISTEN, announcement).await.unwrap_or(false))
}
