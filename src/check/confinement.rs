//! Whether setup and a check can be confined: they must do as well in the sandbox as outside.
//!
//! This runs them outside, so give it only a commit of the person's own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;

use super::{CheckResult, SetupFailed};
use crate::exec::{Policy, Watch};
use crate::system::sandbox::{self, Denial, Obstacle};
use crate::system::{digest, files};
use crate::text::tr;

/// Once could be a flaky test.
const ROUNDS: usize = 2;
const MAX_DENIALS: usize = 8;
const MAX_SEARCHED_BYTES: u64 = 1 << 20;
const MAX_REMEMBERED: usize = 50;

pub struct Comparison<'a> {
    pub policy: &'a Policy,
    /// Runs setup and the check in a new checkout, confined if it is given a policy.
    pub run: &'a dyn Fn(Option<Policy>) -> Result<CheckResult>,
    /// Where that writes their output.
    pub log: &'a Path,
    /// Names the commands.
    pub commands: String,
    pub commit: &'a str,
    pub scratch: &'a Path,
    pub say: &'a dyn Fn(&str),
}

pub struct Decision {
    /// `None` if they can be confined.
    pub obstacle: Option<Obstacle>,
    /// A run on the side that was chosen, if there has been one.
    pub result: Option<Result<CheckResult, SetupFailed>>,
}

struct Tried {
    result: CheckResult,
    setup_failed: bool,
    denials: BTreeSet<Denial>,
}

/// What earlier comparisons in this project came to, by their digests. `None` is no worse.
type Remembered = BTreeMap<String, Option<Vec<Denial>>>;

impl Comparison<'_> {
    pub fn decide(&self) -> Result<Decision> {
        if let Some(shortfall) = sandbox::shortfall() {
            return Ok(Decision { obstacle: Some(Obstacle::Machine(shortfall)), result: None });
        }
        self.policy.caches.seed();
        let inside = self.try_under(Some(self.policy.clone()))?;
        if inside.result.passed() && inside.not_green().is_empty() {
            return Ok(inside.decides(None));
        }
        let terms = (&self.commands, self.policy.terms(), inside.not_green(), &inside.denials);
        let symptoms = digest::of(&(terms, inside.setup_failed, inside.result.run.exit_code));
        let on_this_commit = digest::of(&(&symptoms, self.commit));
        let file = self.policy.caches.downloads.with_file_name("compared.json");
        let known = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let mut known: Remembered = known.unwrap_or_default();
        match known.get(&on_this_commit).or(known.get(&symptoms)) {
            Some(None) => return Ok(inside.decides(None)),
            Some(Some(denials)) => {
                return Ok(Decision {
                    obstacle: Some(Obstacle::Worse(denials.clone())),
                    result: None,
                });
            }
            None => {}
        }
        // An exit code alone may have another cause next time.
        let names_tests = !inside.result.tests.is_empty();
        let (chosen, denials) = self.compare(inside)?;
        if denials.is_some() || names_tests {
            if known.len() >= MAX_REMEMBERED {
                known.clear();
            }
            known
                .insert(if denials.is_some() { on_this_commit } else { symptoms }, denials.clone());
            files::write_atomically(&file, serde_json::to_vec(&known)?)?;
        }
        Ok(chosen.decides(denials.map(Obstacle::Worse)))
    }

    /// The last run on the better side and, if that is outside, what was denied.
    fn compare(&self, mut inside: Tried) -> Result<(Tried, Option<Vec<Denial>>)> {
        (self.say)(&tr!(
            "comparing with a run outside the sandbox",
            "サンドボックスの外での実行と比べます"
        ));
        let mut round = 0;
        loop {
            round += 1;
            let watch = Watch::start(self.policy);
            let outside = self.try_under(None)?;
            let opened = watch.opened();
            if !inside.is_worse_than(&outside) {
                return Ok((inside, None));
            }
            // An agent's code may have spoiled the project's caches, to be let out.
            inside = self.try_with_fresh_caches()?;
            if !inside.is_worse_than(&outside) {
                self.policy.caches.clear()?;
                self.policy.caches.seed();
                return Ok((inside, None));
            }
            if round == ROUNDS {
                let named: Vec<Denial> =
                    inside.denials.difference(&outside.denials).cloned().collect();
                let network = self.policy.is_closed().then_some(Denial::Network);
                let guessed = network.into_iter().chain(opened).collect();
                let mut denials = if named.is_empty() { guessed } else { named };
                denials.truncate(MAX_DENIALS);
                return Ok((outside, Some(denials)));
            }
        }
    }

    fn try_with_fresh_caches(&self) -> Result<Tried> {
        let folder = self.scratch.join("tmp-caches");
        files::remove(&folder)?;
        let mut policy = self.policy.clone();
        policy.caches = policy.caches.moved_to(&folder);
        policy.caches.seed();
        let tried = self.try_under(Some(policy));
        files::remove(&folder).and(tried)
    }

    fn try_under(&self, policy: Option<Policy>) -> Result<Tried> {
        let logged = self.log.metadata().map_or(0, |log| log.len());
        let (result, setup_failed) = match (self.run)(policy) {
            Ok(result) => (result, false),
            Err(error) => (CheckResult::of(error.downcast::<SetupFailed>()?.0), true),
        };
        let mut denials = BTreeSet::new();
        if !result.passed() {
            let mut log = File::open(self.log)?;
            let last_part = log.metadata()?.len().saturating_sub(MAX_SEARCHED_BYTES);
            log.seek(SeekFrom::Start(logged.max(last_part)))?;
            let output = files::read_bytes(log)?;
            denials = self.policy.denials(String::from_utf8_lossy(&output).lines().map(Into::into));
        }
        Ok(Tried { result, setup_failed, denials })
    }
}

impl Tried {
    fn is_worse_than(&self, outside: &Self) -> bool {
        let [ours, theirs] = [self, outside].map(|tried| &tried.result);
        let last_line = |result: &CheckResult| result.run.output.lines().last().map(String::from);
        // Red on both sides, with no test to name: here it has ended sooner, at something denied.
        let was_stopped = ours.tests.is_empty()
            && !self.denials.is_subset(&outside.denials)
            && last_line(ours) != last_line(theirs);
        !outside.setup_failed
            && (self.setup_failed
                || theirs.passed() && !ours.passed()
                || theirs.tests.keys().any(|test| theirs.is_green(test) && !ours.is_green(test))
                || ours.tests.is_empty() && !theirs.tests.is_empty()
                || ours.run.timed_out && !theirs.run.timed_out
                || was_stopped)
    }

    /// A test may skip itself for want of what the sandbox hides.
    fn not_green(&self) -> Vec<&String> {
        let tests = self.result.tests.iter().filter(|(_, status)| !status.is_green());
        tests.map(|(name, _)| name).chain(&self.result.load_errors).collect()
    }

    fn decides(self, obstacle: Option<Obstacle>) -> Decision {
        let result =
            if self.setup_failed { Err(SetupFailed(self.result.run)) } else { Ok(self.result) };
        Decision { obstacle, result: Some(result) }
    }
}
