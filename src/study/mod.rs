//! Measuring a change to an agent's set-up on a few tasks. docs/deltaselect.md explains how the tasks
//! are chosen, and docs/studies.md how they are run and judged.

pub mod deltaselect;
pub mod design;
mod digest;
pub mod judge;
pub mod mine;
pub mod prices;
pub mod results;
pub mod run;
pub mod snapshot;
pub mod tasks;

use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::system::files;
use crate::text::{ProblemKind, tr};

/// An arm that passes this share of the tests leaves no room for a gain to show.
pub const NO_HEADROOM: f64 = 0.9;

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0 + 0.0)
}

/// A difference of shares, in percentage points.
pub fn points(difference: f64) -> String {
    format!("{:+.1} pp", difference * 100.0 + 0.0)
}

/// Runs can cost less than a cent.
pub fn usd(dollars: f64) -> String {
    format!("${:.*}", if dollars.abs() < 0.1 && dollars != 0.0 { 4 } else { 2 }, dollars + 0.0)
}

fn no_headroom(f2p: f64) -> String {
    tr!(
        "No headroom: the baseline already passes {} of the F2P tests, so a gain could hardly \
         show.",
        "伸びしろがありません: ベースラインがすでに F2P テストの {} を通過しており、\
         改善がほとんど表れません。",
        percent(f2p)
    )
}

pub fn p_value(p: f64) -> String {
    if p < 0.0001 { "<0.0001".into() } else { format!("{p:.4}") }
}

fn hex(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The text of a file that must be there.
pub fn read_file(path: &Path) -> Result<String> {
    let hint = || {
        tr!(
            "give the path of a UTF-8 file of at most 64 MiB",
            "64 MiB 以下の UTF-8 のファイルのパスを指定してください"
        )
    };
    let text = files::read_text(path)
        .map_err(|error| ProblemKind::Input.error(format!("{error:#}"), hint()))?;
    text.ok_or_else(|| {
        ProblemKind::NotFound
            .error(tr!("there is no file {}", "ファイル {} がありません", path.display()), hint())
    })
}

/// Reads JSON, naming the file, the key and the line of a fault. `hint` says what it should hold.
fn parse_json<T: serde::de::DeserializeOwned>(
    path: &Path,
    text: &str,
    hint: impl FnOnce() -> String,
) -> Result<T> {
    let parsed = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text));
    parsed.map_err(|error| ProblemKind::Input.error(format!("{}: {error}", path.display()), hint()))
}
