//! Today's list in plan.md.

use anyhow::{Result, ensure};
use jiff::civil::Time;

use super::{App, Permit};
use crate::activity;
use crate::day::plans::{self, Subject};
use crate::day::today::{Item, Today};
use crate::day::{draft, launch, launch_log};
use crate::night::report::morning;
use crate::system::{clock, files};
use crate::task::{queue, slices};
use crate::text::{tr, when};

pub struct Listing<'a> {
    pub rows: Vec<Row<'a>>,
    /// How often `start --no-plan` was used today.
    pub no_plan_launches: u32,
}

pub struct Row<'a> {
    pub number: usize,
    pub item: &'a Item,
    pub plan_approved: bool,
    pub spent_minutes: f64,
}

pub fn list<'a>(app: &App, today: &'a Today) -> Result<Listing<'a>> {
    let here = std::env::current_dir()?;
    let mut rows = vec![];
    for (number, item) in (1..).zip(&today.offered) {
        let folder = launch::folder_for(Some(item), &app.config, &here).unwrap_or(here.clone());
        let plan = plans::get(&app.db, &folder, &Subject::Item(item.id.clone()))?;
        let spent_minutes = activity::minutes_on(&app.db, &item.id)?;
        rows.push(Row { number, item, plan_approved: plan.approved.is_some(), spent_minutes });
    }
    let midnight = when::last_at(Time::midnight(), clock::now(), &app.config.zone());
    Ok(Listing { rows, no_plan_launches: launch_log::without_plan(&app.db, midnight)? })
}

/// Adds today's section, from the last day's open items and the night's results, and returns it.
pub fn add_section(_: Permit, app: &App, today: &Today, dry_run: bool) -> Result<Option<String>> {
    let since = morning::default_since(&app.config, clock::now());
    let mut ids: Vec<String> =
        slices::since(&app.db, since)?.into_iter().map(|(id, _)| id).collect();
    ids.sort();
    ids.dedup();
    let results = ids.iter().map(|id| queue::get(&app.db, id)).collect::<Result<Vec<_>>>()?;

    // Read as it is, byte order mark included, since it is written back.
    let read =
        || if today.exists { std::fs::read_to_string(&today.path) } else { Ok(String::new()) };
    let mut text = read()?;
    let insertion =
        app.config.language().scope(|| draft::insertion(&text, &results, &app.config, today.date));
    if let Some(insertion) = insertion.as_ref().filter(|_| !dry_run) {
        ensure!(
            read()? == text,
            tr!("{} changed meanwhile", "{} が途中で変更されました", today.path.display())
        );
        text.insert_str(insertion.at, &insertion.text);
        files::rewrite(&today.path, &text)?;
    }
    Ok(insertion.map(|insertion| insertion.text.trim_matches(['\r', '\n']).to_owned()))
}
