//! Whether anything is going to tick.

use jiff::Timestamp;
use serde::Serialize;

use super::heartbeat::{self, LONGEST_PAUSE_SECONDS};
use crate::config::Paths;
use crate::system::clock;
use crate::system::scheduler::Scheduler;
use crate::text::tr;

#[derive(Serialize)]
pub struct TimerStatus {
    pub scheduler: Scheduler,
    pub installed: bool,
    pub paused: bool,
    pub last_tick: Option<Timestamp>,
    /// Something has ticked regularly of late, be it ours, cron or `tick --loop`.
    pub ticking: bool,
}

impl TimerStatus {
    pub fn read(paths: &Paths) -> Self {
        let beats = heartbeat::all(paths);
        let recent = |at| clock::seconds_between(at, clock::now()) < LONGEST_PAUSE_SECONDS;
        Self {
            scheduler: Scheduler::NATIVE,
            installed: Scheduler::NATIVE.is_installed(),
            paused: paths.paused().exists(),
            last_tick: beats.last().map(|beat| beat.at),
            ticking: beats.iter().any(|beat| beat.by_timer && recent(beat.at)),
        }
    }

    /// Why no tick will come, with the remedy.
    pub fn warning(&self) -> Option<String> {
        if self.paused {
            return Some(tr!(
                "ticks are paused; run `yonabe schedule resume`",
                "tick は一時停止中です。`yonabe schedule resume` を実行してください"
            ));
        }
        (!self.installed && !self.ticking).then(|| {
            tr!(
                "no timer is installed, so nothing starts by itself; run `yonabe schedule \
                 install`, or `yonabe tick --loop`",
                "タイマーがないため、自動では開始しません。`yonabe schedule install` か `yonabe \
                 tick --loop` を実行してください"
            )
        })
    }
}
