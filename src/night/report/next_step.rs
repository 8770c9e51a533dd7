//! Where a task stands, in the words that lists and reports use.

use anyhow::Result;
use jiff::Timestamp;

use super::status_text;
use crate::config::{Config, ForgeKind, Paths};
use crate::forge::address::Link;
use crate::night::scheduler::readiness::Situation;
use crate::night::slots::lease;
use crate::store::Db;
use crate::system::{clock, desktop};
use crate::task::trouble::Kind;
use crate::task::{Landing, Pr, PrState, Status, Task, Wait, queue};
use crate::text::{tr, when};

/// How far back along `after` the command for a task is looked for.
const MAX_CHAIN: u32 = 5;

/// When a pending task will start, or why any other has its status.
pub fn of(task: &Task, db: &Db, config: &Config, paths: &Paths) -> Result<String> {
    let schedule = &task.spec.schedule;
    let zone = task.spec.schedule.zone();
    let now = clock::now();
    let obstacle = task.obstacle().map(|wait| wait.describe(&zone));
    let slice = task.progress.last_slice;
    Ok(match (task.status(), &obstacle) {
        (Status::Running, _) if lease::is_held(paths, &task.id) => {
            tr!("slice {slice} is running", "スライス {slice} を実行中です")
        }
        (Status::Running, _) => tr!(
            "its runner died; the next tick recovers slice {slice}",
            "ランナーが落ちました。次の tick でスライス {slice} を復旧します"
        ),
        (Status::Expired, Some(obstacle)) => tr!(
            "its deadline passed while it waited: {obstacle}",
            "待っている間に期限を過ぎました: {obstacle}"
        ),
        (Status::Pending, _) => match Situation::read(db, config, paths, now)?.wait(task)? {
            Some(Wait::Until(start)) => {
                let last_time = obstacle.as_ref().map(|obstacle| {
                    tr!("; when last due: {obstacle}", "。前回の実行時刻には: {obstacle}")
                });
                if schedule.is_over(start) {
                    let opens = when::show(start, &zone);
                    return Ok(tr!(
                        "will expire first: the night's window opens only at {opens}; give it \
                         --at or --now",
                        "先に期限切れになります。夜間の枠は {opens} からです。--at か --now \
                         を指定してください"
                    ) + &last_time.unwrap_or_default());
                }
                let then = Situation::read(db, config, paths, start)?.wait(task)?.map(|obstacle| {
                    tr!(
                        "; but as things stand, {}",
                        "。ただし現状では、{}",
                        obstacle.describe(&zone)
                    )
                });
                Wait::Until(start).describe(&zone) + &then.or(last_time).unwrap_or_default()
            }
            Some(wait) => wait.describe(&zone),
            None if config.night.max_parallel > 1 && !lease::holders(paths).is_empty() => tr!(
                "starts when a slot is free, and the allowance has room for one more slice",
                "スロットが空き、枠にスライス 1 つ分の余裕ができたら開始します"
            ),
            None => tr!(
                "starts at the next tick (due now, {})",
                "次の tick で開始します（現在 {}）",
                when::show(now, &zone)
            ),
        },
        (Status::Verified | Status::Unverified, _) if task.owes_landing() => tr!(
            "not landed yet: {}",
            "まだ PR になっていません: {}",
            status_text::whereabouts(task).unwrap_or_default()
        ),
        _ => status_text::grounds(task),
    })
}

/// The one command with which the person would go on. For a pending task, it is the one that
/// removes what would keep it from starting now.
pub fn next_command(task: &Task, db: &Db, config: &Config, paths: &Paths) -> Result<String> {
    command_within(MAX_CHAIN, task, db, config, paths)
}

fn command_within(
    links: u32,
    task: &Task,
    db: &Db,
    config: &Config,
    paths: &Paths,
) -> Result<String> {
    let mut started_now = task.clone();
    started_now.spec.schedule.startable_at = Some(Timestamp::MIN);
    let wait = (task.status() == Status::Pending)
        .then(|| Situation::read(db, config, paths, clock::now())?.wait(&started_now));
    Ok(match wait.transpose()?.flatten() {
        Some(Wait::Paused) => "yonabe schedule resume".into(),
        Some(Wait::Unapproved) => format!("yonabe queue approve {}", task.id),
        Some(Wait::OpenPrs(_)) => "yonabe queue list --status verified,unverified".into(),
        Some(Wait::After { id, .. }) if links == 0 => format!("yonabe queue show {id}"),
        Some(Wait::After { id, .. }) => {
            command_within(links - 1, &queue::get(db, &id)?, db, config, paths)?
        }
        Some(Wait::Unchecked) => "yonabe tick".into(),
        // With no quota for the night, the person can still take it on themselves.
        Some(Wait::Allowance(_)) => format!("yonabe queue resume {}", task.id),
        Some(Wait::Parked(hold)) if hold.is_about_quota() => "yonabe status".into(),
        _ => command_by_status(task),
    })
}

pub fn command_by_status(task: &Task) -> String {
    let id = &task.id;
    let progress = &task.progress;
    let open_pr = task.pr().filter(|pr| pr.state == PrState::Open);
    match (task.status(), open_pr, task.branch()) {
        (Status::Verified | Status::Unverified, ..) if task.owes_landing() => "yonabe tick".into(),
        _ if let Some(command) = command_for_trouble(task) => command,
        (Status::Verified | Status::Unverified, Some(pr), _) => command_to_review(task, pr),
        (Status::Verified | Status::Unverified, None, Some(branch))
            if branch.has_commits() && task.pr().is_none() =>
        {
            format!(
                "git -C {} diff {:.10} {:.10}",
                shell_words::quote(&task.repo.to_string_lossy()),
                branch.base,
                branch.head
            )
        }
        (Status::Waiting, ..) if *task.landing() == Landing::Held => {
            format!("yonabe queue resume {id}")
        }
        (Status::Waiting, ..) if task.waits_for_earlier() => {
            format!("yonabe queue retry {}", task.spec.after.as_ref().unwrap_or(id))
        }
        (Status::Waiting, ..) if task.question().is_some() => {
            format!("yonabe queue answer {id} \"…\"")
        }
        (Status::Waiting, ..) if matches!(task.landing(), Landing::Refused { .. }) => {
            format!("yonabe queue retry {id}")
        }
        (Status::Waiting, ..) => format!("yonabe done --task {id} --summary \"…\""),
        (Status::Stopped, ..) => format!("yonabe queue retry {id} --note \"…\""),
        (Status::Running, ..) => format!("yonabe queue log {id} -f"),
        (Status::Pending, ..) if progress.counted_slices > 0 => format!("yonabe queue resume {id}"),
        (Status::Pending | Status::Expired, ..) => format!("yonabe queue retry {id} --now"),
        _ => format!("yonabe queue show {id}"),
    }
}

/// `None` where the PR's page is the place to look.
fn command_for_trouble(task: &Task) -> Option<String> {
    task.troubles().iter().find_map(|trouble| match trouble.kind {
        Kind::BaseMoved | Kind::HeadMoved | Kind::BehindParent => Some("yonabe tick".into()),
        Kind::Conflict | Kind::FailsWhenMerged => Some(format!("yonabe queue resume {}", task.id)),
        Kind::NoLongerProven | Kind::CiFailed | Kind::ParentClosed => None,
    })
}

fn command_to_review(task: &Task, pr: &Pr) -> String {
    let url = pr.url.as_str();
    let is_verified = task.status() == Status::Verified;
    let number = pr.number().to_string();
    let project = url.split("/-/").next().unwrap_or(url);
    shell_words::join(match Link::of(url).and_then(|link| link.forge) {
        Some(ForgeKind::Github) if is_verified => vec!["gh", "pr", "view", url, "--web"],
        Some(ForgeKind::Github) => vec!["gh", "pr", "checkout", url],
        Some(ForgeKind::Gitlab) => vec!["glab", "mr", "view", &number, "-R", project, "--web"],
        _ => vec![desktop::OPENER, url],
    })
}
