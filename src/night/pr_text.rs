//! A PR's title and body, built from what the runner saw.
//!
//! Ours are two marked blocks: the verdict at the very top, and the facts inside the repository's
//! template. An update replaces only those, so what the person wrote or ticked stays.

use crate::system::job::ShellRun;
use crate::task::slices::{Slice, Spend};
use crate::task::{Landing, Status, Strength, Task, criteria};
use crate::text::markdown::{block, code, inline, quote};
use crate::text::{plain, redact, tr, when};
use crate::workspace::changes::Change;

const MARKS: [&str; 2] = ["verdict", "facts"];
const TITLE_TAGS: [&str; 4] = ["[unverified] ", "[unfinished] ", "[未検証] ", "[未完了] "];
const LISTED_FILES: usize = 50;
/// With each text cut to this, the body stays under GitHub's 65,536 characters.
const MAX_TEXT_CHARS: usize = 4000;

pub struct PrText {
    tag: String,
    blocks: [String; 2],
}

impl PrText {
    pub fn of(task: &Task, slices: &[Slice], changes: &[Change]) -> Self {
        let tag = match task.status {
            Status::Verified => String::new(),
            Status::Unverified => tr!("[unverified] ", "[未検証] "),
            _ => tr!("[unfinished] ", "[未完了] "),
        };
        let home = std::env::home_dir()
            .map(|home| format!("{}/", home.display()))
            .filter(|home| home.len() > 2);
        let publishable = |text: String| {
            // Quoted text must not be able to pass for one of our marks.
            let text = redact::redact(&text)
                .replace("<!-- yonabe", "<!--  yonabe")
                .replace("<!-- /yonabe", "<!--  /yonabe");
            home.iter().fold(text, |text, home| text.replace(home, "~/"))
        };
        Self { tag, blocks: [verdict(task), facts(task, slices, changes)].map(publishable) }
    }

    /// `title` with our tag in place of an earlier one.
    pub fn title_over(&self, title: &str) -> String {
        let untagged = TITLE_TAGS.iter().find_map(|tag| title.strip_prefix(tag)).unwrap_or(title);
        format!("{}{untagged}", self.tag)
    }

    /// `body`, a template or an earlier version, with our blocks put in.
    pub fn body_over(&self, body: &str) -> String {
        let mut body = body.replace("\r\n", "\n");
        // The facts go first, so that their place is found in the template alone.
        for (mark, text) in MARKS.iter().zip(&self.blocks).rev() {
            let (open, close) =
                (format!("<!-- yonabe:{mark} -->"), format!("<!-- /yonabe:{mark} -->"));
            let marked = format!("{open}\n{text}\n{close}");
            match (body.find(&open), body.find(&close)) {
                (Some(start), Some(end)) if start < end => {
                    body.replace_range(start..end + close.len(), &marked)
                }
                _ if *mark == "verdict" => body.insert_str(0, &format!("{marked}\n")),
                _ => body.insert_str(place_for_facts(&body), &format!("\n{marked}\n\n")),
            }
        }
        body
    }
}

/// Under the template's heading for a description, or else before the template.
fn place_for_facts(template: &str) -> usize {
    use pulldown_cmark::{Event, Parser, Tag};
    const WORDS: [&str; 9] = [
        "summary",
        "description",
        "what",
        "change",
        "overview",
        "概要",
        "変更",
        "説明",
        "やったこと",
    ];
    let mut headings = Parser::new(template)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::Heading { .. })));
    let describes = |heading: &str| {
        WORDS.iter().any(|word| heading.contains(word)) && !heading.contains("type")
    };
    headings
        .find(|(_, range)| describes(&template[range.clone()].to_lowercase()))
        .map_or(0, |(_, range)| range.end)
}

fn verdict(task: &Task) -> String {
    let mut text = String::new();
    if !task.progress.warnings.is_empty() {
        let lines: Vec<String> = task
            .progress
            .warnings
            .iter()
            .map(|warning| format!("> - {}", warning.describe(code)))
            .collect();
        text = format!("> [!WARNING]\n{}\n\n", lines.join("\n"));
    }
    let label = match task.status {
        Status::Verified => tr!("Verified", "検証済み"),
        Status::Unverified => tr!("Unverified", "未検証"),
        _ => tr!("Unfinished", "未完了"),
    };
    format!("{text}**{label}:** {}", grounds(task))
}

/// Why the task has the status that it has, in a sentence.
pub fn grounds(task: &Task) -> String {
    let (progress, proof) = (&task.progress, task.current_proof());
    match (task.status, proof.map(|proof| proof.strength())) {
        (Status::Verified, Some(Strength::ProvesChange)) => {
            tr!(
                "the runner ran the check, which passes with this change and fails without it.",
                "ランナーがチェックを実行しました。この変更があれば成功し、なければ失敗します。"
            )
        }
        (Status::Verified, _) => tr!(
            "this is a refactor, and the runner saw the check pass.",
            "リファクタリングであり、ランナーがチェックの成功を確認しました。"
        ),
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
        (Status::Unverified, _) if task.spec.check.is_none() => tr!(
            "the task has no check, so nothing was run.",
            "チェックがないため、何も実行していません。"
        ),
        (Status::Unverified, None) => tr!(
            "the work is on no branch of this task, so nothing was run.",
            "作業がこのタスクのブランチにないため、何も実行していません。"
        ),
        (Status::Unverified, _) => tr!(
            "the check passes, but proves only that nothing broke.",
            "チェックは成功しますが、壊れていないことしか示せません。"
        ),
        (Status::Waiting, _) if progress.landing == Landing::Held => tr!(
            "the push is held back; see the warnings.",
            "push を保留しています。警告を確認してください。"
        ),
        (Status::Waiting, _) if progress.waits_for_earlier => {
            format!("{}.", progress.last_obstacle.as_deref().unwrap_or_default())
        }
        (Status::Waiting, _) if task.question().is_some() => {
            tr!("it waits for an answer.", "回答を待っています。")
        }
        (Status::Waiting, _) => tr!(
            "its branch has changed since it was checked.",
            "チェック後にブランチが変更されました。"
        ),
        (Status::Stopped, _) => {
            tr!("{}.", "{}。", progress.stop.map(|stop| stop.to_string()).unwrap_or_default())
        }
        (Status::Expired, _) => tr!("its deadline has passed.", "期限を過ぎました。"),
        (Status::Cancelled, _) => tr!("it was cancelled.", "取り消されました。"),
        (Status::Pending | Status::Running, _) => {
            tr!("the work is deferred to a later slice.", "続きは後のスライスに持ち越されました。")
        }
    }
}

/// Where the task's work is to be found, and why it has gone no further.
pub fn whereabouts(task: &Task) -> Option<String> {
    let (progress, id) = (&task.progress, &task.id);
    let work = progress.work.as_ref().filter(|work| work.head != work.base)?;
    let (branch, url) = (&work.branch, progress.pr.as_ref().map_or("", |pr| &pr.url));
    let place = match &progress.landing {
        Landing::Landed if !task.has_open_pr() => {
            format!("PR {url} ({})", progress.pr.as_ref()?.state)
        }
        Landing::Landed => tr!("draft PR {url}", "ドラフト PR {url}"),
        Landing::NotDue => tr!("local branch {branch}", "ローカルブランチ {branch}"),
        Landing::NoRemote => tr!(
            "local branch {branch} (the repository has no remote)",
            "ローカルブランチ {branch}（リモートがありません）"
        ),
        Landing::NoGh => tr!(
            "local branch {branch} (gh is not installed)",
            "ローカルブランチ {branch}（gh がインストールされていません）"
        ),
        Landing::PushIsOff => tr!(
            "local branch {branch} (night.push is off)",
            "ローカルブランチ {branch}（night.push が無効です）"
        ),
        Landing::Held => tr!(
            "local branch {branch}, not pushed because of what it holds; clean its history (or push it yourself), then run `yonabe done --task {id} --summary …`",
            "ローカルブランチ {branch}。内容に問題があるため push していません。履歴を直して（または自分で push して）から `yonabe done --task {id} --summary …` を実行してください"
        ),
        Landing::NotGitHub => tr!(
            "branch {branch}, pushed; no PR, because gh does not know the remote's host",
            "ブランチ {branch} を push しました。gh がリモートのホストを知らないため PR はありません"
        ),
        Landing::DraftsRefused => tr!(
            "branch {branch}, pushed; no PR, because the repository allows no drafts",
            "ブランチ {branch} を push しました。ドラフトが使えないリポジトリのため PR はありません"
        ),
        Landing::PrEnded => tr!(
            "local branch {branch}, not pushed because {url} is no longer open",
            "ローカルブランチ {branch}。{url} が閉じているため push していません"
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
    Some(match work.branch_lags {
        true => tr!(
            "{place}; the local branch was in use, so bring it up to date with `git merge {:.10}`",
            "{place}。ローカルブランチが使用中だったため `git merge {:.10}` で追いついてください",
            work.head
        ),
        false => place,
    })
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
    let review = task.progress.audit.as_ref().map(|audit| audit.describe(str::to_owned));
    [(tr!("review", "レビュー"), review), (tr!("proposals", "提案"), proposals)]
}

/// The check before and after, for the terminal.
pub fn proof_lines(task: &Task) -> Option<String> {
    let proof = task.current_proof()?;
    let mut lines = vec![tr!("before: {}", "変更前: {}", result_of(&proof.on_base))];
    lines.extend(proof.on_base_with_tests.iter().map(|run| {
        tr!("before, with the new tests: {}", "変更前に新しいテストを追加: {}", result_of(run))
    }));
    lines.push(tr!("after: {}", "変更後: {}", result_of(&proof.on_commit)));
    if !proof.on_commit.passed() {
        lines.push(plain::tail(&proof.on_commit.output, 600).into_owned());
    }
    Some(lines.join("\n"))
}

pub fn result_of(run: &ShellRun) -> String {
    let time = when::length(run.seconds);
    match run.exit_code {
        _ if run.timed_out => tr!("timed out after {time}", "{time}で時間切れ"),
        Some(0) => tr!("passed ({time})", "成功（{time}）"),
        Some(code) => {
            tr!("failed with exit code {code} ({time})", "失敗、終了コード {code}（{time}）")
        }
        None => tr!("was killed ({time})", "強制終了（{time}）"),
    }
}

fn facts(task: &Task, slices: &[Slice], changes: &[Change]) -> String {
    let (spec, progress) = (&task.spec, &task.progress);
    let quoted = |text: &String| quote(&plain::head(text, MAX_TEXT_CHARS));
    let claim = progress.claim.as_ref().map(|claim| {
        let evidence = (!claim.evidence.is_empty()).then(|| claim.evidence.join("\n"));
        [&claim.summary].into_iter().chain(&evidence).map(quoted).collect::<Vec<_>>().join("\n\n")
    });
    let claimant = match slices.last().is_some_and(|slice| slice.agent.is_none()) {
        true => tr!("The author's claim (not checked)", "作成者の申告（未確認）"),
        false => tr!("The agent's claim (not checked)", "エージェントの申告（未確認）"),
    };
    let handoff = progress.handoff.as_ref();
    let bounded = |text: String| plain::head(&text, 3 * MAX_TEXT_CHARS).into_owned();
    // Those for files outside the repository are the person's own affair.
    let proposals = progress.self_review.as_ref().map(|review| {
        let here = review.proposals.iter().filter(|proposal| proposal.patch.is_none());
        bounded(here.map(|proposal| proposal.describe(inline)).collect::<Vec<_>>().join("\n"))
    });
    let frozen = progress.frozen_tests.as_ref().map(|frozen| {
        let paths: Vec<String> =
            frozen.paths.iter().take(LISTED_FILES).map(|path| code(path)).collect();
        let (commit, paths) = (&frozen.commit, paths.join(", "));
        tr!(
            "The runner saw these fail on {commit:.10}, and froze them: {paths}",
            "ランナーが {commit:.10} での失敗を確認し、固定しました: {paths}"
        )
    });
    let sections = [
        (tr!("Goal", "ゴール"), Some(quoted(&spec.goal))),
        (tr!("Proposals", "提案"), proposals),
        (tr!("Measurement", "計測"), progress.self_review.as_ref().map(|review| quoted(&review.measurement()))),
        (tr!("Acceptance criteria and test viewpoints", "受け入れ条件とテスト観点"), criteria::describe(&spec.criteria, inline).map(bounded)),
        (tr!("Tests first", "先に書いたテスト"), frozen),
        (tr!("Definition of done", "完了の定義"), spec.dod.as_ref().map(quoted)),
        (tr!("How to verify", "確認方法"), spec.verify.as_ref().map(quoted)),
        (tr!("Starting point", "開始点"), spec.snapshot.as_ref().map(|commit| tr!(
            "The author's own unfinished work, up to {commit:.10}. The check's \"before\" and the changes below are measured from there.",
            "作成者の作業途中の内容（{commit:.10} まで）です。チェックの「変更前」と下の変更一覧は、そこを基準にしています。"
        ))),
        (tr!("Check", "チェック"), check(task)),
        (claimant, claim.filter(|_| !spec.is_self_review)),
        (tr!("Review", "レビュー"), progress.audit.as_ref().map(|audit| bounded(audit.describe(inline)).replacen("\n-", "\n\n-", 1))),
        (
            tr!("Question", "質問"),
            handoff.and_then(|handoff| handoff.question.as_ref()).map(quoted),
        ),
        (
            tr!("Why it is unfinished", "未完了の理由"),
            handoff.map(|handoff| quoted(&handoff.reason)),
        ),
        (tr!("Next step", "次の一手"), handoff.map(|handoff| quoted(&handoff.next_step))),
        (tr!("Changes", "変更"), Some(diff_summary(changes))),
        (tr!("Run", "実行"), Some(run_summary(task, slices))),
    ];
    sections
        .into_iter()
        .filter_map(|(title, text)| Some(format!("### {title}\n\n{}\n", text?)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn check(task: &Task) -> Option<String> {
    let command = block(&plain::head(task.spec.check.as_ref()?, MAX_TEXT_CHARS));
    let Some(proof) = task.current_proof() else {
        return Some(tr!(
            "{command}\n\nNot run on this commit.",
            "{command}\n\nこのコミットでは実行していません。"
        ));
    };
    let runs = [
        (
            tr!("Before, on the base {:.10}", "変更前、ベース {:.10}", proof.base),
            Some(&proof.on_base),
        ),
        (
            tr!("Before, with the new tests", "変更前に新しいテストを追加"),
            proof.on_base_with_tests.as_ref(),
        ),
        (tr!("After, on {:.10}", "変更後、{:.10}", proof.commit), Some(&proof.on_commit)),
    ];
    let entries = runs.into_iter().filter_map(|(label, run)| {
        let (result, output) = (result_of(run?), plain::tail(&run?.output, MAX_TEXT_CHARS / 2));
        let output = if output.is_empty() {
            tr!("No output.", "出力はありません。")
        } else {
            block(&output)
        };
        Some(format!(
            "<details><summary>{label}: <b>{result}</b></summary>\n\n{output}\n\n</details>"
        ))
    });
    Some([command].into_iter().chain(entries).collect::<Vec<_>>().join("\n\n"))
}

fn diff_summary(changes: &[Change]) -> String {
    let (added, removed) = changes
        .iter()
        .filter_map(|change| change.lines)
        .fold((0, 0), |sum, lines| (sum.0 + lines.0, sum.1 + lines.1));
    let file = |change: &Change| {
        let lines = change.lines.map_or(tr!("binary", "バイナリ"), |(added, removed)| {
            format!("+{added} -{removed}")
        });
        format!("\n- {} {lines}", code(&plain::tail(&change.path, 200)))
    };
    let files: String = changes.iter().take(LISTED_FILES).map(file).collect();
    let more = if changes.len() > LISTED_FILES { "\n- …" } else { "" };
    tr!(
        "{} file(s), +{added} -{removed}\n{files}{more}",
        "{} ファイル、+{added} -{removed}\n{files}{more}",
        changes.len()
    )
}

fn run_summary(task: &Task, slices: &[Slice]) -> String {
    let line = |slice: &Slice| {
        let who = [
            slice.agent.clone(),
            slice.model.clone(),
            slice.effort.map(|effort| effort.to_string()),
        ];
        let who: Vec<String> = who.into_iter().flatten().map(|name| code(&name)).collect();
        let who = if who.is_empty() { tr!("by hand", "手作業") } else { who.join(" ") };
        Some(tr!(
            "- Slice {}: {} ({who})\n",
            "- スライス {}: {}（{who}）\n",
            slice.number,
            slice.outcome?
        ))
    };
    let lines: String =
        slices[slices.len().saturating_sub(LISTED_FILES)..].iter().filter_map(line).collect();
    let (id, cost) = (code(&task.id), Spend::of(slices).describe().replace('<', "&lt;"));
    tr!("- yonabe task {id}\n{lines}- Cost: {cost}", "- yonabe タスク {id}\n{lines}- 費用: {cost}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(facts: &str) -> PrText {
        PrText { tag: "[unfinished] ".into(), blocks: ["VERDICT".into(), facts.into()] }
    }

    #[test]
    fn the_facts_go_under_the_templates_description() {
        let body = text("FACTS").body_over(
            "<!--\n# Summary in a comment\n-->\n## Type of change\n\n## Summary\n\n## Checklist\n",
        );
        let at = |part| body.find(part).unwrap();
        assert!(
            at("VERDICT") < at("## Type")
                && at("## Summary\n") < at("FACTS")
                && at("FACTS") < at("## Checklist")
        );
    }

    #[test]
    fn an_update_keeps_what_the_person_changed() {
        let edited =
            text("OLD").body_over("- [ ] tested\n").replace("[ ]", "[x]").replace('\n', "\r\n");
        assert_eq!(text("NEW").body_over(&edited), text("NEW").body_over("- [x] tested\n"));
        assert_eq!(text("").title_over("[unverified] Their title"), "[unfinished] Their title");
    }
}
