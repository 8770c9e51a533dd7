//! Seeded property tests of the stream and transcript readers, on captured lines that are then
//! damaged.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::transcript_event::{TranscriptEvent, Voice};
use super::{Agent, Input, Observed, transcripts};

static LINES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples"))
        .sort_by_file_name();
    let texts =
        files.into_iter().filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok());
    let values = texts.flat_map(|text| {
        serde_json::Deserializer::from_str(&text)
            .into_iter()
            .map_while(Result::ok)
            .collect::<Vec<_>>()
    });
    values.collect()
});

/// A captured line in which some values have been exchanged for odd ones, and which may be cut
/// short.
fn damaged() -> impl Strategy<Value = String> {
    let odd = select(vec![
        json!(null),
        json!(-1),
        json!(1e300),
        json!(u64::MAX),
        json!(""),
        json!("<é"),
        json!([]),
        json!([{}]),
        json!({}),
    ]);
    let change = (prop::collection::vec(any::<Index>(), 1..5), odd);
    (
        any::<Index>(),
        prop::collection::vec(change, 0..4),
        prop::option::weighted(0.1, any::<Index>()),
    )
        .prop_map(|(line, changes, cut)| {
            let mut line = line.get(&LINES).clone();
            for (path, odd) in changes {
                *descend(&mut line, &path) = odd;
            }
            let text = line.to_string();
            text[..text.floor_char_boundary(cut.map_or(text.len(), |cut| cut.index(text.len())))]
                .into()
        })
}

fn descend<'a>(value: &'a mut Value, path: &[Index]) -> &'a mut Value {
    let count =
        value.as_object().map(|all| all.len()).or(value.as_array().map(Vec::len)).unwrap_or(0);
    let Some((step, rest)) = path.split_first().filter(|_| count > 0) else { return value };
    match value {
        Value::Object(all) => descend(all.values_mut().nth(step.index(count)).unwrap(), rest),
        all => descend(&mut all[step.index(count)], rest),
    }
}

fn summary(agent: &Agent, lines: &[String]) -> String {
    let mut observed = Observed::default();
    let mut reader = agent.reader(None);
    lines.iter().for_each(|line| reader.read(line, &mut observed, &mut Input::default()));
    format!("{:?}", (observed.ending, observed.session_id, observed.last_message, observed.denied))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_stream_survives_damage_and_lines_that_are_no_events_change_nothing(
        lines in prop::collection::vec(damaged(), 1..30),
        noise in "[^{\n]{0,40}|\\{\"type\":\"new_[a-z]{3}\"\\}",
        place in any::<Index>(),
    ) {
        let mut noisy = lines.clone();
        noisy.insert(place.index(lines.len()), noise);
        for agent in super::built_in() {
            prop_assert_eq!(summary(agent, &lines), summary(agent, &noisy));
        }
    }

    #[test]
    fn a_damaged_transcript_line_reads_the_same_with_a_carriage_return(
        lines in prop::collection::vec(damaged(), 1..30),
    ) {
        let read = |line: &str| {
            let entry = transcripts::read(line.as_bytes(), &|_| true)?;
            Some((entry.at, entry.session, entry.events.len()))
        };
        for line in lines {
            prop_assert_eq!(read(&line), read(&format!("{line}\r")));
        }
    }

    #[test]
    fn a_typed_prompt_is_read_to_the_letter_from_either_agent(text in "\\w(?s:.){0,80}") {
        let claude = json!({"type": "user", "message": {"content": text}});
        let item = json!({"type": "UserMessage", "content": [{"text": text}]});
        let codex =
            json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}});
        for line in [claude, codex] {
            let entry = transcripts::read(line.to_string().as_bytes(), &|_| true).unwrap();
            prop_assert!(matches!(
                &entry.events[..],
                [TranscriptEvent::Prompt(read, Voice::Typed)] if *read == text
            ));
        }
    }
}
