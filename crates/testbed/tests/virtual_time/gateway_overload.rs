//! What an overloaded gateway sheds at each degradation level.

use std::time::Duration;

use throng_wire::CloseCode;

use crate::harness::*;
use crate::picture::{Picture, SWARM};

const CENTRE: Vec2 = Vec2::new(200.0, 200.0);
/// A load that neither raises the level nor lowers it.
const STEADY_PERCENT: u64 = 70;

fn be_busy(test: &mut TestGame, busy: Duration) {
    test.cluster.with_gateway(0, |gateway, _| gateway.record_busy(busy, Duration::ZERO));
}

fn level(test: &mut TestGame) -> u8 {
    test.cluster.with_gateway(0, |gateway, _| gateway.degradation_level())
}

/// Brings the gateway to a level, and keeps it there until views have their new size.
fn overload(test: &mut TestGame, to_level: u8) {
    for _ in 0..50 {
        let percent = if level(test) < to_level { 82 } else { STEADY_PERCENT };
        be_busy(test, Duration::from_millis(percent));
        test.tick();
    }
    assert_eq!(level(test), to_level);
}

#[test]
fn far_updates_go_first_and_then_the_view_but_never_what_is_near() {
    let mut test = TestGame::new(SWARM);
    let client = test.join(1, CENTRE);
    let seen = [0, 1, 2, 3].map(|level| {
        overload(&mut test, level);
        let bytes = test.bytes_to_clients;
        let busy = |test: &mut TestGame| be_busy(test, Duration::from_millis(STEADY_PERCENT));
        let picture = Picture::watch(&mut test, client, CENTRE, 60, busy);
        assert!(picture.near_checked > 500 && picture.near_error_m == 0.0, "level {level}: {picture:?}");
        assert!(picture.longest_wait_ticks <= 50, "level {level}: {picture:?}");
        (test.bytes_to_clients - bytes, test.npcs_in_view(client))
    });
    let [bytes, npcs] = [seen.map(|it| it.0 as usize), seen.map(|it| it.1)];
    assert!(bytes.is_sorted_by(|more, fewer| more > fewer), "{bytes:?}");
    assert!(npcs[1] > 2200 && npcs[2] < npcs[1] / 3 && npcs[3] < npcs[2] / 3, "{npcs:?}");

    test.until("the level is 0", |test| level(test) == 0);
    test.seconds(2);
    assert!(test.npcs_in_view(client) > 2200 && test.closed(client).is_none());
}

#[test]
fn at_the_top_level_a_login_is_refused_with_its_ticket_unused_and_the_game_goes_on() {
    let mut test = TestGame::with(SWARM, ClusterOptions { gateways: 2, ..Default::default() });
    let client = test.join(1, CENTRE);
    overload(&mut test, 3);
    let loads = test.cluster.status().gateway_loads;
    let loads =
        Vec::from_iter(loads.iter().map(|it| (it.clients, (it.load * 100.0).round(), it.degradation_level)));
    assert_eq!(loads, [(1, STEADY_PERCENT as f32, 3), (0, 0.0, 0)]);

    let now = test.cluster.now();
    let distance = |(_, _, members): &(_, _, &[Npc])| members[0].motion.ground(now).distance(CENTRE) as u32;
    let nearest = test.cluster.groups().min_by_key(distance).unwrap().1.id;
    test.hit(1, nearest, 1, 1000.0);
    let ticket = test.cluster.ticket(PlayerId(2), |_| {});
    let refused = test.connect(0, &ticket);
    test.tick();
    let (code, reason) = test.closed(refused).unwrap();
    assert!(*code == CloseCode::Full && reason.contains("overloaded"), "{reason}");
    let elsewhere = test.connect(1, &ticket);
    (0..3).for_each(|_| test.tick());
    assert!(test.session(elsewhere).welcome().is_some() && level(&mut test) == 3);
    assert!(
        test.take_events(client)
            .iter()
            .any(|event| matches!(event, Event::Died(death) if death.npc == nearest))
    );
    assert_eq!(test.received(|response| &response.deaths).len(), 1);
}
