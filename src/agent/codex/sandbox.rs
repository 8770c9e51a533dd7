//! Codex's sandbox: whether it works here, and how it is set.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Table, Value};

use super::PROGRAM;
use crate::agent::{Confinement, Terms};
use crate::system::process;
use crate::system::sandbox::{self, Shortfall};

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
    let own = if unreadable.is_none() { Own::read(terms) } else { Own::default() };
    let hidden = [unreadable.unwrap_or_default(), &terms.allowed.unreadable].concat();
    match terms.sandbox {
        Confinement::Off => args.extend(["--sandbox", "danger-full-access"].map(String::from)),
        // Only a permission profile can hide a path.
        _ if unreadable.is_some() || !hidden.is_empty() => {
            let writable = writable.chain(own.writable_roots.iter().map(AsRef::as_ref));
            let denied = hidden.iter().map(|path| (text(path), Value::from("deny")));
            let paths: Table =
                denied.chain(writable.map(|path| (text(path), "write".into()))).collect();
            let key = |name: &str| format!("permissions.{PROFILE}.{name}");
            settings.push(("default_permissions".into(), PROFILE.into()));
            settings.push((key("extends"), ":workspace".into()));
            settings.push((key("filesystem"), paths.into()));
            settings
                .push((key("network.enabled"), (own.network_access || !domains.is_empty()).into()));
        }
        _ => {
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
    for (name, value) in terms.variables(own.network_access) {
        settings.push((format!("shell_environment_policy.set.{name}"), value.into()));
    }
    args.extend(settings.iter().flat_map(|(key, value)| ["-c".into(), format!("{key}={value}")]));
    args
}

/// The person's `[sandbox_workspace_write]`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Own {
    network_access: bool,
    writable_roots: Vec<PathBuf>,
}

impl Own {
    fn read(terms: &Terms) -> Self {
        let mut config = super::read_config();
        let own = config.remove("sandbox_workspace_write").and_then(|table| table.try_into().ok());
        let mut own: Self = own.unwrap_or_default();
        own.network_access |=
            terms.extra_args.iter().any(|it| it.replace(' ', "").ends_with("network_access=true"));
        own
    }
}
