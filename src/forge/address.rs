//! Reading a remote's URL, and the URL of a PR or an issue.

use std::time::Duration;

use crate::config::ForgeKind;
use crate::system::process;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    /// Such as `https://example.com:3000`. `None` for SSH, whose port says nothing of the web's.
    pub origin: Option<String>,
    /// Such as `acme/shop`.
    pub path: String,
}

/// A PR or an issue.
#[derive(Debug, PartialEq)]
pub struct Link {
    pub repository: Address,
    pub number: u64,
    pub is_issue: bool,
    /// `None` where two forges write it alike.
    pub forge: Option<ForgeKind>,
}

const LINKS: [(&str, bool, Option<ForgeKind>); 6] = [
    ("/-/merge_requests/", false, Some(ForgeKind::Gitlab)),
    ("/-/issues/", true, Some(ForgeKind::Gitlab)),
    ("/-/work_items/", true, Some(ForgeKind::Gitlab)),
    ("/pull/", false, Some(ForgeKind::Github)),
    ("/pulls/", false, Some(ForgeKind::Gitea)),
    ("/issues/", true, None),
];

impl Address {
    /// `None` for a local path.
    pub fn of(url: &str) -> Option<Self> {
        let (scheme, authority, path) = match url.split_once("://") {
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (scheme, authority, path)
            }
            None => {
                let (authority, path) = url.split_once(':').filter(|it| !it.0.contains('/'))?;
                ("ssh", authority, path)
            }
        };
        let authority = authority.rsplit('@').next()?.to_lowercase();
        let host =
            authority.split(':').next().filter(|it| it.starts_with(char::is_alphanumeric))?;
        let origin = scheme.starts_with("http").then(|| format!("{scheme}://{authority}"));
        let is_alias = origin.is_none() && !["github.com", "gitlab.com"].contains(&host);
        let real = is_alias.then(|| behind_ssh_alias(host)).flatten();
        let host = match real.as_deref().unwrap_or(host) {
            "ssh.github.com" | "www.github.com" => "github.com",
            "altssh.gitlab.com" => "gitlab.com",
            other => other,
        };
        let path = path.trim_matches('/').trim_end_matches(".git");
        Some(Self { host: host.into(), origin, path: path.into() })
    }

    /// The same for a remote, which must name an owner and a repository.
    pub fn of_repository(url: &str) -> Option<Self> {
        Self::of(url).filter(|address| address.path.contains('/'))
    }
}

impl Link {
    pub fn of(url: &str) -> Option<Self> {
        let url = url.trim().split(['#', '?']).next()?.trim_end_matches('/');
        if !url.starts_with("http") || url.contains(char::is_whitespace) {
            return None;
        }
        LINKS.into_iter().find_map(|(between, is_issue, forge)| {
            let (repository, number) = url.rsplit_once(between)?;
            let repository = Address::of_repository(repository)?;
            Some(Self { repository, number: number.parse().ok()?, is_issue, forge })
        })
    }
}

/// People with two accounts name one `github-work` in their SSH configuration.
fn behind_ssh_alias(alias: &str) -> Option<String> {
    let output =
        process::capture(process::command("ssh").args(["-G", alias]), Duration::from_secs(10))
            .ok()?;
    output.text().ok()?.lines().find_map(|line| line.strip_prefix("hostname ")).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_url_form_names_the_same_repository() {
        for url in [
            "https://github.com/acme/shop.git",
            "https://user:secret@GitHub.com/acme/shop/",
            "git@github.com:acme/shop.git",
            "ssh://git@github.com:22/acme/shop",
        ] {
            let Address { host, path, origin } = Address::of_repository(url).unwrap();
            assert_eq!((&*host, &*path), ("github.com", "acme/shop"), "{url}");
            assert!(origin.is_none_or(|origin| origin == "https://github.com"));
        }
        for path in ["/srv/git/shop.git", "../a:b/shop", "file:///srv/git/shop.git"] {
            assert_eq!(Address::of_repository(path), None, "{path}");
        }
    }

    #[test]
    fn a_link_is_read_as_it_is_copied_from_a_browser() {
        for (url, path, is_issue) in [
            ("https://github.com/acme/shop/issues/12#issuecomment-3", "acme/shop", true),
            ("https://gitlab.com/a/b/issues/-/work_items/12/?x=1", "a/b/issues", true),
            ("https://gitlab.com/a/b/c/-/merge_requests/12", "a/b/c", false),
            ("http://localhost:3000/git/acme/pull/pulls/12", "git/acme/pull", false),
        ] {
            let link = Link::of(url).unwrap();
            assert_eq!((&*link.repository.path, link.number, link.is_issue), (path, 12, is_issue));
        }
        for other in ["Fix https://github.com/a/b/issues/1", "https://github.com/a/b/issues/new"] {
            assert_eq!(Link::of(other), None);
        }
    }
}
