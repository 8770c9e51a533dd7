//! What a reader should know before trusting a verdict.

use std::collections::BTreeSet;

use super::comparison::TaskPair;
use super::{Comparison, Report, Role, Verdict};
use crate::study::wording::{NO_HEADROOM, no_headroom, percent, usd};
use crate::text::tr;

/// With fewer reruns than this, the noise could well be twice what they showed.
const FEW_RERUNS: usize = 5;
const NOTABLE_P2P_DROP: f64 = 0.01;

impl Report {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.evidence.warnings.clone();
        let gaps = self.evidence.gaps.len();
        let baseline = &self.arms[0];
        if gaps > 0 {
            warnings.push(tr!(
                "Runs that are in no figure, listed below: {gaps}.",
                "集計に含まれない実行が {gaps} 件あります（下に一覧）。"
            ));
        }
        let f2p = baseline.f2p.filter(|_| self.evidence.is_on_tests());
        warnings.extend(f2p.filter(|f2p| *f2p >= NO_HEADROOM).map(no_headroom));
        for pair in
            self.comparisons.iter().filter(|pair| pair.role == Role::Candidate && pair.tasks > 0)
        {
            let name = &pair.candidate;
            warnings.extend(self.doubts(pair));
            let unmoved = pair.expectations.iter().filter(|it| it.met == [0.0; 2]);
            warnings.extend(unmoved.map(|it| {
                tr!(
                    "No run has met {}. See in a run's log or diff that it asks for the right \
                     thing.",
                    "{} を達成した実行がありません。指定が正しいか、\
                     実行のログや差分で確認してください。",
                    it.name
                )
            }));
            if pair.effects.f2p.is_none() && pair.effects.intact.is_none() {
                warnings.push(tr!(
                    "These tasks have no tests, so no harm to the work could show.",
                    "これらのタスクにはテストがないため、作業の質の悪化は検出できません。"
                ));
            }
            if pair.beaten_by_control {
                warnings.push(tr!(
                    "The control beats {name} on both score and cost. Consider it in place of \
                     the skill.",
                    "control はスコアと費用の両方で {name} を上回っています。\
                     スキルの代わりに検討してください。"
                ));
            }
            if !pair.claim_possible && pair.verdict != Verdict::Reject {
                warnings.push(tr!(
                    "No claim about the score of {name} is possible at this size: no results \
                     could show a gain. {}",
                    "この規模では、どんな結果でも向上を示せないため、{name} \
                     のスコアについては何も言えません。{}",
                    another_run(pair)
                ));
            }
        }
        for arm in self.arms.iter().filter(|arm| arm.skill_invoked_runs == Some(0)) {
            warnings.push(tr!(
                "No run of {} invoked its skill, so only the skill's description was measured.",
                "{} ではスキルが一度も呼ばれていません。測れたのはスキルの説明文の効果だけです。",
                arm.name
            ));
        }
        if self.comparisons.iter().any(|pair| pair.score_test == "welch_transferred") {
            warnings.push(tr!(
                "Transferred variance gives false alarms: on the paper's data it finds a \
                 difference between identical arms 15% of the time, and over 50% with the worst \
                 donors.",
                "借りた分散は誤検出を招きます。論文のデータでは、同一のアームどうしで 15%、\
                 最悪の場合は 50% 超の確率で差があると判定します。"
            ));
        }
        warnings.extend(self.refreeze().iter().map(|sign| {
            tr!(
                "Another candidate needs a new freeze: {sign}.",
                "次の候補を試すには再固定が必要です: {sign}。"
            )
        }));
        warnings
    }

    /// What the verdict does not say.
    fn doubts(&self, pair: &Comparison) -> Vec<String> {
        let name = &pair.candidate;
        let baseline = &self.arms[0];
        let Some(place) = self.arms.iter().position(|arm| arm.name == *name) else { return vec![] };
        let ours = &self.arms[place];
        let arms = [0, place].map(|place| &self.evidence.arms[place]);
        let tasks_where = |holds: &dyn Fn(&TaskPair) -> bool| {
            let tasks: Vec<&str> =
                pair.per_task.iter().filter(|task| holds(task)).map(|task| &*task.task).collect();
            (!tasks.is_empty()).then(|| tasks.join(", "))
        };
        let totals = |task: &str| {
            let tests =
                arms.iter().flat_map(|arm| arm.runs_of(task)).filter_map(|run| run.results.f2p);
            tests.map(|tests| tests.total).filter(|total| *total > 0).collect::<BTreeSet<_>>()
        };
        let p2p = [baseline, ours]
            .map(|arm| Some(f64::from(arm.p2p_passed?) / f64::from(arm.p2p_total?)));
        let reruns = (baseline.runs + ours.runs).saturating_sub(baseline.tasks + ours.tasks);
        let idle =
            arms.map(|it| it.outcomes().filter(|run| run.changed_files == Some(false)).count());
        let doubts = [
            (idle[1] > idle[0] && ours.f2p.is_none()).then(|| {
                tr!(
                    "Runs that changed no file: {} of {name}, and {} of the baseline.",
                    "ファイルを変更しなかった実行は、{name} が {} 回、ベースラインが {} 回です。",
                    idle[1],
                    idle[0]
                )
            }),
            tasks_where(&|task| task.cost_usd.is_none()).map(|tasks| match pair.cost_diff_usd {
                Some(_) => tr!(
                    "The cost of {name} is compared without these tasks, where one is unknown: \
                     {tasks}.",
                    "{name} の費用の比較には、費用不明の次のタスクを含みません: {tasks}。"
                ),
                None => tr!(
                    "With the cost unknown, its limit cannot be checked, so the rules cannot \
                     adopt {name}. Judge it by its score.",
                    "費用が不明で上限を確認できないため、判定ルールでは {name} を採用できません。\
                     スコアで判断してください。"
                ),
            }),
            tasks_where(&|task| totals(&task.task).len() > 1).map(|tasks| {
                tr!(
                    "The number of F2P tests differs between runs, so these may have had \
                         different verifiers: {tasks}.",
                    "F2P テストの数が実行ごとに異なり、検証内容が違うおそれがあります: \
                         {tasks}。"
                )
            }),
            p2p[0].zip(p2p[1]).filter(|(before, after)| before - after > NOTABLE_P2P_DROP).map(
                |(before, after)| {
                    let before = percent(before);
                    let after = percent(after);
                    tr!(
                        "{name} breaks tests that passed: P2P falls from {before} to {after}.",
                        "{name} は既存のテストを壊しています: P2P が {before} から {after} \
                         に下がりました。"
                    )
                },
            ),
            pair.gain_rests_on.as_ref().map(|task| {
                tr!(
                    "The gain of {name} rests on one task: without {task} there is next to none.",
                    "{name} の向上は 1 タスクだけによるものです。{task} を除くと\
                     ほぼなくなります。"
                )
            }),
            (baseline.f2p == Some(0.0) && ours.f2p == Some(0.0)).then(|| {
                tr!(
                    "Neither the baseline nor {name} passes any F2P test, so no harm could \
                         show.",
                    "ベースラインも {name} も F2P テストを 1 つも通過しておらず、\
                         悪化があっても表れません。"
                )
            }),
            (1..FEW_RERUNS).contains(&reruns).then(|| {
                tr!(
                    "The noise for {name} rests on few reruns ({reruns}), and may be much \
                         larger.",
                    "{name} のばらつきは少数の再実行（{reruns} 回）からの推定で、\
                         実際はもっと大きいおそれがあります。"
                )
            }),
        ];
        doubts.into_iter().flatten().collect()
    }
}

fn another_run(pair: &Comparison) -> String {
    match pair.another_run_usd.map(usd) {
        Some(price) => tr!(
            "Another run of both arms costs about {price}.",
            "両アームをもう 1 巡すると約 {price} です。"
        ),
        None => tr!("The price of another run is not known.", "もう 1 巡の費用は不明です。"),
    }
}
