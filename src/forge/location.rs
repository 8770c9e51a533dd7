//! Where a repository is on its forge.

use std::path::PathBuf;

use super::address::{Address, Link};
use crate::config::ForgeKind;

/// One server.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub kind: ForgeKind,
    pub host: String,
    /// Where its pages are, such as `https://example.com/git`.
    pub(super) root: String,
}

#[derive(Clone, Debug)]
pub struct Location {
    pub site: Site,
    /// Such as `acme/shop`.
    pub path: String,
    /// The same for the fork that has our branches, if they are in one.
    pub(super) fork: Option<String>,
    /// The person has named the forge in their settings.
    pub(super) is_named: bool,
    /// The repository here and its remote, for git's stored login.
    pub(super) folder: PathBuf,
    pub(super) remote_url: Option<String>,
}

impl Location {
    /// The repository of `link`, if that is on the same server.
    pub fn beside(&self, link: &Link) -> Option<Self> {
        let path = self.site.path_of(&link.repository);
        (link.repository.host == self.site.host).then(|| self.with_path(&path))
    }

    pub fn with_path(&self, path: &str) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    /// What a PR from our `branch` names as its head on GitHub and Gitea.
    pub(super) fn head(&self, branch: &str) -> String {
        self.fork_owner().map_or(branch.into(), |owner| format!("{owner}:{branch}"))
    }

    pub(super) fn fork_owner(&self) -> Option<&str> {
        self.fork.as_ref()?.split('/').next()
    }
}

impl Site {
    /// `folder` is where the server has the forge, or empty.
    pub(super) fn at(kind: ForgeKind, address: &Address, folder: &str) -> Self {
        let Address { host, origin, .. } = address.clone();
        let origin = origin.filter(|_| kind != ForgeKind::Github);
        let root = format!("{}/{folder}", origin.unwrap_or(format!("https://{host}")));
        Self { kind, host, root: root.trim_end_matches('/').into() }
    }

    /// The host with its port.
    pub(super) fn authority(&self) -> &str {
        self.root.split('/').nth(2).unwrap_or(&self.host)
    }

    pub(super) fn path_of(&self, address: &Address) -> String {
        let folder = self.root.splitn(4, '/').nth(3).filter(|_| address.origin.is_some());
        let within = folder.and_then(|folder| address.path.strip_prefix(&format!("{folder}/")));
        within.unwrap_or(&address.path).into()
    }
}
