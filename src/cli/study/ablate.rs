use anyhow::Result;
use serde_json::json;

use super::Source;
use crate::cli::document::Forms;
use crate::cli::{Ui, choice};
use crate::config::Config;
use crate::report::chart::{Axis, Rows};
use crate::report::{Block, Document};
use crate::study::deltaselect::ablate::{self, Ablation, Design, Selector};
use crate::study::snapshot::Snapshot;
use crate::study::wording::percent;
use crate::text::{tr, trn};

/// Compare five ways to choose tasks, at equal dollars, on models that are held out
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// One arm's budget, as a share of one run of every task
    #[arg(long, value_name = "SHARE", default_value = "0.08", value_parser = super::share)]
    budget_share: f64,
    /// Efforts of one model, or different models [default: efforts, where the snapshot has enough]
    #[arg(long, value_name = "WHAT", ignore_case = true, value_parser = choice::of::<Design>())]
    compare: Option<Design>,
    #[command(flatten)]
    forms: Forms,
}

pub fn run(args: &Args, config: &Config, ui: &Ui) -> Result<()> {
    let snapshot = args.source.read()?;
    let ablation = ablate::run(&snapshot, args.budget_share, args.compare)?;
    let json = || {
        let mut json = json!(ablation);
        json["snapshot"] = snapshot.json();
        json
    };
    args.forms.show(json, |_| describe(&ablation, &snapshot), config, ui)
}

fn describe(ablation: &Ablation, snapshot: &Snapshot) -> Document {
    let Ablation { pairs, held_out_models, tasks, replays, zero_rmse_pp, selectors, .. } = ablation;
    let range = |interval: Option<[f64; 2]>, scale: f64| {
        interval.map_or("-".into(), |[low, high]| {
            tr!("{:.1} to {:.1}", "{:.1}〜{:.1}", low * scale, high * scale)
        })
    };
    let row = |selector: &Selector| {
        vec![
            selector.name.into(),
            format!("{:.1} ({})", selector.rmse_pp, range(selector.rmse_interval_pp, 1.0)),
            range(
                selector
                    .rmse_less_deltaselect_interval_pp
                    .filter(|_| selector.name != "deltaselect"),
                1.0,
            ),
            format!(
                "{} ({})",
                percent(selector.sign_agreement),
                range(selector.sign_agreement_interval, 100.0)
            ),
            percent(selector.spend_share),
            format!("{:.1}", selector.tasks),
        ]
    };
    let ends = selectors
        .iter()
        .flat_map(|selector| selector.rmse_interval_pp.unwrap_or([selector.rmse_pp; 2]))
        .chain([0.0]);
    let mut chart = Rows::new(
        Axis::around("pp".into(), ends, |error| format!("{error}")),
        vec![tr!("RMSE, with its 95% interval", "RMSE と 95% 区間")],
    );
    selectors.iter().for_each(|selector| {
        chart.add(selector.name, selector.rmse_interval_pp, [Some(selector.rmse_pp)])
    });
    let compared = match ablation.design {
        Design::Efforts => tr!("effort levels of one model", "同じモデルの effort どうし"),
        Design::Models => tr!("different models", "異なるモデルどうし"),
    };
    let pairs = trn!(*pairs, "{pairs} pair", "{pairs} pairs", "{pairs} 組");
    let models = *held_out_models;
    let models =
        trn!(models, "{models} held-out model", "{models} held-out models", "{models} モデル");
    let tasks = trn!(*tasks, "{tasks} task", "{tasks} tasks", "{tasks} タスク");
    let mut blocks = vec![
        Block::Finding(match ablation.recommended {
            "joint" => tr!(
                "Use --method joint on this snapshot: its error is lower than deltaselect's, \
                 beyond the interval.",
                "このスナップショットでは --method joint を推奨します。誤差が deltaselect \
                 より有意に小さいためです。"
            ),
            _ => tr!(
                "Keep deltaselect: this snapshot does not show joint to be better.",
                "deltaselect のままを推奨します。このスナップショットでは joint \
                 の優位を示せません。"
            ),
        }),
        Block::table(
            &tr!(
                "selector,RMSE pp,less deltaselect's,right sign,spend,tasks",
                "選び方,RMSE pp,deltaselect との差,符号の一致,費用,タスク数"
            ),
            selectors.iter().map(row),
        ),
        Block::Text(tr!(
            "{pairs} of {compared}, from {models}, with one \
             recorded run an arm (replays: {replays}), choosing among {tasks}. The error is \
             that of the estimated difference in full score; always answering zero gives \
             {zero_rmse_pp:.1}. Intervals are 95%, from resampling the models. Such pairs only \
             stand in for a change of skills.",
            "ホールドアウトした {models}の{compared} {pairs}を、{tasks}\
             から選んで、1 アーム 1 回ずつ {replays} 回再現しました。\
             誤差は総合スコアの差の推定誤差で、常に 0 と答えると {zero_rmse_pp:.1} です。\
             区間はモデルの再標本化による 95% 区間です。\
             これらの組はスキル変更の代わりにすぎません。"
        )),
    ];
    if let count @ 1.. = ablation.sparse_configurations {
        blocks.push(Block::Warning(tr!(
            "Configurations that ran under half of the tasks, and so are in no pair: {count}.",
            "半分未満のタスクしか実行していない {count} 構成は、比較に含めていません。"
        )));
    }
    blocks.extend(snapshot.blocks());
    blocks.push(Block::Rows(tr!("Error", "誤差"), chart));
    Document {
        title: tr!(
            "Selectors at {} of a full run",
            "全体の {} の予算での選び方の比較",
            percent(ablation.budget_share)
        ),
        blocks,
    }
}
