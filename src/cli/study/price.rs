use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;
use serde_json::json;

use crate::cli::Ui;
use crate::config::Config;
use crate::study::deltaselect::prices::{Rates, Request};
use crate::system::clock;
use crate::text::{ProblemKind, tr, when};

/// Price one request, or a CSV of them, from a dated table
///
/// A run's totals cannot be priced exactly, since a long request costs more for each token.
#[derive(clap::Args)]
pub struct Args {
    /// A CSV: model, from, input, cached, written, output (dollars for a million tokens), and
    /// long_context_tokens, long_input_factor, long_output_factor
    table: PathBuf,
    #[arg(long)]
    model: String,
    /// The day whose prices apply [default: today]
    #[arg(
        long,
        value_name = "DATE",
        value_parser = |text: &str| when::date(text).ok_or("not a date such as 2026-08-16")
    )]
    on: Option<Date>,
    /// A CSV with one request in each row: input, cached, written, output
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "cached", "written", "output"])]
    requests: Option<PathBuf>,
    /// Input tokens, with those read from the cache and written to it
    #[arg(long, value_name = "N", required_unless_present = "requests")]
    input: Option<u32>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    cached: u32,
    /// [default: unknown, which gives a range]
    #[arg(long, value_name = "N")]
    written: Option<u32>,
    /// Output tokens, with the reasoning
    #[arg(long, value_name = "N", required_unless_present = "requests")]
    output: Option<u32>,
}

pub fn run(args: &Args, config: &Config, ui: &Ui) -> Result<()> {
    let day = args.on.unwrap_or_else(|| config.zone().to_datetime(clock::now()).date());
    let rates = Rates::find(&args.table, &args.model, day)?;
    let requests = match &args.requests {
        Some(file) => Request::all_in(file)?,
        None => {
            let request = Request {
                input: args.input.unwrap_or(0),
                cached: args.cached,
                written: args.written,
                output: args.output.unwrap_or(0),
            };
            vec![request.checked().map_err(|(cause, hint)| ProblemKind::Input.error(cause, hint))?]
        }
    };
    let prices = || requests.iter().map(|request| rates.price(*request));
    let low: f64 = prices().map(|[low, _]| low).sum();
    let high: f64 = prices().map(|[_, high]| high).sum();
    let cost = low.midpoint(high);
    let from = rates.from;
    let json = json!({
        "cost_usd": cost,
        "low_usd": low,
        "high_usd": high,
        "requests": requests.len(),
        "rates": rates,
    });
    let mut text = tr!("${cost:.6} at the prices of {from}", "${cost:.6}（{from} の価格）");
    if low < high {
        text += &tr!(
            ", the middle of ${low:.6} to ${high:.6}, since the cache writes are not known",
            "。キャッシュ書き込みが不明のため ${low:.6}〜${high:.6} の中間値"
        );
    }
    ui.data(|| Ok(json), || Ok(text))
}
