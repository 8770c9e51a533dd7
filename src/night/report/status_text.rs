//! Why a task has its status and where its work is, in words for the PR and the terminal.

use super::proof_text;
use crate::forge::Refusal;
use crate::task::upkeep::{Ci, Fit, Incoming};
use crate::task::{Landing, Status, Task, Warning};
use crate::text::{plain, tr, trn};

/// Why the task has the status that it has, in a sentence.
pub fn grounds(task: &Task) -> String {
    grounds_with(task, str::to_owned)
}

/// The same, with every name passed through `quote`.
pub fn grounds_with(task: &Task, quote: fn(&str) -> String) -> String {
    let progress = &task.progress;
    let is_verified = task.status() == Status::Verified;
    match (task.status(), task.proof().filter(|_| is_verified).or(task.current_proof())) {
        (Status::Verified, proof) => {
            let grounds = proof.map(|proof| proof_text::grounds(proof, true, quote));
            let caveat = tr!(
                " But a review's finding is open, so it is not ready.",
                "ただし、レビューの指摘が残っています。"
            );
            grounds.unwrap_or_default() + if task.open_findings().is_empty() { "" } else { &caveat }
        }
        (Status::Unverified, _) if task.spec.is_self_review => tr!(
            "these are proposals, and nothing is applied until you accept them.",
            "これは提案です。受け入れるまで何も適用されません。"
        ),
        (Status::Pending, _) if task.owes_fixes() => tr!(
            "a review has asked for fixes, which the next slice makes.",
            "レビューで修正が必要とされました。次のスライスで対応します。"
        ),
        (Status::Unverified, _) if progress.claim.is_none() => tr!(
            "the agent ended without saying that it was done.",
            "エージェントは完了を報告せずに終了しました。"
        ),
        (Status::Unverified, _)
            if progress
                .warnings
                .iter()
                .any(|warning| matches!(warning, Warning::ConflictMarkers(_))) =>
        {
            tr!("conflict markers are left in it.", "コンフリクトのマーカーが残っています。")
        }
        (Status::Unverified, _) if task.spec.check.is_none() => tr!(
            "the task has no check, so nothing was run.",
            "チェックがないため、何も実行していません。"
        ),
        (Status::Unverified, None) => tr!(
            "the work is on no branch of this task, so nothing was run.",
            "作業がこのタスクのブランチにないため、何も実行していません。"
        ),
        (Status::Unverified, Some(proof)) => proof_text::grounds(proof, false, quote),
        (Status::Waiting, _) if *task.landing() == Landing::Held => tr!(
            "the push is held back; see the warnings.",
            "push を保留しています。警告を確認してください。"
        ),
        (Status::Waiting, _)
            if let Landing::Refused { error } = task.landing()
                && task.question().is_none() =>
        {
            let cause = quote(&plain::tail(&error.to_string(), 300));
            tr!("the push was refused: {cause}", "push が拒否されました: {cause}")
        }
        (Status::Waiting, _) if let Some(wait) = task.obstacle() => {
            tr!("{}.", "{}。", wait.describe(&task.spec.schedule.zone()))
        }
        (Status::Waiting, _) if task.question().is_some() => {
            tr!("it waits for an answer.", "回答を待っています。")
        }
        (Status::Waiting, _) => tr!(
            "its branch has changed since it was checked.",
            "チェック後にブランチが変更されました。"
        ),
        (Status::Stopped, _) => {
            tr!("{}.", "{}。", task.stop_reason().map(|stop| stop.to_string()).unwrap_or_default())
        }
        (Status::Expired, _) => tr!("its deadline has passed.", "期限を過ぎました。"),
        (Status::Skipped, _) => tr!(
            "its check passes already, so no agent was started.",
            "チェックがすでに成功するため、エージェントは起動していません。"
        ),
        (Status::Cancelled, _) if progress.issue_closed => {
            tr!("its issue was closed.", "イシューがクローズされました。")
        }
        (Status::Cancelled, _) => tr!("it was cancelled.", "取り消されました。"),
        (Status::Pending | Status::Running, _) if task.repair().is_some() => {
            tr!("its PR is being repaired.", "PR を修復しています。")
        }
        (Status::Pending | Status::Running, _) => {
            tr!("the work is deferred to a later slice.", "続きは後のスライスに持ち越されました。")
        }
    }
}

/// Where the task's work is to be found, and why it has gone no further.
pub fn whereabouts(task: &Task) -> Option<String> {
    let id = &task.id;
    let work = task.work().filter(|work| work.branch.has_commits())?;
    let branch = &work.branch.name;
    let url = task.pr().map_or("", |pr| &pr.url);
    let place = match &work.landing {
        Landing::Landed if !task.has_open_pr() => {
            tr!("PR {url} ({})", "PR {url}（{}）", task.pr()?.state.word())
        }
        Landing::Landed if task.upkeep()?.marked_ready.is_some() => {
            tr!("PR {url}, marked ready", "PR {url}（ドラフト解除済み）")
        }
        Landing::Landed => tr!("draft PR {url}", "ドラフト PR {url}"),
        Landing::NotDue => tr!("local branch {branch}", "ローカルブランチ {branch}"),
        Landing::NoRemote => tr!(
            "local branch {branch} (the repository has no remote)",
            "ローカルブランチ {branch}（リモートがありません）"
        ),
        Landing::NoGh | Landing::NoGlab if work.branch.pushed.is_some() => tr!(
            "branch {branch}, pushed; no PR, because {} is not installed",
            "ブランチ {branch} を push しました。{} がインストールされていないため PR はありません",
            if work.landing == Landing::NoGh { "gh" } else { "glab" }
        ),
        Landing::NoGh | Landing::NoGlab => tr!(
            "local branch {branch} (gh is not installed)",
            "ローカルブランチ {branch}（gh がインストールされていません）"
        ),
        Landing::PushIsOff => tr!(
            "local branch {branch} (night.push is off)",
            "ローカルブランチ {branch}（night.push が無効です）"
        ),
        Landing::Held => tr!(
            "local branch {branch}, not pushed because of what it holds; clean its history (or \
             push it yourself), then run `yonabe done --task {id} --summary …`",
            "ローカルブランチ {branch}。内容に問題があるため push していません。\
             履歴を直して（または自分で push して）から `yonabe done --task {id} --summary …` \
             を実行してください"
        ),
        Landing::Refused { error } => tr!(
            "local branch {branch}; `yonabe queue retry {id}` tells the agent, and `yonabe done \
             --task {id} --summary …` pushes again. Not pushed, as {error}",
            "ローカルブランチ {branch}。`yonabe queue retry {id}` でエージェントに伝え、\
             `yonabe done --task {id} --summary …` で再度 push します。拒否の理由: {error}"
        ),
        Landing::NoForge => tr!(
            "branch {branch}, pushed; no PR, because {}",
            "ブランチ {branch} を push しました。PR はありません。{}",
            Refusal::NoForge
        ),
        Landing::DraftsRefused => tr!(
            "branch {branch}, pushed; no PR, because the repository allows no drafts",
            "ブランチ {branch} を push しました。ドラフトが使えないリポジトリのため PR はありません"
        ),
        Landing::PrEnded => tr!(
            "local branch {branch}, not pushed because {url} is no longer open",
            "ローカルブランチ {branch}。{url} が閉じているため push していません"
        ),
        Landing::Owed { error: None } if task.has_open_pr() => tr!(
            "draft PR {url}; the next tick brings it up to date",
            "ドラフト PR {url}。次の tick で更新します"
        ),
        Landing::Owed { error: None } => tr!(
            "branch {branch}; the next tick lands it",
            "ブランチ {branch}。次の tick で PR にします"
        ),
        Landing::Owed { error: Some(error) } => tr!(
            "branch {branch}; the next tick tries again, as {error}",
            "ブランチ {branch}。次の tick で再試行します: {error}"
        ),
    };
    Some(match work.branch.lags {
        true => tr!(
            "{place}; the local branch was in use, so bring it up to date with `git merge {:.10}`",
            "{place}。ローカルブランチが使用中だったため `git merge {:.10}` で追いついてください",
            work.branch.head
        ),
        false => place,
    })
}

/// What keeps its PR from being merged, and what the runner has done about that.
pub fn upkeep_lines(task: &Task) -> Vec<String> {
    let Some(upkeep) = task.upkeep().filter(|_| task.has_open_pr()) else { return vec![] };
    let mut lines: Vec<String> = task.troubles().into_iter().map(|it| it.cause).collect();
    if task.repair().is_some() && !task.is_cancelled() {
        lines.push(tr!(
            "A repair is under way. Nothing of it is pushed until it is done.",
            "修復中です。完了するまで push しません。"
        ));
    } else if !lines.is_empty() && upkeep.repairs > 0 && !task.needs_repair() {
        lines.push(tr!("Repairs have not mended that.", "修復を試みましたが直せませんでした。"));
    }
    let held = upkeep.incoming.as_ref().filter(|it| it.fit == Fit::Holds && task.is_done());
    lines.extend(held.filter(|_| task.spec.check.is_some()).map(
        |Incoming { branch, commit, .. }| {
            tr!(
                "The check has run again, merged with {branch} ({commit:.10}), and does no worse.",
                "{branch}（{commit:.10}）とマージしてチェックし直し、悪化がないことを確認しました。"
            )
        },
    ));
    lines
}

/// The review's findings and the self-review's proposals, labelled, for the terminal.
pub fn judgements(task: &Task) -> [(String, Option<String>); 2] {
    let proposals = task.progress.self_review.as_ref().map(|review| {
        let has_change = review.proposals.iter().any(|proposal| proposal.patch.is_none());
        let lines = review.proposals.iter().map(|proposal| proposal.describe(str::to_owned));
        let refused = review.refused.iter().map(|why| tr!("left out: {why}", "除外: {why}"));
        let lines: Vec<String> =
            lines.chain(refused).chain(has_change.then(|| review.measurement())).collect();
        if lines.is_empty() { tr!("none", "ありません") } else { lines.join("\n") }
    });
    let review = task.review().map(|review| review.describe(str::to_owned));
    [(tr!("review", "レビュー"), review), (tr!("proposals", "提案"), proposals)]
}

/// The check before and after, for the terminal.
pub fn proof_lines(task: &Task) -> Option<String> {
    let proof = task.current_proof()?;
    let mut lines = proof_text::facts(proof, str::to_owned);
    lines.extend(
        proof
            .reason
            .iter()
            .map(|reason| tr!("The reason given: {reason}", "説明された理由: {reason}")),
    );
    lines.push(tr!("before: {}", "変更前: {}", proof.on_base.result()));
    lines.extend(proof.on_base_with_tests.iter().map(|run| {
        tr!("before, with the new tests: {}", "変更前に新しいテストを追加: {}", run.result())
    }));
    lines.push(tr!("after: {}", "変更後: {}", proof.on_commit.result()));
    if !proof.on_commit.passed() {
        lines.push(plain::tail(&proof.on_commit.output, 600).into_owned());
    }
    Some(lines.join("\n"))
}

pub fn of_ci(ci: &Ci) -> String {
    let Ci { passed, pending, .. } = ci;
    let failed = ci.failed_names();
    match failed.len() {
        0 if passed + pending == 0 => tr!("no checks", "チェックなし"),
        0 => trn!(
            *passed,
            "{passed} check passed, {pending} pending",
            "{passed} checks passed, {pending} pending",
            "成功 {passed} 件、実行中 {pending} 件"
        ),
        count => trn!(
            count,
            "{count} check FAILED ({}), {passed} passed, {pending} pending",
            "{count} checks FAILED ({}), {passed} passed, {pending} pending",
            "失敗 {count} 件（{}）、成功 {passed} 件、実行中 {pending} 件",
            failed.join(", ")
        ),
    }
}
