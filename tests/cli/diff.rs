//! `queue diff`, and the same diff in the morning's page.

use crate::support::*;

const TOKEN: &str = concat!("ghp_", "R8kq2VxT7mWc4ZpL9sYb3NdF6hJg1AeU5oKi");

#[test]
fn it_is_a_patch_of_any_change_with_the_unnoticed_hunks_marked() {
    let world = World::new();
    world.sh(r"printf 'a\r\nb\r\n' > dos.txt; echo old > link; echo 1 > run.sh
        awk 'BEGIN { for (n = 0; n < 30; n++) print n }' > old.txt");
    world.commit("More");
    world.agent(&[&format!(
        r#"printf 'a\r\n\033[31mc\377' > dos.txt; rm link; ln -s answer.txt link; chmod +x run.sh
        mv old.txt '新 "name".txt'; printf 'diff --git a b\n@@ x\n' > trap.py
        printf '\0\1' > 次.bin; {FIX}"#
    )]);
    let task = world.run(&[]);
    world.sh(&format!("'{YONABE}' queue diff t > ../patch; git apply --index ../patch"));
    let tree = format!("{}^{{tree}}", task["commit"].as_str().unwrap());
    assert_eq!(world.git(&["write-tree"]), world.git(&["rev-parse", &tree]));

    let diff = world.json(&["queue", "diff", "t"]);
    assert_has(
        diff["patch"].as_str().unwrap(),
        &["@@ [noticed by no test: trap.py:1-2]", "@@\n-0\n+42\n"],
    );
}

#[test]
fn the_mornings_page_hides_no_character_of_a_diff_and_has_none_with_a_secret() {
    let world = World::new();
    world.agent(&[&format!("printf 'def f():\n    return \"<b>\u{202e}\"\n' > more.py; {FIX}")]);
    world.run(&[]);
    world.yonabe(&["morning", "--html", "../page.html"]).ok();
    let page = world.read("page.html");
    assert_has(
        &page,
        &[r#"<span class="k">return</span>"#, "&lt;b&gt;‹U+202E›", "No test notices"],
    );
    assert!(!page.contains("<script"));

    world.agent(&[&format!("echo 'key = \"{TOKEN}\"' >> more.py; {FIX}")]);
    world.json(&["queue", "retry", "t", "--now"]);
    world.tick();
    world.yonabe(&["morning", "--html", "../page.html"]).ok();
    assert!(!world.read("page.html").contains("class=\"added"));
}
