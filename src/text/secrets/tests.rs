use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde::Deserialize;

const DRAWS: usize = 5;

#[derive(Deserialize)]
struct Set {
    secret: Vec<Sample>,
    harmless: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    path: String,
    text: String,
}

/// The share of `samples` that is held. It prints those for which that is not `expected`.
fn held(samples: &[Sample], expected: bool) -> f64 {
    let mut runner = TestRunner::deterministic();
    let mut count = 0;
    for sample in samples.iter().flat_map(|sample| [sample; DRAWS]) {
        let parts = sample.text.split(['«', '»']).enumerate().map(|(at, part)| match at % 2 {
            0 => part.into(),
            _ => part.new_tree(&mut runner).unwrap().current(),
        });
        let text: String = parts.collect();
        let found = super::find(&sample.path, &text);
        if found.is_empty() == expected {
            println!("{}: {text:?} {:?}", sample.path, found.first().map(|found| found.kind));
        }
        count += usize::from(!found.is_empty());
    }
    count as f64 / (samples.len() * DRAWS) as f64
}

#[test]
fn the_labelled_secrets_are_caught_and_their_look_alikes_pass() {
    for text in [
        include_str!("../../../tests/data/secrets.toml"),
        include_str!("../../../tests/data/more-secrets.toml"),
    ] {
        let set: Set = toml::from_str(text).unwrap();
        assert!(set.secret.len() >= 100 && set.harmless.len() >= 100);
        let caught = held(&set.secret, true);
        let stopped = held(&set.harmless, false);
        println!("caught {caught:.3}, held {stopped:.3}");
        assert!(caught >= 0.95 && stopped <= 0.05);
    }
}
