//! The commands of a Python project.

use std::sync::LazyLock;

use regex::Regex;
use toml::Value;

use super::{Commands, Files, Language, tox};

/// With the folder on the PATH, a test finds the project's own programs.
pub const IN_VENV: &str = ". .venv/bin/activate && ";
const MANIFESTS: &[&str] =
    &["*pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "*requirements*", "*.lock"];
/// What an extra or a group for tests is called, the narrowest first.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
/// Where tools other than pip keep what the tests need.
const TOOLS_LISTS: [&str; 8] = [
    "tool.uv.dev-dependencies",
    "tool.pdm.dev-dependencies.test",
    "tool.hatch.envs.default.dependencies",
    "tool.hatch.envs.test.dependencies",
    "tool.hatch.envs.hatch-test.extra-dependencies",
    "tool.poetry.dev-dependencies",
    "tool.poetry.group.dev.dependencies",
    "tool.poetry.group.test.dependencies",
];

static REQUIREMENTS: LazyLock<Regex> = LazyLock::new(|| {
    let part = "(dev|tests?|testing)";
    Regex::new(&format!(r"^({part}[-_/])?requirements([-_./]({part}|base))?\.txt$"))
        .expect("tested")
});
/// Flags that only write reports, each with any value.
static REPORTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" --(cov-(branch|append)|(cov|junit)[\w-]*(=\S+| [^-]\S*)?)").expect("tested")
});
static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^((?:\w+=\S* )*)(?:\S+ )*?(py\.?test|unittest|\S*manage\.py)( .*|)$")
        .expect("tested")
});

/// pyproject.toml, which may be missing.
struct Project(Option<Value>);

impl Project {
    fn at(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(self.0.as_ref()?, |value, key| value.get(key))
    }

    /// The key for tests in that table.
    fn for_tests(&self, path: &str) -> Option<&'static str> {
        FOR_TESTS.into_iter().find(|name| self.at(&format!("{path}.{name}")).is_some())
    }

    /// The packages in a list, or in a table by name.
    fn packages(&self, path: &str) -> Vec<String> {
        let listed = self.at(path).and_then(Value::as_array).into_iter().flatten();
        let named = self.at(path).and_then(Value::as_table).into_iter().flat_map(|it| it.keys());
        listed.filter_map(Value::as_str).map(String::from).chain(named.cloned()).collect()
    }
}

pub fn commands(files: &Files) -> Option<Commands> {
    let text = files.read("pyproject.toml");
    let names = Vec::from_iter(["", "tests", "test"].iter().flat_map(|it| files.names_in(it)));
    let has_code = names.iter().any(|name| name.ends_with(".py"));
    if text.is_none() && !has_code && !(files.has("requirements.txt") && has_tests(files)) {
        return None;
    }
    let project = Project(text.and_then(|text| toml::from_str(&text).ok()));
    let extra = (project.for_tests("project.optional-dependencies"))
        .or(project.for_tests("tool.poetry.extras"))
        .or_else(|| legacy_extra(files));
    let with_pip = into_a_venv(files, &project, extra);
    let is_poetry = project.at("tool.poetry").is_some() || files.has("poetry.lock");
    let (setup, launcher, lock) = if files.has("uv.lock") && (files.is_installed)("uv") {
        let members = project.at("tool.uv.workspace").map_or("", |_| " --all-packages");
        let group = project.for_tests("dependency-groups");
        let flags = flag("--extra", extra) + &flag("--group", group);
        (Some(format!("uv sync{members}{flags}")), "uv run --no-sync ", Some("uv.lock"))
    } else if is_poetry && (files.is_installed)("poetry") {
        let group = project.for_tests("tool.poetry.group");
        let flags = flag("--extras", extra) + &flag("--with", group);
        // Elsewhere, each checkout would leave an environment behind.
        let setup = format!("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install{flags}");
        (Some(setup), "poetry run ", Some("poetry.lock"))
    } else {
        (with_pip.clone(), if with_pip.is_some() { IN_VENV } else { "" }, None)
    };
    let lacks_pytest = lock.and_then(|it| files.read(it)).is_some_and(|it| !it.contains("pytest"));
    let start = |rest: &str| format!("{launcher}{} {rest}", python(launcher));
    let unittest = start(&unittest(files));
    let has_unittest = files.finds(r"^(import|from) unittest", "*.py");
    let check = if files.has("manage.py") && !files.finds("pytest[-_]django", ".") {
        start("manage.py test")
    } else if lacks_pytest && has_unittest {
        unittest.clone()
    } else {
        start("-m pytest")
    };
    Some(Commands {
        other_setup: with_pip.filter(|_| lock.is_some()),
        other_check: (setup.is_none() && has_unittest).then_some(unittest),
        setup,
        check,
        launcher,
        covers_inner: true,
        manifests: MANIFESTS,
        language: Some(Language::Python),
        tests: None,
    })
}

pub fn has_tests(files: &Files) -> bool {
    files.finds("^[[:space:]]*(async )?def test", "*.py")
}

/// A `command` of CI's, for the Python that setup has made, and with no reports.
pub fn with_launcher(launcher: &str, command: &str) -> Option<String> {
    let command = REPORTING.replace_all(command, "");
    let (_, [variables, runner, rest]) = RUNNER.captures(&command)?.extract();
    let runner = match runner.ends_with(".py") {
        true => runner.into(),
        false => format!("-m {}", runner.replace('.', "")),
    };
    let start = match launcher {
        IN_VENV => format!("{launcher}{variables}"),
        _ => format!("{variables}{launcher}"),
    };
    Some(format!("{start}{} {runner}{rest}", python(launcher)))
}

fn python(launcher: &str) -> &'static str {
    if launcher.is_empty() { "python3" } else { "python" }
}

/// It looks only into folders that are packages.
fn unittest(files: &Files) -> String {
    let is_plain = |name: &&str| files.has(name) && !files.has(&format!("{name}/__init__.py"));
    "-m unittest".to_owned() + &flag("discover -s", ["tests", "test"].into_iter().find(is_plain))
}

fn flag(flag: &str, value: Option<&str>) -> String {
    value.map_or(String::new(), |value| format!(" {flag} {value}"))
}

/// setup.py is a program, so this is a guess. An extra that does not exist is only warned of.
fn legacy_extra(files: &Files) -> Option<&'static str> {
    let text = ["setup.py", "setup.cfg"].map(|name| files.read(name).unwrap_or_default()).concat();
    let (_, extras) = text.split_once("extras_require")?;
    let forms = |name: &str| [format!("\"{name}\""), format!("'{name}'"), format!("\n{name} =")];
    FOR_TESTS.into_iter().find(|name| forms(name).iter().any(|form| extras.contains(form)))
}

fn requirements(files: &Files) -> Vec<String> {
    let inner = ["requirements", "tests", "test"].into_iter().flat_map(|folder| {
        files.names_in(folder).into_iter().map(move |name| format!("{folder}/{name}"))
    });
    let mut lists = Vec::from_iter(files.names_in("").into_iter().chain(inner));
    lists.retain(|name| REQUIREMENTS.is_match(name));
    let has_own = lists.iter().any(|name| name.contains("test"));
    lists.retain(|name| !has_own || !name.contains("dev"));
    lists
}

/// `None` if the project names nothing to install.
fn into_a_venv(files: &Files, project: &Project, extra: Option<&str>) -> Option<String> {
    let has_uv = (files.is_installed)("uv");
    let mut wanted = Vec::from_iter(TOOLS_LISTS.iter().flat_map(|path| project.packages(path)));
    let mut lists = requirements(files);
    for line in tox::setting(files, "deps") {
        let line = line.replace("{toxinidir}/", "");
        match line.strip_prefix("-r") {
            Some(list) if files.has(list.trim()) => lists.push(list.trim().into()),
            _ if line.starts_with('-') || line.contains('{') => {}
            _ => wanted.push(line),
        }
    }
    let group = project.for_tests("dependency-groups");
    // The pip that comes with Python may be too old for groups.
    if let Some(group) = group.filter(|_| !has_uv) {
        wanted.extend(project.packages(&format!("dependency-groups.{group}")));
    }
    for names in [&mut wanted, &mut lists] {
        names.sort();
        names.dedup();
    }
    wanted.extend(
        group.filter(|_| has_uv).into_iter().flat_map(|it| ["--group", it].map(Into::into)),
    );
    wanted.extend(lists.into_iter().flat_map(|list| ["-r".into(), list]));
    let is_package = project.at("project").or(project.at("build-system")).is_some();
    if is_package || files.has("setup.py") {
        wanted.extend(["-e".into(), extra.map_or(".".into(), |extra| format!(".[{extra}]"))]);
    }
    let install = match has_uv {
        true => "uv venv -q --allow-existing && uv pip install -q --python=.venv",
        false => "python3 -m venv .venv && .venv/bin/pip install -q",
    };
    let words = ["pytest"]
        .into_iter()
        .chain(wanted.iter().map(String::as_str).filter(|it| *it != "pytest"));
    (!wanted.is_empty()).then(|| format!("{install} {}", shell_words::join(words)))
}
