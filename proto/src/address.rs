//! Bus addresses, addressed messages, and batching to fit the bus's size limit.

use bytes::Bytes;
use prost::Message;
use throng_spatial::RegionId;

use crate::bus::{Envelope, envelope::Body};

/// The size limit of a batch. A batch plus one more item of any kind is still under the bus's limit of a megabyte.
const BATCH_BYTES: usize = 256 * 1024;

/// The region that takes over the unacknowledged events of the regions that a migration retires. Every world has it.
pub const EVENT_FALLBACK_REGION: RegionId = RegionId(0);

/// The region that gave an event this id.
pub fn event_origin(id: u64) -> RegionId {
    RegionId((id >> u32::BITS) as u32)
}

/// The destination of a bus message. NATS subjects are built from numbers only, never from user-supplied text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    /// The node with this incarnation.
    Node(u64),
    AllNodes,
    /// Whichever node owns this region, or believes that it does.
    Region(RegionId),
    /// The gateway with this incarnation.
    Gateway(u64),
    AllGateways,
    Coordinator,
}

impl Address {
    pub fn subject(self) -> String {
        match self {
            Address::Node(incarnation) => format!("throng.bus.node.{incarnation:x}"),
            Address::AllNodes => "throng.bus.nodes".to_owned(),
            Address::Region(region) => format!("throng.bus.region.{region}"),
            Address::Gateway(incarnation) => format!("throng.bus.gateway.{incarnation:x}"),
            Address::AllGateways => "throng.bus.gateways".to_owned(),
            Address::Coordinator => "throng.bus.coordinator".to_owned(),
        }
    }
}

/// An encoded [`Envelope`] and its destination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BusMessage {
    pub to: Address,
    pub payload: Bytes,
}

impl BusMessage {
    pub fn new(sender: u64, to: Address, body: Body) -> BusMessage {
        BusMessage { to, payload: Envelope { sender, body: Some(body) }.encode_to_vec().into() }
    }
}

/// Splits `items` into batches that each fit one bus message. `bytes` gives an upper bound on an item's encoded size.
pub fn batches<T>(
    items: impl IntoIterator<Item = T>,
    bytes: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter().peekable();
    std::iter::from_fn(move || {
        let mut batch = vec![items.next()?];
        let mut size = bytes(&batch[0]);
        while let Some(item) = items.next_if(|item| size + bytes(item) <= BATCH_BYTES) {
            size += bytes(&item);
            batch.push(item);
        }
        Some(batch)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_order_and_give_a_large_item_its_own() {
        let sizes = [1, BATCH_BYTES - 1, 1, BATCH_BYTES + 1, 2];
        let cut: Vec<_> = batches(sizes, |&size| size).collect();
        assert_eq!(cut, [vec![1, BATCH_BYTES - 1], vec![1], vec![BATCH_BYTES + 1], vec![2]]);
    }
}
