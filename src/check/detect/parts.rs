//! The parts of a repository that have tests of their own, and the ways to run each.

use std::collections::BTreeSet;

use super::ci::{self, Run};
use super::ways::{Way, in_folder, ways};
use super::{Commands, Files, Language, commands, node, python, tox};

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

#[derive(Debug, Default)]
pub struct Part {
    /// The likeliest first.
    pub ways: Vec<Way>,
    /// For when their own setup fails.
    pub other_setup: Option<String>,
}

impl Part {
    /// With the person's setup, which may install elsewhere than ours.
    pub fn use_setup(&mut self, setup: Option<&str>) {
        let first = self.ways[0].clone();
        let bare = first.check.replace(&format!("{}python ", python::IN_VENV), "python3 ");
        if bare != first.check && !setup.is_some_and(|setup| setup.contains(".venv")) {
            self.ways.insert(1, Way { is_fallback: true, ..first });
            self.ways[0].check = bare;
        }
        self.ways.iter_mut().for_each(|way| way.setup = setup.map(Into::into));
        self.other_setup = None;
    }
}

/// `top` is the top of a commit.
pub fn parts(top: &Files) -> Vec<Part> {
    let runs = ci::runs(top);
    let mut found: Vec<(String, Commands, Part)> = vec![];
    let mut generic = vec![];
    for folder in &folders(top) {
        let files = &Files { folder, ..*top };
        let of_tox = tox::runs(files);
        let here = Vec::from_iter(runs.iter().chain(&of_tox).filter(|run| run.folder == *folder));
        for kind in kinds(files, &here) {
            let is_covered = found.iter().any(|(at, outer, _)| {
                outer.covers_inner && outer.language == kind.language && folder.starts_with(at)
            });
            let ways = ways(files, &kind, &here);
            if kind.language.is_none() && folder.is_empty() {
                generic = ways;
            } else if kind.language.is_some() && !is_covered && !ways.is_empty() {
                let other_setup =
                    kind.other_setup.as_deref().filter(|_| kind.other_setup != kind.setup);
                let other_setup = other_setup.map(|setup| in_folder(files, setup));
                found.push((folder.clone(), kind, Part { ways, other_setup }));
            }
        }
    }
    // Beside other tests, Python with none is only the project's tooling.
    let is_tooling = |(folder, kind, _): &(String, Commands, Part)| {
        kind.language == Some(Language::Python) && !python::has_tests(&Files { folder, ..*top })
    };
    if !generic.is_empty() || !found.iter().all(is_tooling) {
        found.retain(|part| !is_tooling(part));
    }
    // `make test` and the like run everything, so they cannot stand beside other parts.
    match &mut found[..] {
        [] if !generic.is_empty() => return vec![Part { ways: generic, other_setup: None }],
        [(folder, kind, only)] => {
            let launcher = if folder.is_empty() { kind.launcher } else { "" };
            let setup = only.ways[0].setup.clone();
            only.ways.extend(generic.into_iter().map(|way| {
                let check = format!("{launcher}{}", way.check);
                Way { setup: setup.clone(), check, is_fallback: true, ..way }
            }));
        }
        _ => {}
    }
    found.into_iter().map(|(_, _, part)| part).collect()
}

/// The top, and those that have a manifest. An outer one comes before those in it.
fn folders(top: &Files) -> BTreeSet<String> {
    let with_a_manifest = own_files(top).into_iter().filter_map(|path| {
        let (folder, name) = path.rsplit_once('/')?;
        MANIFESTS.contains(&name).then(|| format!("{folder}/"))
    });
    with_a_manifest.chain([String::new()]).collect()
}

/// Those in the folders where a manifest counts.
pub(super) fn own_files(top: &Files) -> Vec<String> {
    let mut paths =
        top.repo.list(&["ls-tree", "-r", "-z", "--name-only", top.commit]).unwrap_or_default();
    let is_own = |part: &str| {
        !part.starts_with(['.', '_']) && OTHER_FOLDERS.split(' ').all(|other| other != part)
    };
    paths.retain(|path| {
        let mut folders = path.rsplit('/').skip(1);
        folders.clone().count() <= MAX_DEPTH && folders.all(is_own)
    });
    paths
}

/// Those that the manifests show, and those that only CI does. The latter have no check.
fn kinds(files: &Files, runs: &[&Run]) -> Vec<Commands> {
    let mut kinds = commands(files);
    // A stray script beside another language's manifest is no Python project.
    if kinds.iter().filter(|kind| kind.language.is_some()).count() > 1 {
        kinds.retain(|kind| kind.language != Some(Language::Python) || kind.setup.is_some());
    }
    for Run { language, .. } in runs {
        match language {
            _ if kinds.iter().any(|kind| kind.language == *language) => {}
            Some(Language::JavaScript) => kinds.extend(node::without_a_check(files)),
            None => kinds.push(Commands::default()),
            _ => {}
        }
    }
    kinds
}
