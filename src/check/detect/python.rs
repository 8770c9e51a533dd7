//! The commands of a Python project.

use std::sync::LazyLock;

use regex::Regex;
use toml::Value;

use super::{Commands, Files, Language};
use crate::system::process;

const MANIFESTS: &[&str] =
    &["*pyproject.toml", "setup.py", "setup.cfg", "*requirements*", "*.lock"];
/// What an extra or a group for tests is called, the narrowest first.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

static REQUIREMENTS: LazyLock<Regex> = LazyLock::new(|| {
    let part = "(dev|tests?|testing)";
    Regex::new(&format!(r"^({part}[-_])?requirements([-_./]({part}|base))?\.txt$")).expect("tested")
});

pub fn commands(files: &Files) -> Option<Commands> {
    let project = files.read("pyproject.toml");
    let names = Vec::from_iter(["", "tests", "test"].iter().flat_map(|it| files.names_in(it)));
    if project.is_none() && !names.iter().any(|name| name.ends_with(".py")) {
        return None;
    }
    let project = project.and_then(|text| toml::from_str(&text).ok());
    let project = project.unwrap_or(Value::Table(toml::Table::new()));
    let at = |path: &[&str]| path.iter().try_fold(&project, |value, key| value.get(key));
    let among = |table: Option<&Value>| {
        FOR_TESTS.into_iter().find(|it| table.is_some_and(|table| table.get(it).is_some()))
    };
    let extra = among(at(&["project", "optional-dependencies"])).or_else(|| legacy_extra(files));
    let group = among(at(&["dependency-groups"]));
    let flag =
        |flag: &str, name: Option<&str>| name.map_or(String::new(), |it| format!(" {flag} {it}"));
    let (setup, check) = if files.has("uv.lock") {
        let flags = flag("--extra", extra) + &flag("--group", group);
        (Some(format!("uv sync{flags}")), "uv run --no-sync pytest")
    } else if at(&["tool", "poetry"]).is_some() || files.has("poetry.lock") {
        (Some(format!("poetry install{}", flag("--extras", extra))), "poetry run pytest")
    } else {
        let is_package =
            at(&["project"]).or(at(&["build-system"])).is_some() || files.has("setup.py");
        let grouped = group.and_then(|name| at(&["dependency-groups", name])?.as_array());
        let mut wanted = Vec::from_iter(
            grouped.into_iter().flatten().filter_map(Value::as_str).map(String::from),
        );
        wanted.extend(requirements(files).into_iter().flat_map(|file| ["-r".into(), file]));
        if is_package {
            wanted.extend(["-e".into(), extra.map_or(".".into(), |extra| format!(".[{extra}]"))]);
        }
        match wanted.is_empty() {
            true => (None, "python3 -m pytest"),
            false => (Some(into_a_venv(&wanted)), ".venv/bin/python -m pytest"),
        }
    };
    let language = Some(Language::Python);
    Some(Commands { setup, check: check.into(), tests: None, manifests: MANIFESTS, language })
}

/// setup.py is a program, so this is a guess. An extra that does not exist is only warned of.
fn legacy_extra(files: &Files) -> Option<&'static str> {
    let text = ["setup.py", "setup.cfg"].map(|name| files.read(name).unwrap_or_default()).concat();
    let (_, extras) = text.split_once("extras_require")?;
    let forms = |name: &str| [format!("\"{name}\""), format!("'{name}'"), format!("\n{name} =")];
    FOR_TESTS.into_iter().find(|name| forms(name).iter().any(|form| extras.contains(form)))
}

fn requirements(files: &Files) -> Vec<String> {
    let inner =
        files.names_in("requirements").into_iter().map(|name| format!("requirements/{name}"));
    files.names_in("").into_iter().chain(inner).filter(|name| REQUIREMENTS.is_match(name)).collect()
}

fn into_a_venv(wanted: &[String]) -> String {
    let wanted = shell_words::join(wanted);
    match process::find("uv") {
        Some(_) => {
            format!("uv venv -q --allow-existing && uv pip install -q -p .venv pytest {wanted}")
        }
        None => format!(
            "python3 -m venv .venv && echo '*' >.venv/.gitignore && .venv/bin/pip install -q \
             pytest {wanted}"
        ),
    }
}
