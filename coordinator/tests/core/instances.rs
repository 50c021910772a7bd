//! The limits on instances. Their lives are tested on the whole cluster, in the testbed.

use prost::Message;
use throng_coordinator::{Coordinator, MAX_INSTANCES, summarize};
use throng_proto::bus::commands::{Order, order::What};
use throng_proto::bus::{Commands, Envelope, envelope::Body};
use throng_proto::coordinator::StoredState;
use throng_proto::game::{Command, Outcome, command::Kind, refusal::Reason};
use throng_proto::{Address, Letter};
use throng_spatial::SpaceId;
use throng_world::{Files, World};

const SECOND_US: u64 = 1_000_000;

/// A coordinator whose every instance is claimed as soon as it is stored.
struct Desk {
    coordinator: Coordinator,
    now_us: u64,
}

impl Desk {
    fn new(stored: StoredState) -> Desk {
        let text = "size: 100m\nmaps: { crypt: { instanced: true, size: 30m } }\n";
        let world = World::compile(&Files::from_texts([("world.yaml".into(), text.into())])).unwrap();
        Desk { coordinator: Coordinator::new(&summarize(&world, 1), stored, 0), now_us: 0 }
    }

    fn send(&mut self, commands: impl Iterator<Item = u64>, kind: Kind, expires_tick: u64) -> Vec<Outcome> {
        let order = |command| Order {
            expires_tick,
            what: Some(What::Command(Command { command, kind: Some(kind.clone()), ..Default::default() })),
            ..Default::default()
        };
        let body = Body::Commands(Commands { orders: commands.map(order).collect(), ..Default::default() });
        self.coordinator.handle_letter(self.now_us, &Letter::new(7, Address::Coordinator, body).payload);
        if let Some(mut state) = self.coordinator.poll_state() {
            state.regions.iter_mut().for_each(|region| region.existed = true);
            self.coordinator.handle_stored(state);
        }
        let letters = self.coordinator.poll_letters(self.now_us).into_iter();
        let answers = letters.filter_map(|letter| match Envelope::decode(letter.payload).unwrap().body {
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
    let mut desk = Desk::new(StoredState {
        regions: regions.collect(),
        instances_created: limit as u32 - 1,
        ..Default::default()
    });
    let [last, refused] = <[Outcome; 2]>::try_from(desk.create(1..=2)).unwrap();
    assert_eq!((last.refusal, refused.refusal.clone().unwrap().reason()), (None, Reason::OverLimit));
    assert_eq!(refused.refusal.unwrap().message, "there are 4096 instances, which is the limit");
    assert_eq!(desk.coordinator.instance_count(), MAX_INSTANCES);
}

#[test]
fn creation_is_refused_once_the_last_id_is_used() {
    let instances_created = SpaceId::LAST_INSTANCE.0 - SpaceId::FIRST_INSTANCE.0;
    let outcomes = Desk::new(StoredState { instances_created, ..Default::default() }).create(1..=2);
    assert_eq!(outcomes[0].space, SpaceId::LAST_INSTANCE.0);
    assert_eq!((outcomes[1].space, outcomes[1].refusal.clone().unwrap().reason()), (0, Reason::OverLimit));
}

#[test]
fn repeat_gets_its_first_answer_even_after_the_instance_is_destroyed() {
    let mut desk = Desk::new(StoredState::default());
    let created = desk.create(1..=1);
    let destroy = Kind::DestroyInstance(created[0].space);
    let destroyed = desk.send(2..=2, destroy.clone(), 100);
    assert_eq!(destroyed[0].refusal, None);
    assert_eq!((desk.create(1..=1), desk.send(2..=2, destroy, 100)), (created, destroyed));
    assert_eq!(desk.coordinator.instance_count(), 1);
}

#[test]
fn flood_of_commands_waits_for_room_and_an_expired_one_does_nothing() {
    let mut desk = Desk::new(StoredState::default());
    assert_eq!(desk.send(1..=5000, Kind::DestroyInstance(1), 100).len(), 4096);
    assert_eq!(desk.create(6000..=6000), []);
    desk.now_us = 13 * SECOND_US;
    desk.coordinator.decide(desk.now_us);
    assert_eq!(desk.send(6001..=6001, Kind::CreateInstance("crypt".to_owned()), 100), []);
    assert_eq!(desk.create(6000..=6000)[0].space, SpaceId::FIRST_INSTANCE.0);
}
