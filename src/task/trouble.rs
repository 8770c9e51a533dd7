//! Why a finished task's PR cannot be merged as it is.

use serde::Serialize;

use super::upkeep::{Blame, Fit, Incoming, Source};
use super::{Status, Task};
use crate::forge::CheckState;
use crate::text::plain::{self, listing};
use crate::text::tr;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Conflict,
    /// The check fails on the merged result.
    FailsWhenMerged,
    /// It passes there without the change too.
    NoLongerProven,
    CiFailed,
    /// It lacks what the task that it comes after has done since.
    BehindParent,
    /// The check has not run on the merged result yet.
    BaseMoved,
    /// Nor has it on the commits that somebody has pushed.
    HeadMoved,
    ParentClosed,
}

impl Kind {
    /// Whether nothing is known to be wrong, and a tick will find out.
    pub fn is_untried(self) -> bool {
        matches!(self, Self::BaseMoved | Self::HeadMoved)
    }
}

#[derive(Debug, Serialize)]
pub struct Trouble {
    pub kind: Kind,
    pub cause: String,
}

impl Task {
    pub fn troubles(&self) -> Vec<Trouble> {
        let Some(upkeep) = self.finished_pr().map(|pr| &pr.upkeep) else { return vec![] };
        let since_carried = self.fails_since_carried().then(|| Trouble {
            kind: Kind::FailsWhenMerged,
            cause: tr!(
                "The check fails since commits of others have come in.",
                "ほかのコミットを取り込んでから、チェックが失敗します。"
            ),
        });
        let of_ci = upkeep.ci.iter().flat_map(|ci| &ci.failed).map(|(check, blame)| {
            let name = plain::headline(&check.name, 100);
            let cause = match (check.state, blame) {
                (CheckState::Stopped, _) => tr!(
                    "CI's {name} was cancelled, or waits for approval.",
                    "CI の {name} は中止されたか、承認待ちです。"
                ),
                (_, Blame::Task | Blame::Undecided) => {
                    tr!("CI's {name} has failed.", "CI の {name} が失敗しました。")
                }
                (_, Blame::Base | Blame::OldBase) => tr!(
                    "CI's {name} has failed, as on the base, so it is not this task's to mend.",
                    "CI の {name} が失敗しました。\
                     ベースでも失敗するため、このタスクの問題ではありません。"
                ),
            };
            Trouble { kind: Kind::CiFailed, cause }
        });
        let of_base = upkeep.incoming.as_ref().and_then(|it| it.trouble(str::to_owned));
        let is_told = of_base.as_ref().is_some_and(|it| it.kind == Kind::FailsWhenMerged);
        let since_carried = since_carried.filter(|_| !is_told);
        let of_parent = upkeep.closed_parent.iter().map(|id| Trouble {
            kind: Kind::ParentClosed,
            cause: tr!(
                "It builds on {id}, whose PR was closed, and is still for that branch.",
                "先行タスク {id} の PR は閉じられましたが、マージ先がそのブランチのままです。"
            ),
        });
        of_parent.chain(of_base).chain(since_carried).chain(of_ci).collect()
    }

    /// Whether it has a trouble that a slice could mend, and repairs left.
    pub fn needs_repair(&self) -> bool {
        let Some(upkeep) = self.upkeep().filter(|_| self.can_repair()) else { return false };
        self.does_not_fit() || self.fails_since_carried() || !upkeep.own_failures().is_empty()
    }

    /// Whether it conflicts or fails with the commits that its PR lacks.
    pub fn does_not_fit(&self) -> bool {
        self.upkeep().and_then(|it| it.incoming.as_ref()).is_some_and(Incoming::does_not_fit)
    }

    /// Finished work passes its check, unless commits of others have come in since.
    pub fn fails_since_carried(&self) -> bool {
        self.status() == Status::Unverified
            && self.current_proof().is_some_and(|it| it.is_wanting())
    }
}

impl Incoming {
    pub fn does_not_fit(&self) -> bool {
        matches!(self.fit, Fit::Conflicts(_) | Fit::Fails { .. })
    }

    /// Every name goes through `quote`.
    pub fn trouble(&self, quote: fn(&str) -> String) -> Option<Trouble> {
        let base = format!("{} ({:.10})", quote(&self.branch), self.commit);
        let (kind, cause) = match &self.fit {
            Fit::Holds => return None,
            Fit::Conflicts(paths) => (
                Kind::Conflict,
                tr!(
                    "It conflicts with {base} in {}.",
                    "{base} と衝突します: {}。",
                    listing(paths, quote)
                ),
            ),
            Fit::Fails { tests, .. } => {
                let cause = tr!(
                    "Merged with {base}, the check fails.",
                    "{base} とマージするとチェックが失敗します。"
                );
                (Kind::FailsWhenMerged, format!("{cause} {}", listing(tests, quote)).trim().into())
            }
            Fit::Unproven => (
                Kind::NoLongerProven,
                tr!(
                    "Merged with {base}, the check no longer proves the change. It may be there \
                     already.",
                    "{base} とマージすると、チェックがこの変更の証明になりません。\
                     すでに取り込まれているかもしれません。"
                ),
            ),
            Fit::Untried { error } => {
                let (kind, cause) = match self.source {
                    Source::Base => (
                        Kind::BaseMoved,
                        tr!(
                            "It merges with the newer {base}, where the check has not run yet.",
                            "新しい {base} とマージできますが、チェックはまだ実行していません。"
                        ),
                    ),
                    Source::Pushed => (
                        Kind::HeadMoved,
                        tr!(
                            "Somebody has pushed {:.10} to it, where the check has not run yet.",
                            "{:.10} が push されましたが、チェックはまだ実行していません。",
                            self.head
                        ),
                    ),
                    _ => (
                        Kind::BehindParent,
                        tr!(
                            "It lacks the earlier task's work, as {base} has it now.",
                            "{base} にある先行タスクの変更をまだ取り込んでいません。"
                        ),
                    ),
                };
                let why = error.iter().map(|error| format!(" {}", quote(&error.to_string())));
                (kind, cause + &why.collect::<String>())
            }
        };
        Some(Trouble { kind, cause })
    }
}
