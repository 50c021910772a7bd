//! Changes of space, and doors.

mod harness;

use harness::*;
use throng_client::*;
use throng_wire::ServerMessage;

const CRYPT: SpaceId = SpaceId(65_536);

fn space(id: SpaceId, shut_doors: &[&str]) -> ServerMessage {
    let doors = shut_doors.iter().map(|&name| name.to_owned()).collect();
    ServerMessage::Space(SpaceInfo::new(id, format!("map {id}"), Vec2::splat(40.0), doors))
}

fn with_a_wolf_in_space_3() -> Harness {
    let mut game = Harness::joined();
    game.send_message(space(SpaceId(3), &[]));
    game.send(&[(0, enter(WOLF, eastwards()))]);
    assert_eq!(game.events(), [Event::EnteredSpace(SpaceId(3)), Event::Entered(WOLF)]);
    game.space = CRYPT;
    game
}

fn described(game: &Harness) -> Option<SpaceId> {
    game.session.view().space_info().map(|info| info.id)
}

#[test]
fn the_old_map_stays_with_the_old_entities_until_a_snapshot_of_the_new_space_clears_them() {
    let mut game = with_a_wolf_in_space_3();
    game.send_message(space(CRYPT, &[]));
    assert_eq!((described(&game), game.events()), (Some(SpaceId(3)), vec![]));
    game.send(&[(1, enter(BOAR, eastwards()))]);
    assert_eq!(game.events(), [Event::Left(WOLF), Event::EnteredSpace(CRYPT), Event::Entered(BOAR)]);
    assert_eq!((described(&game), game.session.view().len()), (Some(CRYPT), 1));
}

#[test]
fn entities_that_come_first_are_never_shown_on_the_old_map() {
    let mut game = with_a_wolf_in_space_3();
    game.send(&[(1, enter(BOAR, eastwards()))]);
    game.send_message(space(SpaceId(3), &["late"]));
    assert_eq!((described(&game), game.events()), (None, vec![Event::Left(WOLF), Event::Entered(BOAR)]));
    game.send_message(space(CRYPT, &[]));
    assert_eq!((described(&game), game.events()), (Some(CRYPT), vec![Event::EnteredSpace(CRYPT)]));
}

#[test]
fn a_door_that_moves_raises_one_event() {
    let mut game = with_a_wolf_in_space_3();
    game.send_message(space(SpaceId(3), &["gate"]));
    game.send_message(space(SpaceId(3), &["gate"]));
    assert_eq!(game.events(), [Event::DoorsMoved]);
    assert_eq!(game.session.view().space_info().unwrap().shut_doors, ["gate"]);
}
