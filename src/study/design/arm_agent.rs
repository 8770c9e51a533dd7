//! The agent of an arm, and what tells one version of it from another.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::file::Backend;
use crate::agent::Agent;
use crate::config::Config;
use crate::system::{digest, files, process};
use crate::text::tr;

/// Finished cells are keyed by this name, and must not be paired with another program's. So an
/// agent that the first release had built in wins over an entry of its name, unlike at night.
pub fn named(config: &Config, name: &str) -> Option<Agent> {
    config.built_in_agent(name).or_else(|| config.agent(name))
}

pub fn names_hint(config: &Config) -> String {
    let mut names = config.agent_names();
    names.sort();
    names.dedup();
    let names = names.join(", ");
    tr!(
        "give one of {names}, or add yours under [agents] in the settings",
        "{names} のどれかを指定するか、設定の [agents] に追加してください"
    )
}

/// The cause and the hint, if `backend` cannot run it.
pub fn unfit_for(agent: &Agent, backend: Backend) -> Option<(String, String)> {
    let name = &agent.name;
    (backend != Backend::Local && agent.layout().container.is_none()).then(|| {
        let cause = tr!(
            "{name} cannot run in a container, as the back end {backend} needs",
            "{name} はコンテナで実行できないため、バックエンド {backend} では使えません"
        );
        let hint = tr!(
            "use the local back end, with tasks that can run there, or a built-in agent",
            "ローカルで動くタスクとバックエンド local を使うか、\
             組み込みのエージェントにしてください"
        );
        (cause, hint)
    })
}

/// A built-in agent's name. A custom one cannot be asked for its version, which it might take for
/// work, so it is known by its command and the content of each file that this names.
pub fn identity(agent: &Agent) -> Value {
    let Some(command) = agent.custom_command() else { return json!(agent.name) };
    let arguments = || command.iter().chain(&agent.settings.args);
    let named = arguments().flat_map(|argument| files_named_in(argument));
    let contents: Vec<_> = named.map(|file| digest::of_files("/".as_ref(), [file]).ok()).collect();
    json!([command, contents])
}

/// An argument may be a line of shell, and a path may follow a flag's `=`. A relative path is in
/// the task's copy, and so a part of the task.
fn files_named_in(argument: &str) -> Vec<PathBuf> {
    let mut words = vec![argument.to_owned()];
    let mut is_written = false;
    for word in shell_words::split(argument).unwrap_or_default() {
        if !is_written && word != argument {
            words.push(word.trim_end_matches(';').into());
        }
        is_written = word.ends_with('>');
    }
    let file = |word: &str| {
        let path = word.replace("${HOME}", "~").replace("$HOME", "~");
        match files::expand_home(path.as_ref()) {
            path if path.is_absolute() => path.is_file().then_some(path),
            _ if word.contains('/') => None,
            _ => process::find(word),
        }
    };
    words.iter().filter_map(|word| file(word).or_else(|| file(word.split_once('=')?.1))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_its_scripts_and_not_where_its_output_goes() {
        let scratch = tempfile::tempdir().unwrap();
        let script = scratch.path().join("my agent.py");
        let log = scratch.path().join("log");
        files::write_atomically(&script, "").unwrap();
        files::write_atomically(&log, "").unwrap();
        let path = script.display();
        for argument in [
            format!("{path}"),
            format!("--script={path}"),
            format!("./wrapper '{path}'; ./other >> {0} 2>{0}", log.display()),
        ] {
            assert_eq!(files_named_in(&argument), std::slice::from_ref(&script), "{argument}");
        }
    }
}
