//! Checks that each applied order ends in exactly one `OrderEnded`, and that no other order takes effect.

use std::collections::BTreeMap;

use throng_proto::game::{Event, event::Kind, outcome::Result};

use super::logs::RecordDelta;
use super::{Checker, PendingViolations};
use crate::fault_sim::{Counter, Run};

#[derive(Default)]
struct Order {
    /// A log has held the order or its ending.
    is_stored: bool,
    was_rejected: bool,
    /// The id of the stored event that ends the order.
    ending: Option<u64>,
    is_ending_reported: bool,
}

/// By command number.
#[derive(Default)]
pub struct Orders(BTreeMap<u64, Order>);

impl Orders {
    pub fn handle_delta(&mut self, delta: &RecordDelta, run: &mut Run) {
        for (command, id) in delta.events.iter().filter_map(ending) {
            let order = self.record_effect(command, run);
            match order.ending.replace(id) {
                None => run.count(Counter::OrdersEnded, 1),
                Some(first) if first == id => {}
                Some(_) => fail(run, command, "has ended twice"),
            }
        }
        let on_routes = delta.npcs.iter().flat_map(|(_, after)| after).filter(|npc| npc.has_route_order);
        run.count(Counter::RouteOrdersStored, on_routes.count());
        for command in delta.npcs.iter().filter_map(|(_, after)| after.as_ref()?.order) {
            if self.record_effect(command, run).ending.is_some() {
                fail(run, command, "has ended, and is being obeyed again");
            }
        }
    }

    fn record_effect(&mut self, command: u64, run: &mut Run) -> &mut Order {
        let order = self.0.entry(command).or_default();
        order.is_stored = true;
        if order.was_rejected {
            fail(run, command, "was turned down, and has taken effect");
        }
        order
    }

    pub fn handle_outcome(&mut self, command: u64, result: Result, run: &mut Run) {
        let order = self.0.entry(command).or_default();
        order.was_rejected |= result != Result::Applied;
        if order.is_stored != (result == Result::Applied) {
            let stored = if order.is_stored { "is" } else { "is not" };
            fail(run, command, &format!("is answered {result:?}, and {stored} stored"));
        }
    }

    pub fn handle_event(&mut self, event: &Event, run: &mut Run) {
        let Some((command, id)) = ending(event) else { return };
        let order = self.0.entry(command).or_default();
        order.is_ending_reported = true;
        if order.ending != Some(id) {
            fail(run, command, "has an ending that the game server heard of, and that is not stored");
        }
    }

    /// Every order has a timeout, so each must end once faults have stopped.
    pub fn check(&self, pending: &mut PendingViolations) {
        for (&command, order) in
            self.0.iter().filter(|(_, order)| order.is_stored && !order.is_ending_reported)
        {
            let what =
                if order.ending.is_some() { "has an ending that is never reported" } else { "never ends" };
            pending.insert((Checker::OrdersEndOnce, [command, 0]), format!("order {command} {what}"));
        }
    }
}

/// The command of the order that the event ends, and the event's id.
fn ending(event: &Event) -> Option<(u64, u64)> {
    if let Some(Kind::OrderEnded(ended)) = &event.kind { Some((ended.command, event.id)) } else { None }
}

fn fail(run: &mut Run, command: u64, what: &str) {
    run.fail(Checker::OrdersEndOnce, format!("order {command} {what}"));
}
