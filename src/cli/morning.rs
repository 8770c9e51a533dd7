use std::path::PathBuf;

use anyhow::Result;

use super::Ui;
use super::document::Forms;
use crate::ops::{App, Permit, reports};
use crate::system::clock;
use crate::task::schedule;
use crate::text::when::{self, Typed};

/// Report what became of every task, with the one command to go on for each
#[derive(clap::Args)]
pub struct Args {
    /// From the last 19:00, or from 2026-07-19T19:00 [default: the start of the last working day]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Typed>,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
    /// Also write a self-contained page with a timeline and the quota curve
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let app = App::open(ui)?;
    let now = clock::now();
    let zone = app.config.zone();
    let since = args.since.and_then(|typed| match typed {
        Typed::Clock(time) => Some(when::last_at(time, now, &zone)),
        other => schedule::resolve_start(other, now, &zone),
    });
    let report = reports::morning(Permit::get()?, &app, since)?;
    let forms = Forms { markdown: args.markdown, html: args.html.clone() };
    forms.show(|| report.json(), |is_page| report.document(is_page), &app.config, ui)
}

fn parse_time(text: &str) -> Result<Typed, &'static str> {
    when::parse(text).ok_or("not a time such as 19:00 or 2026-07-19")
}
