//! What tox.ini says of the tests. tox itself is not run: it would test a copy of the code, under
//! every Python, and hide the tests' names.

use super::Files;
use super::ci::{self, Run};

/// The lines of `key` in `[testenv]` that hold for every environment.
pub fn setting(files: &Files, key: &str) -> Vec<String> {
    let text = files.read("tox.ini").unwrap_or_default();
    let section = text.lines().skip_while(|line| line.trim_end() != "[testenv]").skip(1);
    let mut lines = section.take_while(|line| !line.starts_with('['));
    let first = lines.find_map(|line| {
        let (name, value) = line.split_once('=')?;
        (name.trim_end().replace('_', "") == key).then_some(value)
    });
    let rest = lines.take_while(|line| !line.starts_with(|c: char| c.is_alphabetic()));
    let is_for_some = |line: &str| line.split(' ').next().is_some_and(|it| it.ends_with(':'));
    (first.into_iter().chain(rest))
        .map(|line| line.split(" #").next().unwrap_or(line).trim())
        .filter(|line| !line.is_empty() && !line.starts_with(['#', ';']) && !is_for_some(line))
        .map(String::from)
        .collect()
}

/// Its test commands with their variables, less the words that tox would fill in.
pub fn runs(files: &Files) -> Vec<Run> {
    let variables = setting(files, "setenv").into_iter().filter_map(|line| {
        let (name, value) = line.split_once('=').filter(|_| !line.contains('{'))?;
        Some(format!("{}={} ", name.trim(), shell_words::quote(value.trim())))
    });
    let variables: String = variables.collect();
    let placeholder = regex::Regex::new(r"\S*\{[^}]*\}+\S*").expect("tested");
    let commands = setting(files, "commands").join("\n").replace("\\\n", " ");
    let scripts: Vec<String> = (commands.replace("{envpython}", "python").lines())
        .map(|line| format!("{variables}{}", placeholder.replace_all(line, "")))
        .collect();
    let scripts: Vec<_> = scripts.iter().map(|script| (files.folder, script.as_str())).collect();
    ci::of_job(&format!("{}tox.ini", files.folder), &scripts)
}
