use prost::Message;
use throng_level::{Box3, Door, Level, Link, Settings, Surface};
use throng_proto::coordinator::WorldSummary;
use throng_proto::game::get_map_request::Content;
use throng_proto::game::{self, GetMapRequest, Map, MapHeading};
use throng_spatial::Vec3;
use tonic::Code;

use super::get_map;
use crate::catalog::Catalog;

/// Ground from (-200, 10) to (-20, 30) with a road, and a deck 4 m above its last 20 m.
fn yard() -> Level {
    let solid = |min: [f32; 3], max: [f32; 3]| Box3::between(min.into(), max.into());
    let (from, to) = (Vec3::new(-42.0, 20.0, 0.0), Vec3::new(-38.0, 20.0, 4.0));
    let road = solid([-100.0, 10.0, -1.0], [-90.0, 30.0, 1.0]);
    let settings = Settings {
        links: vec![Link { from, to, both_ways: true, action: "climb".into() }],
        surfaces: [("ground", Vec::new()), ("road", vec![road])]
            .map(|(name, boxes)| Surface { name: name.into(), boxes, parts: Vec::new() })
            .to_vec(),
        doors: vec![Door {
            name: "gate".into(),
            bounds: solid([-61.0, 10.0, 0.0], [-60.0, 30.0, 2.0]),
            open: false,
        }],
        ..Settings::default()
    };
    let boxes =
        [solid([-200.0, 10.0, -1.0], [-20.0, 30.0, 0.0]), solid([-40.0, 10.0, 3.8], [-20.0, 30.0, 4.0])];
    Level::from_boxes(&boxes, &settings).unwrap()
}

fn unity_world(bytes: Vec<u8>) -> WorldSummary {
    let heading = Some(MapHeading::new(
        "yard".into(),
        Vec3::new(-200.0, 10.0, -1.0),
        Vec3::new(-20.0, 30.0, 4.0),
        false,
        7,
    ));
    let (maps, levels) = (vec![Map { heading, ..Map::default() }], vec![bytes.into()]);
    WorldSummary { engine: game::Engine::Unity.into(), maps, levels, ..WorldSummary::default() }
}

fn request(content: Content, part: u32) -> GetMapRequest {
    GetMapRequest { name: "yard".into(), part, content: content.into(), radius: 0.0 }
}

/// Joins the parts as the manual says to, and returns the map and the number of parts.
fn fetch(catalog: &Catalog, content: Content) -> (Map, u32) {
    let (mut whole, parts) = (Map::default(), get_map(catalog, &request(content, 0)).unwrap().parts);
    for part in 0..parts {
        let response = get_map(catalog, &request(content, part)).unwrap();
        assert!(response.encoded_len() < 4 << 20);
        whole.merge(&response.map.unwrap().encode_to_vec()[..]).unwrap();
    }
    (whole, parts)
}

fn centres(mesh: &game::level::Mesh) -> Vec<Vec3> {
    let vertex = |&number: &u32| Vec3::from_slice(&mesh.vertices[3 * number as usize..]);
    mesh.triangles.chunks(3).map(|corners| corners.iter().map(vertex).sum::<Vec3>() / 3.0).collect()
}

#[test]
fn navigation_mesh_has_its_floors_surfaces_doors_and_links_in_the_engines_coordinates() {
    let (map, _) = fetch(&Catalog::new(&unity_world(yard().encode()), None), Content::Unspecified);
    assert_eq!(
        map.heading.unwrap().corners(),
        (Vec3::new(-200.0, -1.0, -30.0), Vec3::new(-20.0, 4.0, -10.0))
    );
    let game::Level { mesh, links, surfaces, radii, .. } = map.level.unwrap();
    assert_eq!((surfaces, radii), (vec!["ground".to_owned(), "road".to_owned()], vec![0.4]));
    assert_eq!((links[0].to, &*links[0].action), (Some(Vec3::new(-38.0, 4.0, -20.0).into()), "climb"));
    let mesh = mesh.unwrap();
    for (index, centre) in centres(&mesh).into_iter().enumerate() {
        assert!((-30.0..-10.0).contains(&centre.z), "{centre}");
        assert_eq!(mesh.floors[index], u32::from(centre.y > 3.0), "{centre}");
        assert!(mesh.surfaces[index] == 0 || (centre.x + 95.0).abs() < 6.0, "{centre}");
        assert!(mesh.doors[index] == 0 || (centre.x + 60.5).abs() < 2.0, "{centre}");
    }
    assert!([mesh.floors, mesh.surfaces, mesh.doors].iter().all(|list| list.contains(&1)));
}

#[test]
fn level_that_names_no_surface_is_all_ground() {
    let level =
        Level::from_boxes(&[Box3::between(Vec3::NEG_Z, Vec3::new(9.0, 9.0, 0.0))], &Settings::default());
    let (map, _) = fetch(&Catalog::new(&unity_world(level.unwrap().encode()), None), Content::Unspecified);
    let level = map.level.unwrap();
    assert_eq!(
        (level.surfaces, level.mesh.unwrap().surfaces.into_iter().max()),
        (vec!["ground".to_owned()], Some(0))
    );
}

#[test]
fn geometry_is_the_levels_own_triangles() {
    let (map, _) = fetch(&Catalog::new(&unity_world(yard().encode()), None), Content::Geometry);
    let centres = centres(&map.level.unwrap().mesh.unwrap());
    assert_eq!(centres.len(), 24);
    assert_eq!(centres.iter().filter(|centre| centre.y > 3.0).count(), 12);
}

#[test]
fn large_mesh_comes_in_parts_that_join_into_the_whole() {
    let catalog = Catalog::new(&unity_world(yard().encode()), None);
    let large = game::level::Mesh {
        vertices: (0..3 * 400_001).map(|_| 0.0).collect(),
        triangles: (0..3 * 600_002).map(|corner| corner % 400_001).collect(),
        floors: (0..600_002).collect(),
        ..Default::default()
    };
    catalog.level(&catalog.maps[0]).unwrap().decoded().unwrap().geometry.set(large.clone()).unwrap();
    let (map, parts) = fetch(&catalog, Content::Geometry);
    let level = map.level.unwrap();
    assert!(parts > 1 && level.mesh == Some(large));
    assert_eq!(level.links.len(), 1);
}

#[test]
fn baked_level_of_25_mb_comes_in_parts_and_is_never_decoded() {
    let bytes = Vec::from_iter((0..25_000_000_u32).map(|at| (at % 251) as u8));
    let catalog = Catalog::new(&unity_world(bytes.clone()), None);
    let (map, parts) = fetch(&catalog, Content::Baked);
    assert!(map.level.unwrap().baked.concat() == bytes);
    let code = |request| get_map(&catalog, &request).unwrap_err().code();
    assert_eq!([parts, u32::MAX].map(|part| code(request(Content::Baked, part))), [Code::OutOfRange; 2]);
    assert_eq!(code(request(Content::Unspecified, 0)), Code::Internal);
    assert_eq!(code(GetMapRequest { content: 99, ..request(Content::Baked, 0) }), Code::InvalidArgument);
    assert_eq!(code(GetMapRequest { radius: f32::NAN, ..request(Content::Baked, 0) }), Code::InvalidArgument);
}

#[test]
fn viewer_gets_the_top_floor_in_its_picture_and_every_floor_in_a_tile() {
    let catalog = Catalog::new(&unity_world(yard().encode()), None);
    let level = catalog.level(&catalog.maps[0]).unwrap().decoded().unwrap();
    let (view, min) = (level.top_view(), level.level.bounds().min);
    let cell = |x: f32| {
        let at =
            ((20.0 - min.y) / view.cell_m) as usize * view.columns + ((x - min.x) / view.cell_m) as usize;
        [view.picture[2 * at], view.picture[2 * at + 1]]
    };
    let [ground, road, deck] = [-150.0, -95.0, -30.0].map(cell);
    assert!(
        0 < ground[0] && ground[0] < deck[0] && (ground[1], road[1]) == (0, 1),
        "{ground:?} {road:?} {deck:?}"
    );
    let has_upper_floor =
        |column| level.tile(column, 0).chunks(44).any(|it| it[40..] == 1.0_f32.to_le_bytes());
    assert_eq!([0, 1].map(has_upper_floor), [false, true]);
    assert!(level.tile(u16::MAX, 0).is_empty());
}
