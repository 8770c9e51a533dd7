//! The secret scan on real history.

use crate::support::*;

#[test]
#[ignore = "needs the public data"]
fn nothing_in_the_history_of_four_repositories_holds_a_push() {
    for name in ["humanize", "pflag", "strsim-rs", "ufo"] {
        let world = World::new();
        let bundle = public_data(&format!("repos/{name}.bundle"));
        world.git(&["fetch", "-q", bundle.to_str().unwrap(), "HEAD:refs/remotes/theirs/main"]);
        // The one planted secret shows that the scan went to the end.
        world.agent(&[&format!(
            "git commit -q --allow-empty -m {}
             git reset -q $(git commit-tree -p HEAD -p theirs/main -m All HEAD^{{tree}}); {FIX}",
            fake_token()
        )]);
        let task = world.run(&[]);
        let count = world.git(&["rev-list", "--count", "yonabe/t"]);
        println!("{name}: {count} commits, {}", task["warnings"]);
        assert!(count.parse::<u32>().unwrap() > 100);
        assert_eq!(task["warnings"].as_array().unwrap().len(), 1);
        assert_has(&task["warnings"], &["(GitHub token) in (commit message)"]);
    }
}
