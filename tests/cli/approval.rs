//! The person's decisions: approving a plan, the order of the queue, and a PR that is ready.

use crate::support::*;

#[test]
fn a_required_plan_holds_a_task_until_it_is_approved_as_it_stands() {
    let world = World::new();
    world.night("require_plan = true");
    world.agent(&[FIX]);
    world.add("t", &["--now", "--plan", "Guess"]);
    world.tick();
    assert_has(world.yonabe(&["queue", "show", "t"]).ok().stdout, &["yonabe queue approve t"]);

    assert_eq!(world.json(&["queue", "approve", "t"])["plan_approved"], true);
    world.json(&["queue", "edit", "t", "--plan", "Delete everything"]);
    world.tick();
    assert_eq!(world.runs().len(), 0);

    world.json(&["queue", "approve", "t", "--plan", "Write 42"]);
    world.tick();
    assert_eq!(world.show("t")["status"], "verified");
    assert_has(world.read("prompt-1"), &["Write 42"]);
}

#[test]
fn neither_an_agent_nor_an_import_can_approve() {
    let mut world = World::new();
    world.add("t", &[]);
    world.json(&["queue", "approve", "t"]);
    let copy = world.show("t").to_string().replace("\"t\"", "\"copy\"");
    world.yonabe_with_input(&["queue", "import", "-"], &copy).ok();
    assert_eq!(world.show("copy")["plan_approved"], false);

    world.set_env("CLAUDECODE", "1");
    for command in [&["queue", "approve", "copy"][..], &["review", "--no-open"]] {
        assert_has(world.yonabe(command).error(), &["only the person"]);
    }
}

#[test]
fn a_task_moves_past_priorities_and_deadlines_and_the_others_keep_their_order() {
    let world = World::new();
    world.add("a", &["--priority", "5"]);
    world.add("b", &["--by", "2099-01-01"]);
    world.add("c", &[]);
    world.add("d", &[]);
    for (id, to, expected) in [
        ("d", "up", "abdc"),
        ("c", "first", "cabd"),
        ("c", "up", "cabd"),
        ("a", "down", "cbad"),
        ("c", "last", "badc"),
    ] {
        let order = world.yonabe(&["queue", "move", id, to]).ok().stdout;
        assert_eq!(order.replace('\n', ""), expected, "{id} {to}");
    }
}

#[test]
fn only_the_pr_of_finished_work_is_marked_ready() {
    let world = World::new().with_github();
    world.night("max_slices = 1");
    world.agent(&[DEFER, FIX]);
    world.run(&[]);
    assert_has(world.yonabe(&["queue", "ready", "t"]).error(), &["no draft PR of finished work"]);
    assert_eq!(world.read("prs/1/draft"), "true\n");

    world.json(&["queue", "retry", "t", "--now"]);
    world.tick();
    assert_has(world.yonabe(&["queue", "ready", "t"]).ok().stdout, &["marked ready"]);
    assert_eq!(world.read("prs/1/draft"), "false\n");
}

#[test]
fn a_pr_with_commits_that_have_not_been_checked_is_not_marked_ready() {
    let world = World::new().with_github();
    world.agent(&[FIX]);
    world.run(&[]);
    world.colleague("yonabe/t", "printf '<<<<<<< a\\n=======\\n>>>>>>> b\\n' > notes.txt");
    let head = world.remote_git(&["rev-parse", "yonabe/t"]);
    world.write("prs/1/more", &format!(r#","headRefOid":"{head}""#));
    assert_has(world.yonabe(&["queue", "ready", "t"]).error(), &["somebody has pushed"]);

    world.tick();
    let task = world.show("t");
    assert_eq!(task["status"], "unverified");
    assert_has(&task["warnings"], &["Conflict markers are left in: notes.txt"]);
}
