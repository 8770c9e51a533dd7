//! A policy as bubblewrap's mounts and namespaces.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::policy::{Access, Policy, TEMP_FOLDERS, rule_for};
use super::private;
use crate::system::{files, process};

#[derive(Clone, Copy, PartialEq)]
enum Mount {
    Rule(Access),
    Temp(&'static str),
}

/// It ends with `--`.
pub fn command(policy: &Policy) -> Result<Command> {
    let mut command = process::command("bwrap");
    command.args(["--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--as-pid-1"]);
    command.args(["--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    command.args(policy.is_closed().then_some("--unshare-net"));
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    let empty = policy.temp_for("empty");
    files::append_to(&empty)?;
    let mounts = mounts(policy);
    let mut covered = vec![];
    // In this order, a folder comes before all that is in it.
    for (path, mount) in mounts.iter().filter(|(path, _)| path.exists()) {
        let around = path.parent().and_then(|parent| rule_for(&mounts, parent)).map(|(_, it)| it);
        let is_gone = matches!(around, Some(Mount::Rule(Access::Hidden) | Mount::Temp(_)));
        match mount {
            Mount::Temp(name) => command.arg("--bind").arg(policy.temp_for(name)),
            Mount::Rule(Access::Hidden) if is_gone => continue,
            Mount::Rule(Access::Hidden) if path.is_dir() => {
                covered.push(path);
                command.arg("--tmpfs")
            }
            Mount::Rule(Access::Hidden) => command.arg("--ro-bind").arg(&empty),
            Mount::Rule(_) if path.starts_with("/dev") => command.arg("--dev-bind").arg(path),
            Mount::Rule(Access::Read) => command.arg("--ro-bind").arg(path),
            Mount::Rule(Access::Write) => command.arg("--bind").arg(path),
        }
        .arg(path);
    }
    for folder in covered {
        command.arg("--remount-ro").arg(folder);
    }
    command.arg("--");
    Ok(command)
}

/// What the sandbox shows in place of `path`, if not the path itself: the rule that hides it.
pub fn hidden_by(policy: &Policy) -> impl Fn(&Path) -> Option<PathBuf> + use<> {
    let mounts = mounts(policy);
    move |path| match rule_for(&mounts, path)? {
        (rule, Mount::Rule(Access::Hidden)) => Some(rule.into()),
        (_, Mount::Temp(_)) => top_in_temp(path),
        _ => None,
    }
}

fn mounts(policy: &Policy) -> BTreeMap<PathBuf, Mount> {
    let rules = policy.all_rules();
    let temp = TEMP_FOLDERS.map(|name| (files::resolve(name.as_ref()), Mount::Temp(name)));
    let mut mounts = BTreeMap::from(temp);
    // A home, a tool or a repository may live in a temporary folder.
    let values =
        std::env::vars_os().flat_map(|(_, it)| std::env::split_paths(&it).collect::<Vec<_>>());
    let named = values.filter(|path| path.is_absolute()).flat_map(|it| [files::resolve(&it), it]);
    let allowed = rules.iter().filter(|(_, access)| **access > Access::Hidden);
    let tops = named.chain(allowed.map(|(path, _)| path.clone())).filter_map(|it| top_in_temp(&it));
    let tops = tops.filter(|top| top.is_dir() && !top.is_symlink());
    mounts.extend(tops.map(|top| (top, Mount::Rule(Access::Read))));
    mounts.extend(rules.into_iter().map(|(path, access)| (path, Mount::Rule(access))));
    // Allowing a folder further up, such as the home, opens none.
    let is_open = |socket: &Path| {
        socket.ancestors().take(2).any(|it| policy.sockets.iter().any(|open| open == it))
    };
    let named = mounts.keys().filter(|path| private::is_socket(path)).cloned();
    let sockets: Vec<PathBuf> = named.chain(private::sockets()).filter(|it| !is_open(it)).collect();
    mounts.extend(sockets.into_iter().map(|socket| (socket, Mount::Rule(Access::Hidden))));
    mounts
}

/// The entry of a temporary folder that `path` is, or is in.
fn top_in_temp(path: &Path) -> Option<PathBuf> {
    let is_temp = |folder: &Path| TEMP_FOLDERS.iter().any(|temp| folder == Path::new(temp));
    path.ancestors().find(|part| part.parent().is_some_and(is_temp)).map(Into::into)
}
