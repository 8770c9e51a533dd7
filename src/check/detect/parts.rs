//! The parts of a repository that have tests of their own, and the ways to run each.

use std::collections::BTreeSet;

use super::ci::{self, Run};
use super::{Commands, Files, Language, commands, node};

const MANIFESTS: [&str; 10] = [
    "Cargo.toml",
    "go.mod",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle.kts",
];
/// A manifest in one of these is not the project's own, or its tests are not.
const OTHER_FOLDERS: &str = "node_modules vendor third_party example examples sample samples demo \
    demos doc docs website playground template templates test tests __tests__ e2e testdata \
    fixtures __fixtures__ bench benches benchmark benchmarks fuzz scripts tools";
const MAX_DEPTH: usize = 3;
const MAX_PARTS: usize = 12;
const MAX_FROM_CI: usize = 2;
const JAVA_REPORTS: &str = "**/{build/test-results,target/surefire-reports}/**/*.xml";

#[derive(Debug)]
pub struct Part {
    /// As in [`Files`].
    pub folder: String,
    /// The likeliest first.
    pub ways: Vec<Way>,
}

/// Its commands run from the top of the repository.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Way {
    pub setup: Option<String>,
    pub check: String,
    pub junit: Option<String>,
    /// The CI file that has it, if one has.
    pub ci_file: Option<String>,
    /// It is worth trying only if no earlier one passes.
    pub is_fallback: bool,
}

/// `top` is the top of a commit.
pub fn parts(top: &Files) -> Vec<Part> {
    let runs = ci::runs(top);
    let mut parts: Vec<(Option<Language>, Part)> = vec![];
    let mut generic = vec![];
    for folder in &folders(top) {
        let files = &Files { folder, ..*top };
        let here: Vec<&Run> = runs.iter().filter(|run| run.folder == *folder).collect();
        for kind in kinds(files, &here) {
            // A workspace's or a parent's command runs the tests below it, but not in Go.
            let is_covered = parts.iter().any(|(language, outer)| {
                *language == kind.language && folder.starts_with(&outer.folder)
            });
            let ways = ways(files, &kind, &here);
            match kind.language {
                None if folder.is_empty() => generic = ways,
                Some(language) if language == Language::Go || !is_covered => {
                    parts.push((kind.language, Part { folder: folder.clone(), ways }))
                }
                _ => {}
            }
        }
    }
    let mut parts: Vec<Part> = parts.into_iter().map(|(_, part)| part).take(MAX_PARTS).collect();
    // `make test` and the like run everything, so they cannot stand beside other parts.
    match &mut parts[..] {
        [] if !generic.is_empty() => parts.push(Part { folder: String::new(), ways: generic }),
        [only] => {
            let setup = only.ways[0].setup.clone();
            let last_resort = |way| Way { setup: setup.clone(), is_fallback: true, ..way };
            only.ways.extend(generic.into_iter().map(last_resort));
        }
        _ => {}
    }
    parts
}

/// The top, and those that have a manifest. An outer one comes before those in it.
fn folders(top: &Files) -> BTreeSet<String> {
    let paths =
        top.repo.list(&["ls-tree", "-r", "-z", "--name-only", top.commit]).unwrap_or_default();
    let with_a_manifest = paths.iter().filter_map(|path| {
        let (folder, name) = path.rsplit_once('/')?;
        let is_own = |part: &str| {
            !part.starts_with(['.', '_']) && OTHER_FOLDERS.split(' ').all(|other| other != part)
        };
        let is_near = folder.split('/').count() <= MAX_DEPTH && folder.split('/').all(is_own);
        (is_near && MANIFESTS.contains(&name)).then(|| format!("{folder}/"))
    });
    with_a_manifest.chain([String::new()]).collect()
}

/// Those that the manifests show, and those that only CI does. The latter have no check.
fn kinds(files: &Files, runs: &[&Run]) -> Vec<Commands> {
    let mut kinds = commands(files);
    // A stray script beside another language's manifest is no Python project.
    if kinds.iter().filter(|kind| kind.language.is_some()).count() > 1 {
        kinds.retain(|kind| kind.language != Some(Language::Python) || kind.setup.is_some());
    }
    for Run { language, .. } in runs {
        let is_node = *language == Some(Language::JavaScript);
        if (is_node || language.is_none()) && kinds.iter().all(|kind| kind.language != *language) {
            let setup = node::setup(files).filter(|_| is_node);
            kinds.push(Commands { setup, language: *language, ..Commands::default() });
        }
    }
    kinds
}

fn ways(files: &Files, kind: &Commands, runs: &[&Run]) -> Vec<Way> {
    let in_folder = |command: &str| match files.folder.trim_end_matches('/') {
        "" => command.to_owned(),
        folder => format!("(cd {} && {command})", shell_words::quote(folder)),
    };
    let way = |check: &str, ci_file: Option<&String>, is_fallback| Way {
        setup: kind.setup.as_deref().map(in_folder),
        check: in_folder(check),
        junit: (kind.language == Some(Language::Java)).then(|| JAVA_REPORTS.into()),
        ci_file: ci_file.cloned(),
        is_fallback,
    };
    let mut ways = Vec::from_iter((!kind.check.is_empty()).then(|| way(&kind.check, None, false)));
    let same = |one: &str, other: &str| one.replace(" run ", " ") == other.replace(" run ", " ");
    for run in runs.iter().filter(|run| run.language == kind.language) {
        let new = way(&on_this_machine(files, kind, run), Some(&run.file), false);
        let from_ci = ways.iter().filter(|way| way.ci_file.is_some()).count();
        if from_ci < MAX_FROM_CI && ways.iter().all(|way| !same(&way.check, &new.check)) {
            ways.push(new);
        }
    }
    ways.extend(kind.tests.iter().map(|tests| way(tests, None, true)));
    ways
}

/// CI has its tools on the PATH. Here they are where setup puts them.
fn on_this_machine(files: &Files, kind: &Commands, run: &Run) -> String {
    match kind.language {
        Some(Language::JavaScript) => {
            let steps = run.build.iter().chain([&run.command]);
            steps.map(|step| node::with_our_manager(files, step)).collect::<Vec<_>>().join(" && ")
        }
        Some(Language::Python) => {
            let launcher = kind.check.trim_end_matches("pytest");
            let python = match launcher.strip_suffix("-m ") {
                Some(python) => python.to_owned(),
                None => format!("{launcher}python "),
            };
            let words: Vec<&str> = run.command.split(' ').collect();
            let is_runner =
                |word: &&str| ["pytest", "unittest"].contains(word) || word.ends_with("manage.py");
            let variables = words.iter().take_while(|word| word.contains('='));
            let rest = words.iter().copied().skip_while(|word| !is_runner(word));
            let rest = rest.collect::<Vec<_>>().join(" ");
            let start = match rest.split(' ').next() {
                Some("pytest") => launcher.into(),
                Some("unittest") => python + "-m ",
                _ => python,
            };
            variables.map(|word| format!("{word} ")).chain([start, rest]).collect()
        }
        _ => run.command.clone(),
    }
}
