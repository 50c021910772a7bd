//! Detour tile sets.

use glam::vec3;
use throng_level::{Filter, Format, Kind, LevelError, Settings, Source, Surface};

use crate::support::*;

const FILES: [&[u8]; 2] = [
    include_bytes!("../../../../fuzz/seeds/levels/tiles-32.bin"),
    include_bytes!("../../../../fuzz/seeds/levels/tiles-64.bin"),
];

/// Both files hold three square tiles of 4 m, from x = 0, 4 and 12. The first has a peak of 1 m in its detail mesh. The
/// second has area 5, and a one-way off-mesh connection to the third.
fn tiles(bytes: &[u8]) -> Result<Source, LevelError> {
    read(bytes, Format::Detour, Kind::Geometry, y_up())
}

#[test]
fn both_widths_of_reference_give_tiles_heights_areas_and_connections() {
    for bytes in FILES {
        assert_eq!(Format::of("any", bytes), Some(Format::Detour));
        let surfaces = vec![Surface { name: "mud".into(), boxes: vec![], parts: vec!["5".into()] }];
        let level = bake(&tiles(bytes).unwrap(), &Settings { surfaces, ..Settings::default() });
        let walker = level.walker(0.4, Filter::OPEN);
        let [peak, second, third] = [vec3(2.0, 2.0, 1.0), vec3(6.0, 2.0, 0.0), vec3(14.0, 2.0, 0.0)];
        assert_eq!(walker.walk(second, peak.truncate()).end, peak);
        assert_eq!([peak, second].map(|at| surface_at(&level, at)), [None, Some(0)]);
        assert_eq!(level.links()[0].action, "jump");
        assert!(walker.can_reach(peak, third) && !walker.can_reach(third, peak));
    }
}

#[test]
fn a_cut_or_damaged_tile_set_is_refused_with_its_place() {
    for bytes in FILES {
        assert!((0..bytes.len()).all(|length| tiles(&bytes[..length]).is_err()));
    }
    let changed = |at: usize, patch: [u8; 4]| tiles(&[&FILES[0][..at], &patch, &FILES[0][at + 4..]].concat());
    assert_refused(changed(8, [0xff; 4]), "tile 4 of 4294967295: the file ends early");
    assert_refused(changed(48 + 24, [0xff; 4]), "tile 1 of 3: the file ends early");
    assert_refused(
        changed(48 + 100, f32::NAN.to_le_bytes()),
        "polygon 0: the vertex [NaN, 0, 0] is not a finite",
    );
    assert_refused(changed(48 + 152, [9, 0, 1, 0]), "polygon 0: it uses vertex 9, but there are only 4");
}
