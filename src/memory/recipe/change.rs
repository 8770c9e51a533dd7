//! How a later command stands to one that failed.

use super::command_line::{
    CommandLine, Joint, OMITTED, Part, ROOT, is_particular, shape, stem, unquoted, variable_of,
};
use super::failure::{Failure, Fix};
use crate::memory::heuristics::{command, is_among};
use crate::text::grams::stable_hash;

/// These record or publish work, which mends nothing but a command of their own program.
const PUBLISHING: &str = "add commit push tag reset pr issue api publish";

/// A check that passes with one of these has merely checked less.
const SELECTING: &str = "-k -run -t -g --filter --grep --deselect --ignore --skip --exclude";

pub enum Change {
    /// It is the same command again, or the same check of more.
    None,
    /// It is another way to do the same job.
    Retry(Fix),
    /// It has only the program in common, and may be another way if it comes at once.
    Related(Fix),
    Unrelated,
}

/// The job of a line that failed.
struct Target<'a> {
    /// The place of the job, and of the part that the error is from.
    job: usize,
    blamed: usize,
    line: &'a CommandLine,
}

/// The words by which a later job differs.
struct Difference<'a> {
    removed: Vec<&'a str>,
    added: Vec<&'a str>,
    /// The removed words that the error names.
    culprits: Vec<&'a str>,
}

impl Change {
    pub fn of(failure: &Failure, later: &CommandLine) -> Self {
        let Some(target) = Target::of(failure, later) else { return Self::Unrelated };
        let old = &target.line.parts[target.job];
        let jobs = later.jobs().rev().map(|(place, job)| (likeness(old, job), place));
        let best = jobs.max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((likeness, place)) = best.filter(|best| best.0 > 0.0 && !later.is_script) else {
            return Self::Unrelated;
        };
        let job = &later.parts[place];
        let before = target.new_parts(failure, &later.parts[..place]);
        let difference = Difference::of(failure, &target, later, place);
        let Difference { removed, added, culprits } = &difference;
        let only_widens = added.is_empty() && difference.is_of_arguments() && culprits.is_empty();
        if before.is_empty() && only_widens && (removed.is_empty() || !old.only_looks()) {
            return Self::None;
        }
        let only_selects = before.is_empty()
            && job.is_check()
            && (difference.is_of_arguments()
                || added.iter().any(|it| is_among(it, SELECTING)) && !failure.is_misuse());
        let has_same_arguments = job.call().get(1..) == old.call().get(1..);
        let is_other_kind = job.only_looks() != old.only_looks()
            && (job.only_looks() || old.program() == job.program())
            || failure.is_edited_by(job) && !failure.is_edited_by(old) && !has_same_arguments;
        if is_other_kind || only_selects && culprits.is_empty() {
            return Self::Unrelated;
        }

        let is_keyword = |word: &&str| !is_particular(word) && !word.starts_with('-');
        let swaps_verb = old.program() == job.program()
            && removed.iter().any(|word| is_keyword(word) && !is_value(word, old));
        let shares_subject = old.tokens().skip(1).any(|word| {
            is_particular(word) && word != OMITTED && job.tokens().any(|it| stem(it) == stem(word))
        });
        let is_refused =
            culprits.iter().any(|word| !is_particular(word) || difference.rewrites(word));
        let is_same_job = if swaps_verb { shares_subject } else { likeness >= 0.5 };
        let only_adds = removed.iter().all(|word| difference.rewrites(word) || target.drops(word));
        let is_certain = is_refused
            || is_same_job
                && (only_adds || failure.is_misuse() || old.is_check() && !job.is_check());

        let mut keys: Vec<i64> = before.iter().map(|part| key_of_step(part)).collect();
        let (key, needs) = difference.key(old).unzip();
        keys.extend(key.filter(|_| before.is_empty() || is_refused));
        // A variable that both lines set is not the fix, but the fix may need it.
        let stays =
            |part: &&Part| part.is_setup() && part.program() != "cd" || before.contains(part);
        let earlier = later.parts[..place].iter().filter(stays);
        // What it has put aside before, it takes up again, as with `git stash pop`.
        let undoes = |part: &&Part| {
            before.iter().any(|step| step.is_job() && key_of_step(step) == key_of_step(part))
        };
        let after = later.parts[place + 1..].iter().filter(undoes);
        let parts =
            earlier.chain(target.with_filters(later, place)).chain(after).cloned().collect();
        let needs = match () {
            _ if is_refused => {
                culprits.iter().filter(|it| !is_particular(it)).map(|it| shape(it)).collect()
            }
            _ if before.is_empty() => needs.unwrap_or_default(),
            _ => vec![],
        };
        let fix = Fix {
            command: CommandLine { parts, is_script: false },
            replaces: true,
            is_certain,
            is_explained: is_refused,
            needs,
            keys,
            ..Fix::default()
        };
        match () {
            _ if fix.keys.is_empty() => Self::Unrelated,
            _ if is_same_job || is_refused && shares_subject => Self::Retry(fix),
            // A look at something else is how the agent finds the fix.
            _ if swaps_verb && job.only_looks() && !is_refused => Self::Unrelated,
            _ if is_refused || old.program() == job.program() && !old.is_check() => {
                Self::Related(fix)
            }
            _ => Self::Unrelated,
        }
    }
}

impl<'a> Target<'a> {
    fn of(failure: &'a Failure, later: &CommandLine) -> Option<Self> {
        let line = &failure.command;
        let speaks = |part: &Part| {
            let opening = format!("{}:", part.program());
            opening.len() > 2 && failure.errors.iter().take(2).any(|error| error.contains(&opening))
        };
        let suspicion = |part: &Part| {
            let named = part.tokens().filter(|word| failure.names(word)).count();
            let is_suspect = part.is_job() || speaks(part) || named > 0 && failure.is_misuse();
            // What had passed before the error need not be run again.
            let is_retried = later
                .jobs()
                .any(|(_, job)| job.call().iter().take(2).eq(part.call().iter().take(2)));
            (is_suspect, named + usize::from(speaks(part)), !part.only_looks(), is_retried)
        };
        // Of equals the first, since what follows it has not run.
        let parts = line.parts.iter().enumerate().rev();
        let (blamed, part) = parts.max_by_key(|(_, part)| suspicion(part))?;
        let (job, _) = match !part.is_job() && part.joint == Joint::Pipe {
            true => line.jobs().rfind(|(place, _)| *place < blamed)?,
            false => line.jobs().find(|(place, _)| *place >= blamed)?,
        };
        Some(Self { job, blamed, line })
    }

    /// The job at `place`, with its filters if the error was from one, as from `| grep -P`.
    fn with_filters<'b>(&self, line: &'b CommandLine, place: usize) -> Vec<&'b Part> {
        let piped = line.parts[place + 1..].iter().take_while(|part| part.joint == Joint::Pipe);
        let filters =
            piped.filter(|it| self.blamed > self.job && !is_among(it.program(), "head tail"));
        [&line.parts[place]].into_iter().chain(filters).collect()
    }

    /// Those of `parts` that prepare for the job, and that the failed line did not have.
    fn new_parts<'b>(&self, failure: &Failure, parts: &'b [Part]) -> Vec<&'b Part> {
        let had = |part: &Part| self.line.parts[..self.job].iter().any(|it| it.words == part.words);
        let prepares = |part: &Part| part.is_setup() || could_mend(part, failure);
        parts.iter().filter(|part| prepares(part) && !had(part)).collect()
    }

    /// Whether `word` is of a `cd` that failed.
    fn drops(&self, word: &str) -> bool {
        self.blamed < self.job && self.line.parts[self.blamed].tokens().any(|it| it == word)
    }
}

impl<'a> Difference<'a> {
    fn of(failure: &'a Failure, target: &Target<'a>, later: &'a CommandLine, place: usize) -> Self {
        let blamed = &target.line.parts[target.blamed];
        let is_dropped = target.blamed < target.job && !later.parts.contains(blamed);
        let job = target.with_filters(target.line, target.job);
        let old = Vec::from_iter(
            is_dropped.then_some(blamed).into_iter().chain(job).flat_map(own_tokens),
        );
        let new =
            Vec::from_iter(target.with_filters(later, place).into_iter().flat_map(own_tokens));
        let removed = Vec::from_iter(old.iter().copied().filter(|word| !new.contains(word)));
        let added = Vec::from_iter(new.iter().copied().filter(|word| !old.contains(word)));
        let is_culprit = |word: &&str| {
            let is_named = failure.names(word);
            is_named && (is_particular(word) || word.starts_with('-') || failure.is_misuse())
        };
        Self { culprits: removed.iter().copied().filter(is_culprit).collect(), removed, added }
    }

    /// Whether only files, names and numbers differ.
    fn is_of_arguments(&self) -> bool {
        let is_argument = |word: &&str| is_particular(word) && !self.rewrites(word);
        self.removed.iter().all(is_argument) && self.added.iter().all(|word| is_particular(word))
    }

    /// Whether `old` is still there, written another way.
    fn rewrites(&self, old: &str) -> bool {
        self.added.iter().any(|new| stem(new) == stem(old))
    }

    /// Names what was put in or else taken out. Also returns the shapes of the words of which a
    /// command must have one, for that to be of use to it.
    fn key(&self, old: &Part) -> Option<(i64, Vec<String>)> {
        let rewritten =
            self.added.iter().find(|new| self.removed.iter().any(|it| stem(it) == stem(new)));
        let names = |words: &[&str], is_wanted: fn(&str) -> bool| {
            let words = words.iter().filter(|word| is_wanted(word) && !word.contains(OMITTED));
            let mut names = Vec::from_iter(words.map(|it| shape(variable_of(it).unwrap_or(it))));
            names.sort();
            names.dedup();
            names
        };
        let [added, removed] =
            [&self.added, &self.removed].map(|it| names(it, |it| !is_particular(it)));
        let [new_arguments, old_arguments] =
            [&self.added, &self.removed].map(|it| names(it, is_particular));
        let is_program = |word: &String| old.call().first().is_some_and(|it| shape(it) == *word);
        // With another file in place of the one that it named, it has done something else.
        let has_other_subject =
            self.culprits.iter().any(|it| is_particular(it) && !self.rewrites(it));
        let (way, words, needs) = match rewritten {
            Some(new) if new.contains(ROOT) => ("rooted", vec![], vec![]),
            Some(_) => ("quoted", vec![], vec![]),
            None if has_other_subject => ("for", new_arguments, names(&self.culprits, |_| true)),
            None if !added.is_empty() => ("with", added, removed),
            None if !removed.is_empty() => ("without", removed.clone(), removed),
            None if old_arguments.iter().any(is_program) => ("with", new_arguments, old_arguments),
            None if old_arguments.is_empty() && new_arguments.is_empty() => return None,
            None => ("for", new_arguments, old_arguments),
        };
        Some((stable_hash(&[way, &words.join(" ")]), needs))
    }
}

/// Whether running `part` could be why the error of `failure` has gone.
pub fn could_mend(part: &Part, failure: &Failure) -> bool {
    let is_like = |job: &Part| job.program() == part.program();
    let mut kin = failure.command.jobs().filter(|(_, job)| is_like(job)).peekable();
    let is_kin = kin.peek().is_some();
    // An interpreter or a database client is given another script, and that is all.
    let is_query = kin
        .any(|(_, job)| job.has_script() && job.call().get(1).is_some_and(|it| is_particular(it)));
    let builds = part.words.iter().any(|word| word.split(':').next() == Some("build"));
    let publishes = part.tokens().any(|word| is_among(word, "git gh"))
        && part.tokens().any(|word| is_among(word, PUBLISHING));
    let is_asked_for = part.is_of_git()
        && failure.command.jobs().any(|(_, job)| job.is_of_git())
        && part.call().get(1).is_some_and(|verb| failure.names(verb));
    part.is_job()
        && !(part.only_looks() || failure.is_edited_by(part) || part.has_script() || is_query)
        && (!part.is_check() || builds)
        && (is_kin
            || is_asked_for
            || failure.calls_for(part)
            || !publishes && !failure.command.only_looks())
}

/// Its program and subcommand. Where a `cd` leads is part of it.
pub fn key_of_step(part: &Part) -> i64 {
    let words = part.words.iter().map(|word| variable_of(word).unwrap_or(unquoted(word)));
    let keywords = words.enumerate().filter(|(place, word)| {
        *place == 0 || part.is_setup() || !is_particular(word) && !word.starts_with('-')
    });
    let wanted = if part.words.iter().any(|word| word == "run") { 3 } else { 2 };
    stable_hash(&keywords.map(|(_, word)| word).take(wanted).collect::<Vec<_>>())
}

/// The share of the shorter one's words that the other has, and a little more for each of them.
fn likeness(a: &Part, b: &Part) -> f64 {
    let [ours, theirs] = [a, b].map(|part| Vec::from_iter(own_tokens(part).map(stem)));
    let shared = ours.iter().filter(|word| theirs.contains(word)).count() as f64;
    let [short, long] = [ours.len().min(theirs.len()), ours.len().max(theirs.len())];
    shared / short.max(1) as f64 + 0.01 * shared / long.max(1) as f64
}

/// Whether `word` comes after a flag in `part`, and so is no subcommand.
fn is_value(word: &str, part: &Part) -> bool {
    part.tokens().take_while(|it| *it != word).any(|it| it.starts_with('-') && it != "-C")
}

fn own_tokens(part: &Part) -> impl Iterator<Item = &str> {
    part.tokens().filter(|word| !command::only_changes_output(word) || !part.is_check())
}
