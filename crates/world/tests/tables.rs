//! Tables of spawners, as spreadsheets and exporters save them.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use throng_world::{Files, World};

use crate::harness::compile_with;

const WORLD: &str = "size: 5km
areas: { den: [5, 5] }
maps:
  cave: { size: 100m }
  hills: { size: 100m, heights: [[10, 10], [10, 10]] }
  walled: { size: 100m, walls: [{ from: [0, 0], to: [50, 50] }] }
archetypes: { wolf: {}, bear: {}, Big.Cat: {} }
";
const CSV: &str = "a.spawners.csv";
const JSON: &str = "a.spawners.json";
const TILED_MAP: &str = r#"{ "orientation": "orthogonal", "width": 2, "height": 1,
    "tilewidth": 8, "tileheight": 8, "layers": [] }"#;
const TWO_IN_YAML: &str = "spawners:
  - { name: café, archetype: wolf, area: [1200.5, 20.125], groups: 1000, respawn: 1.5s..2s }
  - { name: '007', archetype: bear, area: [30, 40] }";

fn spawners(world: Result<World, String>) -> String {
    format!("{:?}", world.unwrap_or_else(|error| panic!("{error}")).rules.spawners)
}

#[track_caller]
fn assert_reads_as(name: &str, table: impl AsRef<[u8]>, yaml: &str) {
    let read = spawners(compile_with(WORLD, &[(name, table.as_ref())]));
    let expected = spawners(compile_with(&format!("{WORLD}{yaml}"), &[]));
    assert_eq!(read, expected, "{}", table.as_ref().escape_ascii());
}

#[track_caller]
fn problems(name: &str, table: impl AsRef<[u8]>) -> String {
    let compiled = compile_with(WORLD, &[(name, table.as_ref())]);
    compiled.err().unwrap_or_else(|| panic!("this was accepted: {}", table.as_ref().escape_ascii()))
}

#[track_caller]
fn assert_one_problem(name: &str, table: impl AsRef<[u8]>, start: &str) {
    let problems = problems(name, table);
    assert!(problems.starts_with(&format!("{name}{start}")) && problems.lines().count() == 1, "{problems}");
}

#[test]
fn every_usual_way_of_saving_csv_gives_the_same_spawners() {
    let plain =
        "name,archetype,x,y,groups,respawn\ncafé,wolf,1200.5,20.125,1000,1.5s..2s\n007,bear,30,40,,\n";
    let semicolons = plain.replace(',', ";");
    let each_line =
        |change: &dyn Fn(&str) -> String| plain.lines().map(|it| change(it) + "\n").collect::<String>();
    for text in [
        plain.to_owned(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        plain.replace('\n', "\r"),
        plain.trim_end().trim_end_matches(',').to_owned(),
        plain.replace(',', "\t"),
        plain.replace(',', " | "),
        format!("sep=;\n{semicolons}"),
        format!("Forest, north; by Ann\nName,Forest\nMap,main\n,,,,,\n\n{plain}\n,,,,,\n  \n"),
        format!(",,Position,Position,,\n{plain}"),
        plain.replace("name,archetype,x,y", " NAME ,Archetype,Position.X,position.y"),
        plain.replace("name,", "---,").replace("respawn", "respawn,Route").replace("2s\n", "2s,None\n"),
        plain.replace("007", "name,archetype,x,y,groups,respawn\n007"),
        plain.replace(",,\n", ",NULL,null\n"),
        each_line(&|line| format!(",,{line},,")),
        each_line(&|line| format!("\"{}\"", line.replace(',', "\", \""))),
        each_line(&|line| format!("\"# a \"\"note\"\",\non two lines\",{line}")),
        each_line(&|line| format!("{},{line}", if line.starts_with("name") { "" } else { "7" })),
        plain.replace("1200.5", "1.2005E+03").replace("1000", "1000.0").replace("30,", "3e1,"),
        plain.replace("1200.5", "\"1,200.50\"").replace("1000", "\"1,000\""),
        plain.replace("1200.5,20.125", "\"1200,5\",\"20,125\""),
        semicolons.replace("1200.5;20.125", "1200,5;20,125").replace("1.5s", "1,5s"),
        semicolons.replace("1200.5;20.125;1000", "1.200,50;20,125;1.000"),
        semicolons.replace("1200.5;20.125;1000", "1\u{202f}200,5;2,0125E+01;1\u{a0}000"),
        semicolons.replace("1200.5", "1'200.5"),
    ] {
        assert_reads_as("Zone/A.Spawners.CSV", text, TWO_IN_YAML);
    }
    let utf16 = format!("\u{feff}{}", plain.replace(',', "\t"));
    assert_reads_as(CSV, utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), TWO_IN_YAML);
    assert_reads_as(CSV, plain.chars().map(|letter| letter as u8).collect::<Vec<_>>(), TWO_IN_YAML);
}

#[test]
fn every_usual_way_of_saving_json_gives_the_same_spawners() {
    let first = r#"{"Name": "caf\u00e9", "Archetype": "wolf", "Position": {"X": 1.2005e3, "Y": 20.125, "Z": 0},
        "groups": 1000.0, "respawn": "1.5s..2s", "route": "", "waves": {"every": null}, "heading": []}"#;
    let second =
        r##"{"name": "007", "archetype": "bear", "location": [30, 40], "groups": null, "#": {"a": 1}}"##;
    for text in [
        format!("[{first}, null, {second}]"),
        format!(
            r#"{{"version": 2, "name": "forest", "tags": [], "size": [1, 2], "rows": [{first}, {second}]}}"#
        ),
        format!(r#"{{"lights": [{{}}], "Spawners": [{first}, {second}]}}"#),
        format!(r#"{{"a": {first}, "007": {{"archetype": "bear", "x": "30", "y": "40"}}}}"#),
        format!("{first}\n{second}\n"),
    ] {
        assert_reads_as(JSON, text, TWO_IN_YAML);
    }
    assert_reads_as(JSON, r#"{"archetype": "wolf"}"#, "spawners: [archetype: wolf]");
    assert_reads_as(JSON, r#"{"rows": []}"#, "");
}

#[test]
fn nested_keys_come_from_dotted_columns_or_from_yaml_in_a_cell() {
    let yaml = "spawners:
  - { pool: { wolf: 2, Big.Cat: 1 }, area: den, waves: { every: 5s, count: 3 }, heading: [0, 1] }
  - { pool: { bear: 4 }, area: { from: [1, 2], to: [3, 4] } }";
    let csv = "pool.wolf;Pool.Big.Cat;pool;area;Waves.Every;waves.count;heading
2;1,0;;den;5s;3;[0, 1]
;;{ bear: 4 };{ from: [1, 2], to: [3, 4] }";
    assert_reads_as(CSV, csv, yaml);
    let json = r#"[{"pool": {"wolf": 2, "Big.Cat": 1.0}, "area": "den", "waves.every": "5s", "waves.count": 3, "heading": [0, 1e0]},
        {"pool": "{ bear: 4 }", "area": {"from": [1, 2], "to": [3, 4]}}]"#;
    assert_reads_as(JSON, json, yaml);
}

#[test]
fn z_is_a_height_in_the_world_and_sets_the_floor() {
    let table = "archetype,location,floor,map
wolf,\"(X=1.000000,Y=2.000000,Z=0.500000)\",,
wolf,\"(1, 2, -4)\",,Cave
wolf,1 2 0,,hills
wolf,1 2 11,,hills
wolf,1 2 16,,hills
wolf,1 2 16,2m,hills";
    let world = compile_with(WORLD, &[(CSV, table.as_bytes())]).unwrap();
    let read: Vec<_> = world.rules.spawners.iter().map(|it| (it.map, it.options.floor_m)).collect();
    assert_eq!(read, [(0, 0.5), (1, -4.0), (2, 0.0), (2, 0.0), (2, 6.0), (2, 2.0)]);
    assert_eq!((&*world.rules.spawners[1].name, world.warnings.len()), ("wolf@cave/1,2", 0));

    let y_up = compile_with(WORLD, &[(CSV, b"archetype,x,y,z\nwolf,5,0,10\nwolf,9,1,900")]).unwrap();
    assert!(y_up.warnings[0].contains("swap the two names"), "{:?}", y_up.warnings);
}

#[test]
fn a_number_with_two_readings_is_refused_unless_the_table_decides() {
    for (table, x) in [
        ("archetype,x,y\nwolf,1.234,5", "1.234"),
        ("archetype;x;y\nwolf;1,234;5", "1.234"),
        ("archetype;x;y;spread\nwolf;1.234;5;2,5", "1234"),
        ("archetype;x;y;spread\nwolf;1,234;5;2.5", "1234"),
        ("archetype\tx\ty\tspread\nwolf\t1,234\t5\t2,5", "1.234"),
    ] {
        let spread = if table.contains("spread") { "2.5" } else { "30" };
        assert_reads_as(
            CSV,
            table,
            &format!("spawners: [{{ archetype: wolf, area: [{x}, 5], spread: {spread} }}]"),
        );
    }
    for (table, start) in [
        ("archetype,x,y\nwolf,\"1,234\",5", "`x`: `1,234` could be 1.234 or 1234"),
        ("archetype;x;y\nwolf;1.234;5", "`x`: `1.234` could be 1.234 or 1234"),
        ("archetype;x;y;spread\nwolf;1,234;5.5;2,5", "`x`: `1,234` could be"),
        ("archetype;spread;respawn\nwolf;2,5;1.500s", "`respawn`: `1.500s` could be 1.5s or 1500s"),
    ] {
        assert_one_problem(CSV, table, &format!(":2: row 2, column {start}"));
    }
}

#[test]
fn a_problem_gives_its_row_and_column() {
    for (table, start) in [
        (
            "Title\n\narchetype,#\nwolf,\"a\nb\"\n\nwolff,",
            ":7: row 6, column `archetype`: unknown archetype `wolff`; did",
        ),
        ("sep=;\r\narchetype;size\r\nwolf;2,5", ":3: row 2, column `size`: expected a whole number"),
        ("archetype,x,y\nwolf,1,#N/A", ":2: row 2, column `y`: expected a distance"),
        ("archetype,x,y\nwolf,9000,1", ":2: row 2, column `x`: this lies outside"),
        ("archetype,x,y,map\nwolf,9,9,walled", ":2: row 2, column `x`: this spawner is in a wall"),
        ("archetype,x,y\nwolf,1,", ":2: row 2, column `x`: `y` is missing"),
        ("archetype,x,y,area\nwolf,1,1,den", ":2: row 2, column `x`: give `x` and `y` or `area`"),
        ("archetype,map\nwolf,caves", ":2: row 2, column `map`: unknown map `caves`"),
        ("archetype,size\n,2", ":2: row 2: the key `archetype` is missing"),
        ("archetype,name\nwolf,a\nwolf,A", ":3: row 3, column `name`: there is already a spawner named `a`"),
        ("archetype,heading\nwolf,[1", ":2: row 2, column `heading`: invalid YAML"),
        ("archetype,x,y\nwolf,1,5,2,5", ":2: row 2: column 4 holds `2`, but has no name"),
        ("archetype,#\nwolf,\"a\nbear,b", ":2: row 2: a quote"),
        ("archetype,#\nwolf,\"a\nbear,\"b\"", ":2: row 2: a quote"),
        ("wolf,1,2\narchetype,x,y\nwolf,3,4", ":1: row 1: this spawner is above the header"),
        (
            "archetype,Respwan\nwolf,1s\nwolf,2s",
            ":1: row 1, column `Respwan`: unknown column `Respwan`; did you mean `respawn`?",
        ),
        (
            "archetype,waves.evry\nwolf,1s",
            ":1: row 1, column `waves.evry`: unknown column `waves.evry`; did you mean `waves.every`?",
        ),
        ("archetype,x,pos.x\nwolf,1,1", ":1: row 1, column `pos.x`: an earlier column"),
        ("x,y\n1,2\n3,4", ":1: row 1: the header needs an `archetype` column"),
        ("wolf,1,2", ": no header"),
        ("\r\n", ": the file is empty"),
        ("PK\x03\x04", ": this is a workbook"),
    ] {
        assert_one_problem(CSV, table, start);
    }
    assert_one_problem(
        CSV,
        b"archetype,name\nwolf,caf\xc3\xa9\nwolf,\xe9",
        ": line 3, column 6: this is not UTF-8",
    );
    for (table, start) in [
        (
            "[\n{\"archetype\": \"wolf\"},\n\n{\"archetype\": \"wolf\", \"size\": 0}]",
            ":4: row 2, column `size`: expected",
        ),
        (
            r#"[{"archetype": "wolf", "sise": 1}, {"archetype": "wolf", "sise": 2}]"#,
            ":1: row 1, column `sise`: unknown column",
        ),
        ("[[1, 2]]", ":1: row 1: expected an object"),
        ("[{},\n]", ": invalid JSON: expected value at line 2 column 1; remove the trailing comma"),
        (r#"{"a": [{}], "b": [{}]}"#, ": expected an array of objects"),
    ] {
        assert_one_problem(JSON, table, start);
    }
}

#[test]
fn a_mistake_in_every_row_is_counted_and_hides_no_other() {
    let problems = problems(CSV, format!("archetype,size\n{}wolf,0", "wolff,1\n".repeat(5_000)));
    let problems: Vec<&str> = problems.split("\n\n").collect();
    assert!(problems[10].contains("row 5002, column `size`"), "{problems:?}");
    assert_eq!(problems[11..], ["a.spawners.csv: and 4990 more in column `archetype`"]);
}

#[test]
fn a_map_that_is_named_like_a_table_is_still_a_map() {
    let world = compile_with("map: a.spawners.json\ncell: 8m", &[(JSON, TILED_MAP.as_bytes())]).unwrap();
    assert_eq!(world.rules.bounds().max.x, 16.0);
}

#[test]
fn tables_travel_with_the_world_and_other_data_files_get_a_warning() {
    let dir = tempfile::tempdir().unwrap();
    let unread = ["forest.xlsx", "spawns.csv", "zone/b.spawners.tsv"];
    let silent = ["schema.json", ".old/a.csv", "tests/b.spawners.csv", "~$forest.xlsx", "notes.txt"];
    let read = [
        ("world.yaml", "map: land.json\ncell: 8m\narchetypes: { wolf }"),
        ("land.json", TILED_MAP),
        ("zone/a.spawners.csv", "archetype\nwolf"),
    ];
    for (path, text) in unread.iter().chain(&silent).map(|&path| (path, "?")).chain(read) {
        fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
        fs::write(dir.path().join(path), text).unwrap();
    }
    let files = Files::read(dir.path()).unwrap();
    let world = World::compile(&files).unwrap();
    let warnings: Vec<_> = world.warnings.iter().filter(|it| it.contains("nothing reads")).collect();
    assert_eq!(warnings.len(), unread.len(), "{warnings:?}");
    for (warning, path) in warnings.into_iter().zip(unread) {
        assert!(
            warning.contains(&format!("{path}: warning: ")) && warning.contains(".spawners.csv"),
            "{warning}"
        );
    }
    assert!(files.contents().eq(read.map(|(path, text)| (path, text.as_bytes()))));
    let sent = Files::from_contents(files.contents().map(|(path, bytes)| (path.to_owned(), bytes.to_vec())));
    let stored = World::compile_stored(&sent).unwrap();
    assert_eq!((&sent, stored.rules.fingerprint), (&files, world.rules.fingerprint));
    assert_eq!(stored.rules.spawners.len(), 1);
}

#[test]
fn reading_again_keeps_an_unchanged_table_and_sees_every_edit() {
    let dir = tempfile::tempdir().unwrap();
    let (path, an_hour_ago) = (dir.path().join(CSV), SystemTime::now() - Duration::from_secs(3600));
    fs::write(dir.path().join("world.yaml"), WORLD).unwrap();
    fs::write(&path, "archetype\nwolf").unwrap();
    File::options().write(true).open(&path).unwrap().set_modified(an_hour_ago).unwrap();
    let table = |files: &Files| files.contents().last().unwrap().1.as_ptr();
    let mut before = Files::read(dir.path()).unwrap();
    assert_eq!(table(&Files::read_again(dir.path(), Some(&before)).unwrap()), table(&before));
    for text in ["archetype\nbear", "archetype\nwolf"] {
        fs::write(&path, text).unwrap();
        let after = Files::read_again(dir.path(), Some(&before)).unwrap();
        assert_ne!(after, before);
        before = after;
    }
}

#[test]
fn the_guides_tables_compile() {
    let guide = include_str!("../../../docs/designer/spawner-tables.md");
    for (name, fence, rows) in [(CSV, "```csv\n", 3), (JSON, "```json\n", 2)] {
        let (table, _) = guide.split_once(fence).unwrap().1.split_once("```").unwrap();
        assert_eq!(compile_with(WORLD, &[(name, table.as_bytes())]).unwrap().rules.spawners.len(), rows);
    }
}
