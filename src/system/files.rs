//! Files that only their owner can read, written whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Mode, OFlags};

use crate::text::message;

/// The most that we read of a file that a person wrote.
const MAX_TYPED_BYTES: u64 = 64 << 20;

pub fn create_private_dir(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| message!("cannot create {}", "{} を作成できません", path.display()))
}

/// Opens a private file for appending, creating it and its folder.
pub fn append_to(path: &Path) -> Result<File> {
    path.parent().map(create_private_dir).transpose()?;
    let opened = OpenOptions::new().create(true).read(true).append(true).mode(0o600).open(path);
    opened.with_context(|| message!("cannot open {}", "{} を開けません", path.display()))
}

/// Replaces `path` in one step, so that a crash leaves the old content or the new.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let folder = path
        .parent()
        .with_context(|| message!("a file needs a folder", "ファイルにはフォルダが必要です"))?;
    create_private_dir(folder)?;
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content.as_ref())?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| message!("cannot write {}", "{} に書き込めません", path.display()))
}

/// Replaces a file of the person's in one step, keeping its permissions and any link to it.
pub fn rewrite(path: &Path, content: &str) -> Result<()> {
    let real = resolve(path);
    let permissions = fs::metadata(&real).map(|file| file.permissions());
    write_atomically(&real, content)?;
    Ok(permissions.map_or(Ok(()), |permissions| fs::set_permissions(&real, permissions))?)
}

/// The real place of an absolute path whose last parts need not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent().map(resolve), path.file_name()) {
        (Some(parent), Some(name)) => parent.join(name),
        // It ends in `..`.
        (Some(parent), None) => parent.parent().unwrap_or(&parent).into(),
        (None, _) => path.into(),
    })
}

/// The text of a file that a person wrote, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map_err(Into::into).and_then(read_all).map(Some),
    }
    .with_context(|| message!("cannot read {}", "{} を読めません", path.display()))
}

/// All of `source` as UTF-8, without a byte order mark.
pub fn read_all(source: impl Read) -> Result<String> {
    let text = String::from_utf8(read_bytes(source)?).with_context(|| {
        message!(
            "it is not UTF-8 text; save it as UTF-8",
            "UTF-8 のテキストではありません。UTF-8 で保存してください"
        )
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn read_bytes(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_TYPED_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_TYPED_BYTES,
        message!("it is larger than 64 MiB", "64 MiB を超えています")
    );
    Ok(bytes)
}

/// Removes a file or a folder with all in it. Its absence is no error.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => {
            // Go leaves its modules in read-only folders.
            fs::remove_dir_all(path).or_else(|_| {
                open_up(path, &[]);
                fs::remove_dir_all(path)
            })
        }
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| message!("cannot remove {}", "{} を削除できません", path.display()))
}

/// Makes `folder` an empty one. It stays the same folder, since a sandbox may have it mounted.
pub fn make_empty(folder: &Path) -> Result<()> {
    create_private_dir(folder)?;
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    fs::read_dir(folder)?.try_for_each(|entry| remove(&entry?.path()))
}

/// Lets the owner into all folders in and below `folder`, but for those named in `skipped`.
pub fn open_up(folder: &Path, skipped: &[&str]) {
    let Some(mode) = fs::symlink_metadata(folder).ok().filter(fs::Metadata::is_dir) else { return };
    let mode = mode.permissions().mode();
    if mode & 0o700 != 0o700 {
        // Whoever needs it next says what is wrong.
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700));
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_skipped = skipped.iter().any(|name| entry.file_name() == *name);
        if !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            open_up(&entry.path(), skipped);
        }
    }
}

/// Removes `relative` from a `folder` that others write. Where a link leads on, only that goes.
pub fn remove_within(folder: &Path, relative: &Path) -> Result<()> {
    let link = relative.ancestors().filter(|part| folder.join(part).is_symlink()).last();
    remove(&folder.join(link.unwrap_or(relative)))
}

/// Opens a file that an untrusted program has left. It follows no link to one of the person's
/// files, and does not block on a FIFO.
pub fn open_plain(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
}

/// A pattern for paths from the top of a checkout, as the person writes one.
pub fn glob(pattern: &str) -> Result<globset::GlobMatcher> {
    let mut glob = globset::GlobBuilder::new(pattern.trim_start_matches("./"));
    Ok(glob.literal_separator(true).build()?.compile_matcher())
}

/// The files of a checkout, in order and without what git and npm keep there. It follows no link.
pub fn own_files(checkout: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_own =
        |it: &walkdir::DirEntry| it.file_name() != "node_modules" && it.file_name() != ".git";
    let walk = walkdir::WalkDir::new(checkout).sort_by_file_name().into_iter();
    let files = walk.filter_entry(is_own).flatten().filter(|entry| entry.file_type().is_file());
    files.map(walkdir::DirEntry::into_path)
}

/// The files in and below such a program's `folder`, in order. It follows no link.
pub fn plain_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = walkdir::WalkDir::new(folder).follow_root_links(false).sort_by_file_name();
    let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(walkdir::DirEntry::into_path)
}

/// The files in and below `folder` as relative paths, in order. Links are followed, and what git,
/// Python and the Finder leave behind is passed over.
pub fn tree(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_litter = |name: &std::ffi::OsStr| {
        [".git", "__pycache__", ".DS_Store"].iter().any(|litter| name == *litter)
    };
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut found = vec![];
    for entry in walk.filter_entry(|entry| !is_litter(entry.file_name())) {
        let entry = entry
            .with_context(|| message!("cannot read {}", "{} を読めません", folder.display()))?;
        if entry.file_type().is_file() {
            found.push(entry.path().strip_prefix(folder)?.into());
        }
    }
    Ok(found)
}

pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    create_private_dir(to)?;
    for file in tree(from)? {
        to.join(&file).parent().map(fs::create_dir_all).transpose()?;
        fs::copy(from.join(&file), to.join(&file)).with_context(|| {
            message!("cannot copy {}", "{} をコピーできません", from.join(&file).display())
        })?;
    }
    Ok(())
}

/// Resolves a leading `~`.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// The XDG folder for settings, which git and systemd use too.
pub fn config_home() -> PathBuf {
    located("XDG_CONFIG_HOME", "~/.config")
}

/// The folder that `variable` names, or else the `usual` one.
pub fn located(variable: &str, usual: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|it| !it.is_empty());
    expand_home(named.unwrap_or(usual.into()).as_ref())
}

/// Where `path` is, or would be. A disk with no inodes left has none.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let disk = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    let has_inodes = disk.f_files == 0 || disk.f_favail > 0;
    let bytes = disk.f_bavail.saturating_mul(disk.f_frsize);
    (disk.f_blocks > 0).then_some(if has_inodes { bytes } else { 0 })
}

pub fn is_disk_full(path: &Path) -> bool {
    free_bytes(path).is_some_and(|bytes| bytes < 1 << 20)
}
