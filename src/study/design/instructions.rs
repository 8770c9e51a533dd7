//! The instructions that are to be studied: a file, the agent's own, and what those import, each
//! with its earlier version.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::file::BASELINE;
use crate::study::input::read_file;
use crate::system::checkout::Checkout;
use crate::system::files;
use crate::system::git::Git;
use crate::text::{ProblemKind, tr};

/// By their paths in the repository.
pub struct Instructions(BTreeMap<String, Versions>);

struct Versions {
    /// `None` if it has been deleted.
    now: Option<PathBuf>,
    /// Empty if the file is new.
    earlier: String,
    is_unchanged: bool,
}

/// For each path in the repository, the file that an arm has there.
pub type Sources = BTreeMap<String, PathBuf>;

impl Instructions {
    /// `top` is the file that the agent reads. `baseline` is a revision, or a folder that has the
    /// earlier version.
    pub fn read(path: &Path, top: &str, baseline: Option<&str>) -> Result<Self> {
        let path = files::resolve(&std::path::absolute(files::expand_home(path))?);
        read_file(&path)?;
        let root = Checkout::around(&path.with_file_name("")).map(|it| files::resolve(&it.root));
        let root = root.unwrap_or(path.with_file_name(""));
        let given = path.strip_prefix(&root).unwrap_or(&path).to_string_lossy().into_owned();
        let mut all = with_imports(&root, top, baseline)?;
        let is_top = files::resolve(&root.join(top)) == path;
        if path.ends_with(top) && !is_top {
            // The agent reads a file of this name in other folders too.
            all.extend(with_imports(&root, &given, baseline)?);
        } else if !is_top && !all.contains_key(&given) {
            // It would never be read where it is.
            all = BTreeMap::from_iter(
                Versions::of(&path, &given, baseline)?.map(|it| (top.into(), it)),
            );
        }
        if let Some(folder) = folder_of(baseline)
            && all.keys().chain([&given]).all(|it| matches!(in_folder(&folder, it), Ok(None)))
        {
            return Err(ProblemKind::Input.error(
                tr!("{} has no {given}", "{} に {given} がありません", folder.display()),
                how_to_name_a_baseline(),
            ));
        }
        Ok(Self(all))
    }

    pub fn now(&self) -> Sources {
        self.0.iter().filter_map(|(place, it)| Some((place.clone(), it.now.clone()?))).collect()
    }

    /// Copies the earlier versions into `study`, and returns their paths from there.
    pub fn keep(&self, study: &Path, notes: &mut Vec<String>) -> Result<Sources> {
        notes.extend(self.0.values().all(|it| it.is_unchanged).then(|| {
            tr!(
                "The instructions are the same as their baseline so far. Edit them, and then run \
                 the study.",
                "指示はまだベースラインと同じです。編集してから実行してください。"
            )
        }));
        let keep = |(place, versions): (&String, &Versions)| {
            let kept = Path::new(BASELINE).join(place);
            files::write_atomically(&study.join(&kept), &versions.earlier)?;
            Ok((place.clone(), kept))
        };
        self.0.iter().map(keep).collect()
    }
}

impl Versions {
    /// `None` if the file is in neither.
    fn of(path: &Path, place: &str, baseline: Option<&str>) -> Result<Option<Self>> {
        let path = files::resolve(path);
        if path.is_dir() || !path.with_file_name("").is_dir() {
            return Ok(None);
        }
        let now = files::read_text(&path)?;
        let earlier = match folder_of(baseline) {
            Some(folder) => in_folder(&folder, place)?.or(now.clone()),
            None if baseline.is_none() && Checkout::around(&path.with_file_name("")).is_none() => {
                now.clone()
            }
            None => committed(&path, baseline.unwrap_or("HEAD"))?,
        };
        Ok((now.is_some() || earlier.is_some()).then(|| Self {
            is_unchanged: earlier.as_deref().map(str::trim) == now.as_deref().map(str::trim),
            now: now.map(|_| path),
            earlier: earlier.unwrap_or_default(),
        }))
    }
}

fn folder_of(baseline: Option<&str>) -> Option<PathBuf> {
    baseline.map(|it| files::expand_home(it.as_ref())).filter(|it| it.is_dir())
}

/// At its place in the repository, or else at the folder's top.
fn in_folder(folder: &Path, place: &str) -> Result<Option<String>> {
    let name = Path::new(place).file_name().unwrap_or_default();
    let text = files::read_text(&folder.join(place))?;
    if text.is_some() { Ok(text) } else { files::read_text(&folder.join(name)) }
}

/// The file at `first`, and all that either version of it brings in with `@path`.
fn with_imports(
    root: &Path,
    first: &str,
    baseline: Option<&str>,
) -> Result<BTreeMap<String, Versions>> {
    let mut all = BTreeMap::new();
    let mut pending = vec![first.to_owned()];
    while let Some(place) = pending.pop() {
        if all.contains_key(&place) {
            continue;
        }
        let path = root.join(&place);
        let Some(versions) = Versions::of(&path, &place, baseline)? else { continue };
        let texts = [versions.earlier.clone(), files::read_text(&path)?.unwrap_or_default()];
        let names = texts.iter().flat_map(|text| text.split_whitespace());
        for name in names.filter_map(|word| word.strip_prefix('@')) {
            let imported = files::resolve(&path.with_file_name(name.trim_end_matches(['.', ','])));
            let inner = imported.strip_prefix(root).map(|it| it.to_string_lossy().into_owned());
            pending.extend(inner.into_iter().filter(|place| is_inside(place)));
        }
        all.insert(place, versions);
    }
    Ok(all)
}

pub fn is_inside(place: &str) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
    !place.is_empty() && Path::new(place).components().all(is_plain)
}

fn committed(path: &Path, revision: &str) -> Result<Option<String>> {
    let folder = path.with_file_name("");
    let git = Git::at(&folder);
    let commit = Checkout::around(&folder).map(|_| git.resolve(revision)).transpose()?.flatten();
    let commit = commit.ok_or_else(|| no_commit(path, revision))?;
    let blob = format!("{commit}:./{}", path.file_name().unwrap_or_default().display());
    let text = git.ask(&["cat-file", "-e", &blob])?.map(|_| git.run(&["cat-file", "blob", &blob]));
    Ok(text.transpose()?.map(|text| text + "\n"))
}

pub fn no_commit(path: &Path, revision: &str) -> anyhow::Error {
    ProblemKind::Input.error(
        tr!(
            "{} is in no git repository that has the commit {revision}",
            "{} は、コミット {revision} のある git リポジトリにありません",
            path.display()
        ),
        how_to_name_a_baseline(),
    )
}

fn how_to_name_a_baseline() -> String {
    tr!(
        "give --baseline a revision, or a folder with the earlier version",
        "--baseline にリビジョンか、以前の版のフォルダを指定してください"
    )
}
