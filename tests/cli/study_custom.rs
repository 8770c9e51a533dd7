//! Studies whose arms have an agent from `[agents]`.

use serde_json::{Value, json};

use crate::support::study::MINE;
use crate::support::*;

/// It solves the task if its skill is the edited one, and logs each start with its arguments.
const AGENT: &str = r#"echo "start $*" >>"$WORLD/starts"
part=$(sed -n 's/^Add part //p')
{ echo "$YONABE_MODEL $YONABE_EFFORT"; cat AGENTS.md "$YONABE_SETTINGS"; } >"$WORLD/given"
if grep -qs Edited "$YONABE_SKILLS/careful/SKILL.md"; then echo "$part" >"part$part"; fi"#;

/// Two agents that are one program with two scripts.
fn define_agents(world: &World, more: &str, night: &str) {
    let entry = |name: &str| {
        let script = world.path(&format!("{name}.sh"));
        format!("[agents.{name}]\ncommand = ['sh', '{}'{more}]\n", script.display())
    };
    world.night(&format!("{night}\n{}{}", entry("mine"), entry("other")));
}

fn init(world: &World, args: &[&str]) -> Ran {
    let usual = ["study", "init", "../s", "--skill", ".claude/skills/careful"];
    world.yonabe(&[&usual, args, &MINE[..]].concat())
}

fn world(tasks: u32) -> World {
    let world = World::new().with_history(tasks);
    world.write("mine.sh", AGENT);
    world.write("other.sh", AGENT);
    define_agents(&world, "", "");
    init(&world, &["--agent", "mine"]).ok();
    let text = world.read("s/study.toml").replace("# repeats", "repeats");
    world.write("s/study.toml", text.split("[arms.control]").next().unwrap());
    world
}

fn starts(world: &World) -> Vec<String> {
    let text = std::fs::read_to_string(world.path("starts")).unwrap_or_default();
    text.lines().map(|line| line.trim().into()).collect()
}

#[test]
fn a_custom_agent_is_scored_and_its_cost_stays_unknown() {
    let world = world(3);
    world.write("s/rules.md", "Be brief\n");
    world.write("s/mine.ini", "speed = 1\n");
    let given = "model = 'tiny'\ninstructions = 'rules.md'\nsettings = 'mine.ini'";
    world.set_study("memory = false", given);
    let dry = world.json(&["study", "run", "../s", "--dry-run"]);
    assert_eq!(
        json!([dry["cost_usd"], dry["budget_usd"], dry["arms"][0]["basis"]]),
        json!([null, 45.0, "unknown"])
    );
    assert_has(&dry["warnings"], &["mine has no sandbox", "counts as $5.00"]);
    assert!(starts(&world).is_empty());

    // A cell starts only if its whole cap is left.
    let partly = world.run_study("14").ok().json();
    assert_eq!(
        json!([partly["ran"], partly["spent_usd"], partly["unknown_usd"], partly["halt"]]),
        json!([2, 10.0, 10.0, {"reason": "budget", "needs_usd": 5.0}])
    );
    assert_eq!(world.read("given"), "tiny medium\nBe brief\nspeed = 1\n");
    let rest = world.yonabe(&["study", "run", "../s", "--budget", "35"]).ok();
    assert_has(rest.stdout, &["Cells run: 7, at an unknown cost", "cost unknown."]);
    assert_eq!(starts(&world), ["start"; 9]);

    let report = world.study_report();
    let candidate = &report["arms"][1];
    let pair = &report["comparisons"][0];
    for key in ["cost_usd", "spent_usd", "skill_invoked_runs"] {
        assert_eq!(candidate[key], Value::Null, "{key}");
    }
    assert_eq!(
        json!([pair["cost_change"], pair["cost_p"], pair["verdict"]]),
        json!([null, null, "inconclusive"])
    );
    assert_digits(&pair["score_diff"], "1.000");
    let text = world.yonabe(&["study", "report", "../s"]).ok().stdout;
    assert_has(&text, &["Judge it by its score", "$45.00 was counted"]);
    let cost_row = text.lines().find(|line| line.contains("cost of one pass")).unwrap();
    assert_eq!(cost_row.matches("unknown").count(), 2, "{text}");
    assert!(!text.contains("$0") && !text.contains("invoked"), "{text}");
}

#[test]
fn a_change_of_the_command_or_its_script_makes_new_cells_for_that_agent_alone() {
    let world = world(1);
    world.set_study("agent = \"mine\"", "agent = \"other\"");
    let ran = || world.run_study("50").ok().json()["ran"].as_u64().unwrap();
    assert_eq!(ran(), 3);
    assert_eq!(ran(), 0);
    world.write("other.sh", &format!("{AGENT}\n# Edited"));
    assert_has(&world.study_report()["warnings"], &["candidate has changed since"]);
    assert_eq!(ran(), 1);
    define_agents(&world, ", '--fast'", "");
    assert_eq!(ran(), 3);
    assert_eq!(starts(&world).last().unwrap(), "start --fast");

    world.write("mine.sh", r#"echo '#' >>"$0""#);
    let edited = world.run_study("50").json();
    assert_eq!(edited["ran"], 1);
    assert_has(&edited["faults"], &["[agents.mine] changed during the run"]);
}

#[test]
fn what_a_custom_agent_cannot_do_is_refused_before_it_starts() {
    let world = world(1);
    world.set_study("backend = \"local\"", "backend = \"harbor\"");
    assert_has(world.run_study("50").stdout, &["mine cannot run in a container"]);
    world.set_study("backend = \"harbor\"", "backend = \"local\"");
    define_agents(&world, "", "sandbox = 'required'");
    assert_has(world.run_study("50").stdout, &["set `sandbox = true` under [agents.mine]"]);
    assert!(starts(&world).is_empty());

    world.remove("s/study.toml");
    let unknown = init(&world, &["--agent", "min"]);
    assert_eq!(unknown.code, Some(2));
    assert_has(unknown.stderr, &["no agent `min`", "mine, opencode, other"]);
    let in_container = init(&world, &["--agent", "script", "--backend", "pier"]);
    assert_has(in_container.stderr, &["script cannot run in a container"]);
    assert!(!world.path("s/study.toml").exists());
}

#[test]
fn a_fault_is_shown_in_the_language_of_the_moment() {
    let world = world(1);
    world.write("mine.sh", "echo 'no model' >&2; exit 3");
    let settings = world.read("yonabe/config.toml");
    world.write("yonabe/config.toml", &format!("language = 'ja'\n{settings}"));
    world.yonabe(&["study", "run", "../s", "--budget", "5"]);
    assert_has(&world.study_report()["left_out"][0]["cause"], &["the agent failed: no model"]);
    assert_has(
        world.yonabe(&["study", "report", "../s"]).ok().stdout,
        &["異常終了しました: no model"],
    );
}

#[test]
fn an_entry_with_a_built_in_name_leaves_that_agents_cells_as_they_are() {
    let world = World::new().with_study(1);
    world.run_study("10").ok();
    world.night("[agents.claude]\ncommand = ['false']");
    let again = world.run_study("10").ok();
    assert_eq!(again.json()["ran"], 0);
    assert_has(again.stderr, &["built-in claude, and not [agents.claude]"]);
}
