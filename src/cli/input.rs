//! A file named on the command line, where `-` is standard input.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use anyhow::Result;

use crate::text::{ProblemKind, tr};

/// A pipe is read to its end first, so that no store stays locked while it is slow.
pub fn open(path: &Path) -> Result<File> {
    let spool = |source: &mut dyn Read| {
        let mut file = tempfile::tempfile()?;
        io::copy(source, &mut file).and_then(|_| file.rewind()).map(|()| file)
    };
    let opened = match path == "-" {
        true => spool(&mut io::stdin()),
        false if path.is_file() => File::open(path),
        false => File::open(path).and_then(|mut pipe| spool(&mut pipe)),
    };
    opened.map_err(|error| {
        let name = path.display();
        let hint = tr!(
            "give the path of a UTF-8 JSON file, or - for standard input",
            "UTF-8 の JSON ファイルのパスか、標準入力なら - を指定してください"
        );
        match error.kind() {
            io::ErrorKind::NotFound => ProblemKind::NotFound
                .error(tr!("there is no file {name}", "ファイル {name} がありません"), hint),
            _ => ProblemKind::Input
                .error(tr!("cannot read {name}: {error}", "{name} を読めません: {error}"), hint),
        }
    })
}
