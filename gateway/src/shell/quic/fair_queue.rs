//! A fair queue for the handshakes of different addresses.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;

/// A queue that serves addresses round-robin, however many items each address has queued.
pub struct FairQueue<T> {
    order: VecDeque<IpAddr>,
    /// A queue is removed as soon as it is empty.
    queues: HashMap<IpAddr, VecDeque<T>>,
}

impl<T> Default for FairQueue<T> {
    fn default() -> FairQueue<T> {
        FairQueue { order: VecDeque::new(), queues: HashMap::new() }
    }
}

impl<T> FairQueue<T> {
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub fn push(&mut self, address: IpAddr, item: T) {
        let queue = self.queues.entry(address).or_default();
        if queue.is_empty() {
            self.order.push_back(address);
        }
        queue.push_back(item);
    }

    pub fn pop(&mut self) -> Option<T> {
        let address = self.order.pop_front()?;
        let Entry::Occupied(mut queue) = self.queues.entry(address) else { return None };
        let item = queue.get_mut().pop_front();
        if queue.get().is_empty() {
            queue.remove();
        } else {
            self.order.push_back(address);
        }
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_address_waits_for_only_one_item_of_a_burst() {
        let mut queue = FairQueue::default();
        (0..4).for_each(|number| queue.push([192, 0, 2, 1].into(), number));
        queue.push([192, 0, 2, 2].into(), 100);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| queue.pop())), [0, 100, 1, 2, 3]);
        assert!(queue.is_empty() && queue.queues.is_empty());
    }
}
