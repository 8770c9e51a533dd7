//! The person's PRs in two periods, from all their forges.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::cache;
use crate::config::Paths;
use crate::forge::{Authored, Event, Location};
use crate::text::tr;

/// A period's PRs. Both lists also hold some from just outside it.
#[derive(Default)]
pub struct Prs {
    pub created: Vec<Authored>,
    pub merged: Vec<Authored>,
}

/// A forge that fails is an error, since a measure of some PRs would pass for one of all.
pub fn read(
    paths: &Paths,
    forges: &[Location],
    periods: [(Timestamp, Timestamp); 2],
    refresh: bool,
    warnings: &mut Vec<String>,
) -> Result<[Prs; 2]> {
    let mut both: [Prs; 2] = Default::default();
    if forges.is_empty() {
        warnings.push(tr!(
            "The measures of PRs have no data: there is no login to gh, or to the forge of any \
             project.",
            "PR の指標はデータなしです。\
             gh にも、プロジェクトのフォージにもログインしていません。"
        ));
    }
    for location in forges {
        let host = &location.site.host;
        let read = both.iter_mut().zip(periods).try_for_each(|(prs, period)| {
            prs.created.extend(cache::prs(paths, location, Event::Created, period, refresh)?);
            prs.merged.extend(cache::prs(paths, location, Event::Merged, period, refresh)?);
            anyhow::Ok(())
        });
        read.with_context(|| {
            tr!("cannot read your PRs on {host}", "{host} の PR を取得できません")
        })?;
    }
    Ok(both)
}
