//! The screenshots that a check leaves.

use image::{Rgb, RgbImage};
use serde_json::json;

use crate::support::*;

/// Its check leaves the picture that `screen` names.
fn world() -> World {
    let world = World::new();
    let blank = RgbImage::from_pixel(64, 64, Rgb([255; 3]));
    blank.save(world.path("blank.png")).unwrap();
    let full = RgbImage::from_fn(64, 64, |x, _| Rgb([x as u8 * 4, 0, 0]));
    full.save(world.path("full.png")).unwrap();
    full.save(world.path("shop/logo.png")).unwrap();
    world.write("shop/screen", "full");
    world.write(
        "shop/tests/shoot.sh",
        "mkdir -p shots; cp \"$WORLD/$(cat screen).png\" shots/home.png; sh tests/check.sh",
    );
    world.write("shop/.yonabe.toml", "check = 'sh tests/shoot.sh'\nartifacts = '**/*.png'");
    world.commit("A screen");
    world
}

#[test]
fn a_screen_that_has_gone_blank_is_flagged_and_shown_beside_the_base() {
    let world = world().with_github();
    world.agent(&[&format!("echo blank > screen; {FIX}")]);
    let task = world.run_with(&[]);
    let [shot] = &task["proof"]["screenshots"].as_array().unwrap()[..] else { panic!("{task}") };
    assert_eq!(shot["name"], "shots/home.png");
    assert_eq!(
        json!([shot["before"]["is_blank"], shot["after"]["is_blank"]]),
        json!([false, true])
    );
    assert_has(world.read("prs/1/body"), &["blank screenshot", "shots/home.png"]);
    world.yonabe(&["morning", "--html", "../page.html"]).ok();
    assert_eq!(world.read("page.html").matches("<img src=\"data:image").count(), 2);
}

#[test]
fn only_regular_pictures_that_the_check_wrote_inside_the_checkout_are_taken() {
    let world = world();
    world.agent(&[FIX]);
    let check = r#"mkdir shots; ln -s "$WORLD/full.png" shots/link.png; ln -s "$WORLD" outside
        ln "$WORLD/blank.png" shots/hard.png; mkfifo shots/pipe.png; echo secret > shots/text.png
        sh tests/shoot.sh"#;
    let task = world.run_with(&["--check", check]);
    let shots = task["proof"]["screenshots"].as_array().unwrap();
    assert_eq!(Vec::from_iter(shots.iter().map(|it| &it["name"])), ["shots/home.png"]);
    assert_eq!(task["warnings"], json!([]));

    let outside = world.yonabe(&["queue", "add", "Goal", "--artifacts", "../*.png"]);
    assert_has(outside.error(), &["--artifacts", "leaves the checkout"]);
}

#[test]
fn no_commit_has_one_even_if_the_agent_commits_it() {
    let world = world();
    world.agent(&[&format!(
        "sh tests/shoot.sh; echo 1 > answer.txt; git add -A; git commit -qm 'With a picture'
         mkdir test-results; cp shots/home.png test-results/a.jpg; {FIX}"
    )]);
    assert_eq!(world.run_with(&[])["status"], "verified");
    let files = world.git(&["log", "--format=", "--name-only", "main..yonabe/t"]);
    assert_eq!(files, "answer.txt\nanswer.txt");
}

#[test]
fn a_picture_that_is_a_part_of_the_work_is_committed_or_warned_of() {
    let world = world();
    let add = "mkdir -p app/test-results; cp logo.png app/test-results/empty.png";
    world.agent(&[&format!("{add}; mkdir shots; cp logo.png shots/new.png; {FIX}")]);
    let task = world.run_with(&["--artifacts", "shots/*"]);
    assert_has(&task["warnings"], &["did not make these: shots/new.png"]);
    let files = world.git(&["diff", "--name-only", "main", "yonabe/t"]);
    assert_eq!(files, "answer.txt\napp/test-results/empty.png");
}

#[test]
fn a_folder_names_its_pictures_though_another_branch_has_committed_them() {
    let world = world();
    world.sh("git checkout -qb other; sh tests/shoot.sh || :; git add -A; git commit -qm Shots");
    world.git(&["checkout", "-q", "main"]);
    world.agent(&[&format!("sh tests/shoot.sh; {FIX}")]);
    let task = world.run_with(&["--artifacts", "shots/"]);
    assert_eq!(task["proof"]["screenshots"][0]["name"], "shots/home.png");
    assert_eq!(world.git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt");
}

#[test]
fn pictures_that_come_with_a_merge_stay() {
    let world = world();
    world.sh("git checkout -qb other; sh tests/shoot.sh || :; git add -A; git commit -qm Shots");
    let other = world.git(&["rev-parse", "HEAD"]);
    world.git(&["checkout", "-q", "main"]);
    world.agent(&[&format!("git merge -q --no-ff --no-commit {other}; {FIX}")]);
    world.run_with(&[]);
    assert_eq!(world.git(&["diff", "--name-only", "other", "yonabe/t"]), "answer.txt");
}
