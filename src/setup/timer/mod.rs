//! The timer that calls `yonabe tick`, and the probe that shows whether a night would work under
//! it.

pub mod rehearsal;
mod variables;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::lasting;
use crate::config::{Config, Paths};
use crate::night::probe::{self, Probe};
use crate::night::scheduler::heartbeat;
use crate::store::Db;
use crate::system::checkout::Checkout;
use crate::system::scheduler::{Scheduler, Timer};
use crate::system::{files, poll};
use crate::task::queue;
use crate::text::{ProblemKind, tr};

const PICK_UP: Duration = Duration::from_secs(20);
const PROBING: Duration = Duration::from_secs(180);

/// The timer as this shell would have it.
pub fn describe(paths: &Paths, config: &Config) -> Result<Timer> {
    Ok(Timer {
        argv: vec![lasting::own_path()?.to_string_lossy().into(), "tick".into()],
        environment: variables::to_record(paths, config),
        log: paths.logs.join("timer.log"),
    })
}

/// Installs the timer, and has the real scheduler run a tick that probes in place of working.
pub fn install(db: &Db, config: &Config, paths: &Paths) -> Result<Vec<Probe>> {
    let timer = describe(paths, config)?;
    let named = config.projects.values().map(|project| files::expand_home(&project.path));
    let here = Checkout::around(".".as_ref()).map(|checkout| checkout.main_root().into());
    let repos: BTreeSet<_> =
        queue::active(db)?.into_iter().map(|task| task.repo).chain(named).chain(here).collect();
    let request = paths.probe_request();
    let result = paths.probe_result();
    files::remove(&result)?;
    // launchd runs a tick as soon as it has loaded the job, so the request comes first.
    files::write_atomically(&request, serde_json::to_string(&repos)?)?;
    let fired = Scheduler::NATIVE.install(&timer).and_then(|()| Scheduler::NATIVE.fire());
    let picked_up = fired.is_ok() && poll::until(PICK_UP, || !request.exists());
    files::remove(&request)?;
    fired.map_err(|error| {
        let hint = tr!(
            "on a machine without it, run `yonabe tick --loop`, or add the line from `yonabe \
                 schedule install --print cron`",
            "使えないマシンでは `yonabe tick --loop` を使うか、`yonabe schedule install \
                 --print cron` の行を登録してください"
        );
        ProblemKind::Environment.error(format!("{}: {error:#}", Scheduler::NATIVE), hint)
    })?;
    files::remove(&paths.paused())?;
    if picked_up && poll::until(PROBING, || result.exists()) {
        return last_probes(paths);
    }
    let detail = match picked_up {
        true => tr!(
            "the probe hangs; look for a dialog that asks for access to a folder or a key",
            "プローブが止まっています。\
             フォルダや鍵へのアクセスを求めるダイアログがないか確認してください"
        ),
        false => tr!(
            "the scheduler started no tick; if one is running now, install again when it has ended",
            "スケジューラーが tick を起動しませんでした。実行中の tick があれば、\
             終了後にもう一度インストールしてください"
        ),
    };
    Ok(vec![Probe {
        name: "timer".into(),
        subject: Scheduler::NATIVE.to_string(),
        ok: false,
        detail,
    }])
}

/// In a tick that the timer started: runs the probe if one is asked for, and says whether it did.
pub fn answer_probe(config: &Config, paths: &Paths) -> Result<bool> {
    let Some(request) =
        files::read_text(&paths.probe_request())?.filter(|_| heartbeat::started_by_timer())
    else {
        return Ok(false);
    };
    files::remove(&paths.probe_request())?;
    let probes = probe::all(
        config,
        config.night_agents().into_iter().collect(),
        serde_json::from_str(&request)?,
    );
    files::write_atomically(&paths.probe_result(), serde_json::to_string(&probes)?)?;
    Ok(true)
}

pub fn last_probes(paths: &Paths) -> Result<Vec<Probe>> {
    Ok(files::read_text(&paths.probe_result())?
        .map(|text| serde_json::from_str(&text))
        .transpose()?
        .unwrap_or_default())
}

pub fn remove(paths: &Paths) -> Result<()> {
    if Scheduler::NATIVE.is_installed() {
        Scheduler::NATIVE.remove()?;
    }
    files::remove(&paths.paused())?;
    files::remove(&paths.cron_environment())?;
    files::remove(&paths.probe_result())
}
