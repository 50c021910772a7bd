//! Baking, and the stored form.

use std::hash::Hasher;
use std::sync::Mutex;

use glam::vec3;
use throng_level::{Axes, BodySize, Filter, Format, Kind, Level, Settings, Surface};
use throng_spatial::Engine;

use crate::support::*;

#[test]
fn the_bake_is_the_same_on_any_number_of_threads_and_reports_every_tile() {
    let source = obj(&hills_obj(), Kind::Geometry).unwrap();
    for threads in [1, 5] {
        let reports = Mutex::new(Vec::new());
        let bake = || {
            Level::bake(&source, &Settings::default(), &|done, total| {
                reports.lock().unwrap().push((done, total))
            })
        };
        let level =
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(bake).unwrap();
        assert!(level.encode() == hills().encode());
        let mut reports = reports.into_inner().unwrap();
        reports.sort_unstable();
        assert_eq!(reports, (1..=9).map(|done| (done, 9)).collect::<Vec<_>>());
    }
}

/// Stored worlds and bake caches hold the encoding, so this number should change only on purpose.
#[test]
fn the_bake_is_the_same_on_every_platform() {
    assert_eq!(yard().fingerprint(), 14_459_498_533_378_388_759);
}

#[test]
fn a_wide_body_gets_its_own_mesh() {
    let sizes =
        [(1.2, 2.0), (0.4, 1.0), (0.4, 1.8)].map(|(radius_m, height_m)| BodySize { radius_m, height_m });
    let level =
        Level::from_boxes(&yard_boxes(), &Settings { sizes: sizes.into(), ..Settings::default() }).unwrap();
    assert_eq!(level.sizes(), [sizes[2], sizes[0]]);
    let passes_doorway =
        [0.1, 0.4, 0.5, 9.0].map(|radius_m| level.walker(radius_m, Filter::OPEN).can_reach(WEST, EAST));
    assert_eq!(passes_doorway, [true, true, false, false]);
}

#[test]
fn a_steep_ramp_is_walkable_for_a_wide_body_and_with_large_cells() {
    let source = obj("v 0 0 0\nv 0 0 20\nv 20 16 20\nv 20 16 0\nf 1 2 3 4", Kind::Geometry).unwrap();
    let wide = Settings { sizes: vec![BodySize { radius_m: 2.0, height_m: 3.0 }], ..Settings::default() };
    for settings in [wide, Settings { cell_m: Some(0.4), ..Settings::default() }] {
        let level = bake(&source, &settings);
        assert!(level.walker(0.4, Filter::OPEN).can_walk(vec3(5.0, 10.0, 4.0), vec3(15.0, 10.0, 12.0)));
    }
    let gentle = Settings { slope_degrees: 30.0, ..Settings::default() };
    assert_refused(Level::bake(&source, &gentle, &|_, _| {}), "nothing is walkable");
}

#[test]
fn every_engines_axes_and_either_winding_give_the_same_yard() {
    let z_up =
        [Engine::Unreal, Engine::Blender].map(|engine| Axes::named(engine, Format::Obj, "x y z").unwrap());
    let usual = [Engine::Unity, Engine::Unreal, Engine::Godot].map(|engine| Axes::usual(engine, Format::Obj));
    let expected_m = length_m(WEST, &find(yard().walker(0.4, Filter::OPEN), WEST, UPSTAIRS));
    for (axes, is_reversed) in z_up.into_iter().chain(usual).flat_map(|axes| [(axes, false), (axes, true)]) {
        let source =
            read(export(yard(), axes, is_reversed).as_bytes(), Format::Obj, Kind::Geometry, axes).unwrap();
        let level = bake(&source, &yard_settings());
        let found_m = length_m(WEST, &find(level.walker(0.4, Filter::OPEN), WEST, UPSTAIRS));
        assert!((found_m - expected_m).abs() < 0.5, "{axes:?} {is_reversed}: {found_m} {expected_m}");
    }
}

#[test]
fn islands_come_largest_first_with_their_floors() {
    let level = Level::from_boxes(&yard_boxes(), &Settings::default()).unwrap();
    let walker = level.walker(0.4, Filter::OPEN);
    let (islands, platform) = (walker.islands(), walker.island(PLATFORM).unwrap());
    assert_eq!((walker.island(UPSTAIRS), islands[0].floors, islands[platform].floors), (Some(0), 2, 1));
    assert!(
        (500.0..650.0).contains(&islands[0].area_m2) && (6.0..11.0).contains(&islands[platform].area_m2),
        "{islands:?}"
    );
    assert!(islands.iter().enumerate().all(|(number, island)| walker.island(island.point) == Some(number)));
}

#[test]
fn a_material_or_an_object_can_name_a_surface() {
    let text = "v 0 0 0\nv 0 0 9\nv 9 0 9\nv 9 0 0\nv 18 0 9\nv 18 0 0\nv 27 0 9\nv 27 0 0
        mtllib absent.mtl\nf 1 2 3 4\nusemtl Deep Water\nf 4 3 5 6\no Road\nusemtl stone\nf 6 5 7 8";
    let surface = |part: &str| Surface { name: part.into(), boxes: vec![], parts: vec![part.into()] };
    let settings = Settings { surfaces: vec![surface("deep water"), surface("Road")], ..Settings::default() };
    for kind in [Kind::Geometry, Kind::Navmesh] {
        let source = obj(text, kind).unwrap();
        assert_eq!(source.parts(), ["Deep Water", "Road", "stone"]);
        let level = bake(&source, &settings);
        let walker = level.walker(0.4, Filter::OPEN);
        assert_eq!(
            [4.0, 13.0, 22.0].map(|x| surface_at(&level, vec3(x, 4.0, 0.0))),
            [None, Some(0), Some(1)]
        );
        assert!(walker.can_walk(vec3(4.0, 4.0, 0.0), vec3(22.0, 4.0, 0.0)));
    }
}

#[test]
fn a_level_with_nowhere_to_stand_or_bad_settings_is_refused() {
    let tiny = [solid([0.0; 3], [0.3, 0.2, 0.05])];
    assert_refused(Level::from_boxes(&tiny, &Settings::default()), "are its units and its up axis right");
    assert_refused(Level::from_boxes(&tiny, &Settings { climb_m: f32::NAN, ..Settings::default() }), "climb");
    let vast = [solid([0.0; 3], [9000.0, 9000.0, 1.0])];
    assert_refused(
        Level::from_boxes(&vast, &Settings { cell_m: Some(0.05), ..Settings::default() }),
        "larger cell",
    );
}

#[test]
fn a_decoded_level_gives_the_same_answers() {
    let mut rng = fastrand::Rng::with_seed(5);
    for level in [yard(), hills()] {
        let decoded = Level::decode(&level.encode()).unwrap();
        assert_eq!(
            (decoded.links(), decoded.doors(), decoded.surfaces()),
            (level.links(), level.doors(), level.surfaces())
        );
        assert_eq!((decoded.fingerprint(), decoded.vertices()), (level.fingerprint(), level.vertices()));
        for _ in 0..100 {
            let [from, to] = [(); 2].map(|()| random_point(level, &mut rng));
            assert_eq!(find(decoded.walker(0.4, SHUT), from, to), find(level.walker(0.4, SHUT), from, to));
        }
    }
}

#[test]
fn a_damaged_encoding_is_refused() {
    let bytes = yard().encode();
    assert!((0..bytes.len()).all(|length| Level::decode(&bytes[..length]).is_err()));
    let changed = |at: usize, patch: &[u8]| [&bytes[..at], patch, &bytes[at + patch.len()..]].concat();
    assert_refused(Level::decode(&changed(200, &[!bytes[200]])), "checksum");
    assert_refused(Level::decode(&changed(4, &[9])), "version 9");
    let mut body = changed(9, &[0xff, 0xff, 0xff, 0xff, 0x0f])[..bytes.len() - 8].to_vec();
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(&body);
    body.extend(hasher.finish().to_le_bytes());
    assert_refused(Level::decode(&body), "a count of 4294967295 is too large");
}
