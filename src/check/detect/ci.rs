//! The test commands in a repository's CI files.

use std::sync::LazyLock;

use regex::Regex;
use yaml_rust2::{Yaml, YamlLoader};

use super::{Files, Language};
use crate::system::shell;

const WORKFLOW_FOLDERS: [&str; 3] = [".github/workflows", ".gitea/workflows", ".forgejo/workflows"];
const OTHER_FILES: [&str; 3] = [".gitlab-ci.yml", ".circleci/config.yml", ".travis.yml"];
/// The keys whose values are shell, in any of those.
const SCRIPT_KEYS: [&str; 4] = ["run", "command", "before_script", "script"];

/// How a command that runs tests begins, after any variables.
static TESTS: LazyLock<[(Option<Language>, Regex); 6]> = LazyLock::new(|| {
    let node = concat!(
        r"(npm|pnpm|yarn|bun)( -[\w-]+)*( run)?( -[\w-]+)* ([\w-]+:)?tests?([:-][\w:-]+)?",
        r"|(npx|yarn|pnpm( exec)?) (vitest|jest|mocha)",
    );
    [
        (Some(Language::Rust), r"cargo (test|nextest run)"),
        (Some(Language::Go), r"go test"),
        (Some(Language::JavaScript), node),
        (
            Some(Language::Python),
            r"((uv|poetry) run )?(python3? (-m )?)?(pytest|unittest|\S*manage\.py test)",
        ),
        (Some(Language::Java), r"(\./gradlew|gradle|\./mvnw|mvn)( \S+)* (test|check|verify)"),
        (None, r"(make|just) (test|tests|check)|((ba)?sh )?[\w./-]*\b(run[-_])?tests?\.sh"),
    ]
    .map(|(language, start)| {
        (language, Regex::new(&format!(r"^(\w+=\S* )*({start})( |$)")).expect("tested"))
    })
});
static BUILD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(npm|pnpm|yarn|bun)( run)? (build|compile)$").expect("tested"));

#[derive(Debug, PartialEq)]
pub struct Run {
    /// The CI file.
    pub file: String,
    /// As in [`Files`].
    pub folder: String,
    pub language: Option<Language>,
    /// The step that builds what the tests need, earlier in the same job.
    pub build: Option<String>,
    pub command: String,
}

/// In the order of the files. A command with a variable is left out, since only CI has its value.
pub fn runs(files: &Files) -> Vec<Run> {
    let workflows = WORKFLOW_FOLDERS.iter().flat_map(|folder| {
        files.names_in(folder).into_iter().map(move |name| format!("{folder}/{name}"))
    });
    let mut found = vec![];
    for file in workflows.chain(OTHER_FILES.map(String::from)) {
        let text = files.read(&file).unwrap_or_default();
        for document in YamlLoader::load_from_str(&text).unwrap_or_default() {
            let jobs = match document["jobs"].as_hash().or(document.as_hash()) {
                Some(jobs) if document["script"].is_badvalue() => jobs.values().collect(),
                _ => vec![&document],
            };
            for job in jobs {
                let mut scripts = vec![];
                gather(job, folder_of(&document, ""), &mut scripts);
                found.extend(of_job(&file, &scripts));
            }
        }
    }
    found
}

fn folder_of<'a>(node: &'a Yaml, outer: &'a str) -> &'a str {
    let keys = [&node["working-directory"], &node["defaults"]["run"]["working-directory"]];
    keys.into_iter().find_map(Yaml::as_str).unwrap_or(outer)
}

/// Each script in and below `node`, with the folder that it runs in.
fn gather<'a>(node: &'a Yaml, outer: &'a str, scripts: &mut Vec<(&'a str, &'a str)>) {
    let folder = folder_of(node, outer);
    for item in node.as_vec().into_iter().flatten() {
        gather(item, folder, scripts);
    }
    for (key, value) in node.as_hash().into_iter().flatten() {
        if key.as_str().is_some_and(|key| SCRIPT_KEYS.contains(&key)) {
            let lines = value.as_vec().into_iter().flatten().chain([value]);
            scripts.extend(lines.filter_map(Yaml::as_str).map(|script| (folder, script)));
        }
        gather(value, folder, scripts);
    }
}

fn of_job(file: &str, scripts: &[(&str, &str)]) -> Vec<Run> {
    let mut runs = vec![];
    let mut builds: Vec<(String, String)> = vec![];
    for (folder, script) in scripts {
        let mut folder = within("", folder);
        for command in shell::commands(script) {
            let command =
                command.replace("\\\n", " ").split_whitespace().collect::<Vec<_>>().join(" ");
            if let Some(inner) = command.strip_prefix("cd ") {
                folder = within(&folder, inner);
            } else if BUILD.is_match(&command) {
                builds.push((folder.clone(), command));
            } else if let Some((language, _)) = TESTS.iter().find(|(_, it)| it.is_match(&command))
                && !command.contains('$')
            {
                let build = builds.iter().find(|(at, _)| *at == folder).map(|it| it.1.clone());
                runs.push(Run {
                    file: file.into(),
                    folder: folder.clone(),
                    language: *language,
                    build,
                    command,
                });
            }
        }
    }
    runs
}

fn within(folder: &str, inner: &str) -> String {
    let parts = inner.split('/').filter(|part| !["", "."].contains(part));
    parts.fold(folder.into(), |folder: String, part| folder + part + "/")
}
