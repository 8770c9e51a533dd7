//! Which of the agent's ideas become proposals.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::evidence::{self, Week};
use super::guard::{self, Target};
use super::own_files::OwnFile;
use crate::config::expectation::{Expectation, Table};
use crate::night::slice::self_review::Job;
use crate::system::files;
use crate::task::proposal::{Evidence, Proposal, Reason};
use crate::text::{Language, plain, words};

pub const MAX_PROPOSALS: usize = 5;
/// A shorter line of the person's own files could be anyone's.
const TELLING_CHARS: usize = 20;
/// A project of such a name is not given away by the word.
const COMMON_NAMES: [&str; 12] = [
    "api", "app", "web", "src", "docs", "test", "tests", "code", "main", "server", "frontend",
    "backend",
];

#[derive(Deserialize, JsonSchema)]
pub struct Idea {
    /// The change, in a line
    pub title: String,
    /// How it would have helped
    reason: String,
    /// Ids such as E1
    evidence: Vec<String>,
    /// The file to edit or create
    file: String,
    /// Text that the file has exactly once, or empty to append
    old: String,
    /// What takes its place
    new: String,
    /// What would show in an agent's run on any task that it follows the change
    expectation: Option<Sign>,
}

/// No shell command is among the kinds, since the agent must not choose what is run.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Command,
    File,
    Diff,
    Skill,
    Rubric,
}

#[derive(Deserialize, JsonSchema)]
struct Sign {
    kind: Kind,
    /// A regular expression for a command that it runs, a glob for a file that it changes, a
    /// regular expression for a line that it adds, a skill's name, or a statement about its diff
    /// and last message
    text: String,
    /// True if a good run does not do this
    #[serde(default)]
    never: bool,
}

impl Sign {
    /// `None` if it is not sound. The edit is then judged by the tests.
    fn expectation(self) -> Option<Expectation> {
        let mut table = Table { never: self.never, gain: true, ..Table::default() };
        *match self.kind {
            Kind::Command => &mut table.command,
            Kind::File => &mut table.file,
            Kind::Diff => &mut table.diff,
            Kind::Skill => &mut table.skill,
            Kind::Rubric => &mut table.rubric,
        } = Some(plain::headline(&self.text, 600));
        table.try_into().ok()
    }
}

pub struct Filter<'a> {
    job: &'a Job<'a>,
    week: &'a Week,
    /// Names of other projects.
    foreign: Vec<String>,
    earlier: Vec<Proposal>,
    /// The telling lines of the person's own files.
    private: Vec<String>,
    /// The files with the proposals so far.
    texts: BTreeMap<PathBuf, String>,
}

impl<'a> Filter<'a> {
    pub fn new(
        job: &'a Job,
        week: &'a Week,
        earlier: Vec<Proposal>,
        own_files: &[OwnFile],
    ) -> Result<Self> {
        let name = |root: &PathBuf| Some(plain::fold(root.file_name()?.to_str()?));
        let mut foreign: Vec<String> = evidence::known_projects(job.db, job.config, job.paths)?
            .iter()
            .filter_map(name)
            .collect();
        let own = name(&week.root).unwrap_or_default();
        foreign.retain(|name| {
            name.chars().count() > 1
                && !words::mentions(&own, name)
                && !COMMON_NAMES.contains(&name.as_str())
        });
        let lines = own_files
            .iter()
            .flat_map(|file| file.text.lines())
            .map(|line| plain::fold(line.trim_matches(|c: char| !c.is_alphanumeric())));
        let private = lines.filter(|line| line.len() >= TELLING_CHARS).collect();
        Ok(Self { job, week, foreign, earlier, private, texts: BTreeMap::new() })
    }

    fn names_another(&self, text: &str) -> bool {
        let text = plain::fold(text);
        self.foreign.iter().any(|name| words::mentions(&text, name))
    }

    /// `number` proposals have passed before it.
    pub fn pass(&mut self, idea: Idea, number: usize) -> Result<Result<Proposal, Reason>> {
        let job = self.job;
        let Idea { title, reason, evidence, file, old, new, expectation } = idea;
        let target = Target::named(&file, job.paths);
        let Some((place, target)) =
            target.and_then(|target| Some((target.place(job.worktree, job.paths)?, target)))
        else {
            return Ok(Err(Reason::NotEditable { file: plain::headline(&file, 100) }));
        };
        let cited = self.week.cited(&evidence);
        let quote = |item: &evidence::Item| {
            // Each language may cut a long one at another place.
            let words = [Language::En, Language::Ja]
                .map(|language| language.scope(|| item.evidence.to_string()));
            if words.iter().any(|words| self.names_another(words)) {
                Evidence::Withheld { id: item.id.clone() }
            } else {
                item.evidence.clone()
            }
        };
        let mut proposal = Proposal {
            title: plain::headline(&title, 100),
            reason: plain::head(&plain::inert(&reason), 600).into(),
            evidence: cited.map(quote).collect(),
            file: place.strip_prefix(files::resolve(job.worktree)).unwrap_or(&place).into(),
            patch: None,
            expectation: expectation.and_then(Sign::expectation),
            old,
            new,
        };
        let expected = proposal.expectation.as_ref().map(ToString::to_string).unwrap_or_default();
        let said = plain::fold(&format!("{title} {reason} {file} {} {expected}", proposal.new));
        let before =
            self.texts.get(&place).cloned().or(files::read_text(&place)?).unwrap_or_default();
        let after = match target.edited(&before, &proposal.old, &proposal.new) {
            _ if number == MAX_PROPOSALS => Err(Reason::TooMany { most: MAX_PROPOSALS }),
            _ if proposal.evidence.is_empty() => Err(Reason::NoEvidence),
            _ if self.earlier.iter().any(|earlier| guard::repeats(&proposal, earlier)) => {
                Err(Reason::ProposedBefore)
            }
            _ if target.file.is_relative() && self.names_another(&said) => {
                Err(Reason::NamesAnotherProject)
            }
            _ if target.file.is_relative()
                && self
                    .private
                    .iter()
                    .any(|line| said.contains(line) && !plain::fold(&before).contains(line)) =>
            {
                Err(Reason::QuotesOwnFile)
            }
            edited => edited,
        };
        let after = match after {
            Ok(after) => after,
            Err(why) => return Ok(Err(why)),
        };
        if target.file.is_absolute() {
            let patch = job.paths.patches().join(format!("{}-{}.patch", job.task.id, number + 1));
            let name = place.to_string_lossy();
            files::write_atomically(
                &patch,
                similar::TextDiff::from_lines(&before, &after)
                    .unified_diff()
                    .header(&name, &name)
                    .to_string(),
            )?;
            proposal.patch = Some(patch);
        }
        self.texts.insert(place, after);
        Ok(Ok(proposal))
    }
}
