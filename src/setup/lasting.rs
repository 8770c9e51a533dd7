//! The path that hooks and the timer are given, which must outlast this run.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::system::process;
use crate::text::{ProblemKind, tr};

/// Parts of the paths at which a package is unpacked for one run, with the command that keeps it.
/// `CACHEDIR.TAG` would not do: uv's lasting installs and Cargo's builds have one too.
const CACHES: [(&str, &str); 8] = [
    ("/_npx/", "npm install --global yonabe"),
    ("/pnpm/dlx/", "pnpm add --global yonabe"),
    ("/bunx-", "bun add --global yonabe"),
    ("/archive-v0/", "uv tool install yonabe"),
    ("/builds-v0/", "uv tool install yonabe"),
    ("/.cache/pipx/", "pipx install yonabe"),
    ("/Caches/pipx/", "pipx install yonabe"),
    ("/pipx/.cache/", "pipx install yonabe"),
];

/// This binary, unless it is in a cache that may be emptied at any time.
pub fn own_path() -> Result<PathBuf> {
    let path = process::own_path()?;
    let Some(install) = install_command(&path) else { return Ok(path) };
    Err(ProblemKind::Environment.error(
        tr!(
            "{} is in a cache, and hooks or a timer would stop working when that is emptied",
            "{} はキャッシュの中にあり、消されるとフックやタイマーが動かなくなります",
            path.display()
        ),
        tr!(
            "install it with `{install}`, and run this again",
            "`{install}` でインストールしてからやり直してください"
        ),
    ))
}

fn install_command(binary: &Path) -> Option<&'static str> {
    let binary = binary.to_string_lossy();
    CACHES.iter().find(|(part, _)| binary.contains(part)).map(|(_, install)| *install)
}
