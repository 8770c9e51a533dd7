//! A file named on the command line, where `-` is standard input.

use std::path::Path;

use anyhow::Result;

use crate::system::files;
use crate::text::{ProblemKind, tr};

pub fn read(path: &Path) -> Result<String> {
    let text = if path == "-" {
        files::read_all(std::io::stdin()).map(Some)
    } else {
        files::read_text(path)
    };
    let hint = || {
        tr!(
            "give the path of a UTF-8 JSON file, or - for standard input",
            "UTF-8 の JSON ファイルのパスか、標準入力なら - を指定してください"
        )
    };
    let text = text.map_err(|error| ProblemKind::Input.error(format!("{error:#}"), hint()))?;
    text.ok_or_else(|| {
        ProblemKind::NotFound
            .error(tr!("there is no file {}", "ファイル {} がありません", path.display()), hint())
    })
}
