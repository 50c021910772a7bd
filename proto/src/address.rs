use bytes::Bytes;
use prost::Message;
use throng_spatial::RegionId;

use crate::bus::{Envelope, envelope::Body};

/// A batch grows to this size. With one more item of any kind it is still under the bus's limit of a megabyte.
const BATCH_BYTES: usize = 256 * 1024;

/// Where a bus message goes. Subjects are made of numbers alone, never of anyone's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    /// By incarnation.
    Node(u64),
    AllNodes,
    /// Whichever node holds it, or believes that it does.
    Region(RegionId),
    /// By incarnation.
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

/// An encoded [`Envelope`], addressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Letter {
    pub to: Address,
    pub payload: Bytes,
}

impl Letter {
    pub fn new(sender: u64, to: Address, body: Body) -> Letter {
        Letter { to, payload: Envelope { sender, body: Some(body) }.encode_to_vec().into() }
    }
}

/// Cuts `items` into runs that each fit one bus message, given an upper bound on each item's encoded size.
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
