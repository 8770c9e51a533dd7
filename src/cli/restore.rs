use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Ui, ui};
use crate::ops::backups::{self, Restored};
use crate::ops::{self, Permit};
use crate::store::backup::Backup;
use crate::text::{tr, when};

/// Put a damaged store back as its last backup has it
///
/// The file that it replaces is kept among the backups.
#[derive(clap::Args)]
pub struct Args {
    /// Go back to this one, even if the store is sound
    backup: Option<PathBuf>,
    /// Only list the backups
    #[arg(long, conflicts_with = "backup")]
    list: bool,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let (paths, config) = ops::settings(ui)?;
    let all = backups::list(&paths);
    let made_at = |backup: &Backup| when::show(backup.made_at, &config.zone());
    if args.list {
        let row = |backup: &Backup| {
            let name = backup.path.file_name().unwrap_or_default().display().to_string();
            vec![name, made_at(backup), format!("{} kB", backup.bytes / 1000)]
        };
        let text = || match all.is_empty() {
            true => Ok(tr!("There are no backups yet.", "バックアップはまだありません。")),
            false => Ok(ui::table(&[], all.iter().map(row))),
        };
        return ui.data(|| Ok(json!({"backups": all})), text);
    }
    let restored = backups::restore(Permit::get()?, &paths, args.backup.as_deref(), ui)?;
    let line = |Restored { store, from, replaced }: &Restored| {
        let time = all.iter().find(|backup| backup.path == *from).map(made_at);
        let from = time.unwrap_or(from.display().to_string());
        let aside = replaced.iter().map(|file| {
            tr!(" The old file is {}.", "元のファイルは {} にあります。", file.display())
        });
        tr!("Restored {} ({from}).", "{} を復元しました（{from}）。", store.display())
            + &aside.collect::<String>()
    };
    let text = || match restored.is_empty() {
        true => Ok(tr!(
            "No store is damaged. To go back all the same, name one from `yonabe restore --list`.",
            "壊れたストアはありません。それでも戻すには `yonabe restore --list` から指定します。"
        )),
        false => Ok(restored.iter().map(line).collect::<Vec<_>>().join("\n")),
    };
    ui.data(|| Ok(json!({"restored": restored})), text)
}
