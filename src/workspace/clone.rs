//! The `.git` that an agent, setup or a check gets: a repository of its own, which borrows the
//! person's objects. No git of ours runs in it, and what we read from it is untrusted.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{clone_config, git_dir};
use crate::system::checkout::ORIGIN_FILE;
use crate::system::files;
use crate::system::git::Git;
use crate::text::{message, names};

/// What a clone keeps when it is reset. None of it makes git start a program in that clone.
const KEPT: [&str; 6] = ["objects", "refs", "logs", "lfs", "modules", "worktrees"];
const COPIED: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

/// What a clone takes from its repository.
pub struct Origin {
    common_dir: PathBuf,
    config: String,
    /// By name.
    refs: BTreeMap<String, String>,
    /// Such as `origin/HEAD`, each with its target.
    symbolic_refs: Vec<(String, String)>,
    hooks: Option<PathBuf>,
    is_submodule: bool,
}

pub struct PrivateClone {
    git_dir: PathBuf,
}

/// Where a clone is to stand.
pub struct Position<'a> {
    pub commit: &'a str,
    /// It is made to point at the commit.
    pub branch: Option<&'a str>,
    /// Whether that branch is checked out.
    pub is_attached: bool,
    /// An index of the commit.
    pub index: &'a Path,
}

impl Origin {
    pub fn of(repo: &Git) -> Result<Self> {
        let common_dir = git_dir::common_dir(repo)?;
        let settings = clone_config::Settings::of(repo)?;
        let format = "--format=%(objectname) %(refname) %(symref)";
        let refs =
            repo.run(&["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"])?;
        let mut direct = BTreeMap::new();
        let mut symbolic_refs = vec![];
        for line in refs.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [_, name, to] if !to.is_empty() && name.starts_with("refs/remotes/") => {
                    symbolic_refs.push((name.into(), to.into()))
                }
                [id, name, ..] => drop(direct.insert(name.into(), id.into())),
                _ => {}
            }
        }
        Ok(Self {
            config: settings.for_a_clone(),
            refs: direct,
            symbolic_refs,
            hooks: settings.hooks_folder(&common_dir),
            common_dir,
            is_submodule: false,
        })
    }

    /// It has no branches, so that any commit in it is known to be new.
    pub fn of_submodule(repo: &Git, commit: &str) -> Result<Self> {
        let mut origin = Self { is_submodule: true, ..Self::of(repo)? };
        origin.refs.retain(|name, _| !name.starts_with("refs/heads/"));
        origin.refs.insert("refs/remotes/yonabe/start".into(), commit.into());
        Ok(origin)
    }
}

impl PrivateClone {
    pub fn of(folder: &Path) -> Self {
        Self::at(&folder.join(".git"))
    }

    /// For reading any git directory that is as little to be trusted.
    pub fn at(git_dir: &Path) -> Self {
        Self { git_dir: git_dir.into() }
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Makes it, or takes from it all settings, hooks and unfinished operations. Its own commits,
    /// branches and stashes stay. Call it only when nothing runs in the folder.
    pub fn reset(&self, origin: &Origin, position: &Position) -> Result<()> {
        // After `git gc`, its own are among the packed ones.
        let mut refs = self.packed_refs();
        refs.retain(|name, _| name == "refs/stash" || name.starts_with("refs/heads/"));
        refs.extend(origin.refs.clone());
        self.clear(position.branch)?;
        self.fill(origin, position, refs).with_context(|| {
            message!("cannot write {}", "{} に書き込めません", self.git_dir.display())
        })
    }

    /// The object that `name`, such as `HEAD` or `refs/heads/main`, stands for.
    pub fn resolve(&self, name: &str) -> Option<String> {
        let value = self.value_of(name)?;
        value
            .strip_prefix("ref: ")
            .map_or(Some(value.clone()), |to| self.value_of(to))
            .filter(|id| is_id(id))
    }

    pub fn is_detached(&self) -> bool {
        self.value_of("HEAD").is_some_and(|head| !head.starts_with("ref: "))
    }

    /// What its HEAD, branches, stash and own tags point at, and what it has from its remotes.
    pub fn tips(&self) -> (Vec<String>, Vec<String>) {
        let loose = files::plain_files(&self.git_dir.join("refs"));
        let loose =
            loose.filter_map(|file| Some(file.strip_prefix(&self.git_dir).ok()?.to_str()?.into()));
        let loose = loose
            .chain(["HEAD".into()])
            .filter_map(|name: String| Some((self.resolve(&name)?, name)));
        // Cloning leaves the remote's tags packed.
        let packed = self
            .packed_refs()
            .into_iter()
            .map(|(name, id)| (id, name.replace("refs/tags/", "refs/remotes/")));
        let (fetched, own): (Vec<_>, Vec<_>) =
            loose.chain(packed).partition(|(_, name)| name.starts_with("refs/remotes/"));
        let ids = |refs: Vec<(String, String)>| refs.into_iter().map(|(id, _)| id).collect();
        (ids(own), ids(fetched))
    }

    /// Those that were made on its HEAD, where no ref may lead to them any more.
    pub fn logged_commits(&self) -> Vec<String> {
        let log = self.read("logs/HEAD").unwrap_or_default();
        let made = log.lines().filter(|line| line.contains("\tcommit"));
        made.filter_map(|line| line.split(' ').nth(1))
            .filter(|id| is_id(id))
            .map(Into::into)
            .collect()
    }

    pub fn has_a_remote(&self) -> bool {
        self.read("config").is_some_and(|config| config.contains("[remote "))
    }

    fn value_of(&self, name: &str) -> Option<String> {
        let loose = self.read(name).and_then(|text| text.lines().next().map(Into::into));
        loose.or_else(|| self.packed_refs().remove(name))
    }

    fn packed_refs(&self) -> BTreeMap<String, String> {
        let text = self.read("packed-refs").unwrap_or_default();
        let refs = text.lines().filter_map(|line| line.split_once(' ')).filter(|(id, _)| is_id(id));
        refs.map(|(id, name)| (name.into(), id.into())).collect()
    }

    fn read(&self, name: &str) -> Option<String> {
        files::read_all(files::open_plain(&self.git_dir.join(name)).ok()?).ok()
    }

    fn clear(&self, branch: Option<&str>) -> Result<()> {
        let is_folder = |path: &Path| fs::symlink_metadata(path).is_ok_and(|found| found.is_dir());
        if !is_folder(&self.git_dir) {
            return files::remove(&self.git_dir);
        }
        fs::set_permissions(&self.git_dir, fs::Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(&self.git_dir)? {
            let path = entry?.path();
            if !(KEPT.iter().any(|name| path.ends_with(name)) && is_folder(&path)) {
                files::remove(&path)?;
            }
        }
        let branch = branch.map(|name| format!("refs/heads/{name}"));
        let lock = branch.as_ref().map(|name| format!("{name}.lock"));
        let stale = ["objects/info", "refs/replace", "refs/remotes"].map(String::from);
        for name in stale.into_iter().chain(branch).chain(lock) {
            files::remove_within(&self.git_dir, name.as_ref())?;
        }
        Ok(())
    }

    fn fill(
        &self,
        origin: &Origin,
        position: &Position,
        mut refs: BTreeMap<String, String>,
    ) -> io::Result<()> {
        let path = |name: &str| self.git_dir.join(name);
        for folder in ["objects/info", "refs", "info", "hooks"] {
            fs::create_dir_all(path(folder))?;
        }
        let objects = origin.common_dir.join("objects");
        fs::write(path("objects/info/alternates"), objects.as_os_str().as_bytes())?;
        if !origin.is_submodule {
            fs::write(path(ORIGIN_FILE), origin.common_dir.as_os_str().as_bytes())?;
        }
        git_dir::link_keys(&origin.common_dir, &self.git_dir)?;
        for name in COPIED.iter().filter(|name| origin.common_dir.join(name).is_file()) {
            fs::copy(origin.common_dir.join(name), path(name))?;
        }
        let hooks = origin.hooks.iter().flat_map(fs::read_dir).flatten().flatten();
        for hook in hooks.map(|entry| entry.path()).filter(|hook| hook.is_file()) {
            if let Some(name) = hook.file_name().filter(|_| hook.extension().is_none()) {
                fs::copy(&hook, path("hooks").join(name))?;
            }
        }
        fs::write(path("config"), &origin.config)?;

        let branch = position.branch.map(|name| format!("refs/heads/{name}"));
        refs.extend(branch.clone().map(|name| (name, position.commit.into())));
        let lines = refs.iter().map(|(name, id)| format!("{id} {name}\n"));
        fs::write(path("packed-refs"), names::bytes(&lines.collect::<String>()))?;
        for (name, target) in &origin.symbolic_refs {
            path(name).parent().map(fs::create_dir_all).transpose()?;
            fs::write(path(name), format!("ref: {target}\n"))?;
        }
        copy_index(position.index, &path("index"))?;
        // Last, so that a clone that a crash has cut short has no HEAD to go by.
        match branch.filter(|_| position.is_attached) {
            Some(name) => fs::write(path("HEAD"), format!("ref: {name}\n")),
            None => fs::write(path("HEAD"), format!("{}\n", position.commit)),
        }
    }
}

fn is_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// It keeps the date, by which git knows which files may have changed unnoticed.
pub fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = files::open_plain(from)?;
    let mut copy = File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}
