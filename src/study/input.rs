//! Reading the files that a person names, with errors that say what to give instead.

use std::path::Path;

use anyhow::Result;

use crate::system::files;
use crate::text::{ProblemKind, tr};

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
pub fn parse_json<T: serde::de::DeserializeOwned>(
    path: &Path,
    text: &str,
    hint: impl FnOnce() -> String,
) -> Result<T> {
    let parsed = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text));
    parsed.map_err(|error| ProblemKind::Input.error(format!("{}: {error}", path.display()), hint()))
}
