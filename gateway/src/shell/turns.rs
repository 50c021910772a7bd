use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;

/// A queue in which addresses take turns, however much each has waiting.
pub struct Turns<T> {
    order: VecDeque<IpAddr>,
    /// None is empty.
    queues: HashMap<IpAddr, VecDeque<T>>,
}

impl<T> Default for Turns<T> {
    fn default() -> Turns<T> {
        Turns { order: VecDeque::new(), queues: HashMap::new() }
    }
}

impl<T> Turns<T> {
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
    fn latecomer_waits_for_one_of_a_rush_and_not_for_all() {
        let mut turns = Turns::default();
        (0..4).for_each(|number| turns.push([192, 0, 2, 1].into(), number));
        turns.push([192, 0, 2, 2].into(), 100);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| turns.pop())), [0, 100, 1, 2, 3]);
        assert!(turns.is_empty() && turns.queues.is_empty());
    }
}
