//! The ways to run the tests of one kind of project in one folder.

use super::ci::Run;
use super::{Commands, Files, Language, node, python};

/// Where Gradle and Maven leave their JUnit XML, below a module.
pub const JAVA_REPORTS: [&str; 2] = ["build/test-results/*/*.xml", "target/surefire-reports/*.xml"];
const MAX_FROM_CI: usize = 2;

/// Its commands run from the top of the repository.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Way {
    pub setup: Option<String>,
    pub check: String,
    pub junit: Option<String>,
    /// The file of CI's that it comes from, if any.
    pub ci_file: Option<String>,
    /// It is worth trying only if no earlier one passes.
    pub is_fallback: bool,
}

/// The likeliest first. Of CI's `runs`, only one that may have more tests is no fallback.
pub fn ways(files: &Files, kind: &Commands, runs: &[&Run]) -> Vec<Way> {
    let way = |check: &str, ci_file: Option<&String>, is_fallback| Way {
        setup: kind.setup.as_deref().map(|setup| in_folder(files, setup)),
        check: in_folder(files, check),
        junit: (kind.language == Some(Language::Java))
            .then(|| format!("**/{{{}}}", JAVA_REPORTS.join(","))),
        ci_file: ci_file.cloned(),
        is_fallback,
    };
    let from_ci = runs.iter().filter(|run| run.language == kind.language).filter_map(|run| {
        let (check, is_wider) = on_this_machine(files, kind, run)?;
        Some(way(&check, Some(&run.file), !is_wider))
    });
    let mut from_ci: Vec<Way> = from_ci.collect();
    from_ci.sort_by_key(|way| (way.is_fallback, !way.check.contains("--all-features")));
    let own = (!kind.check.is_empty()).then(|| way(&kind.check, None, false));
    let others = kind.other_check.iter().chain(&kind.tests).map(|check| way(check, None, true));
    let mut ways: Vec<Way> = vec![];
    for new in own.into_iter().chain(from_ci).chain(others) {
        let peers = ways.iter().filter(|way| way.ci_file.is_some());
        let has_room = new.ci_file.is_none()
            || peers.clone().count() < MAX_FROM_CI
                && (new.is_fallback || peers.clone().all(|way| way.is_fallback));
        if has_room && ways.iter().all(|way| gist(&way.check) != gist(&new.check)) {
            ways.push(Way { is_fallback: new.is_fallback && !ways.is_empty(), ..new });
        }
    }
    ways
}

pub fn in_folder(files: &Files, command: &str) -> String {
    match files.folder.trim_end_matches('/') {
        "" => command.to_owned(),
        folder => {
            let dot = if folder.starts_with('-') { "./" } else { "" };
            format!("(cd {dot}{} && {command})", shell_words::quote(folder))
        }
    }
}

/// The words that bear on which tests run.
fn gist(check: &str) -> Vec<&str> {
    let is_idle =
        |word: &&str| "npm pnpm yarn run -q -v -vv --verbose -ra".split(' ').any(|it| it == *word);
    check.split([' ', '(', ')']).filter(|word| !word.is_empty() && !is_idle(word)).collect()
}

/// The check for a command of CI's, and whether it may run more tests than `kind`'s own.
fn on_this_machine(files: &Files, kind: &Commands, run: &Run) -> Option<(String, bool)> {
    let widened = |names: &[&str]| {
        let flag = flag_in(&run.command, names)?;
        let (start, packages) =
            kind.check.split_at(kind.check.find(" ./").unwrap_or(kind.check.len()));
        Some((format!("{start} {flag}{packages}"), true))
    };
    match kind.language {
        Some(Language::Rust) => widened(&["--all-features", "--features", "-F"]),
        Some(Language::Go) => widened(&["-tags", "--tags"]),
        Some(Language::JavaScript) => Some((node::from_ci(files, run)?, false)),
        Some(Language::Python) => {
            // A variable may switch tests on.
            let is_wider = run.command.contains("--doctest")
                || run.command.split(' ').next().is_some_and(|word| word.contains('='));
            Some((python::with_launcher(kind.launcher, &run.command)?, is_wider))
        }
        _ => Some((run.command.clone(), false)),
    }
}

/// The first of those flags in `command`, with its value.
fn flag_in(command: &str, names: &[&str]) -> Option<String> {
    let words = shell_words::split(command).ok()?;
    let at = words
        .iter()
        .position(|word| word.split('=').next().is_some_and(|it| names.contains(&it)))?;
    let (name, value) = match words[at].split_once('=') {
        _ if words[at] == "--all-features" => return Some(words[at].clone()),
        Some(both) => both,
        None => (words[at].as_str(), words.get(at + 1)?.as_str()),
    };
    (!value.is_empty()).then(|| format!("{name} {}", shell_words::quote(value)))
}
