//! The game API and a client, on a level in Unreal's centimetres.

use throng_spatial::Vec3;
use throng_world::{Files, World};

use super::harness::*;

const WORLD: &str =
    "engine: unreal\nlevel: { file: floors.obj, kind: navmesh }\nregions: { columns: 2, rows: 1 }
archetypes: { statue: { sight: 0m, tree: { do: stand } } }";
/// Two floors, at heights 0 and 400, from (-5000, 1000) to (-1000, 3000). Unreal's OBJ files have y up.
const FLOORS: &str = "v -5000 0 1000\nv -1000 0 1000\nv -1000 0 3000\nv -5000 0 3000\nf 1 4 3 2
v -5000 400 1000\nv -1000 400 1000\nv -1000 400 3000\nv -5000 400 3000\nf 5 8 7 6\n";

fn vector(x: f32, y: f32, z: f32) -> Option<Vector> {
    Some(Vector { x, y, z })
}

#[test]
fn heights_choose_the_floor_of_a_spawn_an_order_a_read_and_a_player() {
    let files =
        [("world.yaml", WORLD), ("floors.obj", FLOORS)].map(|(name, text)| (name.to_owned(), text.into()));
    let world = World::compile(&Files::from_contents(files)).unwrap_or_else(|error| panic!("{error}"));
    let mut test = TestServers::of(world, ClusterOptions::default());
    let client =
        test.join_player(Player { id: 7, position: vector(-1500.0, 2500.0, 400.0), ..Player::default() });
    let [below, above] = [0.0, 400.0].map(|z| {
        let spawn = game::Spawn {
            archetype: "statue".into(),
            position: vector(-4000.0, 2000.0, z),
            ..Default::default()
        };
        test.apply(None, Kind::Spawn(spawn)).spawned[0]
    });
    let goal = Vec3::new(-2000.0, 2000.0, 400.0);
    test.apply(
        Some(above),
        Kind::Order(game::Order { kind: Some(game::order::Kind::GoTo(goal.into())), timeout_s: 0.0 }),
    );
    test.seconds(20);

    let mut read = |low, high| {
        let area = game::ReadArea {
            space: 0,
            min: vector(-5000.0, 1000.0, low),
            max: vector(-1000.0, 3000.0, high),
        };
        test.apply(None, Kind::ReadArea(area)).npcs
    };
    let [lower, upper, every] = [read(-100.0, 200.0), read(300.0, 600.0), read(0.0, 0.0)];
    assert_eq!([&lower, &upper, &every].map(Vec::len), [1, 1, 2]);
    assert_eq!((lower[0].id, upper[0].id), (below.npc, above.npc));
    let position = Vec3::from(upper[0].position.unwrap());
    assert!(position.distance(goal) < 100.0 && position.z == 400.0, "{position}");

    let now = test.cluster.now().into();
    assert_eq!(test.entity_in_view(client, NpcId(above.npc)).unwrap().position_at(now), position);
    let view = test.session(client).view();
    let player = view.get(throng_client::EntityId::Player(PlayerId(7))).unwrap();
    assert_eq!(player.position_at(now), Vec3::new(-1500.0, 2500.0, 400.0));
    let space = view.space_info().unwrap();
    assert!(
        space.min.abs_diff_eq(Vec3::new(-5000.0, 1000.0, 0.0), 200.0) && space.max.z >= 400.0,
        "{space:?}"
    );
}
