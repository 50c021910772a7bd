//! The commands that work on a world's files, run as the real program.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const WORLD: &str = "size: 400m\narchetypes: { wolf: {} }\n";
const CHASE: &str = "\
scenarios:
  - name: chase
    npcs: { wolf: { archetype: wolf, at: [200, 200] } }
    players: { ann: [215, 200] }
    steps: [{ at: 1s, hit: wolf, damage: 10%, by: ann }]
    expect:
      - { at: 8s, npc: wolf, state: attack }
";

struct CommandOutput {
    status: Option<i32>,
    out: String,
    /// Standard output, then standard error.
    all: String,
}

impl CommandOutput {
    #[track_caller]
    fn assert_output(self, status: i32, phrases: &[&str]) -> CommandOutput {
        assert_eq!(self.status, Some(status), "{}", self.all);
        phrases
            .iter()
            .for_each(|phrase| assert!(self.all.contains(phrase), "no `{phrase}` in:\n{}", self.all));
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

fn throng(dir: impl AsRef<Path>, line: &str) -> CommandOutput {
    let output =
        Command::new(env!("CARGO_BIN_EXE_throng")).args(line.split(' ')).current_dir(dir).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    CommandOutput { status: output.status.code(), all: format!("{out}{err}"), out }
}

fn write(dir: &TempDir, path: &str, text: &str) {
    let path = dir.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn world_with(scenarios: &str) -> TempDir {
    let dir = TempDir::new().unwrap();
    write(&dir, "world.yaml", WORLD);
    write(&dir, "a.test.yaml", scenarios);
    dir
}

/// Each YAML example of a page, with the path that its first line gives in a comment.
fn examples(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let texts = page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    texts.map(|text| (text.lines().next().unwrap().strip_prefix("# ").unwrap(), text))
}

#[test]
fn a_new_world_is_good_passes_its_scenarios_and_is_never_overwritten() {
    let dir = TempDir::new().unwrap();
    throng(&dir, "init den").assert_output(0, &["throng test den"]);
    assert_eq!(
        throng(&dir, "check den").assert_output(0, &["3 scenarios, 0 warnings"]).all.lines().count(),
        1
    );
    throng(&dir, "test den").assert_output(0, &["3 passed, 0 failed"]);

    fs::remove_file(dir.path().join("den/world.yaml")).unwrap();
    throng(&dir, "init den").assert_output(1, &["wolves.yaml already exists"]);
    assert!(!dir.path().join("den/world.yaml").exists());
}

#[test]
fn every_world_is_good_and_passes_its_scenarios_in_all_three_modes() {
    let mut tested = 0;
    for world in Path::new(env!("CARGO_MANIFEST_DIR")).join("../../worlds").read_dir().unwrap() {
        let world = world.unwrap().path();
        if throng(&world, "check .").assert_output(0, &[" 0 warnings"]).out.contains(" 0 scenarios") {
            continue;
        }
        let report = throng(&world, "test . --json").assert_output(0, &[]).json();
        let scenarios = report["scenarios"].as_array().unwrap();
        let handoffs =
            |mode: usize| scenarios.iter().map(move |it| it["modes"][mode]["handoffs"].as_u64().unwrap());
        assert_eq!((&report["passed"], &report["failed"]), (&scenarios.len().into(), &0.into()));
        assert!(handoffs(0).all(|count| count == 0) && handoffs(1).any(|count| count > 0));
        assert!(handoffs(2).all(|count| count > 0));
        tested += 1;
    }
    assert!(tested >= 3);
}

#[test]
fn each_regression_world_passes_in_all_three_modes() {
    let worlds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/regressions").read_dir().unwrap();
    let passed =
        worlds.map(|world| throng(world.unwrap().path(), "test . --json").assert_output(0, &[]).json());
    assert!(passed.filter(|report| report["passed"].as_u64() > Some(0)).count() >= 44);
}

#[test]
fn a_wrong_expectation_fails_in_every_mode_with_its_line_and_the_whole_trail() {
    let dir = world_with(&CHASE.replace("state: attack", "state: fleeing"));
    let cause = "wolf, state: expected fleeing at 8s, but found attack at 8s";
    throng(&dir, "test .").assert_output(1, &["FAIL chase", "a.test.yaml:7:", cause, "0 passed, 1 failed"]);
    let report = throng(&dir, "test . --json").assert_output(1, &[]).json();
    assert_eq!(report["scenarios"][0]["ok"], false);
    assert_eq!(report["scenarios"][0]["modes"][2]["handoffs"], 81, "one for each tick that ran");
    for mode in 0..3 {
        let failure = report["scenarios"][0]["modes"][mode]["failures"][0].as_str().unwrap();
        for decision in ["entered chase because", "entered rallying because", "entered attack because"] {
            assert_eq!(failure.matches(decision).count(), 1, "{failure}");
        }
    }
}

#[test]
fn every_timing_and_every_kind_of_check_can_fail() {
    let wrong = [
        "by: 2s, npc: wolf, state: attack",
        "throughout: 0s..8s, npc: wolf, health: 100%",
        "never: 0s..8s, npc: wolf, plays: attack",
        "at: 8s, npc: wolf, target: nobody",
        "at: 8s, npc: wolf, health: below 90%",
        "at: 8s, npc: wolf, alive: false",
        "at: 8s, npc: wolf, leader: false",
        "at: 8s, npc: wolf, distance: { to: ann, is: 3m..9m }",
        "at: 8s, npc: wolf, attacks: 0",
        "at: 8s, player: ann, attacks: 0",
        "at: 8s, npc: wolf, deaths: above 0",
        "at: 8s, from: 7s, npc: wolf, decisions: { entered chase: 1 }",
        "at: 8s, npc: wolf, trail: [entered attack, entered chase]",
        "at: 8s, npc: wolf, threat: { ann: 11 }",
        "at: 8s, npc: wolf, threat: { ann: none }",
        "at: 8s, npc: wolf, casting: attack",
        "at: 8s, npc: wolf, controls: stun",
        "at: 8s, npc: wolf, in_combat: false",
        "at: 8s, npc: wolf, evading: true",
        "at: 8s, npc: wolf, summons: 1",
        "at: 8s, npc: wolf, speed: above 0m/s",
        "at: 8s, npc: wolf, sees: { ann: false }",
        "at: 8s, npc: wolf, copies: 2",
        "at: 8s, npc: wolf, events: { entered combat: 2 }",
        "at: 8s, npc: wolf, in_order: [struck ann, entered combat]",
        "at: 8s, npc: wolf, death: { killer: nobody }",
        "at: 8s, npc: wolf, death: { shares: { ann: 0 } }",
        "at: 8s, npc: wolf, seen_by: ann, copies: 0",
        "at: 3s, npc: wolf, seen_by: ann, speed: 0m/s",
    ];
    for expectation in wrong {
        let dir = world_with(&CHASE.replace("at: 8s, npc: wolf, state: attack", expectation));
        throng(&dir, "test .").assert_output(1, &["a.test.yaml:7:", "but found", "decision trail of wolf"]);
    }
}

#[test]
fn a_scenario_can_push_another_world_that_lists_its_archetypes_in_another_order() {
    let steps = "{ at: 1s, push: tests/next.world }, { at: 2s, hit: wolf, damage: 100, by: ann }";
    let scenario = CHASE.replace("{ at: 1s, hit: wolf, damage: 10%, by: ann }", steps);
    let dir = world_with(&scenario.replace("state: attack", "health: 75%"));
    write(&dir, "tests/next.world", "size: 400m\narchetypes: { rat: {}, wolf: { health: 400 } }\n");
    throng(&dir, "test .").assert_output(0, &["1 passed"]);
}

#[test]
fn running_no_scenario_is_a_failure() {
    let dir = world_with(CHASE);
    throng(&dir, "test . --only CHASE").assert_output(0, &["1 passed"]);
    throng(&dir, "test . --only flight").assert_output(1, &["no scenario has `flight`"]);
    fs::remove_file(dir.path().join("a.test.yaml")).unwrap();
    assert_eq!(throng(&dir, "test . --json").assert_output(1, &["has no scenarios"]).json()["passed"], 0);
}

#[test]
fn a_broken_scenario_is_refused_with_its_line_and_its_cause() {
    let cases = [
        ("state: attack", "state: atack", ":7:", "did you mean `attack`?"),
        ("archetype: wolf", "archetype: wlof", ":3:", "did you mean `wolf`?"),
        ("by: ann", "by: anne", ":5:", "did you mean `ann`?"),
        ("state: attack", "events: { evadde: 0 }", ":7:", "did you mean `evaded`?"),
        ("state: attack", "seen_by: ann, state: attack", ":7:", "does not go with `seen_by`"),
        ("hit: wolf, damage: 10%, by: ann", "open: gate", ":5:", "door"),
        ("hit: wolf, damage: 10%, by: ann", "push: { wolf: { helth: 5 } }", ":5:", "did you mean `health`?"),
        ("hit: wolf, damage: 10%, by: ann", "push: gone.yaml", ":5:", "cannot read"),
        ("expect:", "expcet:", ":6:", "did you mean `expect`?"),
        ("at: 8s", "at: 8", ":7:", "the unit is missing"),
        ("at: 8s", "at: 11min", ":7:", "outside the limits"),
        ("[215, 200]", "[515, 200]", ":4:", "outside the world"),
        (", state: attack", "", ":7:", "say what to expect"),
        ("at: 1s", "at: 1s, every: 0.1s, until: 10min", ":5:", "limit of 4096"),
    ];
    for (good, bad, line, cause) in cases {
        let dir = world_with(&CHASE.replace(good, bad));
        throng(&dir, "check .").assert_output(1, &[line, cause]);
    }
}

#[test]
fn check_reports_the_world_and_its_scenarios_in_one_run() {
    let dir = world_with(&CHASE.replace("steps", "stpes"));
    write(&dir, "world.yaml", &WORLD.replace("{}", "{ helth: 5 }"));
    write(&dir, "tests/deep/b.yml", &CHASE.replace("8s", "8m"));
    throng(&dir, "check .").assert_output(1, &["world.yaml:2:", "a.test.yaml:5:", "b.yml:7:"]);
}

#[test]
fn a_scenario_reads_the_same_with_a_byte_order_mark_crlf_and_capitals() {
    let dir = world_with(&format!("\u{feff}{}", CHASE.to_uppercase().replace('\n', "\r\n")));
    throng(&dir, "test .").assert_output(0, &["1 passed"]);
}

#[test]
fn the_schema_is_json_that_describes_a_world() {
    assert!(throng(".", "schema").assert_output(0, &["archetypes"]).json()["definitions"].is_object());
}

#[test]
fn the_tutorial_goes_from_a_failing_scenario_to_a_tested_pack() {
    let (dir, page) = (TempDir::new().unwrap(), include_str!("../../../docs/designer/tutorial.md"));
    throng(&dir, "init den").assert_output(0, &[]);
    let mut runs = examples(page).map(|(path, text)| {
        write(&dir, path, text);
        throng(&dir, "test den")
    });
    runs.next().unwrap().assert_output(0, &["3 passed"]);
    let shown = page.split("```text\n").nth(1).unwrap().lines().next().unwrap();
    runs.next().unwrap().assert_output(1, &[shown, "4 passed, 1 failed"]);
    runs.last().unwrap().assert_output(0, &["5 passed, 0 failed"]);
}

#[test]
fn the_examples_of_the_reference_pass() {
    let dir = TempDir::new().unwrap();
    examples(include_str!("../../../docs/designer/scenarios.md"))
        .for_each(|(path, text)| write(&dir, path, text));
    throng(&dir, "test .").assert_output(0, &["2 passed, 0 failed"]);
}

#[test]
fn the_guide_builds_a_boss_and_a_village_that_pass_their_tests_and_a_playtest() {
    let dir = TempDir::new().unwrap();
    examples(include_str!("../../../docs/designer/boss-and-village.md"))
        .for_each(|(path, text)| write(&dir, path, text));
    throng(&dir, "test .").assert_output(0, &["4 passed, 0 failed"]);
    throng(&dir, "playtest . --seeds 3").assert_output(0, &[]);
}

#[test]
fn the_guide_to_hordes_passes_its_test() {
    let dir = TempDir::new().unwrap();
    examples(include_str!("../../../docs/designer/hordes.md"))
        .for_each(|(path, text)| write(&dir, path, text));
    throng(&dir, "test .").assert_output(0, &["1 passed, 0 failed"]);
}

#[test]
fn a_playtest_writes_a_scenario_that_fails_until_the_mistake_is_gone() {
    let (dir, page) = (TempDir::new().unwrap(), include_str!("../../../docs/designer/playtesting.md"));
    let [(path, broken), (_, fixed)] = examples(page).collect::<Vec<_>>()[..] else { panic!("two worlds") };
    write(&dir, path, broken);
    let played =
        throng(&dir, "playtest . --seeds 2 --from 3 --json").assert_output(1, &["NPC-hours a CPU-minute"]);
    let report = played.json();
    let flicker = report["findings"].as_array().unwrap().iter().find(|it| it["kind"] == "flicker").unwrap();
    assert!(report["seeds"] == 2 && report["npc_hours"].as_f64().unwrap() > 0.1, "{report}");
    assert!(flicker["archetype"] == "jackal" && flicker["count"].as_u64().unwrap() > 0, "{flicker}");
    assert!(dir.path().join(flicker["scenario"].as_str().unwrap()).is_file(), "{flicker}");
    assert_eq!(throng(&dir, "playtest . --seeds 2 --from 3 --json").out, played.out);

    let sentence = flicker["sentence"].as_str().unwrap();
    throng(&dir, "test . --only flicker").assert_output(1, &[sentence, "decision trail of jackal"]);
    write(&dir, path, fixed);
    throng(&dir, "test . --only flicker").assert_output(0, &["1 passed"]);
}

#[test]
fn a_playtest_that_finds_nothing_succeeds_and_writes_nothing() {
    let dir = TempDir::new().unwrap();
    let statue = "{ walk: 0m/s, run: 0m/s, attack: none, immune: all, tree: { do: stand } }";
    write(
        &dir,
        "world.yaml",
        &format!("size: 50m\narchetypes: {{ statue: {statue} }}\nspawners: [{{ archetype: statue }}]"),
    );
    throng(&dir, "playtest . --seeds 2 --out found").assert_output(0, &["0 findings in 2 seeds"]);
    assert_eq!(dir.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_playtest_refuses_bad_flags_and_bad_worlds_with_the_cause() {
    let dir = TempDir::new().unwrap();
    throng(&dir, "playtest . --seeds 0").assert_output(2, &["--seeds"]);
    throng(&dir, "playtest . --from first").assert_output(2, &["--from"]);
    throng(&dir, "playtest .").assert_output(1, &["world.yaml"]);
    write(&dir, "world.yaml", &WORLD.replace("{}", "{ helth: 5 }"));
    throng(&dir, "playtest .").assert_output(1, &["world.yaml:2:", "did you mean `health`?"]);
    write(&dir, "world.yaml", "size: 50m");
    throng(&dir, "playtest .").assert_output(1, &["no NPCs to play with"]);
    write(&dir, "world.yaml", &WORLD.replace("{}", "{ tree: { do: patrol, plays: idle } }"));
    throng(&dir, "playtest . --seeds 1 --out world.yaml").assert_output(1, &["cannot write world.yaml"]);
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = throng(".", "completions bash").assert_output(0, &[]).out;
    let dir = TempDir::new().unwrap();
    write(&dir, "throng.bash", &script);
    for (line, completed) in [("ini", "init"), ("map gr", "grid"), ("dev --wor", "--world")] {
        let press_tab = format!(
            r#"source throng.bash; COMP_WORDS=(throng {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _throng throng "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[*]}}""#
        );
        let output = Command::new("bash").args(["-c", &press_tab]).current_dir(&dir).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), completed, "{output:?}");
    }
    throng(".", "completions csh").assert_output(2, &["bash", "fish", "powershell", "zsh"]);
}
