//! The screenshots of a task's check, side by side.

use std::path::Path;

use base64::prelude::*;

use crate::report::Block;
use crate::report::evidence::{Comparison, Side};
use crate::task::Task;
use crate::task::proof::{Picture, Screenshot};
use crate::text::tr;

/// With more, a page would take long to load.
const MAX_BYTES: usize = 40 << 20;

/// `folder` has the task's pictures. The blank ones come first.
pub fn of(task: &Task, folder: &Path) -> Option<Block> {
    let mut all: Vec<&Screenshot> = task.current_proof()?.screenshots.iter().collect();
    all.sort_by_key(|it| (it.after.as_ref().is_none_or(|it| !it.is_blank), it.before == it.after));
    let mut bytes = 0;
    let mut side = |label: String, picture: Option<&Picture>| {
        let content = picture.filter(|_| bytes < MAX_BYTES).and_then(|picture| {
            let content = std::fs::read(folder.join(&picture.file)).ok()?;
            bytes += content.len();
            let format = picture.file.rsplit('.').next()?;
            Some(format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(content)))
        });
        let is_blank = picture.is_some_and(|picture| picture.is_blank);
        let label = match (picture, &content) {
            (None, _) => tr!("{label}: none", "{label}: なし"),
            _ if is_blank => tr!("{label}: blank", "{label}: 空白"),
            (_, None) => tr!("{label}: not shown", "{label}: 表示できません"),
            _ => label,
        };
        Side { label, is_blank, picture: content }
    };
    let compare = |Screenshot { name, before, after }: &Screenshot| {
        let later = if before == after {
            tr!("After, the same", "変更後（同じ）")
        } else {
            tr!("After", "変更後")
        };
        let sides = [side(tr!("Before", "変更前"), before.as_ref()), side(later, after.as_ref())];
        Comparison { name: name.clone(), sides }
    };
    (!all.is_empty()).then(|| Block::Screenshots(all.into_iter().map(compare).collect()))
}
