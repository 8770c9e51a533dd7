//! A brief as a file that the person can edit.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Brief;
use crate::config::{Paths, read_toml};
use crate::system::{clock, files};
use crate::text::{ProblemKind, tr};

pub fn save(brief: &Brief, paths: &Paths) -> Result<PathBuf> {
    let name = format!("{}-{}.toml", clock::now().strftime("%Y%m%d-%H%M%S"), std::process::id());
    let path = paths.briefs().join(name);
    let remark = tr!(
        "Edit the criteria, their viewpoints and the check, and answer the questions.",
        "受け入れ条件・観点・チェックを編集し、質問に回答してください。"
    );
    files::write_atomically(&path, format!("# {remark}\n{}", toml::to_string_pretty(brief)?))?;
    Ok(path)
}

pub fn read(path: &Path) -> Result<Brief> {
    let brief: Brief = read_toml(path)?;
    ensure!(
        !brief.goal.trim().is_empty() && !brief.criteria.is_empty(),
        ProblemKind::Input.error(
            tr!(
                "{} has no goal, or no criteria",
                "{} にゴールか受け入れ条件がありません",
                path.display()
            ),
            tr!(
                "give the file that `yonabe brief GOAL` saved",
                "`yonabe brief GOAL` が保存したファイルを指定してください"
            ),
        )
    );
    Ok(brief)
}
