//! The status line: it keeps the quota readings, and shows item, gate, quota and pace.

use std::time::Duration;

use anyhow::Result;

use crate::agent::claude::status_line::Input;
use crate::config::{Config, Paths};
use crate::day::conversations::Conversation;
use crate::day::gate::Gate;
use crate::day::items;
use crate::day::launch::Launch;
use crate::day::pace::Pace;
use crate::day::plans::{self, Subject};
use crate::day::today::Today;
use crate::memory::rules;
use crate::memory::tables::scopes;
use crate::quota::readings::{self, Reading, Source};
use crate::store;
use crate::system::{clock, process};
use crate::text::{plain, tr, trn, when};

/// A younger reading is shown without its age.
const FRESH_SECONDS: f64 = 600.0;
/// Only against a command that hangs: the agent itself waits for a slow one.
const THEIR_LIMIT: Duration = Duration::from_secs(60);

pub fn ours(input: &Input, config: &Config, paths: &Paths) -> Result<String> {
    let db = store::open_briefly(&paths.store())?;
    let now = clock::now();
    let launch = Launch::around_us();
    readings::record(
        &db,
        &Source { agent: "claude", session: &input.session, response: input.response },
        &input.quota,
        now,
    )?;

    // An unreadable plan.md costs only its own part of the line.
    let today = Today::load(&db, config, paths, now).unwrap_or_default();
    let folder = launch
        .as_ref()
        .map(|launch| launch.folder.clone())
        .or(input.project.clone())
        .unwrap_or(".".into());
    let subject = Conversation::of(&db, &input.session, launch.as_ref())?.subject(&db)?;
    let item = match &subject {
        Subject::Item(id) => items::find_open(&db, id)?.map(|item| plain::headline(&item.text, 32)),
        Subject::Conversation(_) => None,
    };
    let gate = match plans::get(&db, &folder, &subject)?.approved {
        _ if !(Gate { config, paths, launch: launch.as_ref(), folder: &folder }).is_on() => {
            tr!("gate off", "ゲート無効")
        }
        Some(_) => tr!("plan approved", "計画承認済み"),
        None => tr!("plan needed", "計画待ち"),
    };

    let quota = readings::current(&db, "claude", now)?;
    let window = |name: &str, reading: Option<Reading>| {
        let (used, age) = reading
            .map(|reading| (reading.used_percent, clock::seconds_between(reading.seen_at, now)))?;
        Some(if age < FRESH_SECONDS {
            format!("{name} {used:.0}%")
        } else {
            tr!("{name} {used:.0}% ({} ago)", "{name} {used:.0}%（{}前）", when::length(age))
        })
    };
    let pace = Pace::of(&db, config, &today, now)?;
    let pace = pace.remaining_minutes().map(|remaining| match pace.overflow().next() {
        None => tr!("on pace, {} to do", "順調、残り{}", when::length(remaining * 60.0)),
        Some(item) => {
            let over = when::length((remaining - pace.available_minutes) * 60.0);
            let title = plain::headline(&item.title, 24);
            tr!("{over} over: drop or queue \"{title}\"", "{over}超過:「{title}」を見送るか夜へ")
        }
    });
    // Memory's faults are its own.
    let waiting = rules::waiting(config, paths).unwrap_or_default();
    let proposals = waiting.iter().find(|(root, _)| *root == scopes::root_of(&folder));
    let proposals = proposals.map(|(_, count)| {
        trn!(*count, "{count} rule to review", "{count} rules to review", "ルール案 {count} 件")
    });
    let [five_hour, seven_day] = [window("5h", quota.five_hour), window("7d", quota.seven_day)];
    let parts = [item, Some(gate), five_hour, seven_day, pace, proposals];
    Ok(parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

/// What the person's own status line command prints for the same input.
pub fn theirs(command: &str, input: &[u8]) -> Result<String> {
    let mut shell = process::command("/bin/sh");
    process::capture(shell.args(["-c", command]).stdin(process::input(input)?), THEIR_LIMIT)?.text()
}
