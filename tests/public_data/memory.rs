//! Memory's figures in docs/memory.md.

use serde_json::Value;

use crate::support::*;

fn scores(settings: &str, set: &str) -> Value {
    let world = World::new();
    world.memory(settings);
    world.json(&["memory", "eval", public_data(&format!("retrieval/{set}")).to_str().unwrap()])
}

/// Each set with its least recall@3 and hit rate.
fn assert_targets(settings: &str, sets: &[(&str, f64, f64)]) {
    for (set, recall, hit) in sets {
        let scores = scores(settings, set);
        let score = |name: &str| scores[name].as_f64().unwrap();
        assert!(
            score("recall_at_3") >= *recall
                && score("hit") >= *hit
                && score("false_injection") <= 0.06,
            "{set}: {scores:#}"
        );
    }
}

/// Recall@3, MRR, hit and false injection on `en-long`, which misses the target for the last.
fn assert_long_reports(settings: &str, figures: [&str; 4]) {
    let scores = scores(settings, "en-long");
    for (name, figure) in ["recall_at_3", "mrr", "hit", "false_injection"].into_iter().zip(figures)
    {
        assert_digits(&scores[name], figure);
    }
}

#[test]
#[ignore = "needs the public data"]
fn builtin_meets_its_targets_on_short_texts() {
    assert_targets("", &[("en", 0.60, 0.20), ("ja", 0.86, 0.65)]);
}

#[test]
#[ignore = "needs the public data"]
fn builtin_injects_falsely_for_a_third_of_long_reports() {
    assert_long_reports("", ["0.811", "0.763", "0.324", "0.312"]);
}

#[test]
#[ignore = "needs the public data, and downloads the model"]
fn local_meets_its_targets_on_short_texts_and_injects_as_falsely_on_long_ones() {
    let settings = local_model();
    assert_targets(&settings, &[("ja-en", 0.88, 0.25)]);
    if std::env::var_os("YONABE_ALL_SETS").is_none() {
        return println!("local: only ja-en was run; YONABE_ALL_SETS=1 adds the other three sets");
    }
    assert_targets(&settings, &[("en", 0.65, 0.20), ("ja", 0.87, 0.65)]);
    assert_long_reports(&settings, ["0.838", "0.798", "0.378", "0.312"]);
}

#[test]
#[ignore = "needs the public data"]
fn real_transcripts_teach_their_fixes_once() {
    let world = World::new();
    let folder = public_data("transcripts");
    let ingest = || world.json(&["memory", "ingest", folder.to_str().unwrap()]);
    let first = ingest();
    assert_eq!([&first["transcripts"], &first["broken_lines"], &ingest()["added"]], [32, 0, 0]);
    let stats = world.json(&["memory", "stats", "-p", "."]);
    let best_for = |error: &str| {
        let search = |project: &Value| {
            let project = project["project"].as_str().unwrap();
            world.json(&["memory", "search", error, "-p", project])["results"][0].clone()
        };
        let found = stats["projects"]
            .as_array()
            .unwrap()
            .iter()
            .map(search)
            .find(|best| best["passes_gate"] == true);
        found.unwrap()["action"]["summary"].clone()
    };
    assert_has(
        best_for("fatal: The current branch topic has no upstream branch."),
        &["git push --set-upstream"],
    );
    assert_has(
        best_for("(RuntimeError) no :secret_key_base configuration found"),
        &["config/test.exs"],
    );
}
