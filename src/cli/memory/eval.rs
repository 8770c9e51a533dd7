use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::cli::{Ui, choice, progress, ui};
use crate::config::{Config, Embedder, Paths};
use crate::memory::recall::eval;
use crate::stats::Share;
use crate::text::{tr, trn};

/// Score the retrieval and the gate on labelled queries; your memory is not touched
#[derive(clap::Args)]
pub struct Args {
    /// A folder with corpus.jsonl (id, text) and queries.jsonl (text, relevant)
    dir: PathBuf,
    /// What to score [default: memory.embedder]
    #[arg(long, ignore_case = true, value_parser = choice::of::<Embedder>())]
    embedder: Option<Embedder>,
    /// Give each query a store of this many documents: a right one, and random others
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    size: Option<u32>,
}

pub fn run(args: &Args, config: &Config, paths: &Paths, ui: &Ui) -> Result<()> {
    let mut config = config.clone();
    config.memory.embedder = args.embedder.unwrap_or(config.memory.embedder);
    let scores = eval::score(
        &config,
        paths,
        &args.dir,
        args.size.map(|size| size as usize),
        &progress::bar(),
    )?;
    let shares = [
        ("recall_at_3", scores.recall_at_3),
        ("hit", scores.hit),
        ("false_injection", scores.false_injection),
    ];
    let json = || {
        let mut json = json!({
            "embedder": config.memory.embedder,
            "documents": scores.documents,
            "mrr": scores.mrr,
        });
        for (name, share) in shares {
            json[name] = json!(share.map(|share| share.value));
            json["intervals"][name] = json!(share);
        }
        Ok(json)
    };
    ui.data(json, || {
        let row = |(name, share): (&str, Option<Share>)| {
            vec![
                name.into(),
                share.map_or("-".into(), |Share { value, low, high, n }| {
                    tr!(
                        "{value:.3}  ({low:.3} to {high:.3}, n={n})",
                        "{value:.3}  ({low:.3}〜{high:.3}, n={n})"
                    )
                }),
            ]
        };
        let mrr = vec!["mrr".into(), scores.mrr.map_or("-".into(), |mrr| format!("{mrr:.3}"))];
        let heading = trn!(
            scores.documents,
            "{} on {} document, with 95% Wilson intervals",
            "{} on {} documents, with 95% Wilson intervals",
            "{}、文書 {} 件（95% Wilson 区間）",
            config.memory.embedder,
            scores.documents
        );
        Ok(format!("{heading}\n{}", ui::table(&[], shares.into_iter().map(row).chain([mrr]))))
    })
}
