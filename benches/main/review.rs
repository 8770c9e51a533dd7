//! The review page's first screen in Chromium, with much to show against little.

use std::io::{BufRead, BufReader};

use crate::support::{FIX, Ran, World};
use crate::{baseline, median};

const TARGET: f64 = 3.0;

pub fn first_screen() -> bool {
    let inboxes = [10, 1000].map(|tasks| with_verified_tasks(tasks, 50));
    let diffs = [50, 5000].map(|lines| with_verified_tasks(1, lines));
    let cases = [
        ("an inbox of 1,000 tasks against 10", inboxes, "", "#verified article"),
        ("a diff of 5,000 lines against 50", diffs, "task/t", ".added .k"),
    ];
    let met = cases.map(|(name, worlds, view, selector)| {
        let mut servers = worlds.each_ref().map(|world| world.spawn(&["review", "--no-open"]));
        let links = servers.each_mut().map(|server| {
            BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
        });
        let mut browser = baseline(&worlds[0], "first_screen.py");
        browser.env("PATH", std::env::var_os("PATH").unwrap()).args([view, selector]).args(links);
        let ran = Ran::of(&mut browser, "");
        for mut server in servers {
            server.kill().and_then(|()| server.wait()).unwrap();
        }
        let samples: [Vec<f64>; 2] = serde_json::from_value(ran.ok().json()).unwrap();
        let [small, large] = samples.map(median);
        let ratio = large / small;
        println!(
            "review, {name}: {large:.0} ms against {small:.0} ms ({ratio:.1}x, target {TARGET}x)"
        );
        ratio <= TARGET
    });
    met == [true; 2]
}

/// One task is run, with a check that prints as much as a real one. The others are copies.
fn with_verified_tasks(count: usize, lines: usize) -> World {
    let world = World::new();
    world.night("probe_minutes = 0");
    let function = |n| format!("def part_{n}(cart):  # One of many\n    return \"no. {n}\" * 2\n");
    world.write("code.py", &(0..lines / 2).map(function).collect::<String>());
    world.agent(&[&format!("cp \"$WORLD/code.py\" .; {FIX}")]);
    world.run_with(&["--check", "head -c 3000 \"$WORLD/bin/agent\"; sh tests/check.sh"]);
    let copy = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < ?1)
        INSERT INTO tasks (id, project_id, created_at, status, active, spec, progress)
        SELECT 'copy' || i, project_id, created_at, status, active, spec, progress
        FROM n, tasks WHERE id = 't' AND i > 1";
    let store = rusqlite::Connection::open(world.path("yonabe/yonabe.db")).unwrap();
    assert_eq!(store.execute(copy, [count as i64]).unwrap(), count - 1);
    world
}
