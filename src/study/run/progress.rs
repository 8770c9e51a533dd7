//! What one run of a study has done, and why it stopped.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use crate::study::judge::{Gap, Stop};
use crate::study::wording::usd;
use crate::system::clock;
use crate::task::backoff::Hold;
use crate::text::tr;

#[derive(Default, Serialize)]
pub struct Progress {
    pub ran: usize,
    /// Of the budget, so with the whole cap of a cell whose cost is unknown.
    pub spent_usd: f64,
    /// The part of that which stands for unknown costs.
    pub unknown_usd: f64,
    pub missing: usize,
    pub faults: Vec<Gap>,
    /// `None` if every missing cell was tried.
    pub halt: Option<Halt>,
    /// Why a look has ended it before its last pass.
    pub stop: Option<Stop>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Halt {
    Budget { needs_usd: f64 },
    Allowance,
    UsageLimit { until: Timestamp },
    Interrupted,
}

impl Halt {
    pub(super) fn of_hold(hold: Option<Hold>) -> Self {
        Self::UsageLimit { until: hold.map_or(clock::now(), |hold| hold.until) }
    }
}

impl Progress {
    /// `None` if that of any cell is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        (self.unknown_usd == 0.0).then_some(self.spent_usd)
    }

    /// Whether there is a comparison to tell of, if only of the runs so far.
    pub fn has_news(&self) -> bool {
        self.missing == 0 || self.ran > 0 && matches!(self.halt, Some(Halt::Budget { .. }))
    }

    pub(super) fn spend(&mut self, cost_usd: Option<f64>, cap_usd: f64) {
        self.spent_usd += cost_usd.unwrap_or(cap_usd);
        if cost_usd.is_none() {
            self.unknown_usd += cap_usd;
        }
    }

    pub(super) fn forget_spending(&mut self) {
        self.spent_usd = 0.0;
        self.unknown_usd = 0.0;
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { ran, missing, .. } = self;
        let spent = usd(self.spent_usd);
        let faults = self.faults.len();
        out.write_str(&match self.cost_usd() {
            Some(_) => tr!(
                "Cells run: {ran}, for {spent}. Missing: {missing}.",
                "{ran} セルを実行しました（{spent}）。残りは {missing} セルです。"
            ),
            None => tr!(
                "Cells run: {ran}, at an unknown cost that counts as {spent}. Missing: {missing}.",
                "{ran} セルを実行しました（費用は不明で、{spent} として計上）。残りは {missing} \
                 セルです。"
            ),
        })?;
        if faults > 0 {
            out.write_str(&tr!(
                " Faults: {faults}; running again retries them.",
                "障害が {faults} 件あります。もう一度実行すると再試行します。"
            ))?;
        }
        out.write_str(&match self.stop {
            None => String::new(),
            Some(Stop::Decided) => {
                tr!(" It stopped at a decision.", "結論が出たため終了しました。")
            }
            Some(Stop::Futile) => tr!(
                " It stopped, as the rest of the budget would hardly bring a decision; running \
                 again goes on.",
                "残りの予算では結論が見込めないため終了しました。もう一度実行すると続行します。"
            ),
        })?;
        out.write_str(&match self.halt {
            None => String::new(),
            Some(Halt::Budget { needs_usd }) => {
                tr!(
                    " The budget cannot cover the next runs, which need {}.",
                    "次の実行には {} が必要で、予算が足りません。",
                    usd(needs_usd)
                )
            }
            Some(Halt::Allowance) => tr!(
                " It waits for the night's window or allowance.",
                "夜間の時間帯か枠を待ちます。"
            ),
            Some(Halt::UsageLimit { .. }) => {
                tr!(" It is parked by a usage limit.", "利用上限のため保留しています。")
            }
            Some(Halt::Interrupted) => tr!(
                " It was interrupted; running again resumes.",
                "中断しました。もう一度実行すると再開します。"
            ),
        })
    }
}
