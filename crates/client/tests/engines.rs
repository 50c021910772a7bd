//! Points and directions in a world that names an engine.

mod harness;

use harness::*;
use throng_client::*;
use throng_spatial::AimedShape;
use throng_wire::{Addition, ServerMessage};

/// For each engine, where its editor shows the native point (3, 4, 5), and the native y axis.
const EDITORS: [(Engine, Vec3, Vec3); 5] = [
    (Engine::Native, Vec3::new(3.0, 4.0, 5.0), Vec3::Y),
    (Engine::Unity, Vec3::new(3.0, 5.0, -4.0), Vec3::NEG_Z),
    (Engine::Unreal, Vec3::new(300.0, 400.0, 500.0), Vec3::Y),
    (Engine::Godot, Vec3::new(3.0, 5.0, 4.0), Vec3::Z),
    (Engine::Blender, Vec3::new(3.0, -4.0, 5.0), Vec3::NEG_Y),
];
const POINT: Vec3 = EDITORS[0].1;

fn joined_with(engine: Engine) -> Harness {
    let mut welcome = welcome();
    (welcome.engine, welcome.bounds) = (engine, Rect::new(Vec2::ZERO, POINT.truncate()));
    Harness::welcomed(welcome)
}

#[test]
fn an_entity_is_where_the_editor_would_show_it_and_faces_its_walk() {
    for (engine, point, forward) in EDITORS {
        let mut game = joined_with(engine);
        let segment = walk(POINT, POINT + Vec3::Y * 10.0, ORIGIN);
        game.send(&[(0, enter(WOLF, segment))]);
        let (wolf, metre) = (game.wolf(), forward * engine.units_per_metre());
        assert_eq!(wolf.position_at(ORIGIN.into()), point, "{engine:?}");
        assert!(
            wolf.position_at(ORIGIN.after(20).into()).abs_diff_eq(point + 5.0 * metre, 1e-3),
            "{engine:?}"
        );
        assert_eq!((wolf.segment().from(), wolf.segment().to()), (point, point + 10.0 * metre));
        assert_eq!(wolf.segment().arrival(), segment.arrival());
        assert!(wolf.forward_at(ORIGIN.into()).abs_diff_eq(forward, 1e-6), "{engine:?}");
        assert!(wolf.facing_at(ORIGIN.into()).abs_diff_eq(engine.ground(forward), 1e-6), "{engine:?}");

        game.events();
        game.send(&[(0, turn(segment))]);
        assert_eq!(game.events(), [], "a repeated segment is no change for {engine:?}");
    }
}

#[test]
fn a_telegraph_is_in_the_editors_coordinates_and_measures_in_metres() {
    for (engine, point, forward) in EDITORS {
        let mut game = joined_with(engine);
        let area = AimedShape {
            shape: Shape::Line { length_m: 8.0, width_m: 2.0 },
            origin: POINT,
            direction: Vec2::Y,
        };
        let (starts_at, lands_at) = (ORIGIN, ORIGIN.after(20));
        let sent = throng_spatial::Telegraph {
            area,
            action: 0,
            starts_at,
            lands_at,
            ends_at: lands_at,
            is_helpful: false,
        };
        game.send_with(
            enter(WOLF, eastwards()),
            Addition { telegraphs: Some(vec![sent].into()), ..Addition::default() },
        );
        let telegraph = game.wolf().telegraphs_at(ORIGIN.into()).next().unwrap();
        assert_eq!(telegraph.origin, point);
        assert!(telegraph.direction.abs_diff_eq(engine.ground(forward), 1e-6), "{engine:?}");
        let ahead = engine.ground(point + forward * 11.0 * engine.units_per_metre());
        assert!((telegraph.distance_m(ahead) - 3.0).abs() < 1e-4, "{engine:?}");
    }
}

#[test]
fn bounds_run_from_their_least_corner_in_the_editor_to_their_greatest() {
    for (engine, point, _) in EDITORS {
        let mut game = joined_with(engine);
        let space =
            SpaceInfo::new(game.space, "keep".into(), Vec2::ZERO, Vec::new()).between(-POINT, 2.0 * POINT);
        game.send_message(ServerMessage::Space(space));
        game.send(&[]);
        let space = game.session.view().space_info().unwrap();
        assert_eq!(
            (space.min, space.max),
            ((-point).min(2.0 * point), (-point).max(2.0 * point)),
            "{engine:?}"
        );
        assert_eq!(space.size, Vec2::new(9.0, 12.0));
        let (welcome, corner) = (game.session.welcome().unwrap(), engine.ground(point));
        assert_eq!(welcome.engine, engine);
        assert_eq!(welcome.bounds, Rect::new(corner.min(Vec2::ZERO), corner.max(Vec2::ZERO)));
    }
}
