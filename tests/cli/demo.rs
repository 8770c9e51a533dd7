//! `yonabe demo`.

use std::fs;

use crate::support::*;

#[test]
fn the_demo_catches_a_faked_fix_and_leaves_nothing_behind() {
    let world = World::new();
    assert_has(
        world.yonabe(&["demo"]).ok().stdout,
        &[
            "scripted stand-in",
            "false_claim: These were removed, skipped or edited",
            "**Verified:**",
            "edge: No items",
            "An order with no items",
            "evidence: in",
            "false claims: 50%",
        ],
    );
    assert_eq!(outcomes(&world.json(&["demo"])), ["false_claim", "verified"]);
    assert_eq!(fs::read_dir(world.path("yonabe")).unwrap().count(), 1);
}
