//! The stories in `stories.txt`, from the commands to what the next conversation is told.

use std::path::Path;

use super::command_line::CommandLine;
use super::failure::Failure;
use super::forms;
use super::symptoms::{Key, Symptoms};
use super::tracker::{Run, Tracker};
use super::vote::{self, Case, Choice, Question, Record};

const ROOT: &str = "/repo";

#[derive(Default)]
struct Project {
    tracker: Tracker,
    cases: Vec<Case>,
    passes: Vec<i64>,
    conversations: usize,
}

impl Project {
    fn run(&mut self, script: &str, output: &str, has_failed: bool) -> [String; 2] {
        let command = CommandLine::read(script, Path::new(ROOT));
        let Symptoms { lines, has_failed, is_proven } =
            Symptoms::of(&command, output, Some(has_failed));
        let told = [self.warning(&command), self.hint(&command, &lines)];
        let conversation = self.conversations.to_string();
        let run =
            Failure { conversation, origins: vec![0], command, errors: lines, ..<_>::default() };
        self.tracker.note_run(Run { run, has_failed, is_proven, is_risky: false }, Path::new(ROOT));
        told
    }

    fn end_conversation(&mut self) {
        let (failures, passes) = std::mem::take(&mut self.tracker).news();
        for failure in failures {
            self.cases.push(Case { id: self.cases.len() as i64, failure, promoted_to: None });
        }
        self.passes.extend(passes);
        self.conversations += 1;
    }

    fn hint(&self, command: &CommandLine, errors: &[String]) -> String {
        let record = |line: &String| {
            let key = Key::of(line, command);
            let passes = self.passes.iter().filter(|it| **it == key.exact).count();
            Record { key, cases: self.cases.clone(), passes }
        };
        let records: Vec<Record> = errors.iter().map(record).collect();
        first(vote::on_error(&Question { command, errors }, &records))
    }

    fn warning(&self, command: &CommandLine) -> String {
        let unproven = forms::of(command).into_iter().filter(|it| !self.passes.contains(&it.key));
        first(unproven.filter_map(|form| {
            let cases = self.cases.iter().filter_map(|case| {
                let suspect =
                    forms::suspects(&case.failure).into_iter().find(|it| it.key == form.key)?;
                Some((case, suspect.is_named))
            });
            vote::on_form(command, form.key, &cases.collect::<Vec<_>>())
        }))
    }
}

fn first<'a>(choices: impl IntoIterator<Item = Choice<'a>>) -> String {
    choices.into_iter().next().map_or("nothing".into(), |choice| choice.advice.to_string())
}

#[test]
fn each_story_ends_as_it_says() {
    let mut faults = vec![];
    for story in include_str!("stories.txt").split("\n\n").skip(1) {
        let mut project = Project::default();
        let mut told = <[String; 2]>::default();
        let mut lines = story.lines().skip(1).peekable();
        while let Some(line) = lines.next() {
            let (sign, text) = line.split_once(' ').unwrap_or((line, ""));
            match sign {
                "$" | "!" => {
                    let output = std::iter::from_fn(|| lines.next_if(|it| it.starts_with("  ")));
                    told = project.run(text, &output.collect::<Vec<_>>().join("\n"), sign == "!");
                }
                "edit" => project.tracker.note_edit(),
                "---" => project.end_conversation(),
                "warns" | "hints" => {
                    let got = &told[usize::from(sign == "hints")];
                    let title = story.lines().next().unwrap();
                    faults.extend((got != text).then(|| format!("{title}: {sign} {got}")));
                }
                _ => panic!("{line}"),
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
