//! Running this very command again, in the environment that the timer gives a night.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::variables;
use crate::config::{Config, Paths};
use crate::night::scheduler::heartbeat::TIMER_VARIABLE;
use crate::night::scheduler::timer_status::TimerStatus;
use crate::system::scheduler::{self, Scheduler};
use crate::system::{desktop, files};
use crate::text::{message, plain, redact, tr};

/// Set for the second run, to what only the first could see.
const SEEN: &str = "YONABE_EVENING";
/// They say which store is meant, and when.
const OURS: [&str; 5] =
    ["YONABE_HOME", "YONABE_NOW", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// How the night differs from the person's shell.
#[derive(Default, Serialize, Deserialize)]
pub struct Evening {
    /// The variables that the timer would record otherwise today.
    stale: Vec<String>,
    /// Those that it would not record.
    missing: Vec<String>,
    cannot_stay_awake: Option<String>,
}

/// It returns in the second run, or at once if no timer of ours will start the night.
pub fn enter(paths: &Paths, config: &Config) -> Result<Evening> {
    if let Ok(seen) = std::env::var(SEEN) {
        return Ok(serde_json::from_str(&seen)?);
    }
    let refusal = config.night.keep_awake.then(desktop::refusal_by_gnome).flatten();
    let mut evening = Evening { cannot_stay_awake: refusal, ..Evening::default() };
    let Some(mut night) = of_the_night(paths)? else { return Ok(evening) };
    for (name, value) in variables::to_record(paths, config) {
        if name != "PATH" && night.get(&name) != Some(&value) {
            evening.stale.push(name);
        }
    }
    let is_missing = |name: &String| {
        variables::is_lasting(name) && !night.contains_key(name) && !evening.stale.contains(name)
    };
    evening.missing = redact::variables().map(|(name, _)| name).filter(is_missing).collect();
    night.retain(|name, _| name != TIMER_VARIABLE && !OURS.contains(&name.as_str()));
    night.extend(redact::variables().filter(|(name, _)| OURS.contains(&name.as_str())));
    night.insert(SEEN.into(), serde_json::to_string(&evening)?);
    let mut again = Command::new(std::env::current_exe()?);
    let error = again.args(std::env::args_os().skip(1)).env_clear().envs(night).exec();
    Err(error).with_context(|| message!("cannot run yonabe again", "yonabe を再実行できません"))
}

impl Evening {
    /// What the night lacks is worth telling only if something `has_failed` there.
    pub fn warnings(&self, has_failed: bool) -> Vec<String> {
        let names =
            |names: &[String]| (!names.is_empty()).then(|| plain::listing(names, str::to_owned));
        let stale = names(&self.stale).map(|names| {
            tr!(
                "the timer does not have this shell's {names}; `yonabe schedule install` \
                 records them",
                "タイマーの {names} がこのシェルと違います。\
                 `yonabe schedule install` で記録し直せます"
            )
        });
        let missing = has_failed.then(|| {
            let names = names(&self.missing).unwrap_or("-".into());
            tr!(
                "this ran with the timer's PATH and variables, which lack: {names}; list those \
                 that are no secret in night.timer_env, and run `yonabe schedule install`",
                "タイマーの PATH と環境変数で実行しました。そこにないもの: {names}。\
                 秘密でないものは night.timer_env に並べて \
                 `yonabe schedule install` を実行してください"
            )
        });
        let missing = missing.filter(|_| std::env::var_os(SEEN).is_some());
        [stale, missing, self.cannot_stay_awake.clone()].into_iter().flatten().collect()
    }
}

fn of_the_night(paths: &Paths) -> Result<Option<BTreeMap<String, String>>> {
    let status = TimerStatus::read(paths);
    let own = match files::read_text(&paths.cron_environment())? {
        _ if status.installed => Scheduler::NATIVE.environment()?,
        Some(json) if status.ticking => serde_json::from_str(&json)?,
        _ => return Ok(None),
    };
    let given = redact::variables().filter(|(name, _)| scheduler::GIVEN.contains(&name.as_str()));
    Ok(Some(given.chain(own).collect()))
}
