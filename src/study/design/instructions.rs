//! A file of instructions that is to be studied, with its earlier version.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::file::BASELINE;
use crate::study::input::read_file;
use crate::system::checkout::Checkout;
use crate::system::files;
use crate::system::git::Git;
use crate::text::{ProblemKind, tr};

pub struct Instructions {
    pub path: PathBuf,
    /// Empty if the file is new.
    earlier: String,
    is_unchanged: bool,
}

impl Instructions {
    /// `baseline` is a revision, or a folder that has the earlier version.
    pub fn read(path: &Path, baseline: Option<&str>) -> Result<Self> {
        let path = files::resolve(&std::path::absolute(files::expand_home(path))?);
        let now = read_file(&path)?;
        let name = path.file_name().unwrap_or_default();
        let folder = baseline.map(|it| files::expand_home(it.as_ref())).filter(|it| it.is_dir());
        let earlier = match folder {
            Some(folder) => read_file(&folder.join(name))?,
            None if baseline.is_none() && Checkout::around(&path.with_file_name("")).is_none() => {
                now.clone()
            }
            None => committed(&path, baseline.unwrap_or("HEAD"))?,
        };
        Ok(Self { is_unchanged: earlier.trim() == now.trim(), earlier, path })
    }

    /// Copies the earlier version into `study`, and returns its path from there.
    pub fn keep(&self, study: &Path, notes: &mut Vec<String>) -> Result<PathBuf> {
        let name = self.path.file_name().unwrap_or_default();
        notes.extend(self.is_unchanged.then(|| {
            tr!(
                "{} is the same as its baseline so far. Edit it, and then run the study.",
                "{} はまだベースラインと同じです。編集してから実行してください。",
                name.display()
            )
        }));
        let kept = Path::new(BASELINE).join(name);
        files::write_atomically(&study.join(&kept), &self.earlier)?;
        Ok(kept)
    }
}

fn committed(path: &Path, revision: &str) -> Result<String> {
    let folder = path.with_file_name("");
    let git = Git::at(&folder);
    let commit = Checkout::around(&folder).map(|_| git.resolve(revision)).transpose()?.flatten();
    let commit = commit.ok_or_else(|| no_commit(path, revision))?;
    let blob = format!("{commit}:./{}", path.file_name().unwrap_or_default().display());
    match git.ask(&["cat-file", "-e", &blob])? {
        Some(_) => Ok(git.run(&["cat-file", "blob", &blob])? + "\n"),
        None => Ok(String::new()),
    }
}

pub fn no_commit(path: &Path, revision: &str) -> anyhow::Error {
    ProblemKind::Input.error(
        tr!(
            "{} is in no git repository that has the commit {revision}",
            "{} は、コミット {revision} のある git リポジトリにありません",
            path.display()
        ),
        tr!(
            "give --baseline a revision, or a folder with the earlier version",
            "--baseline にリビジョンか、以前の版のフォルダを指定してください"
        ),
    )
}
