//! Git LFS keeps the content of a large file beside git's objects, under its digest.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::clone::PrivateClone;
use crate::system::git::Git;
use crate::system::{digest, files};

/// Copies the large files that were added in the clone in `git`'s folder to `git`'s repository.
pub fn import(git: &Git) -> Result<()> {
    let objects = PrivateClone::of(git.folder()).git_dir().join("lfs/objects");
    let mut added = files::plain_files(&objects).peekable();
    if added.peek().is_none() {
        return Ok(());
    }
    let theirs = objects_of(git)?;
    for file in added {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let Some((first, second)) = name.get(..2).zip(name.get(2..4)) else { continue };
        let folder = theirs.join(first).join(second);
        if !name.bytes().all(|byte| byte.is_ascii_hexdigit()) || folder.join(&*name).exists() {
            continue;
        }
        files::create_private_dir(&folder)?;
        let mut copy = tempfile::NamedTempFile::new_in(&folder)?;
        io::copy(&mut files::open_plain(&file)?, &mut copy)?;
        if digest::sha256(copy.path())? == name {
            copy.persist(folder.join(&*name))?;
        }
    }
    Ok(())
}

/// Does what LFS's own pre-push hook does, with the same arguments and input.
pub fn upload(git: &Git, remote: &str, url: &str, update: &str) -> Result<()> {
    if files::plain_files(&objects_of(git)?).next().is_none()
        || git.config("filter.lfs.clean")?.is_none()
    {
        return Ok(());
    }
    git.remote(&["lfs", "pre-push", remote, url], update).map(drop)
}

pub fn takes(git: &Git, path: &str) -> bool {
    git.run(&["check-attr", "filter", "--", path]).is_ok_and(|line| line.ends_with(": lfs"))
}

pub fn open(git: &Git, id: &str) -> Option<File> {
    let is_an_id = id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let objects = is_an_id.then(|| objects_of(git).ok())??;
    File::open(objects.join(&id[..2]).join(&id[2..4]).join(id)).ok()
}

fn objects_of(git: &Git) -> Result<PathBuf> {
    let storage = git.config("lfs.storage")?.unwrap_or("lfs".into());
    let common_dir = git.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"])?;
    Ok(Path::new(&common_dir).join(storage).join("objects"))
}
