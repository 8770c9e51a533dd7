//! Filling a folder's submodules from the person's own, which needs neither network nor login.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::clone::{Origin, Position, PrivateClone};
use super::nested::{self, Nested};
use crate::system::checkout::Checkout;
use crate::system::files;
use crate::system::git::Git;
use crate::text::names;

/// What stays of a submodule that is filled already.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Nothing,
    Work,
}

/// Those that are not initialised in `checkout` are left to setup.
pub fn fill(checkout: Option<&Path>, git: &Git, commit: &str, keep: Keep) -> Result<()> {
    let Some(checkout) = checkout.filter(|it| it.join(".gitmodules").exists()) else {
        return Ok(());
    };
    for (wanted, path) in nested::gitlinks(git, commit)? {
        let folder = git.folder().join(names::path(&path));
        let Some(theirs) = Checkout::at(&checkout.join(names::path(&path))) else { continue };
        let source = Git::at(&theirs.root);
        let clone = PrivateClone::of(&folder);
        let is_to_stay = || match Nested::at(&folder) {
            Some(nested) => {
                clone.resolve("HEAD").as_ref() == Some(&wanted) || nested.holds_work(git, &[])
            }
            None => fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()),
        };
        // A link must not lead out of the folder.
        let is_linked = files::resolve(&folder) != folder;
        if is_linked || keep == Keep::Work && is_to_stay() || !has(&source, &wanted)? {
            continue;
        }
        files::make_empty(&folder)?;
        let scratch = tempfile::tempdir()?;
        let index = &scratch.path().join("index");
        let inner = Git::pinned(&folder, &theirs.common_dir).with("GIT_INDEX_FILE", index);
        inner.run(&["read-tree", "--reset", "-u", &wanted])?;
        let position = Position { commit: &wanted, branch: None, is_attached: false, index };
        clone.reset(&Origin::of_submodule(&source, &wanted)?, &position)?;
        fill(Some(&theirs.root), &inner, &wanted, keep)?;
    }
    Ok(())
}

/// The base is often newer than the person's checkout.
fn has(source: &Git, commit: &str) -> Result<bool> {
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "origin", commit];
    Ok(source.resolve(commit)?.is_some() || source.remote(&fetch, "").is_ok())
}
