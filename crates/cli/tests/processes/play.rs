//! Clients over real QUIC, with the referee as their game server.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use throng_client::{
    Client, CloseCode, ConnectError, Disconnect, Entity, EntityId, Event, Input, PlayerId, Vec3,
};
use throng_wire::{Ticket, TicketKey};

use crate::harness::worlds::{DEN, MEADOW, SHEEP};
use crate::harness::{Cluster, Process, TestEnv, assert_mentions, sign, start, ticket, wait_for, wait_until};

fn player(id: u64) -> EntityId {
    EntityId::Player(PlayerId(id))
}

fn in_view(client: &mut Client) -> BTreeSet<EntityId> {
    client.view().entities().map(Entity::id).collect()
}

#[track_caller]
fn wait_for_entity(client: &mut Client, id: EntityId) -> Entity {
    wait_for(&format!("{id:?} to be in view"), || client.view().get(id).cloned(), Option::is_some).unwrap()
}

#[track_caller]
fn position(client: &mut Client, id: EntityId) -> Vec3 {
    wait_for_entity(client, id).position_at(client.render_time())
}

/// Walks east or west, whichever has room, until the client sees its player 4 m on. Returns the starting position.
#[track_caller]
fn walk(client: &mut Client) -> Vec3 {
    let me = EntityId::Player(client.welcome().player);
    let from = position(client, me);
    let direction: i8 = if from.x < client.welcome().bounds.centre().x { 1 } else { -1 };
    client.set_input(Input { movement: [127 * direction, 0], ..Input::default() }).unwrap();
    wait_for(
        "the player to walk",
        || position(client, me),
        |now| (now.x - from.x) * f32::from(direction) > 4.0,
    );
    client.set_input(Input::default()).unwrap();
    from
}

#[track_caller]
fn assert_refused(gateway: &Process, ticket: &str, why: &str) {
    match gateway.join(ticket) {
        Err(ConnectError::Refused { code: Some(CloseCode::BadTicket), reason }) => {
            assert_mentions(&reason, &[why])
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn bad_ticket_is_refused_with_its_reason() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let gateway = &cluster.gateway;
    assert_refused(gateway, "let me in", "malformed");
    assert_refused(gateway, &TicketKey::new("a guess").sign(&ticket(1)), "signature is wrong");
    assert_refused(gateway, &sign(&Ticket { expires_at_s: 1_000_000, ..ticket(1) }), "expired");

    let good = start("ticket --player 1 --lifetime 5min").exits_with(0).stdout();
    let first = gateway.join(good.trim()).unwrap();
    assert_refused(gateway, good.trim(), "already been used");
    let refusals = || gateway.metric(r#"throng_packets_rejected_total{reason="bad_ticket"}"#);
    wait_for("the refusals to be counted", refusals, |&count| count == 4);
    assert_eq!(first.disconnect_reason(), None);
}

#[test]
fn player_walks_is_hunted_and_kills_the_hunter() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a", "b"]);
    let _referee = cluster.referee();
    let mut client = cluster.gateway.join(&sign(&ticket(1))).unwrap();
    let from = walk(&mut client);
    assert!(from.x > 75.0, "the wolf has to cross a border to reach {from}");

    wait_for("a bite", || wait_for_entity(&mut client, player(1)).vitals(), |vitals| vitals.health < u8::MAX);
    let npc_in_view = |client: &mut Client| in_view(client).into_iter().find(|&id| id != player(1));
    let wolf = wait_for("the wolf", || npc_in_view(&mut client), Option::is_some).unwrap();
    let gap_m = || position(&mut client, wolf).distance(position(&mut client, player(1)));
    wait_for("the wolf to be at its heels", gap_m, |&gap_m| gap_m < 3.0);

    client.set_input(Input { buttons: 1, ..Input::default() }).unwrap();
    let (mut deaths, mut messages) = (Vec::new(), Vec::new());
    wait_until("a death and a score", || {
        while let Some(event) = client.poll_event() {
            match event {
                Event::Died(death) => deaths.push((EntityId::Npc(death.npc), death.life, death.killer)),
                Event::Message(bytes) => messages.push(serde_json::from_slice::<Value>(&bytes).unwrap()),
                _ => {}
            }
        }
        messages.retain(|message| message["type"] == "score");
        !deaths.is_empty() && !messages.is_empty()
    });
    assert_eq!(deaths, [(wolf, 1, Some(PlayerId(1)))]);
    assert_eq!(messages, [json!({"type": "score", "score": 1})]);
    wait_until("the corpse", || wait_for_entity(&mut client, wolf).is_dead());
    assert_eq!(cluster.audit().exits_with(0).json()["dead"], 1);
}

#[test]
fn spectator_sees_what_its_player_sees_and_is_not_seen() {
    let cluster = Cluster::start(TestEnv::new(&MEADOW.replace("view: 400m", "view: 80m")), &["a"]);
    let _referee = cluster.referee();
    let mut followed = cluster.gateway.join(&sign(&ticket(1))).unwrap();
    // The referee starts these two within a few metres of each other, and player 2 far from both.
    const NEIGHBOUR: u64 = 1 + 7739;
    let mut lurker = cluster.gateway.join(&sign(&Ticket { spectator: true, ..ticket(NEIGHBOUR) })).unwrap();
    let follower = Ticket { spectator: true, follow: Some(PlayerId(1)), ..ticket(2) };
    let mut follower = cluster.gateway.join(&sign(&follower)).unwrap();
    wait_for_entity(&mut lurker, player(1));
    walk(&mut followed);

    // Near the edge of a view, its contents depend on when the client joined, so compare only the middle.
    let centre = position(&mut followed, player(1));
    let well_in_view = |client: &mut Client| -> BTreeSet<EntityId> {
        let is_near = |entity: &&Entity| entity.segment().to().distance(centre) < 60.0;
        client.view().entities().filter(is_near).map(Entity::id).collect()
    };
    let views = || (well_in_view(&mut followed), well_in_view(&mut follower));
    let (seen, _) = wait_for("equal views", views, |(own, shared)| own == shared && own.len() > 5);
    assert!(seen.contains(&player(1)) && (in_view(&mut follower).len() as u64) < SHEEP);
    let players: Vec<_> =
        in_view(&mut followed).into_iter().filter(|id| matches!(id, EntityId::Player(_))).collect();
    assert_eq!(players, [player(1)]);
}

#[test]
fn two_gateways_serve_one_world() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let (_referee, other_gateway) = (cluster.referee(), cluster.env.gateway().ready());
    let mut here = cluster.gateway.join(&sign(&ticket(1))).unwrap();
    let spent = sign(&ticket(2));
    let mut there = other_gateway.join(&spent).unwrap();
    for client in [&mut here, &mut there] {
        wait_for(
            "every sheep and both players",
            || in_view(client).len() as u64,
            |&count| count == SHEEP + 2,
        );
    }
    let from = walk(&mut there);
    wait_for(
        "the walk to be seen from afar",
        || position(&mut here, player(2)),
        |now| now.distance(from) > 3.0,
    );
    wait_for(
        "both to be counted",
        || cluster.status(),
        |status| status["gateways"] == 2 && status["clients"] == 2,
    );

    assert_refused(&cluster.gateway, &spent, "already been used");
    let _moved_over = cluster.gateway.join(&sign(&ticket(2))).unwrap();
    assert_closed(&there, CloseCode::Replaced);
}

#[test]
fn stopping_gateway_tells_its_clients_why() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let client = cluster.gateway.join(&sign(&ticket(1))).unwrap();
    cluster.gateway.stop();
    assert_closed(&client, CloseCode::Stopping);
}

#[track_caller]
fn assert_closed(client: &Client, expected: CloseCode) {
    let reason = wait_for("the connection to end", || client.disconnect_reason(), Option::is_some).unwrap();
    assert!(matches!(reason, Disconnect::Closed { code, .. } if *code == Some(expected)), "{reason:?}");
}
