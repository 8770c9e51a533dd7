use crate::support::*;

/// Each set with its least recall@3 and hit rate.
fn assert_scores(settings: &str, sets: &[(&str, f64, f64)]) {
    let world = World::new();
    world.memory(settings);
    for (set, recall, hit) in sets {
        let scores = world.json(&[
            "memory",
            "eval",
            public_data(&format!("retrieval/{set}")).to_str().unwrap(),
        ]);
        let score = |name: &str| scores[name].as_f64().unwrap();
        assert!(
            score("recall_at_3") >= *recall
                && score("hit") >= *hit
                && score("false_injection") <= 0.06,
            "{set}: {scores:#}"
        );
    }
}

#[test]
#[ignore = "needs the public data"]
fn builtin_meets_its_targets() {
    assert_scores("", &[("en", 0.60, 0.20), ("ja", 0.86, 0.65)]);
}

#[test]
#[ignore = "needs the public data, and downloads the model"]
fn local_meets_its_targets() {
    assert_scores(&local_model(), &[("en", 0.65, 0.20), ("ja", 0.87, 0.65), ("ja-en", 0.88, 0.25)]);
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
        let search = |project: &serde_json::Value| {
            world.json(&["memory", "search", error, "-p", project["project"].as_str().unwrap()])["results"][0].clone()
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
