//! What confinement adds to a check.

use crate::support::World;
use crate::{median, milliseconds};

const TARGET_MS: f64 = 100.0;

/// `queue preflight` of a task whose setup and check pass, with the sandbox and without, in turns.
/// It includes what a runner does only once: the probe of the machine, and linking the caches.
pub fn overhead() -> bool {
    let world = World::new();
    if let Ok(bubblewrap) = which::which("bwrap") {
        std::os::unix::fs::symlink(bubblewrap, world.path("bin/bwrap")).unwrap();
    }
    for login in [".netrc", ".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".npmrc"]
    {
        world.write(&format!("home/{login}"), "_authToken=dummy");
    }
    for number in 0..1000 {
        world.write(&format!("home/.cargo/registry/cache/index/{number}.crate"), "");
    }
    world.json(&["queue", "add", "Nothing", "--setup", "true", "--check", "true", "--now"]);
    let mut times = [vec![], vec![]];
    for _ in 0..50 {
        // With "required", preflight fails unless the check is confined.
        for (setting, times) in ["required", "off"].iter().zip(&mut times) {
            world.night(&format!("check_sandbox = '{setting}'"));
            times.push(milliseconds(|| drop(world.yonabe(&["queue", "preflight"]).ok())));
        }
    }
    let [with, without] = times.map(median);
    println!(
        "sandbox: {with:.0} ms against {without:.0} ms unconfined ({:.2}x); adds {:.0} ms, target \
         under {TARGET_MS}",
        with / without,
        with - without
    );
    with - without < TARGET_MS
}
