//! From what the person typed to an item of plan.md.

use std::path::PathBuf;

use anyhow::Result;

use super::{App, Caller};
use crate::day::items::{self, Known};
use crate::day::launch;
use crate::day::today::{Found, Item, Today};
use crate::system::clock;
use crate::text::{ProblemKind, plain, tr, when};

/// The item that `wanted` stands for. Words that match none are an item of their own, which is
/// then also returned as a row for the caller to save.
pub(super) fn resolve(
    app: &App,
    today: &Today,
    wanted: &str,
    caller: &dyn Caller,
) -> Result<(Item, Option<Known>)> {
    let item = match today.find(wanted)? {
        Found::One(item) => item,
        Found::Several(items) => pick(&items, wanted, caller)?,
        Found::None => {
            let free = items::free(&app.db, wanted.trim(), clock::now())?;
            if items::looks_like_id(&free.text) {
                return Err(ProblemKind::NotFound.error(
                    tr!("there is no open item {wanted}", "未完了の項目 {wanted} はありません"),
                    tr!(
                        "`yonabe today show` lists the items",
                        "項目の一覧は `yonabe today show` で見られます"
                    ),
                ));
            }
            return Ok((
                Item { id: free.id.clone(), title: free.text.clone(), ..Item::default() },
                Some(free),
            ));
        }
    };
    Ok((item.clone(), None))
}

fn pick<'a>(items: &[&'a Item], wanted: &str, caller: &dyn Caller) -> Result<&'a Item> {
    let labels = items.iter().map(|item| label(item)).collect();
    if let Some(index) = caller.choose(&tr!("Which one?", "どれですか？"), labels)? {
        return Ok(items[index]);
    }
    let list: String = items
        .iter()
        .take(10)
        .map(|item| format!("\n  {} {}", item.id, item.full_title()))
        .collect();
    Err(ProblemKind::Input.error(
        tr!(
            "`{wanted}` fits several items:{list}",
            "`{wanted}` に当てはまる項目が複数あります:{list}"
        ),
        tr!("give an id or a number", "ID か番号で指定してください"),
    ))
}

/// An item that is in plan.md or was started before, with the folder of its project.
pub(super) fn existing(app: &App, wanted: &str, caller: &dyn Caller) -> Result<(Item, PathBuf)> {
    let (item, _) = resolve(app, &app.today()?, wanted, caller)?;
    let hint = || {
        tr!("`yonabe today show` lists the items", "項目の一覧は `yonabe today show` で見られます")
    };
    if items::find_open(&app.db, &item.id)?.is_none() {
        return Err(ProblemKind::NotFound.error(
            tr!("no open item fits `{wanted}`", "`{wanted}` に当てはまる未完了の項目はありません"),
            hint(),
        ));
    }
    let folder = launch::folder_for(Some(&item), &app.config, &std::env::current_dir()?);
    Ok((item, folder.map_err(|cause| ProblemKind::Input.error(cause, hint()))?))
}

pub fn label(item: &Item) -> String {
    let estimate =
        item.estimate_minutes.map(|minutes| format!(" ({})", when::length(minutes * 60.0)));
    let project = item.project.as_ref().map(|name| format!(" @{name}"));
    plain::inert(
        &[Some(item.full_title()), estimate, project].into_iter().flatten().collect::<String>(),
    )
}
