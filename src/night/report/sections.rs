//! What a PR and the review page both say of a task.

use super::proof_text;
use super::status_text::grounds_with;
use crate::report::{Block, Document, Phrase};
use crate::task::criteria::FrozenTests;
use crate::task::slices::{Report, Slice, Spend};
use crate::task::upkeep::Fit;
use crate::task::{Outcome, Proof, Status, Task, criteria};
use crate::text::{plain, tr, trn};
use crate::workspace::changes::Change;

const LISTED_FILES: usize = 50;
/// With each text cut to this, a PR's body stays under GitHub's 65,536 characters.
const MAX_TEXT_CHARS: usize = 4000;

pub fn verdict(task: &Task) -> Document {
    let warnings = task.progress.warnings.iter();
    let warnings = warnings.map(|warning| Phrase::with_names(|name| warning.describe(name)));
    let findings = task.open_findings().into_iter().map(|finding| {
        Phrase::with_texts(|quote| {
            let [place, problem] = [&finding.place, &finding.problem].map(|text| quote(text));
            tr!(
                "Must fix, says the review. {place}: {problem}",
                "レビューの要修正指摘。{place}: {problem}"
            )
        })
    });
    let incoming = task.upkeep().filter(|it| it.warns_of_merge).and_then(|it| it.incoming.as_ref());
    let merged = incoming.filter(|it| it.fit != Fit::Holds).map(|incoming| {
        Phrase::with_names(|name| incoming.trouble(name).map(|it| it.cause).unwrap_or_default())
    });
    let warnings: Vec<Phrase> = merged.into_iter().chain(findings).chain(warnings).collect();
    let label = match task.status() {
        Status::Verified => tr!("Verified", "検証済み"),
        Status::Unverified => tr!("Unverified", "未検証"),
        _ => tr!("Unfinished", "未完了"),
    };
    let callout = (!warnings.is_empty()).then_some(Block::Callout(warnings));
    let verdict = Block::Verdict(label, Phrase::with_names(|name| grounds_with(task, name)));
    let proof = task.current_proof();
    let reason = proof.and_then(|proof| proof.reason.as_deref());
    let reason =
        reason.map(|reason| quoted(&tr!("The reason given: {reason}", "説明された理由: {reason}")));
    let facts = proof.map(|proof| Phrase::each_with_names(|name| proof_text::facts(proof, name)));
    let facts = facts.filter(|facts| !facts.is_empty()).map(Block::List);
    Document::untitled(callout.into_iter().chain([verdict]).chain(reason).chain(facts).collect())
}

/// With nothing in it, it has no heading either.
pub fn section(heading: String, body: impl IntoIterator<Item = Block>) -> Vec<Block> {
    let mut blocks: Vec<Block> = body.into_iter().collect();
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading(heading));
    }
    blocks
}

pub fn quoted(text: &str) -> Block {
    Block::Quote(plain::head(text, MAX_TEXT_CHARS).into())
}

/// Nested items, as `write` lays them out.
pub fn outline(write: impl Fn(fn(&str) -> String) -> String) -> Block {
    Block::Prose(Phrase::with_texts(|quote| plain::head(&write(quote), 3 * MAX_TEXT_CHARS).into()))
}

/// Every summary that a later one does not repeat, since the last may be of a mere fix.
pub fn claim(task: &Task, slices: &[Slice]) -> Vec<Block> {
    let Some(claim) = task.progress.claim.as_ref().filter(|_| !task.spec.is_self_review) else {
        return vec![];
    };
    let earlier = slices.iter().filter_map(|slice| match slice.run.as_ref()?.report.as_ref()? {
        Report::Done(claim) => Some((claim.summary.as_str(), slice.outcome)),
        _ => None,
    });
    let mut parts: Vec<(&str, Option<Outcome>)> = vec![];
    for (part, outcome) in earlier.chain([(claim.summary.as_str(), None)]) {
        parts.retain(|(earlier, _)| !part.contains(earlier));
        parts.push((part, outcome));
    }
    let share = MAX_TEXT_CHARS / parts.len().min(MAX_TEXT_CHARS);
    let joined = |is_refuted: bool| {
        let meant = parts.iter().filter(|it| (it.1 == Some(Outcome::FalseClaim)) == is_refuted);
        meant.map(|(part, _)| plain::head(part, share)).collect::<Vec<_>>().join("\n\n")
    };
    let label = tr!("An earlier claim, which did not hold:", "認められなかった以前の申告:");
    let refuted = Some(joined(true)).filter(|text| !text.is_empty());
    let refuted = refuted.map(|text| [Block::Text(label), Block::Quote(text)]);
    let evidence = (!claim.evidence.is_empty()).then(|| quoted(&claim.evidence.join("\n")));
    let claimant = match slices.last().is_some_and(|slice| slice.agent.is_none()) {
        true => tr!("The author's claim (not checked)", "作成者の申告（未確認）"),
        false => tr!("The agent's claim (not checked)", "エージェントの申告（未確認）"),
    };
    section(
        claimant,
        [Block::Quote(joined(false))]
            .into_iter()
            .chain(evidence)
            .chain(refuted.into_iter().flatten()),
    )
}

pub fn criteria(task: &Task) -> Option<Block> {
    let all = &task.spec.criteria;
    (!all.is_empty()).then(|| outline(|quote| criteria::describe(all, quote).unwrap_or_default()))
}

pub fn review(task: &Task) -> Option<Block> {
    task.review().map(|review| outline(|quote| review.describe(quote).replacen("\n-", "\n\n-", 1)))
}

pub fn frozen(tests: &FrozenTests) -> Block {
    let commit = &tests.commit;
    let doubt = tr!(
        " It failed without them too, so they may not be why.",
        "これらがなくても失敗していたため、原因は別かもしれません。"
    );
    Block::Prose(Phrase::with_names(|name| {
        let paths = tests.paths.iter().take(LISTED_FILES).map(|path| name(path));
        let paths = paths.collect::<Vec<_>>().join(", ");
        tr!(
            "The runner saw the check fail with these on {commit:.10}, and froze them: {paths}.",
            "ランナーが {commit:.10} でチェックの失敗を確認し、次を固定しました: {paths}。"
        ) + if tests.failed_before { &doubt } else { "" }
    }))
}

pub fn starting_point(commit: &str) -> Block {
    Block::Text(tr!(
        "The author's own unfinished work, up to {commit:.10}. The check's \"before\" and the \
         changes below are measured from there.",
        "作成者の作業途中の内容（{commit:.10} まで）です。\
         チェックの「変更前」と下の変更一覧は、そこを基準にしています。"
    ))
}

pub fn check(task: &Task) -> Vec<Block> {
    let Some(command) = &task.spec.check else { return vec![] };
    let command = Block::Code(plain::head(command, MAX_TEXT_CHARS).into());
    let Some(proof) = task.current_proof() else {
        let not_run = tr!("Not run on this commit.", "このコミットでは実行していません。");
        return vec![command, Block::Text(not_run)];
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
        (
            tr!("After, with the base's tests", "変更後にベースのテストを適用"),
            proof.on_commit_with_base_tests.as_ref(),
        ),
        (tr!("After, on {:.10}", "変更後、{:.10}", proof.commit), Some(&proof.on_commit)),
    ];
    let details = runs.into_iter().filter_map(|(label, run)| {
        let output = plain::tail(&run?.output, MAX_TEXT_CHARS / 2);
        let body = match output.is_empty() {
            true => Block::Text(tr!("No output.", "出力はありません。")),
            false => Block::Code(output.into()),
        };
        Some(Block::Details { label, result: run?.result(), body: body.into() })
    });
    [command].into_iter().chain(details).chain(hunks(proof)).collect()
}

fn hunks(proof: &Proof) -> Option<Block> {
    let lines = proof.hunks.iter().take(LISTED_FILES).map(|hunk| {
        let place = plain::tail(&hunk.place(), 200).into_owned();
        Phrase::with_names(|name| format!("{}: {}", name(&place), hunk.hold.words()))
    });
    let more = (proof.hunks.len() > LISTED_FILES).then(|| Phrase::ours("…"));
    (!proof.hunks.is_empty()).then(|| Block::Details {
        label: tr!("Hunks of code, taken out one at a time", "1 つずつ除いて試したハンク"),
        result: proof.hunks.len().to_string(),
        body: Block::List(lines.chain(more).collect()).into(),
    })
}

pub fn diff_summary(changes: &[Change]) -> Vec<Block> {
    let (added, removed) = changes
        .iter()
        .filter_map(|change| change.lines)
        .fold((0, 0), |sum, lines| (sum.0 + lines.0, sum.1 + lines.1));
    let count = changes.len();
    let total = trn!(
        count,
        "{count} file, +{added} -{removed}",
        "{count} files, +{added} -{removed}",
        "{count} ファイル、+{added} -{removed}"
    );
    let file = |change: &Change| {
        let lines = change.lines.map_or(tr!("binary", "バイナリ"), |(added, removed)| {
            format!("+{added} -{removed}")
        });
        Phrase::with_names(|name| format!("{} {lines}", name(&plain::tail(&change.path, 200))))
    };
    let more = (count > LISTED_FILES).then(|| Phrase::ours("…"));
    let files = changes.iter().take(LISTED_FILES).map(file).chain(more).collect();
    [Block::Text(total)].into_iter().chain((count > 0).then_some(Block::List(files))).collect()
}

pub fn run_summary(task: &Task, slices: &[Slice]) -> Block {
    let id = Phrase::with_names(|name| tr!("yonabe task {}", "yonabe タスク {}", name(&task.id)));
    let latest = &slices[slices.len().saturating_sub(LISTED_FILES)..];
    let cost = Phrase::ours(tr!("Cost: {}", "費用: {}", Spend::of(slices).describe()));
    let slices = latest.iter().filter_map(slice_line);
    Block::List([id].into_iter().chain(slices).chain([cost]).collect())
}

fn slice_line(slice: &Slice) -> Option<Phrase> {
    let number = slice.number;
    let outcome = slice.outcome?.word();
    let effort = slice.effort.map(|effort| effort.to_string());
    Some(Phrase::with_names(|name| {
        let who = [&slice.agent, &slice.model, &effort].into_iter().flatten();
        let who: Vec<String> = who.map(|word| name(word)).collect();
        let who = if who.is_empty() { tr!("by hand", "手作業") } else { who.join(" ") };
        let review = slice.review.as_ref().filter(|review| review.fault.is_none());
        let reviewer = review.and_then(|review| review.agent.as_deref()).map(name);
        let reviewer = reviewer.map(|it| tr!(", reviewed by {it}", "、レビューは {it}"));
        tr!("Slice {number}: {outcome} ({who})", "スライス {number}: {outcome}（{who}）")
            + &reviewer.unwrap_or_default()
    }))
}
