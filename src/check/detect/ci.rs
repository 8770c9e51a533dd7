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
static TESTS: LazyLock<[(Option<Language>, Regex); 5]> = LazyLock::new(|| {
    let node = concat!(
        r"(npm|pnpm|yarn|bun)( -[\w-]+)*( run)?( -[\w-]+)* ([\w-]+:)?tests?([:-][\w:-]+)?",
        r"|(npx|yarn|pnpm( exec)?) (vitest|jest|mocha)",
    );
    let python = concat!(
        r"((uv|poetry) run( -\S+)* )?(python3? (-m )?)?(coverage run( -\S+)* )?",
        r"(py\.?test|unittest|\S*manage\.py test)",
    );
    let script = r"((ba)?sh )?([\w./-]*\b(run[-_])?tests?\.sh|[\w./-]*/tests?)";
    [
        (Some(Language::Rust), r"cargo( \+\S+)? (test|nextest run)"),
        (Some(Language::Go), r"go test"),
        (Some(Language::JavaScript), node),
        (Some(Language::Python), python),
        (None, &format!("(make|just) (test|tests|check)|{script}")),
    ]
    .map(|(language, start)| {
        (language, Regex::new(&format!(r"^(\w+=\S* )*({start})( |$)")).expect("tested"))
    })
});
static BUILD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(npm|pnpm|yarn|bun)( run)? (build|compile)$").expect("tested"));
/// It is no shell, and would end the command early.
static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{.*?\}\}|<< *[\w.]+ *>>").expect("tested"));

#[derive(Debug, PartialEq)]
pub struct Run {
    /// The file that has it.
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
    for file in workflows.chain(OTHER_FILES.map(String::from)).filter(|it| !it.contains("bench")) {
        let text = files.read(&file).unwrap_or_default();
        for document in YamlLoader::load_from_str(&text).unwrap_or_default() {
            let jobs = match document["jobs"].as_hash().or(document.as_hash()) {
                Some(jobs) if document["script"].is_badvalue() => jobs.values().collect(),
                _ => vec![&document],
            };
            for job in jobs.into_iter().filter(|job| stands_alone(job)) {
                let mut scripts = vec![];
                gather(job, folder_of(&document, ""), &mut scripts);
                found.extend(of_job(&file, &scripts));
            }
        }
    }
    found
}

/// Whether `job` needs no service, deploys nothing, and tests no other repository.
fn stands_alone(job: &Yaml) -> bool {
    let mut steps = job["steps"].as_vec().into_iter().flatten();
    // CircleCI keeps variables under the same key.
    let deploys = job["environment"].as_str().or(job["environment"]["name"].as_str()).is_some();
    job["services"].is_badvalue()
        && !deploys
        && steps.all(|step| step["with"]["repository"].is_badvalue())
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

/// The runs among one job's scripts, each of which comes with its folder.
pub fn of_job(file: &str, scripts: &[(&str, &str)]) -> Vec<Run> {
    let mut runs = vec![];
    let mut builds: Vec<(String, String)> = vec![];
    // Outside workflows, a job's scripts share one shell.
    let keeps_folder = OTHER_FILES.contains(&file) && !file.contains("circleci");
    let mut folder = String::new();
    for (start, script) in scripts {
        if !keeps_folder {
            folder = within("", start);
        }
        for command in commands(&EXPRESSION.replace_all(script, "$$CI")) {
            let command =
                command.replace("\\\n", " ").split_whitespace().collect::<Vec<_>>().join(" ");
            if let Some(inner) = command.strip_prefix("cd ") {
                folder = within(&folder, inner.trim_matches(['"', '\'']));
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

/// Each command of `script`, with the variables that are set for it.
fn commands(script: &str) -> Vec<&str> {
    let Some(tree) = shell::parse(script) else { return vec![] };
    let mut commands = vec![];
    let mut nodes = vec![tree.root_node()];
    while let Some(node) = nodes.pop() {
        match node.kind() {
            "command" => commands.push(&script[node.byte_range()]),
            _ => nodes.extend(Vec::from_iter(node.children(&mut node.walk())).into_iter().rev()),
        }
    }
    commands
}

fn within(folder: &str, inner: &str) -> String {
    let mut parts = vec![];
    for part in folder.split('/').chain(inner.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(format!("{part}/")),
        }
    }
    parts.concat()
}
