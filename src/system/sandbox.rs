//! What a sandbox needs of the machine, and what it keeps from a program.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::process;
use crate::text::{plain, tr};

pub const SEATBELT: &str = "/usr/bin/sandbox-exec";
const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// Why a sandbox does not work here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    NotInstalled(String),
    /// With the program's own words.
    Refused(String),
    /// A sandbox starts, but no second one inside it.
    NestingRefused(String),
    /// A custom agent, whose entry does not ask for one.
    NotAskedFor(String),
}

/// Something that a program was kept from. A path in the home folder begins with `~`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Denial {
    Write(String),
    Read(String),
    Network,
}

/// Why setup and the check cannot be confined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Machine(Shortfall),
    /// They do worse in the sandbox than outside.
    Worse(Vec<Denial>),
}

/// Why our sandbox does not work here. Installed is not enough: namespaces may be forbidden.
pub fn shortfall() -> Option<Shortfall> {
    static WORKS: AtomicBool = AtomicBool::new(false);
    if WORKS.load(Ordering::Relaxed) {
        return None;
    }
    let refusal = if cfg!(target_os = "macos") {
        probe(&[SEATBELT, "-p", "(version 1)(allow default)", "/usr/bin/true"])
    } else if process::find("bwrap").is_none() {
        return Some(Shortfall::NotInstalled("bubblewrap".into()));
    } else {
        try_namespaces("")
    };
    WORKS.store(refusal.is_none(), Ordering::Relaxed);
    refusal.map(Shortfall::Refused)
}

/// The same for a sandbox that makes a second user namespace inside itself.
pub fn nesting_shortfall() -> Option<Shortfall> {
    let nested = || try_namespaces("bwrap --unshare-user --unshare-pid --ro-bind / /");
    shortfall().or_else(|| cfg!(target_os = "linux").then(nested)?.map(Shortfall::NestingRefused))
}

fn try_namespaces(inner: &str) -> Option<String> {
    let outer = "bwrap --unshare-user-try --unshare-net --unshare-pid --ro-bind / / --dev /dev";
    let line = format!("{outer} --proc /proc {inner} /bin/sh -c :");
    probe(&line.split_whitespace().collect::<Vec<_>>())
}

/// What `words` say if they fail as a command.
pub fn probe(words: &[&str]) -> Option<String> {
    // A sandbox may leave placeholders where it starts.
    let ran = tempfile::tempdir().map_err(Into::into).and_then(|folder| {
        let mut command = process::command(words[0]);
        process::capture(command.args(&words[1..]).current_dir(&folder), PROBE_LIMIT)
    });
    match ran {
        Ok(output) if output.status.success() => None,
        Ok(output) => Some(last_words(&output.stderr, &output.status.to_string())),
        Err(error) => Some(format!("{error:#}")),
    }
}

pub fn last_words(stderr: &str, otherwise: &str) -> String {
    let line = stderr.lines().rev().find(|line| !line.trim().is_empty());
    plain::headline(line.unwrap_or(otherwise), 300)
}

impl Shortfall {
    pub fn cause(&self) -> String {
        match self {
            Self::NotInstalled(package) => {
                tr!("{package} is not installed", "{package} がインストールされていません")
            }
            Self::Refused(words) => {
                tr!(
                    "the sandbox does not start ({words})",
                    "サンドボックスが起動しません（{words}）"
                )
            }
            Self::NestingRefused(words) => tr!(
                "nested user namespaces are refused ({words})",
                "入れ子のユーザー名前空間が拒否されます（{words}）"
            ),
            Self::NotAskedFor(agent) => {
                tr!("{agent} runs with all your rights", "{agent} はあなたと同じ権限で動きます")
            }
        }
    }

    pub fn remedy(&self) -> String {
        match self {
            Self::NotInstalled(package) => tr!(
                "install it, as with `sudo apt install {package}`",
                "`sudo apt install {package}` などでインストールしてください"
            ),
            Self::NotAskedFor(agent) => tr!(
                "set `sandbox = true` under [agents.{agent}]",
                "[agents.{agent}] に `sandbox = true` を設定してください"
            ),
            _ if cfg!(target_os = "macos") => tr!(
                "run yonabe outside any other sandbox",
                "yonabe をほかのサンドボックスの外で実行してください"
            ),
            Self::Refused(_) | Self::NestingRefused(_) => tr!(
                "allow user namespaces, nested ones too: on Ubuntu with `sudo sysctl \
                 kernel.apparmor_restrict_unprivileged_userns=0`, elsewhere through \
                 user.max_user_namespaces or the container's seccomp profile",
                "入れ子も含めてユーザー名前空間を許可してください。Ubuntu では `sudo sysctl \
                 kernel.apparmor_restrict_unprivileged_userns=0`、ほかでは \
                 user.max_user_namespaces かコンテナの seccomp プロファイルで設定します"
            ),
        }
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&tr!("{}; {}", "{}。{}", self.cause(), self.remedy()))
    }
}

impl Denial {
    /// What was denied, and the settings that would allow it, passed through `quote`.
    pub fn describe(all: &[Self], quote: fn(&str) -> String) -> String {
        let list = |key: &str, path: fn(&Self) -> Option<&String>| {
            let paths: Vec<toml::Value> =
                all.iter().filter_map(path).map(|it| (**it).into()).collect();
            (!paths.is_empty()).then(|| format!("{key} = {}", toml::Value::from(paths)))
        };
        let settings = [
            list("sandbox_write", |it| if let Self::Write(path) = it { Some(path) } else { None }),
            list("sandbox_read", |it| if let Self::Read(path) = it { Some(path) } else { None }),
            all.contains(&Self::Network).then(|| "network = \"open\"".into()),
        ];
        let settings: Vec<String> = settings.iter().flatten().map(|line| quote(line)).collect();
        let denied = all.iter().map(|denial| match denial {
            Self::Write(path) => tr!("writing {}", "{} への書き込み", quote(path)),
            Self::Read(path) => tr!("reading {}", "{} の読み取り", quote(path)),
            Self::Network => tr!("the network", "ネットワーク"),
        });
        let comma = tr!(", ", "、");
        match all {
            [] => tr!(
                "the output does not show what was denied; sandbox_read and sandbox_write under \
                 [projects.NAME] allow more paths",
                "何が拒否されたかは出力からはわかりません。[projects.NAME] の sandbox_read と \
                 sandbox_write でパスを追加できます"
            ),
            _ => tr!(
                "denied was {}; to allow it, set {} under [projects.NAME]",
                "拒否されたのは {} です。許可するには [projects.NAME] に {} を設定してください",
                denied.collect::<Vec<_>>().join(&comma),
                settings.join(&comma)
            ),
        }
    }
}

impl Obstacle {
    pub fn describe(&self, quote: fn(&str) -> String) -> String {
        match self {
            Self::Machine(shortfall) => {
                tr!("{}; {}", "{}。{}", quote(&shortfall.cause()), shortfall.remedy())
            }
            Self::Worse(denials) => tr!(
                "they do worse in the sandbox than outside: {}",
                "サンドボックスの中では外より結果が悪くなります: {}",
                Denial::describe(denials, quote)
            ),
        }
    }
}
