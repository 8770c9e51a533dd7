//! `yonabe project add`, and its offer by other commands.

use anyhow::Result;
use serde_json::json;

use super::{Ui, ui};
use crate::ops::Writer;
use crate::ops::project::{self, Added, Found, Request};
use crate::text::{plain, tr};

#[derive(clap::Subcommand)]
pub enum Command {
    Add(AddArgs),
}

/// Find a repository's setup and check, try them on a clean checkout, and save them
///
/// They are found in its lock files, manifests and CI files. After this, `yonabe run GOAL` needs no
/// flag there.
#[derive(clap::Args)]
pub struct AddArgs {
    /// The repository [default: the current one]
    #[arg(value_name = "PATH|NAME")]
    repo: Option<String>,
    /// Try this check; an empty one is found anew [default: the project's, or the one found]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Try this setup; an empty one is none [default: the project's, or the one found]
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Try them and save them without asking
    #[arg(short, long)]
    yes: bool,
}

pub fn run(Command::Add(args): Command, ui: &Ui) -> Result<()> {
    let AddArgs { repo, check, setup, yes } = args;
    let app = Writer::open(ui)?;
    let found = project::find(&app, &Request { repo, check, setup })?;
    let added = add(&app, &found, yes, ui)?;
    let tried = added.as_ref().map(|added| &added.tried);
    let left_out = added.iter().flat_map(|added| &added.left_out);
    let of_the_try = tried.into_iter().flat_map(|tried| &tried.warnings);
    let json = json!({
        "project": found.name,
        "path": found.root,
        "commit": found.commit,
        "found": found.parts.iter().flat_map(|part| &part.ways).collect::<Vec<_>>(),
        "saved": added.is_some(),
        "setup": tried.map(|tried| &tried.way.setup),
        "check": tried.map(|tried| &tried.way.check),
        "tests_passed": tried.map(|tried| tried.passed),
        "known_failing": tried.map(|tried| &tried.failing),
        "warnings": Vec::from_iter(found.warnings.iter().chain(of_the_try)),
        "left_out": left_out.collect::<Vec<_>>(),
    });
    let next = match added {
        Some(_) => tr!("Next: yonabe run \"GOAL\"", "次は: yonabe run \"ゴール\""),
        None => tr!(
            "Nothing was run or saved. `yonabe project add --yes` does both.",
            "何も実行・保存していません。`yonabe project add --yes` で実行して保存します。"
        ),
    };
    ui.data(|| Ok(json), || Ok(next))
}

/// Shows what is found and, with the person's leave, tries and saves it.
pub fn add(app: &Writer, found: &Found, yes: bool, ui: &Ui) -> Result<Option<Added>> {
    let show = |text: String| if ui.json { Ok(()) } else { ui.line(&text) };
    let warn = |warning: &str| ui.note(&tr!("warning: {warning}", "警告: {warning}"));
    show(describe(found))?;
    found.warnings.iter().for_each(|warning| warn(warning));
    let question = tr!(
        "Try them on a clean checkout, and save what works?",
        "クリーンなチェックアウトで試し、動いたものを保存しますか？"
    );
    if !(yes || ui.can_ask() && ui::confirm(&question)?) {
        return Ok(None);
    }
    let added = project::add(app, found, ui)?;
    let left_out = added.left_out.iter().map(|part| &part.check).map(|check| {
        tr!(
            "these tests do not run, and are left out: {check}",
            "実行できないため除外しました: {check}"
        )
    });
    show(receipt(found, &added))?;
    added.tried.warnings.iter().cloned().chain(left_out).for_each(|warning| warn(&warning));
    Ok(Some(added))
}

fn describe(found: &Found) -> String {
    let mut rows = vec![];
    for part in &found.parts {
        rows.extend(part.ways[0].setup.clone().map(|it| vec![tr!("setup", "セットアップ"), it]));
        for (number, way) in part.ways.iter().enumerate() {
            let label = match number {
                0 => tr!("check", "チェック"),
                _ if way.is_fallback => tr!("if it fails", "失敗したら"),
                _ => tr!("or", "または"),
            };
            let source = way.ci_file.as_ref().map(|file| format!("  # {file}"));
            rows.push(vec![label, way.check.clone() + &source.unwrap_or_default()]);
        }
    }
    let Found { name, commit, .. } = found;
    tr!("For {name}, at {commit:.10}:\n", "{name}（{commit:.10}）のコマンド:\n")
        + &ui::indented(2, rows)
}

fn receipt(found: &Found, Added { tried, file, .. }: &Added) -> String {
    let failing =
        (!tried.failing.is_empty()).then(|| plain::listing(&tried.failing, str::to_owned));
    let rows = [
        (tr!("setup", "セットアップ"), tried.way.setup.clone()),
        (tr!("check", "チェック"), Some(tried.way.check.clone())),
        (tr!("known failing", "既知の失敗"), failing),
    ];
    let rows = rows.into_iter().filter_map(|(label, text)| Some(vec![label, text?]));
    let name = toml_edit::Key::new(&found.name);
    tr!(
        "Saved as [projects.{name}] in {}:\n",
        "{} の [projects.{name}] に保存しました:\n",
        file.display()
    ) + &ui::indented(2, rows)
}
