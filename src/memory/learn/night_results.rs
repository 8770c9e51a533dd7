//! What the night hands over: a slice with the runner's verdict, and later the person's.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::Result;

use super::capture;
use super::describe::Describer;
use super::episode::{Episode, Moment, News};
use super::reward::{self, Verdict};
use crate::agent::transcript_event::{Act, Ended, TranscriptEvent, Voice};
use crate::memory::Memory;
use crate::memory::experience::Experience;
use crate::memory::heuristics::error_line;
use crate::memory::tables::experience_rows::{self, Stored};
use crate::memory::tables::remarks::{self, Remark};
use crate::memory::tables::{failures, injections, passes, scopes};
use crate::system::clock;
use crate::text::grams::stable_hash;
use crate::text::redact::Redactor;

/// For an agent whose log shows no changes, this many files of the diff stand for them.
const MAX_FILES: usize = 5;

pub struct SliceRecord<'a> {
    pub conversation: &'a str,
    pub repo: &'a Path,
    pub worktree: &'a Path,
    pub goal: &'a str,
    pub log: &'a Path,
    pub changed_files: Vec<String>,
    /// The check with its output if it failed, and without if it proved the change.
    pub check: Option<(&'a str, Option<&'a str>)>,
    pub edited_its_judge: bool,
    pub redactor: Redactor,
}

/// The conversation under which a slice is known. Its transcript's own id is not known in advance.
pub fn conversation_of(task: &str, slice: u32) -> String {
    format!("task {task}, slice {slice}")
}

impl Memory<'_> {
    pub fn learn_slice(&self, slice: SliceRecord) -> Result<()> {
        let describer = Describer::new(slice.redactor);
        let gamma = self.settings().gamma;
        let moment = Moment {
            place: slice.conversation,
            at: clock::now(),
            describer: &describer,
            gamma,
            marks_pastes: false,
        };
        let mut episode = Episode::new(slice.conversation, slice.worktree.into());
        episode.take_in(TranscriptEvent::Opening(Voice::Other), &moment);
        episode.take_in(TranscriptEvent::Prompt(slice.goal.into(), Voice::Other), &moment);
        episode.ignores_prompts = true;
        if let Ok(log) = File::open(slice.log) {
            capture::read_lines(
                BufReader::new(log),
                &mut episode,
                &mut 0,
                &describer,
                gamma,
                None,
            )?;
        }
        let unseen = if episode.files.is_empty() { &slice.changed_files[..] } else { &[] };
        for path in unseen.iter().take(MAX_FILES) {
            let act = Act::Change {
                tool: "Edit".into(),
                path: path.clone(),
                old: String::new(),
                new: String::new(),
            };
            episode.take_in(TranscriptEvent::Call { id: path.clone(), act }, &moment);
            episode.take_in(
                TranscriptEvent::Result { id: path.clone(), ended: Ended::Passed(String::new()) },
                &moment,
            );
        }
        let News { experiences, failures, passes, .. } = episode.news(gamma);
        let (origins, mut steps): (Vec<i64>, Vec<Experience>) = experiences.into_iter().unzip();
        for step in steps
            .iter_mut()
            .filter(|step| slice.edited_its_judge && step.outcome.success != Some(false))
        {
            step.outcome.success = None;
            step.outcome.evidence = None;
            step.outcome.unrewarded = true;
            step.score = 0.0;
        }
        let verdict =
            slice.check.map(|(check, failure)| match (describer.command(check), failure) {
                (command, None) => Verdict::CheckPassed { command },
                (command, Some(output)) => Verdict::CheckFailed {
                    error: describer.error(&error_line::of_failure(&command, output)),
                    command,
                },
            });
        verdict.iter().for_each(|verdict| reward::apply(verdict, &mut steps, gamma));
        self.write(|writer| {
            let scope = scopes::register(&self.db, slice.repo)?;
            origins
                .into_iter()
                .zip(steps)
                .try_for_each(|(origin, step)| writer.put(scope, origin, step, clock::now()))?;
            for failure in failures.iter().filter(|_| !slice.edited_its_judge) {
                failures::put(&self.db, scope, failure, clock::now())?;
            }
            passes::add(&self.db, scope, passes)?;
            match verdict.filter(|verdict| verdict.is_against() || !slice.edited_its_judge) {
                Some(verdict) => {
                    injections::settle(&self.db, slice.conversation, None, !verdict.is_against())
                }
                None => Ok(()),
            }
        })
    }

    /// Applies what became of a task to the `conversations` of its slices, oldest first.
    pub fn judge_task(
        &self,
        repo: &Path,
        conversations: &[String],
        verdict: Verdict,
    ) -> Result<()> {
        let describer = crate::memory::describer();
        self.write(|writer| {
            let verdict = match verdict {
                Verdict::Retried(note) => {
                    let origin = stable_hash(&[&conversations.concat(), &note]);
                    let remark = Remark { origin, at: clock::now(), text: describer.remark(&note) };
                    if !remark.text.is_empty() {
                        remarks::add(&self.db, scopes::register(&self.db, repo)?, &remark)?;
                    }
                    Verdict::Retried(describer.words(&note))
                }
                other => other,
            };
            let mut slices = vec![];
            for conversation in conversations {
                slices.push(experience_rows::of_conversation(&self.db, conversation)?);
            }
            slices.retain(|steps| !steps.is_empty());
            // A note is about the work that the person has just seen. A PR holds all of it.
            let from = if matches!(verdict, Verdict::Retried(_)) {
                slices.len().saturating_sub(1)
            } else {
                0
            };
            for stored in slices.drain(from..) {
                let mut steps: Vec<Experience> =
                    stored.iter().map(|stored| stored.experience.clone()).collect();
                reward::apply(&verdict, &mut steps, self.settings().gamma);
                stored.into_iter().zip(steps).try_for_each(|(stored, experience)| {
                    writer.update(&Stored { experience, ..stored })
                })?;
            }
            Ok(())
        })
    }
}
