//! Branches of one night that conflict, or pass alone and fail together.

use serde_json::json;

use crate::support::*;

/// Each task makes a file of its name, and runs its script.
fn night(world: &World, tasks: &[(&str, &str)]) {
    for (id, script) in tasks {
        world.write(&format!("work-{id}"), &format!("touch {id}; {script}"));
        let check = format!("ls {id} && ! ls x y && echo run >> \"$WORLD/checks\"");
        world.json(&["queue", "add", id, "--id", id, "--now", "--check", &check]);
    }
    world.agent(&[r#". "$WORLD/work-$YONABE_TASK_ID"; yonabe done --summary Done"#]);
    world.tick();
}

#[test]
fn the_morning_names_the_pairs_and_an_order_that_leaves_least_to_mend() {
    for world in [World::new(), World::new().with_github()] {
        world.night("max_open_prs = 9");
        let both = "echo 1 > answer.txt; touch x";
        night(&world, &[("a", both), ("b", "echo 2 > answer.txt"), ("c", "touch y"), ("d", "")]);
        let [advice] = &world.json(&["morning"])["collisions"].as_array().unwrap().clone()[..]
        else {
            panic!("one project has collisions")
        };
        let pair =
            |ids: [&str; 2], files: &[&str]| json!({"tasks": ids, "files": files, "tests": []});
        assert_eq!(
            advice["collisions"],
            json!([pair(["a", "b"], &["answer.txt"]), pair(["a", "c"], &[])])
        );
        assert_has(
            world.yonabe(&["morning"]).stdout,
            &[
                "a, b conflict in answer.txt",
                "a, c pass alone and fail",
                "order: d, b, c. That leaves a",
            ],
        );
        world.json(&["queue", "cancel", "a"]);
        assert_eq!(world.json(&["morning"])["collisions"], json!([]));
    }
}

#[test]
fn branches_that_agree_are_tried_once_and_not_mentioned() {
    let world = World::new();
    night(&world, &[("a", ""), ("b", ""), ("c", "")]);
    let runs = world.read("checks");
    assert_has(world.yonabe(&["queue", "log", "a"]).stdout, &["# a, b, c together"]);
    world.tick();
    assert_eq!((world.read("checks"), &world.json(&["morning"])["collisions"]), (runs, &json!([])));
}

#[test]
fn a_collision_outlasts_the_merge_of_one_of_its_branches() {
    let world = World::new();
    world.night("push = false");
    night(&world, &[("a", "touch x"), ("b", "touch y"), ("c", "")]);
    for (merged, first) in [("yonabe/a", json!(["c"])), ("yonabe/c", json!([]))] {
        world.git(&["merge", "-q", "--no-edit", merged]);
        world.tick();
        let advice = &world.json(&["morning"])["collisions"][0];
        assert_eq!((&advice["merge_first"], &advice["merge_later"]), (&first, &json!(["b"])));
    }
    assert_has(world.yonabe(&["morning"]).stdout, &["b and the new base pass alone and fail"]);
}
