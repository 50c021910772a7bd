//! Finds out whether any node is running, without a coordinator to ask.

use std::time::Duration;

use throng_cluster::{Bus, BusError};
use throng_proto::bus::{Subscription, envelope::Body};
use throng_proto::{Address, BusMessage};
use tokio_stream::StreamExt;

/// A node announces its regions to a subscriber every second.
const LISTEN: Duration = Duration::from_millis(1500);
/// The probe subscribes as a gateway with this incarnation.
const PROBE: u64 = 0;

/// Whether a node announces regions. A node that has no region, is paused or is cut off goes unnoticed.
pub async fn is_any_node_running(bus: &dyn Bus) -> Result<bool, BusError> {
    let mut announcements = bus.subscribe(&Address::Gateway(PROBE).subject()).await?;
    let subscription = Body::Subscription(Subscription { everything: true, regions: Vec::new() });
    let message = BusMessage::new(PROBE, Address::AllNodes, subscription);
    bus.publish(&message.to.subject(), message.payload).await?;
    Ok(tokio::time::timeout(LISTEN, announcements.next()).await.is_ok_and(|first| first.is_some()))
}
