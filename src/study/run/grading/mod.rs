//! Finding out whether finished runs have met the study's expectations. It reads only what a cell
//! has left, so one that is declared later is answered by the earlier cells too.

mod patch;
mod rubric;

use anyhow::{Result, anyhow};

use super::Runner;
use super::progress::Progress;
use crate::agent::{Conduct, Observed};
use crate::config::expectation::{self, Subject};
use crate::run::Finished;
use crate::study::design::plan::Cell;
use crate::study::fault::CellFault;
use crate::study::judge::Gap;
use crate::study::results::cells::{self, Finding};
use crate::system::{files, shell};
use crate::text::tr;

/// After so many failures in a row, more would be paid for too.
const MOST_FAILURES: usize = 2;

#[derive(Default)]
pub struct Grading {
    /// Not to be tried again by this command.
    failed: Vec<cells::Id>,
    failures_in_a_row: usize,
}

impl Grading {
    pub fn has_given_up(&self) -> bool {
        self.failures_in_a_row >= MOST_FAILURES
    }

    /// Stores what is missing for those of `cells` that are finished.
    pub fn grade<'c>(
        &mut self,
        runner: &Runner,
        cells: impl IntoIterator<Item = &'c Cell>,
        progress: &mut Progress,
    ) -> Result<()> {
        let plan = runner.plan;
        for cell in cells {
            for (name, expectation) in &plan.study.design.expectations {
                let subject = &expectation.subject;
                let is_open = plan.store.is_done(&cell.id)
                    && !plan.store.has_finding(&cell.id, &subject.key())
                    && !self.failed.contains(&cell.id);
                let is_paid = matches!(subject, Subject::Rubric(_));
                if !is_open || is_paid && (progress.halt.is_some() || self.has_given_up()) {
                    continue;
                }
                match find(runner, cell, subject, progress) {
                    Ok(None) => {}
                    Ok(Some(finding)) => {
                        plan.store.note_finding(&cell.id, &subject.key(), &finding)?;
                        self.failures_in_a_row *= usize::from(!is_paid);
                    }
                    Err(error) => {
                        self.failed.push(cell.id.clone());
                        self.failures_in_a_row += usize::from(is_paid);
                        let fault = CellFault::from(&error).redacted();
                        let cause = tr!(
                            "{name} was not graded: {fault}",
                            "{name} を採点できません: {fault}"
                        );
                        (runner.tell)(&format!(
                            "{}: {cause}",
                            runner.cell_name(&cell.id, &cell.label)
                        ));
                        let arm = plan.arm(cell).name.clone();
                        progress.faults.push(Gap { task: cell.label.task.clone(), arm, cause });
                    }
                }
            }
        }
        Ok(())
    }
}

/// `None` if the run has halted.
fn find(
    runner: &Runner,
    cell: &Cell,
    subject: &Subject,
    progress: &mut Progress,
) -> Result<Option<Finding>> {
    let store = &runner.plan.store;
    let arm = runner.plan.arm(cell);
    let gone = || anyhow!(tr!("the run's log or diff is gone", "実行のログか差分がありません"));
    let observed = || -> Result<Observed> {
        let log = Some(store.agent_log(&cell.id)).filter(|log| log.exists()).ok_or_else(gone)?;
        Ok(Finished::from_log(&arm.agent, &log, Some(&store.logs(&cell.id))).observed)
    };
    let diff = || files::read_text(&store.diff(&cell.id))?.ok_or_else(gone);
    let pattern = |text| expectation::pattern(text).map_err(|cause| anyhow!(cause));
    let glob = |text| expectation::glob(text).map_err(|cause| anyhow!(cause));
    let is_found = match subject {
        Subject::Command(text) => {
            let pattern = pattern(text)?;
            commands(&observed()?.conduct).any(|command| pattern.is_match(&command))
        }
        Subject::File(text) => patch::files(&diff()?, &glob(text)?).next().is_some(),
        Subject::Diff { line, file } => {
            let pattern = pattern(line)?;
            let globs = glob(file.as_deref().unwrap_or("*"))?;
            patch::files(&diff()?, &globs).flat_map(patch::added).any(|it| pattern.is_match(it))
        }
        Subject::Skill(name) => {
            let used = observed()?.conduct.skills_used;
            let own = arm.skills.iter().find(|skill| skill.is_among(&[name.clone()].into()));
            used.contains(name) || own.is_some_and(|it| it.is_among(&used) || arm.invokes(it))
        }
        // The cell has answered it in its own copy.
        Subject::Shell(_) => return Err(gone()),
        Subject::Rubric(text) => {
            let work = rubric::Work {
                instruction: &runner.plan.task(cell).instruction,
                diff: &diff()?,
                message: &observed()?.last_message,
            };
            return rubric::grade(runner, text, &work, progress);
        }
    };
    Ok(Some(Finding::plain(is_found)))
}

/// Each line of shell as it was given, and each command in it, up to any here-document.
fn commands(conduct: &Conduct) -> impl Iterator<Item = String> {
    let all = conduct.commands.iter().flat_map(|it| [vec![it.clone()], shell::commands(it)]);
    all.flatten().map(|text| text.split("<<").next().unwrap_or_default().into())
}
