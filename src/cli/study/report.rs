use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Ui;
use crate::cli::document::Forms;
use crate::config::Config;
use crate::ops::App;
use crate::study::deltaselect::selection::Selection;
use crate::study::design::file;
use crate::study::judge::sheet::{self, Options};
use crate::study::judge::{Donor, Evidence, Report, Rules, Test};
use crate::study::results::latest;
use crate::study::snapshot::Snapshot;
use crate::text::{Language, ProblemKind, tr};

/// Give score, cost and a verdict for a study, or for a CSV of runs made elsewhere
#[derive(clap::Args)]
pub struct Args {
    /// A study's folder, or a CSV with task, arm, f2p_passed, f2p_total and cost_usd
    #[arg(value_name = "DIR|CSV")]
    source: PathBuf,
    /// The test of the score; welch needs two runs of everything [default: permutation]
    #[arg(long, value_parser = ["permutation", "welch"], conflicts_with = "donor")]
    test: Option<String>,
    /// Use Welch's test with this published configuration's variance, which gives false alarms
    #[arg(long, value_name = "MODEL::EFFORT", requires = "snapshot")]
    donor: Option<String>,
    /// The snapshot that holds the donor
    #[arg(long, requires = "donor")]
    snapshot: Option<PathBuf>,
    /// Count the donor's degrees of freedom once for each arm, as the paper does
    #[arg(long, requires = "donor")]
    paper_df: bool,
    #[command(flatten)]
    forms: Forms,
    #[command(flatten)]
    csv: Csv,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For a CSV")]
struct Csv {
    /// The arm that the others are compared with [default: baseline]
    #[arg(long, value_name = "ARM")]
    baseline: Option<String>,
    /// Calibrate the score with this frozen selection
    #[arg(long, value_name = "FILE")]
    selection: Option<PathBuf>,
    /// Count a blank result as no test passed
    #[arg(long)]
    blank_as_zero: bool,
    /// Declare that the change fixes a defect
    #[arg(long)]
    fixes_defect: bool,
    /// [default: 5]
    #[arg(long, value_name = "POINTS", value_parser = not_negative)]
    max_f2p_drop_pp: Option<f64>,
    /// [default: 10]
    #[arg(long, value_name = "PERCENT", value_parser = not_negative)]
    max_cost_rise_percent: Option<f64>,
}

pub fn run(args: &Args, config: &Config, ui: &Ui) -> Result<()> {
    let shown = report(args, ui)?;
    // Beside JSON, which is English, the page keeps to the person's language.
    let is_other = args.forms.html.is_some() && config.language() != Language::current();
    let page = is_other.then(|| config.language().scope(|| report(args, ui))).transpose()?;
    let document = |is_page| page.as_ref().filter(|_| is_page).unwrap_or(&shown).document(is_page);
    args.forms.show(|| shown.json(), document, config, ui)
}

fn report(args: &Args, ui: &Ui) -> Result<Report> {
    let evidence = args.evidence(ui)?;
    let test = match args.donor.as_ref().zip(args.snapshot.as_ref()) {
        Some((donor, path)) => {
            let snapshot = Snapshot::read(path, evidence.metric, None)?;
            Test::Transferred(
                Donor { config: snapshot.find_config(donor)?, snapshot, paper_df: args.paper_df }
                    .into(),
            )
        }
        None if args.test.as_deref() == Some("welch") => Test::Welch,
        None => Test::Permutation,
    };
    Report::of(evidence, &test)
}

impl Args {
    fn evidence(&self, ui: &Ui) -> Result<Evidence> {
        let Csv {
            baseline,
            selection,
            blank_as_zero,
            fixes_defect,
            max_f2p_drop_pp,
            max_cost_rise_percent,
        } = &self.csv;
        if self.source.is_dir() || self.source.ends_with(file::FILE) {
            if self.csv != Csv::default() {
                return Err(ProblemKind::Usage.error(
                    tr!(
                        "a study's baseline, tasks and rules are frozen, and those flags are \
                             for a CSV",
                        "スタディのベースライン・タスク・ルールは固定済みです。\
                             そのオプションは CSV 用です"
                    ),
                    tr!("leave them out", "オプションを外してください"),
                ));
            }
            let app = App::open(ui)?;
            return latest::evidence(&self.source, &app.db, &app.config);
        }
        let selection = selection.as_deref().map(Selection::read).transpose()?;
        let options =
            Options { baseline: baseline.as_deref(), selection, blank_as_zero: *blank_as_zero };
        let usual = Rules::default();
        let rules = Rules {
            fixes_defect: *fixes_defect,
            max_f2p_drop_pp: max_f2p_drop_pp.unwrap_or(usual.max_f2p_drop_pp),
            max_cost_rise_percent: max_cost_rise_percent.unwrap_or(usual.max_cost_rise_percent),
        };
        Ok(Evidence { rules, ..sheet::read(&self.source, options)? })
    }
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("give a number, 0 or more")
}
