//! A report in words and tables.

use super::arms::Summary;
use super::comparison::TaskPair;
use super::{Comparison, Expected, Gap, Report, Trace, glossary, reasons};
use crate::report::{Block, Document, Link};
use crate::study::wording::{causes, p_value, percent, points, usd, usd_or_unknown};
use crate::text::tr;

impl Report {
    /// Each verdict in a line, with score and cost.
    pub fn findings(&self) -> impl Iterator<Item = String> {
        let sentences = |pair| [vec![reasons::decision(pair)], reasons::differences(pair)].concat();
        self.comparisons.iter().map(move |pair| sentences(pair).join(" "))
    }

    pub fn document(&self, with_charts: bool) -> Document {
        let mut blocks = vec![];
        for pair in &self.comparisons {
            blocks.push(Block::Finding(reasons::decision(pair)));
            blocks.extend(
                (pair.tasks > 0).then(|| Block::Text(reasons::differences(pair).join(" "))),
            );
        }
        blocks.extend(self.warnings().into_iter().map(Block::Warning));
        blocks.push(self.arms_table());
        blocks.push(Block::Text(self.legend()));
        let meanings =
            self.evidence.expectations.iter().map(|Expected { name, meaning, .. }| {
                tr!(
                    "A run meets the expectation {name} if {meaning}.",
                    "期待 {name} の内容: {meaning}。"
                )
            });
        blocks.extend(meanings.map(Block::Text));
        if with_charts {
            blocks.extend(self.charts());
        }
        for pair in self.comparisons.iter().filter(|pair| pair.tasks > 0) {
            let heading = tr!("{} against {}", "{} と {} の比較", pair.candidate, pair.baseline);
            blocks.extend([Block::Heading(heading), Block::Text(pair.limits().join(" "))]);
            blocks.extend([Block::Text(tests(pair)), tasks_table(pair)]);
        }
        if !self.evidence.gaps.is_empty() {
            let row = |gap: &Gap| vec![gap.task.clone(), gap.arm.clone(), gap.cause.clone()];
            blocks.push(Block::Heading(tr!("Left out", "除外したもの")));
            blocks.push(Block::table(
                &tr!("task,arm,cause", "タスク,アーム,理由"),
                self.evidence.gaps.iter().map(row),
            ));
        }
        blocks.extend(self.traces());
        blocks.extend([Block::Heading(tr!("Terms", "用語")), Block::List(glossary::terms())]);
        Document { title: self.evidence.title.clone(), blocks }
    }

    fn traces(&self) -> Option<Block> {
        let row = |trace: &Trace| {
            let Trace { task, arm, repeat, .. } = trace;
            let f2p = trace.f2p.map(|it| format!("F2P {}", percent(it)));
            let files = [(tr!("diff", "差分"), &trace.diff), (tr!("log", "ログ"), &trace.log)];
            let links = files.into_iter().filter_map(|(name, path)| Link::to(name, path.as_ref()?));
            let met = trace.met.iter().map(|(name, is_met)| match is_met {
                true => tr!("{name} met", "{name} 達成"),
                false => tr!("{name} not met", "{name} 未達"),
            });
            let results = Vec::from_iter(f2p.into_iter().chain(met)).join(&tr!(", ", "、"));
            (format!("{task} / {arm} #{repeat}: {results}"), links.collect())
        };
        let rows = Vec::from_iter(self.evidence.traces.iter().map(row));
        (!rows.is_empty()).then(|| Block::Files(tr!("Each run", "実行ごとのファイル"), rows))
    }

    /// Arms are the columns, since they are few and their figures many.
    fn arms_table(&self) -> Block {
        let labels = tr!(
            "score,cost of one pass,spent in all,tasks × runs,raw F2P,F2P tests,P2P \
             tests,solved,headroom,rerun noise,build failures,runs that invoked the skill,model \
             calls,tokens in / cached / out,model,failure reasons",
            "スコア,1 巡の費用,費用の合計,タスク数 × 実行数,素の F2P,F2P テスト,P2P テスト,解決率\
             ,伸びしろ,再実行のばらつき,ビルド失敗,スキルを呼んだ実行,モデル呼び出し,トークン \
             入力 / キャッシュ / 出力,モデル,失敗の理由"
        );
        let columns: Vec<_> = self.arms.iter().map(figures).collect();
        let row = |(place, label): (usize, &str)| {
            let cells = columns.iter().map(|column| column[place].clone().unwrap_or("-".into()));
            let is_known = place < 2 || columns.iter().any(|column| column[place].is_some());
            is_known.then(|| [label.to_owned()].into_iter().chain(cells).collect())
        };
        let header =
            [tr!("arm", "アーム")].into_iter().chain(self.arms.iter().map(|arm| arm.name.clone()));
        Block::Table(
            [header.collect()]
                .into_iter()
                .chain(labels.split(',').enumerate().filter_map(row))
                .collect(),
        )
    }

    fn legend(&self) -> String {
        let mut legend = if !self.evidence.is_on_tests() {
            let names = Vec::from_iter(self.evidence.gains()).join(", ");
            tr!(
                "The score is how often a run meets {names}. The tests only guard against harm.",
                "スコアは {names} の達成率です。テストは悪化の検出にだけ使います。"
            )
        } else if self.evidence.is_calibrated {
            tr!(
                "The score estimates that of the whole benchmark from these few tasks, so it can \
                 lie outside 0 to 100%.",
                "スコアは、少数のタスクからベンチマーク全体の値を推定したもので、\
                 0〜100% を外れることがあります。"
            )
        } else {
            tr!(
                "The score is the share of F2P tests that pass, as a mean over tasks.",
                "スコアは F2P テストの通過率のタスク平均です。"
            )
        };
        if self.arms.iter().all(|arm| arm.cost_is_unbilled) {
            legend += &tr!(
                " Dollars are at the API's prices, and were not billed.",
                "金額は API の料金で計算したもので、請求額ではありません。"
            );
        } else if !self.arms.iter().all(|arm| arm.cost_is_billed) {
            legend += &tr!(
                " Dollars are at the API's prices, and may have been billed.",
                "金額は API の料金で計算したもので、請求された可能性があります。"
            );
        }
        if self.arms.iter().any(|arm| arm.cost_is_estimated) {
            legend += &tr!(
                " Some costs are estimated from tokens.",
                "費用の一部はトークン数からの推定です。"
            );
        }
        legend
    }
}

fn figures(arm: &Summary) -> [Option<String>; 16] {
    let of = |(passed, total): (u32, u32)| format!("{passed}/{total}");
    let cost =
        |dollars: Option<f64>| (arm.runs > 0).then(|| usd_or_unknown(dollars)).or(dollars.map(usd));
    let runs = |count: usize| format!("{count}/{}", arm.runs);
    [
        arm.score.map(percent),
        cost(arm.cost_usd),
        cost(arm.spent_usd),
        Some(format!(
            "{} × {}",
            arm.tasks,
            (arm.runs as f64 / arm.tasks.max(1) as f64 * 10.0).round() / 10.0
        )),
        arm.f2p.map(percent),
        (arm.f2p_total > 0).then(|| of((arm.f2p_passed, arm.f2p_total))),
        arm.p2p_passed.zip(arm.p2p_total).map(of),
        arm.solved.map(percent),
        arm.headroom.map(percent),
        arm.rerun_noise.map(spread),
        arm.build_failures.map(runs),
        arm.skill_invoked_runs.map(runs),
        arm.model_calls.map(|calls| calls.to_string()),
        arm.tokens.map(|tokens| {
            format!("{} / {} / {}", tokens.input, tokens.cached_input, tokens.output)
        }),
        (!arm.models.is_empty()).then(|| arm.models.join(", ")),
        (!arm.failure_reasons.is_empty()).then(|| causes(&arm.failure_reasons)),
    ]
}

fn tests(pair: &Comparison) -> String {
    let mut sentences = vec![match (pair.score_test, pair.welch) {
        ("permutation", _) => tr!(
            "Chance is judged by swapping the arms' results within each task.",
            "偶然かどうかは、各タスクの中でアームの結果を入れ替えて調べています。"
        ),
        (_, Some(welch)) => tr!(
            "Welch's test of the score: SE {:.2} pp, {:.1} degrees of freedom.",
            "スコアの Welch 検定: 標準誤差 {:.2} pp、自由度 {:.1}。",
            welch.se * 100.0,
            welch.df
        ),
        (_, None) => tr!(
            "Nothing varies, so Welch's test has no p.",
            "ばらつきがないため Welch 検定の p は求まりません。"
        ),
    }];
    let [score, cost] =
        [pair.score_p_holm, pair.cost_p_holm].map(|p| p.map_or(tr!("unknown", "不明"), p_value));
    sentences.push(tr!(
        "p is {score} for the score and {cost} for the cost. Unlike the intervals, it does not \
         allow for judging a study again as it grows.",
        "p はスコアが {score}、費用が {cost} です。区間とは違い、\
         実行を増やしながら何度も判定することは考慮していません。"
    ));
    if (pair.score_p, pair.cost_p) != (pair.score_p_holm, pair.cost_p_holm) {
        sentences.push(tr!(
            "Each p is raised for the number of candidates, by Holm's method.",
            "p は候補の数に応じて Holm 法で補正しています。"
        ));
    }
    let noises = [
        pair.noise.score.map(|it| tr!("score {}", "スコア {}", spread(it))),
        pair.noise.f2p.map(|it| tr!("raw F2P {}", "素の F2P {}", spread(it))),
        pair.noise.cost_change.map(|it| tr!("cost ±{}", "費用 ±{}", percent(it))),
    ];
    let noises = Vec::from_iter(noises.into_iter().flatten()).join(&tr!(", ", "、"));
    let source = if pair.noise.from_reruns {
        tr!("from unchanged reruns", "再実行から推定")
    } else {
        tr!(
            "from the spread between tasks, as nothing was rerun",
            "再実行がないためタスク間の差から推定"
        )
    };
    if !noises.is_empty() {
        sentences.push(tr!("Noise, {source}: {noises}.", "ばらつき（{source}）: {noises}。"));
    }
    sentences.extend(pair.holdout_f2p_diff.map(|diff| {
        tr!("Raw F2P on the hold-out: {}.", "ホールドアウトでの素の F2P: {}。", points(diff))
    }));
    sentences.join(" ")
}

fn tasks_table(pair: &Comparison) -> Block {
    let both = |values: Option<[f64; 2]>, show: fn(f64) -> String| {
        values.map_or("-".into(), |values| values.map(show).join(" → "))
    };
    let has_f2p = pair.per_task.iter().any(|task| task.f2p.is_some());
    let shown = |cells: [String; 4]| {
        let is_shown = [true, !pair.effects.is_on_tests, has_f2p, true];
        Vec::from_iter(cells.into_iter().zip(is_shown).filter_map(|it| it.1.then_some(it.0)))
    };
    let header = [
        tr!("task", "タスク"),
        tr!("score", "スコア"),
        tr!("raw F2P", "素の F2P"),
        tr!("cost", "費用"),
    ];
    let row = |task: &TaskPair| {
        let [met, f2p] = [task.met, task.f2p].map(|shares| both(shares, percent));
        [task.task.clone(), met, f2p, both(task.cost_usd, usd)]
    };
    Block::Table([header].into_iter().chain(pair.per_task.iter().map(row)).map(shown).collect())
}

fn spread(noise: f64) -> String {
    format!("±{:.1} pp", noise * 100.0)
}
