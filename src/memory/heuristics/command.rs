//! What a shell command is for, and whether two are the same.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::is_among;
use crate::agent;
use crate::system::shell::{self, Action};

const READERS: &str = "\
    ls cat head tail grep egrep rg find fd wc sort uniq cut tr awk jq tree pwd which type file \
    stat du df diff echo printf sleep true false : date nl less ps test [ tee column basename \
    dirname realpath whoami yonabe od xxd hexdump env lsof pgrep whereis uname";
/// Subcommands that only ask.
const ASKING: &str = "\
    status diff log logs show list ls view info doc help version blame grep ps inspect describe \
    checks search";
const ASKING_FLAGS: &str = "--help --version --list --collect-only --markers rev-parse ls-files";
const RECORDING: &str = "branch add commit remote worktree";
const CHECKERS: &str = "\
    test tests check lint build typecheck clippy vet compile pytest unittest jest vitest mocha \
    rspec tsc mypy pyright eslint rubocop phpunit tox nextest precommit credo verify";
const QUIET_FLAGS: &str = "-v -vv -vvv -q -s -x -xvs --verbose --quiet --silent --nocapture --";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    /// Programs and arguments, without `cd`, filters and flags that only change what is printed.
    words: Vec<String>,
    /// It changes nothing, or only git's own records.
    pub only_looks: bool,
    /// Its exit code may be that of something after the part that matters, as in `pytest | tail`.
    pub hides_status: bool,
}

impl Command {
    pub fn read(script: &str) -> Self {
        let mut doing = vec![];
        let mut looking = vec![];
        let mut writes = false;
        let mut ends_by_looking = false;
        for step in shell::steps(script, Path::new("/"), &agent::project_variables()) {
            match step.action {
                Action::Redirect(target) => writes |= !target.starts_with("/dev/"),
                Action::Run(words) => {
                    ends_by_looking = only_looks(&words);
                    if ends_by_looking { &mut looking } else { &mut doing }.extend(words);
                }
            }
        }
        let only_looks = doing.is_empty() && !writes;
        let hides_status =
            !doing.is_empty() && ends_by_looking && script.contains(['|', ';', '\n']);
        let mut words = if doing.is_empty() { looking } else { doing };
        words.retain(|word| !only_changes_output(word));
        Self { words, only_looks, hides_status }
    }

    pub fn is_check(&self) -> bool {
        is_check(&self.words.join(" "))
    }

    /// Whether passing shows that `failed` would pass: it is the same, or the whole suite of that
    /// part.
    pub fn covers(&self, failed: &Self) -> bool {
        let is_part = |word: &String| word.contains(['/', '.', ':']);
        self.words == failed.words
            || self.is_check()
                && failed
                    .words
                    .strip_prefix(&self.words[..])
                    .is_some_and(|more| more.iter().all(is_part))
    }

    /// Whether it is another way to do what `failed` was to do.
    pub fn replaces(&self, failed: &Self) -> bool {
        let (Some((program, arguments)), Some((their_program, theirs))) =
            (self.words.split_first(), failed.words.split_first())
        else {
            return false;
        };
        let kept = failed.words.iter().filter(|word| self.words.contains(word)).count();
        let meaning = |words: &[String]| {
            words.iter().filter(|word| *word != "run").cloned().collect::<Vec<_>>()
        };
        let same_job =
            !theirs.is_empty() && program != their_program && meaning(arguments) == meaning(theirs);
        let same_verb =
            self.words.get(..2) == failed.words.get(..2) && kept * 3 >= failed.words.len() * 2;
        !self.only_looks && (same_job || same_verb || kept == failed.words.len())
    }

    pub fn has_program_of(&self, other: &Self) -> bool {
        self.words.first() == other.words.first()
    }

    /// The name of the file that it was last given.
    pub fn subject(&self) -> Option<&str> {
        self.words.iter().skip(1).rfind(|word| *word != "]")?.rsplit('/').next()
    }
}

pub fn only_changes_output(word: &str) -> bool {
    is_among(word, QUIET_FLAGS) || word.starts_with("--tb")
}

/// Whether `command` runs tests, a build or a linter.
pub fn is_check(command: &str) -> bool {
    let mut words = command.split(|c: char| !c.is_ascii_alphanumeric());
    let changes = command.split(' ').any(|word| {
        is_among(word, "install add i mv cp rm mkdir touch sed echo printf git") || mends(word)
    });
    // With a target, such as `codegen`, make does whatever that says.
    let builds_all =
        command.split(' ').filter(|word| !word.starts_with('-') && *word != "all").eq(["make"]);
    builds_all || !changes && words.any(|word| is_among(word, CHECKERS))
}

/// Whether `word` has a checker correct what it finds, as `lint:fix` and `--write` do.
pub fn mends(word: &str) -> bool {
    !word.contains('/') && word.split([':', '-']).any(|part| is_among(part, "fix write update"))
}

fn only_looks(words: &[String]) -> bool {
    let keeps_records =
        matches!(words, [git, verb, ..] if git == "git" && is_among(verb, RECORDING));
    keeps_records || only_reads(words)
}

/// Whether a program with these arguments changes nothing.
pub fn only_reads(words: &[String]) -> bool {
    let has = |flags| words.iter().any(|word| is_among(word, flags));
    let mut verbs = words.iter().skip(1).filter(|word| !word.contains(['-', '/', '{'])).take(2);
    match words.first().map(String::as_str) {
        Some("sed") => !shell::edits_in_place("sed", words),
        Some("curl") => !has("-X -d -F -o -O --data --json --request --output"),
        Some("find") => match words.iter().position(|word| word == "-exec") {
            Some(place) => only_reads(&words[place + 1..]),
            None => !has("-delete"),
        },
        Some("xargs") => words.iter().any(|word| is_among(word, "grep rg wc cat ls")),
        Some("git") if has("branch tag remote") => {
            !(has("-d -D -m -M add set-url") || has("tag") && has("-a"))
        }
        Some(program) if is_among(program, READERS) => true,
        Some(program) if words.len() == 2 && has("-v -V -version") => !is_check(program),
        Some(_) => has(ASKING_FLAGS) || verbs.any(|it| is_among(it, ASKING)),
        None => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_or_a_wider_run_is_evidence() {
        for (passed, failed, covers) in [
            ("cd app && uv run pytest -q 2>&1 | tail -5", "pytest -v --tb=short", true),
            ("pytest", "pytest tests/test_a.py", true),
            ("pytest tests/test_a.py", "pytest", false),
            ("cargo test", "cargo test --all-features", false),
        ] {
            assert_eq!(Command::read(passed).covers(&Command::read(failed)), covers, "{passed}");
        }
    }

    #[test]
    fn another_way_is_told_from_another_job() {
        for (passed, failed, replaces) in [
            ("pnpm test", "npm run test", true),
            ("git push -u origin topic", "git push", true),
            ("python3 a.py", "python a.py", true),
            ("git pull", "git push", false),
            ("npm run lint", "make", false),
        ] {
            assert_eq!(
                Command::read(passed).replaces(&Command::read(failed)),
                replaces,
                "{passed}"
            );
        }
    }

    #[test]
    fn make_is_a_check_unless_its_target_does_something() {
        assert_eq!(["make -j4", "make test", "make codegen"].map(is_check), [true, true, false]);
    }

    #[test]
    fn looking_is_not_doing() {
        for (script, only_looks) in [
            ("git diff | head", true),
            ("ls x 2>/dev/null", true),
            ("echo 1 > x", false),
            ("sed -i s/a/b/ x", false),
        ] {
            assert_eq!(Command::read(script).only_looks, only_looks, "{script}");
        }
        assert!(
            Command::read("make || true").hides_status
                && !Command::read("make && echo ok").hides_status
        );
    }
}
