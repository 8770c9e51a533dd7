//! The manifests from which no command can be found, so that the person hears of them.

use super::Files;
use super::parts::own_files;
use crate::text::{names, plain, tr};

/// How the manifests of other languages end.
const FOREIGN: [&str; 6] =
    ["Gemfile", "composer.json", "mix.exs", ".csproj", "Package.swift", "pubspec.yaml"];

/// A sentence for each that is broken, and one for those of other languages.
pub fn overlooked(top: &Files) -> Vec<String> {
    let paths = own_files(top);
    let broken = paths.iter().filter_map(|path| {
        let cause = flaw(top, path)?;
        let [path, cause] = [path, &cause].map(|it| names::escaped(it));
        Some(tr!("{path} cannot be read: {cause}", "{path} を読めません: {cause}"))
    });
    let mut sentences: Vec<String> = broken.collect();
    let foreign = paths.into_iter().filter(|path| FOREIGN.iter().any(|end| path.ends_with(end)));
    let foreign: Vec<String> = foreign.collect();
    if !foreign.is_empty() {
        sentences.push(tr!(
            "yonabe finds no commands in these, so their tests may not run: {}",
            "次のファイルからはコマンドを見つけられないため、\
             そのテストは実行されない可能性があります: {}",
            plain::listing(&foreign, str::to_owned)
        ));
    }
    sentences
}

fn flaw(top: &Files, path: &str) -> Option<String> {
    match path.rsplit('/').next()? {
        "package.json" => {
            Some(serde_json::from_str::<serde_json::Value>(&top.read(path)?).err()?.to_string())
        }
        "pyproject.toml" => {
            Some(toml::from_str::<toml::Value>(&top.read(path)?).err()?.message().into())
        }
        _ => None,
    }
}
