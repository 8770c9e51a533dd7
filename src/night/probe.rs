//! Trying what a night needs, without a model call: the login, the remote, the forge and signing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::pull_requests::location;
use crate::agent::{Detail, Payer};
use crate::config::{Config, ForgeKind};
use crate::forge::Refusal;
use crate::run::login::{self, Ready};
use crate::system::clock;
use crate::system::git::Git;
use crate::text::{plain, redact, tr, when};
use crate::workspace::remotes::Remotes;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub name: String,
    /// The agent or the repository.
    pub subject: String,
    pub ok: bool,
    pub detail: String,
}

pub fn all(config: &Config, agents: BTreeSet<&str>, repos: BTreeSet<PathBuf>) -> Vec<Probe> {
    let logins = agents.into_iter().map(|name| probe("login", name, login(config, name)));
    logins.chain(repos.iter().flat_map(|repo| of_repository(config, repo))).collect()
}

fn login(config: &Config, name: &str) -> Result<String> {
    let agent = config.agent(name).ok_or(Detail::NotInSettings { agent: name.into() })?;
    let Ready { payer, expires_at } = login::check(config, &agent).map_err(|it| anyhow!("{it}"))?;
    let zone = config.zone();
    let morning = when::next_at(config.day.start.0, clock::now(), &zone);
    Ok(match (payer, expires_at.map(|at| (at, when::show(at, &zone)))) {
        (
            Some(Payer::Key(source) | Payer::Provider(source) | Payer::ForeignProvider(source)),
            _,
        ) => {
            tr!("its runs are billed, through {source}", "実行は {source} 経由で課金されます")
        }
        (_, Some((at, shown))) if at < morning => bail!(tr!(
            "its login expires at {shown}, before the night is over; log in again",
            "ログインが夜のうち（{shown}）に期限切れになります。ログインし直してください"
        )),
        (_, Some((_, shown))) => {
            tr!("its login holds until {shown}", "ログインは {shown} まで有効です")
        }
        _ if agent.capabilities().streams_events => tr!(
            "a login is there; only a model call shows whether it has expired",
            "ログイン情報はあります。期限切れかどうかはモデルを呼ぶまでわかりません"
        ),
        _ => tr!("the program is there", "プログラムはあります"),
    })
}

fn of_repository(config: &Config, repo: &Path) -> Vec<Probe> {
    let git = Git::at(repo);
    let subject = repo.display().to_string();
    // On macOS this is where a folder such as ~/Documents is refused to a background job.
    let remote = match Remotes::of(&git, None) {
        Ok(remote) => remote.filter(|_| config.night.push),
        Err(error) => return vec![probe("repository", &subject, Err(error))],
    };
    let mut results = vec![("signing", signing(&git).transpose())];
    match remote {
        Some(remote) => {
            results.extend([("remote", Some(push(&git, &remote))), forge(config, &git, &remote)])
        }
        None => results.push((
            "remote",
            Some(Ok(tr!(
                "nothing will be pushed, so results stay local",
                "push しないため、成果はローカルに残ります"
            ))),
        )),
    }
    results.into_iter().filter_map(|(name, result)| Some(probe(name, &subject, result?))).collect()
}

fn push(git: &Git, remotes: &Remotes) -> Result<String> {
    remotes.base.heads(git)?;
    remotes.push.push(git, "HEAD", "yonabe-probe", &["--dry-run"])?;
    let [base, push] = [&remotes.base.name, &remotes.push.name];
    Ok(match base == push {
        true => tr!("{base} can be read and pushed to", "{base} の読み取りと push ができます"),
        false => tr!(
            "{base} can be read, and {push} pushed to",
            "{base} の読み取りと {push} への push ができます"
        ),
    })
}

/// It is called `gh` where that is what it tries.
fn forge(config: &Config, git: &Git, remotes: &Remotes) -> (&'static str, Option<Result<String>>) {
    let location = location::behind(config, git, remotes, None);
    let is_github = location.as_ref().is_ok_and(|it| it.site.kind == ForgeKind::Github);
    let is_unwanted = location.as_ref().is_ok_and(|it| it.site.kind == ForgeKind::None);
    let read = location.and_then(|it| it.connect()?.of_branch("yonabe-probe", None));
    let result = match read {
        Ok(_) => Ok(tr!("its pull requests can be read", "PR を読み取れます")),
        Err(_) if is_unwanted => Ok(tr!("branches get no PR", "ブランチの PR は作りません")),
        Err(error) if error.is::<Refusal>() => Err(anyhow!(tr!(
            "branches will be pushed with no PR: {error}",
            "ブランチは push しますが、PR は作れません: {error}"
        ))),
        Err(error) => Err(error),
    };
    (if is_github { "gh" } else { "forge" }, Some(result))
}

/// `None` if the person does not sign.
fn signing(git: &Git) -> Result<Option<String>> {
    if !git.is_on("commit.gpgSign")? {
        return Ok(None);
    }
    // The commit is on no branch, and git collects it in time.
    git.run_signing(&["commit-tree", "-S", "HEAD^{tree}"], "probe")?;
    Ok(Some(tr!("commits can be signed without a prompt", "プロンプトなしで署名できます")))
}

fn probe(name: &str, subject: &str, result: Result<String>) -> Probe {
    let ok = result.is_ok();
    let detail = result.unwrap_or_else(|error| format!("{error:#}"));
    Probe {
        name: name.into(),
        subject: subject.into(),
        ok,
        detail: plain::head(&redact::redact(&detail), 500).into_owned(),
    }
}
