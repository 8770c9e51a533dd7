use anyhow::Result;
use serde_json::json;

use crate::cli::{Ui, ui};
use crate::memory::recall::advice::{self, Neighbour};
use crate::memory::recall::wording;
use crate::memory::transfer;
use crate::ops::Permit;
use crate::ops::memory::Project;
use crate::text::{plain, tr};

/// Find the experiences most like a prompt or an error
///
/// Those that pass the gate come first, by 0.3 × similarity + 0.7 × score / 10.
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    query: Vec<String>,
    /// How many to show [default: memory.max_experiences_per_search]
    #[arg(short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    k: Option<u32>,
}

pub fn run(args: &Args, project: &Project, ui: &Ui) -> Result<()> {
    let count = args.k.unwrap_or(project.config.memory.max_experiences_per_search) as usize;
    let neighbours = project.search(Permit::get()?, &args.query.join(" "), count, ui)?;
    let mut compared: Vec<_> = advice::patterns(&neighbours)
        .into_iter()
        .filter_map(|pattern| Some((pattern.figures.advantage?, pattern.figures)))
        .collect();
    compared.sort_by(|a, b| b.0.total_cmp(&a.0));
    let results = advice::shortlist(neighbours, count);

    let json = || {
        let result = |neighbour: &Neighbour| {
            let mut result = transfer::experience_json(&neighbour.stored);
            result["similarity"] = rounded(neighbour.similarity).into();
            result["score"] = rounded(neighbour.score()).into();
            result["passes_gate"] = neighbour.passes.into();
            result
        };
        let advantages = compared.iter().map(|(advantage, figures)| {
            json!({
                "action": figures.action,
                "advantage": rounded(*advantage),
                "n": figures.n,
                "score": rounded(figures.score),
            })
        });
        Ok(json!({
            "results": results.iter().map(result).collect::<Vec<_>>(),
            "advantages": advantages.collect::<Vec<_>>(),
        }))
    };
    ui.data(json, || {
        if results.is_empty() {
            return Ok(tr!(
                "Nothing similar in {}.",
                "{} に似た経験はありません。",
                project.root().display()
            ));
        }
        let mut text: String = results.iter().map(describe).collect();
        if !compared.is_empty() {
            let rows = compared.iter().take(count.max(5)).map(|(advantage, figures)| {
                vec![format!("{advantage:+.1}"), format!("n={}", figures.n), figures.action.clone()]
            });
            text += &tr!(
                "Advantage over the other actions:\n{}",
                "ほかの行動に対する優位:\n{}",
                ui::indented(2, rows)
            );
        }
        Ok(text)
    })
}

fn describe(neighbour: &Neighbour) -> String {
    let id = neighbour.stored.id;
    let experience = &neighbour.stored.experience;
    let similarity = neighbour.similarity;
    let score = neighbour.score();
    let caveat = match (neighbour.passes, experience.advice()) {
        (false, _) => tr!(" (too faint to be injected)", "（類似度が低いため注入されません）"),
        _ if neighbour.has_sunk() => tr!(
            " (failure kept following it, so it is not injected)",
            "（失敗が続いたため注入されません）"
        ),
        (true, None) => tr!(" (not advice)", "（助言には使いません）"),
        _ => String::new(),
    };
    let rows = [
        vec![tr!("goal", "目的"), plain::headline(&experience.state.prompt, 100)],
        vec![tr!("action", "行動"), experience.action.label()],
        vec![tr!("outcome", "結果"), wording::reason(experience)],
    ];
    tr!(
        "{id}  similarity {similarity:.2}, score {score:+.1}{caveat}\n{}\n\n",
        "{id}  類似度 {similarity:.2}、スコア {score:+.1}{caveat}\n{}\n\n",
        ui::indented(2, rows)
    )
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}
