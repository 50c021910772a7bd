//! The limits on instances. The testbed tests their lifecycle on a whole cluster.

use prost::Message;
use throng_coordinator::{Coordinator, MAX_INSTANCES};
use throng_proto::bus::commands::{RoutedCommand, routed_command::What};
use throng_proto::bus::{Commands, Envelope, envelope::Body};
use throng_proto::coordinator::StoredState;
use throng_proto::game::{Command, Outcome, command::Kind, refusal::Reason};
use throng_proto::{Address, BusMessage};
use throng_spatial::SpaceId;

use crate::harness::first_version;

const SECOND_US: u64 = 1_000_000;

/// A coordinator whose every instance is claimed as soon as it is stored.
struct InstanceHarness {
    coordinator: Coordinator,
    now_us: u64,
}

impl InstanceHarness {
    fn new(stored: StoredState) -> InstanceHarness {
        let text = "size: 100m\nmaps: { crypt: { instanced: true, size: 30m } }\n";
        InstanceHarness { coordinator: Coordinator::new(first_version(text), stored, 0), now_us: 0 }
    }

    fn send(&mut self, commands: impl Iterator<Item = u64>, kind: Kind, expires_tick: u64) -> Vec<Outcome> {
        let routed = |command| RoutedCommand {
            expires_tick,
            what: Some(What::Command(Command { command, kind: Some(kind.clone()), ..Default::default() })),
            ..Default::default()
        };
        let body = Body::Commands(Commands {
            routed_commands: commands.map(routed).collect(),
            ..Default::default()
        });
        self.coordinator.handle_message(self.now_us, &BusMessage::new(7, Address::Coordinator, body).payload);
        if let Some(mut state) = self.coordinator.poll_state() {
            state.regions.iter_mut().for_each(|region| region.existed = true);
            self.coordinator.handle_stored(state);
        }
        let messages = self.coordinator.poll_messages(self.now_us).into_iter();
        let answers = messages.filter_map(|message| match Envelope::decode(message.payload).unwrap().body {
            Some(Body::Outcomes(outcomes)) => Some(outcomes.outcomes),
            _ => None,
        });
        answers.flatten().filter_map(|answer| answer.outcome).collect()
    }

    fn create(&mut self, commands: impl Iterator<Item = u64>) -> Vec<Outcome> {
        self.send(commands, Kind::CreateInstance("Crypt".to_owned()), self.now_us / 100_000 + 100)
    }
}

#[test]
fn creation_past_the_limit_is_refused() {
    let limit = MAX_INSTANCES as u64;
    let regions = (0..limit as u32 - 1).map(|number| throng_proto::coordinator::stored_state::Region {
        region: SpaceId::FIRST_INSTANCE.0 + number,
        map: 1,
        ..Default::default()
    });
    let mut harness = InstanceHarness::new(StoredState {
        regions: regions.collect(),
        instances_created: limit as u32 - 1,
        ..Default::default()
    });
    let [last, refused] = <[Outcome; 2]>::try_from(harness.create(1..=2)).unwrap();
    assert_eq!((last.refusal, refused.refusal.clone().unwrap().reason()), (None, Reason::OverLimit));
    assert_eq!(refused.refusal.unwrap().message, "there are 4096 instances, which is the limit");
    assert_eq!(harness.coordinator.instance_count(), MAX_INSTANCES);
}

#[test]
fn creation_is_refused_once_the_last_id_is_used() {
    let instances_created = SpaceId::LAST_INSTANCE.0 - SpaceId::FIRST_INSTANCE.0;
    let outcomes =
        InstanceHarness::new(StoredState { instances_created, ..Default::default() }).create(1..=2);
    assert_eq!(outcomes[0].space, SpaceId::LAST_INSTANCE.0);
    assert_eq!((outcomes[1].space, outcomes[1].refusal.clone().unwrap().reason()), (0, Reason::OverLimit));
}

#[test]
fn repeat_gets_its_first_answer_even_after_the_instance_is_destroyed() {
    let mut harness = InstanceHarness::new(StoredState::default());
    let created = harness.create(1..=1);
    let destroy = Kind::DestroyInstance(created[0].space);
    let destroyed = harness.send(2..=2, destroy.clone(), 100);
    assert_eq!(destroyed[0].refusal, None);
    assert_eq!((harness.create(1..=1), harness.send(2..=2, destroy, 100)), (created, destroyed));
    assert_eq!(harness.coordinator.instance_count(), 1);
}

#[test]
fn flood_of_commands_waits_for_room_and_an_expired_one_does_nothing() {
    let mut harness = InstanceHarness::new(StoredState::default());
    assert_eq!(harness.send(1..=5000, Kind::DestroyInstance(1), 100).len(), 4096);
    assert_eq!(harness.create(6000..=6000), []);
    harness.now_us = 13 * SECOND_US;
    harness.coordinator.decide(harness.now_us);
    assert_eq!(harness.send(6001..=6001, Kind::CreateInstance("crypt".to_owned()), 100), []);
    assert_eq!(harness.create(6000..=6000)[0].space, SpaceId::FIRST_INSTANCE.0);
}
