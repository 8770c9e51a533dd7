use std::path::{Path, PathBuf};

use anyhow::Result;
use encoding_rs::Encoding;

use super::Ui;
use super::document::Forms;
use crate::ops::{App, Permit, reports};
use crate::retro::times::Times;
use crate::retro::{DateOrder, Period, Request};
use crate::system::files;
use crate::text::{ProblemKind, tr};

/// Compare working life before and after: working span, lead time, night PRs, unbroken time and
/// review rounds
#[derive(clap::Args)]
pub struct Args {
    /// Dates, both included [default: the two weeks before yonabe's first use]
    #[arg(long, value_name = "A..B")]
    before: Option<Period>,
    /// Dates, both included [default: the last two weeks]
    #[arg(long, value_name = "C..D")]
    after: Option<Period>,
    /// A CSV file of start, end and task; may be repeated
    #[arg(long, value_name = "FILE")]
    times: Vec<PathBuf>,
    /// That of --times, such as shift_jis
    #[arg(long, default_value = "utf-8", value_parser = encoding)]
    encoding: &'static Encoding,
    /// How --times writes a date such as 01/06/2026 [default: the only order that fits the file]
    #[arg(long)]
    date_order: Option<DateOrder>,
    /// Ask the forges again, and not the cache
    #[arg(long)]
    refresh: bool,
    /// Only save the times of the agents' transcripts
    #[arg(long, hide = true)]
    save_times: bool,
    #[command(flatten)]
    forms: Forms,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let permit = Permit::get()?;
    let app = App::open(ui)?;
    if args.save_times {
        return reports::save_times(permit, &app);
    }
    let read = |path: &PathBuf| {
        Times::read(
            &path.to_string_lossy(),
            &text_of(path, args.encoding)?,
            args.date_order,
            &app.config.zone(),
        )
    };
    let times = args.times.iter().map(read).collect::<Result<_>>()?;
    let retro = reports::retro(
        permit,
        &app,
        Request { before: args.before, after: args.after, times, refresh: args.refresh },
    )?;
    args.forms.show(|| retro.json(), |_| retro.document(), &app.config, ui)
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    let label = label.to_lowercase().replace("cp932", "ms932");
    Encoding::for_label(label.as_bytes())
        .ok_or("it is no known encoding; try shift_jis, euc-jp, utf-16 or windows-1252")
}

fn text_of(path: &Path, encoding: &'static Encoding) -> Result<String> {
    let name = path.display();
    let bytes = std::fs::File::open(path).map_err(Into::into).and_then(files::read_bytes).map_err(
        |error| {
            ProblemKind::Input.error(
                tr!("cannot read {name}: {error}", "{name} を読めません: {error}"),
                tr!(
                    "give --times the path of a CSV file",
                    "--times に CSV ファイルのパスを指定してください"
                ),
            )
        },
    )?;
    match encoding.decode(&bytes) {
        (text, _, false) => Ok(text.into()),
        (_, used, true) => Err(ProblemKind::Input.error(
            tr!("{name} is not {} text", "{name} は {} のテキストではありません", used.name()),
            tr!(
                "name its encoding, such as --encoding shift_jis",
                "--encoding shift_jis のように文字コードを指定してください"
            ),
        )),
    }
}
