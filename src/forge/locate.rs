//! Finding out which forge a repository is on, and connecting to it.

use std::path::Path;

use anyhow::Result;

use super::address::{Address, Link};
use super::gitea::{self, Gitea};
use super::github::GitHub;
use super::gitlab::GitLab;
use super::{Forge, Location, Refusal, Site, github, gitlab};
use crate::config::ForgeKind;

/// What tells where a PR goes. Of several URLs, the first that names a host counts.
pub struct Place<'a> {
    pub folder: &'a Path,
    /// As written, and last as git reads it.
    pub base_urls: Vec<String>,
    pub push_urls: Vec<String>,
    /// `OWNER/NAME`, in place of the base's.
    pub default_repository: Option<&'a str>,
    /// The URL of the PR, if there is one already.
    pub pr: Option<&'a str>,
    /// The project's `forge` and `forge_url`.
    pub named: Option<ForgeKind>,
    pub named_url: Option<&'a str>,
}

const BY_NAME: [(&str, ForgeKind); 6] = [
    ("github", ForgeKind::Github),
    (".ghe.com", ForgeKind::Github),
    ("gitlab", ForgeKind::Gitlab),
    ("codeberg.org", ForgeKind::Gitea),
    ("gitea", ForgeKind::Gitea),
    ("forgejo", ForgeKind::Gitea),
];

impl Location {
    /// Fails with [`Refusal::NoForge`] if there is none.
    pub fn of(place: &Place) -> Result<Self> {
        let [base, push] = [&place.base_urls, &place.push_urls]
            .map(|urls| urls.iter().find_map(|url| Address::of_repository(url)));
        let pr = place.pr.and_then(Link::of);
        let of_pr = pr.as_ref().map(|link| &link.repository);
        let remote = base.as_ref().or(of_pr).ok_or(Refusal::NoForge)?;
        let named = place.named_url.and_then(Address::of);
        let kind = match place.named.or(pr.as_ref().and_then(|link| link.forge)) {
            Some(kind) => kind,
            None => guess(named.as_ref().unwrap_or(remote), place)?,
        };
        let site = match (&named, kind) {
            (Some(named), _) => Site::at(kind, named, &named.path),
            (None, ForgeKind::Gitea) => gitea::site(remote, of_pr),
            (None, _) => Site::at(kind, of_pr.unwrap_or(remote), ""),
        };
        let path = match (of_pr, place.default_repository) {
            (None, Some(path)) => path.into(),
            _ => site.path_of(of_pr.unwrap_or(remote)),
        };
        let owner = |path: &str| path.rsplit_once('/').map(|(owner, _)| owner.to_lowercase());
        Ok(Self {
            fork: push.map(|it| site.path_of(&it)).filter(|it| owner(it) != owner(&path)),
            is_named: place.named.is_some() || named.is_some(),
            folder: place.folder.into(),
            remote_url: place.base_urls.iter().find(|url| url.starts_with("http")).cloned(),
            path,
            site,
        })
    }

    /// gh's own host, if it has a login there. It names no repository.
    pub fn of_gh() -> Option<Self> {
        let host = std::env::var("GH_HOST").ok().filter(|host| !host.is_empty());
        let address = Address::of(&format!("https://{}", host.as_deref().unwrap_or("github.com")))?;
        github::knows(&address.host).then(|| Self {
            site: Site::at(ForgeKind::Github, &address, ""),
            path: String::new(),
            fork: None,
            is_named: false,
            folder: "/".into(),
            remote_url: None,
        })
    }

    /// Whether the person has one stored. It may have expired.
    pub fn has_login(&self) -> bool {
        match self.site.kind {
            ForgeKind::Github => github::knows(&self.site.host),
            ForgeKind::Gitlab => gitlab::has_login(&self.site),
            _ => self.connect().is_ok(),
        }
    }

    /// It sends nothing yet.
    pub fn connect(&self) -> Result<Box<dyn Forge>> {
        Ok(match self.site.kind {
            ForgeKind::Github => Box::new(GitHub::at(self)?),
            ForgeKind::Gitlab => Box::new(GitLab::at(self)?),
            ForgeKind::Gitea => Box::new(Gitea::at(self)?),
            ForgeKind::None => return Err(Refusal::NoForge.into()),
        })
    }
}

/// Nothing with a login is sent to a host that is not known by its name or to the forge's program.
fn guess(address: &Address, place: &Place) -> Result<ForgeKind> {
    let host = &address.host;
    let by_name = BY_NAME.iter().find(|(name, _)| host.contains(name)).map(|(_, kind)| *kind);
    // Only where git itself goes.
    let contacted = place.base_urls.last().and_then(|url| Address::of_repository(url));
    Ok(match by_name {
        Some(kind) => kind,
        None if github::knows(host) => ForgeKind::Github,
        None if gitlab::known_host(&Site::at(ForgeKind::Gitlab, address, "")).is_some() => {
            ForgeKind::Gitlab
        }
        None if gitea::tea_url(address).is_some() => ForgeKind::Gitea,
        None if contacted.as_ref() == Some(address) && gitea::answers_at(address)? => {
            ForgeKind::Gitea
        }
        None => return Err(Refusal::NoForge.into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forge_its_root_and_the_repository_come_from_the_remote_or_the_settings() {
        use ForgeKind::{Gitea, Github, Gitlab};
        let sub = Some("https://example.test/code/");
        for (url, named, named_url, expected) in [
            (
                "https://github.example.test/a/b.git",
                None,
                None,
                (Github, "github.example.test a/b"),
            ),
            ("git@gitlab.com:a/b/c.git", None, None, (Gitlab, "gitlab.com a/b/c")),
            ("https://codeberg.org/a/b", None, None, (Gitea, "codeberg.org a/b")),
            ("https://x.test:3000/git/a/b", Some(Gitea), None, (Gitea, "x.test:3000/git a/b")),
            ("https://example.test/code/a/b", Some(Gitlab), sub, (Gitlab, "example.test/code a/b")),
            ("git@ssh.test:code/b.git", Some(Gitea), sub, (Gitea, "example.test/code code/b")),
        ] {
            let place = Place {
                folder: "/".as_ref(),
                base_urls: vec![url.into()],
                push_urls: vec![url.into()],
                default_repository: None,
                pr: None,
                named,
                named_url,
            };
            let Location { site, path, fork, .. } = Location::of(&place).unwrap();
            let found = format!("{} {path}", site.root.trim_start_matches("https://"));
            assert_eq!(((site.kind, &*found), fork), (expected, None), "{url}");
        }
    }
}
