//! Codex's sandbox: whether it works here, and how it is set.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::{PROGRAM, home};
use crate::agent::{Confinement, Terms};
use crate::system::sandbox::{self, Shortfall};
use crate::system::{files, process};

const PROFILE: &str = "yonabe";

/// It brings its own bubblewrap, so only it can tell. This calls no model.
pub fn shortfall() -> Option<Shortfall> {
    // A program that is missing is reported as that.
    process::find(PROGRAM)?;
    let words = sandbox::probe(&[PROGRAM, "sandbox", "--", "/bin/sh", "-c", ":"])?;
    // An older version has no such command, and points to its help.
    (!words.contains("--help")).then_some(Shortfall::Refused(words))
}

/// With `unreadable` places, it runs in a home of ours and has none of the person's settings.
pub fn args(terms: &Terms, outbox: &Path, unreadable: Option<&[PathBuf]>) -> Vec<String> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let writable = [outbox].into_iter().chain(terms.allowed.writable.iter().map(AsRef::as_ref));
    let domains = &terms.allowed.domains;
    let mut args = vec![];
    let mut settings: Vec<(String, Value)> = vec![];
    match (terms.sandbox, unreadable) {
        (Confinement::Off, _) => args.extend(["--sandbox", "danger-full-access"].map(String::from)),
        // Only a permission profile can hide a path.
        (_, Some(unreadable)) => {
            let denied = unreadable.iter().map(|path| (text(path), Value::from("deny")));
            let paths: Table =
                denied.chain(writable.map(|path| (text(path), "write".into()))).collect();
            let key = |name: &str| format!("permissions.{PROFILE}.{name}");
            settings.push(("default_permissions".into(), PROFILE.into()));
            settings.push((key("extends"), ":workspace".into()));
            settings.push((key("filesystem"), paths.into()));
            settings.push((key("network.enabled"), (!domains.is_empty()).into()));
        }
        (_, None) => {
            args.extend(["--sandbox", "workspace-write"].map(String::from));
            // A socket or a file is no folder to add.
            let folders = writable.filter(|path| path.is_dir());
            args.extend(folders.flat_map(|folder| ["--add-dir".into(), text(folder)]));
            if !domains.is_empty() {
                settings.push(("sandbox_workspace_write.network_access".into(), true.into()));
            }
        }
    }
    if terms.sandbox != Confinement::Off && !domains.is_empty() {
        let allowed: Table = domains.iter().map(|name| (name.clone(), "allow".into())).collect();
        settings.push(("features.network_proxy.enabled".into(), true.into()));
        settings.push(("features.network_proxy.domains".into(), allowed.into()));
    }
    for (name, value) in terms.variables(unreadable.is_none() && has_own_network(terms)) {
        settings.push((format!("shell_environment_policy.set.{name}"), value.into()));
    }
    args.extend(settings.iter().flat_map(|(key, value)| ["-c".into(), format!("{key}={value}")]));
    args
}

fn has_own_network(terms: &Terms) -> bool {
    let text = files::read_text(&home().join("config.toml")).ok().flatten();
    let config: Table = text.and_then(|text| text.parse().ok()).unwrap_or_default();
    let access =
        config.get("sandbox_workspace_write").and_then(|table| table.get("network_access"));
    access.and_then(Value::as_bool).unwrap_or(false)
        || terms.extra_args.iter().any(|arg| arg.contains("network"))
}
