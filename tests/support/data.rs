//! Inputs: the examples, the public data and the local model.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Ran, World, YONABE};

/// A string in the shape of a GitHub token, assembled so that scanners pass over this file.
pub fn fake_token() -> String {
    format!("ghp_{}", "aB3xQ9".repeat(6))
}

/// A folder of the public data that docs/testing.md lists.
pub fn public_data(relative: &str) -> PathBuf {
    let root =
        std::env::var_os("YONABE_TEST_DATA").expect("YONABE_TEST_DATA must name the public data");
    let path = Path::new(&root).join(relative);
    path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Settings under `[memory]` for the local model, which is downloaded once below `target`.
pub fn local_model() -> String {
    let world = World::new();
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("local-model");
    fs::create_dir_all(&home).unwrap();
    fs::write(home.join("config.toml"), "[memory]\nembedder = 'local'").unwrap();
    let way_out = ["HF_ENDPOINT", "HTTPS_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];
    let way_out = std::env::vars().filter(|(name, _)| way_out.contains(&name.as_str()));
    Ran::of(
        world.command(YONABE).args(["memory", "prepare"]).envs(way_out).env("YONABE_HOME", &home),
        "",
    )
    .ok();
    let folder = home.join("models/paraphrase-multilingual-MiniLM-L12-v2");
    format!("embedder = 'local'\nlocal_model_path = '{}'", folder.display())
}

pub fn example(relative: &str) -> String {
    format!("{}/examples/{relative}", env!("CARGO_MANIFEST_DIR"))
}
