//! Finding a Gitea, and the person's token for it.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;

use crate::config::ForgeKind;
use crate::forge::address::Address;
use crate::forge::{Location, Program, Site};
use crate::system::git::Git;
use crate::system::http;
use crate::text::message;

pub const LIMIT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct TeaLogin {
    url: String,
    #[serde(default)]
    ssh_host: String,
}

/// A remote over SSH does not say where the pages are, but tea or an earlier PR may.
pub fn site(remote: &Address, of_pr: Option<&Address>) -> Site {
    let by_tea = remote.origin.is_none().then(|| Address::of(&tea_url(remote)?)).flatten();
    match by_tea {
        Some(root) => Site::at(ForgeKind::Gitea, &root, &root.path),
        None => site_of(of_pr.filter(|_| remote.origin.is_none()).unwrap_or(remote)),
    }
}

/// The URL under which the person has logged in to that server with tea.
pub fn tea_url(remote: &Address) -> Option<String> {
    let listed = Program::find("tea")?.run(&["login", "list", "--output", "json"], "").ok()?;
    let is_its = |login: &TeaLogin| {
        let Some(root) = Address::of(&login.url) else { return false };
        match remote.origin {
            Some(_) => root.origin == remote.origin,
            None => [&root.host, &login.ssh_host]
                .iter()
                .any(|host| host.split(':').next() == Some(&remote.host)),
        }
    };
    serde_json::from_str::<Vec<TeaLogin>>(&listed).ok()?.into_iter().find(is_its).map(|it| it.url)
}

/// Asks the server of an HTTP remote for its version, without a login.
pub fn answers_at(remote: &Address) -> Result<bool> {
    if remote.origin.is_none() {
        return Ok(false);
    }
    let url = format!("{}/api/v1/version", site_of(remote).root);
    let response = http::send("GET", &url, None, None, LIMIT)?;
    let status = response.status;
    ensure!(
        ![429, 502, 503, 504].contains(&status),
        message!("{url} answered with HTTP {status}", "{url} が HTTP {status} を返しました")
    );
    let answer = response.json::<Value>().unwrap_or_default();
    let wants_a_login = answer["message"].as_str().is_some_and(|it| it.contains("signed in user"));
    Ok(answer["version"].is_string() || wants_a_login)
}

/// The value of the `Authorization` header.
pub fn authorization(location: &Location) -> Result<String> {
    let Site { root, host, .. } = &location.site;
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    // A variable does not say which server its token is for.
    let named = variable("GITEA_INSTANCE_URL").and_then(|url| Address::of(&url));
    let is_meant = location.is_named || named.is_some_and(|named| named.host == *host);
    let token = variable("GITEA_TOKEN").or(variable("FORGEJO_TOKEN"));
    if let Some(token) = token.as_ref().filter(|_| is_meant) {
        return Ok(format!("token {}", token.trim()));
    }
    let scheme = root.split(':').next().unwrap_or_default();
    let question = format!("protocol={scheme}\nhost={}\n\n", location.site.authority());
    let of_tea = || Program::find("tea")?.run(&["login", "helper", "get"], &question).ok();
    let of_git = || {
        let url = location
            .remote_url
            .as_ref()
            .filter(|url| Address::of(url).is_some_and(|remote| remote.host == *host));
        let git = Git::at(&location.folder).with("GIT_ASKPASS", "");
        git.remote(&["credential", "fill"], &format!("url={}\n\n", url.unwrap_or(root))).ok()
    };
    let stored = of_tea().and_then(basic).or_else(|| of_git().and_then(basic));
    match (stored, token) {
        (Some(stored), _) => Ok(stored),
        (None, Some(_)) => bail!(message!(
            "the token in the environment is sent only to a server that you have named; set \
             GITEA_INSTANCE_URL={root}, or `forge = \"gitea\"` in the project's settings",
            "環境変数のトークンは、指定されたサーバーにしか送りません。GITEA_INSTANCE_URL={root} \
             か、プロジェクト設定の `forge = \"gitea\"` を設定してください"
        )),
        (None, None) => bail!(message!(
            "there is no login for {root}; run `tea login add`, or let git store one",
            "{root} のログイン情報がありません。`tea login add` を実行するか、\
             git に保存してください"
        )),
    }
}

/// From the answer of a credential helper. The password may be a token.
fn basic(answer: String) -> Option<String> {
    let field = |name: &str| answer.lines().find_map(|line| line.strip_prefix(name));
    let pair = format!("{}:{}", field("username=")?, field("password=")?);
    Some(format!("Basic {}", BASE64_STANDARD.encode(pair)))
}

/// A repository is always `OWNER/NAME`, so what comes before that is the server's folder.
fn site_of(repository: &Address) -> Site {
    let folder = repository.path.rsplitn(3, '/').nth(2).filter(|_| repository.origin.is_some());
    Site::at(ForgeKind::Gitea, repository, folder.unwrap_or_default())
}
