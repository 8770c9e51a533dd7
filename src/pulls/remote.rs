//! From a remote's URL to the name that gh takes.

use std::time::Duration;

use crate::system::process;

/// `HOST/OWNER/NAME`, or `None` for a local path.
pub fn slug(url: &str) -> Option<String> {
    let (host, path) = host_and_path(url)?;
    let real_host = (!url.starts_with("http") && host != "github.com")
        .then(|| behind_ssh_alias(host))
        .flatten();
    let host = real_host.as_deref().unwrap_or(host);
    Some(format!("{}/{path}", if host == "ssh.github.com" { "github.com" } else { host }))
}

fn host_and_path(url: &str) -> Option<(&str, &str)> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':').filter(|(authority, _)| !authority.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let path = path.trim_matches('/').trim_end_matches(".git");
    (host.starts_with(char::is_alphanumeric) && path.contains('/')).then_some((host, path))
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
            "https://user:secret@github.com/acme/shop/",
            "git@github.com:acme/shop.git",
            "ssh://git@github.com:22/acme/shop",
        ] {
            assert_eq!(slug(url).as_deref(), Some("github.com/acme/shop"), "{url}");
        }
        for path in ["/srv/git/shop.git", "../a:b/shop", "file:///srv/git/shop.git"] {
            assert_eq!(slug(path), None, "{path}");
        }
    }
}
