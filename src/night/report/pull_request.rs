//! A PR's title and body, built from what the runner saw.
//!
//! Ours are two marked blocks: the verdict at the very top, and the facts inside the repository's
//! template. An update replaces only those, so what the person wrote or ticked stays.

use super::status_text::grounds_with;
use super::{proof_text, remarks};
use crate::forge::address::Link;
use crate::forge::{self, Forge, Location};
use crate::report::{Block, Document, Phrase};
use crate::task::criteria::FrozenTests;
use crate::task::slices::{Report, Slice, Spend};
use crate::task::upkeep::Fit;
use crate::task::{Proof, Status, Task, criteria};
use crate::text::redact::Redactor;
use crate::text::{names, plain, tr, trn};
use crate::workspace::changes::Change;

const MARKERS: [&str; 2] = ["verdict", "facts"];
const TITLE_TAGS: [&str; 8] = [
    "[cancelled] ",
    "[取り消し] ",
    "[unverified] ",
    "[unfinished] ",
    "[open finding] ",
    "[未検証] ",
    "[未完了] ",
    "[指摘あり] ",
];
const LISTED_FILES: usize = 50;
/// With each text cut to this, the body stays under GitHub's 65,536 characters.
const MAX_TEXT_CHARS: usize = 4000;

pub struct PrText {
    blocks: [String; 2],
}

impl PrText {
    pub fn of(task: &Task, slices: &[Slice], changes: &[Change], redactor: &Redactor) -> Self {
        let home = std::env::home_dir()
            .map(|home| format!("{}/", home.display()))
            .filter(|home| home.len() > 2);
        let publishable = |text: String| {
            // Quoted text must not be able to pass for one of our markers.
            let text = names::escaped(&redactor.redact(&text))
                .replace("<!-- yonabe", "<!--  yonabe")
                .replace("<!-- /yonabe", "<!--  /yonabe");
            home.iter().fold(text, |text, home| text.replace(home, "~/"))
        };
        let verdict = verdict(task).markdown();
        let facts = facts(task, slices, changes).markdown() + "\n";
        Self { blocks: [verdict, facts].map(publishable) }
    }

    /// With nothing that `forge` would take for an order, but the line that closes the issue.
    pub fn for_forge(self, task: &Task, location: &Location, forge: &dyn Forge) -> Self {
        let [verdict, facts] = self.blocks.map(|block| forge.defuse(&block));
        let own = task.spec.issue.iter().map(|issue| &issue.url);
        let urls = own.chain(task.upkeep().into_iter().flat_map(|upkeep| &upkeep.more_issues));
        let lines = urls.filter_map(|url| {
            let link = Link::of(url)?;
            let path = location.beside(&link)?.path;
            let path = if path.eq_ignore_ascii_case(&location.path) { "" } else { &path };
            // Forges know these words in English only.
            let words = if task.is_done() { "Closes" } else { "Part of" };
            Some(format!("{words} {path}#{}\n\n", link.number))
        });
        Self { blocks: [verdict, lines.collect::<String>() + &facts] }
    }

    /// `body`, a template or an earlier version, with our blocks put in.
    pub fn body_over(&self, body: &str) -> String {
        let mut body = body.replace("\r\n", "\n");
        // The facts go first, so that their place is found in the template alone.
        for (marker, text) in MARKERS.iter().zip(&self.blocks).rev() {
            let open = format!("<!-- yonabe:{marker} -->");
            let close = format!("<!-- /yonabe:{marker} -->");
            let marked = format!("{open}\n{text}\n{close}");
            match (body.find(&open), body.find(&close)) {
                (Some(start), Some(end)) if start < end => {
                    body.replace_range(start..end + close.len(), &marked)
                }
                _ if *marker == "verdict" => body.insert_str(0, &format!("{marked}\n")),
                _ => body
                    .insert_str(forge::place_for_a_description(&body), &format!("\n{marked}\n\n")),
            }
        }
        body
    }
}

/// `title` with the tag for how `task` stands, in place of an earlier one.
pub fn title_over(task: &Task, title: &str) -> String {
    let tag = match task.status() {
        Status::Verified if task.open_findings().is_empty() => String::new(),
        Status::Verified => tr!("[open finding] ", "[指摘あり] "),
        Status::Unverified => tr!("[unverified] ", "[未検証] "),
        Status::Cancelled => tr!("[cancelled] ", "[取り消し] "),
        _ => tr!("[unfinished] ", "[未完了] "),
    };
    tag + TITLE_TAGS.iter().find_map(|tag| title.strip_prefix(tag)).unwrap_or(title)
}

fn verdict(task: &Task) -> Document {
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

fn facts(task: &Task, slices: &[Slice], changes: &[Change]) -> Document {
    let spec = task.terms();
    let progress = &task.progress;
    let self_review = progress.self_review.as_ref();
    let handoff = task.handoff();
    let handoff = handoff.as_ref();
    // Those for files outside the repository are the person's own affair.
    let proposals = self_review.map(|review| {
        outline(|quote| {
            let here = review.proposals.iter().filter(|proposal| proposal.patch.is_none());
            here.map(|proposal| proposal.describe(quote)).collect::<Vec<_>>().join("\n")
        })
    });
    let criteria = (!spec.criteria.is_empty())
        .then(|| outline(|quote| criteria::describe(&spec.criteria, quote).unwrap_or_default()));
    let review = task
        .review()
        .map(|review| outline(|quote| review.describe(quote).replacen("\n-", "\n\n-", 1)));
    let claimant = match slices.last().is_some_and(|slice| slice.agent.is_none()) {
        true => tr!("The author's claim (not checked)", "作成者の申告（未確認）"),
        false => tr!("The agent's claim (not checked)", "エージェントの申告（未確認）"),
    };
    let question = handoff.and_then(|handoff| handoff.question.as_deref());
    let sections = [
        section(tr!("Goal", "ゴール"), [quoted(&spec.goal)]),
        section(claimant, claim(task, slices)),
        section(tr!("What was done about the reviews", "レビューへの対応"), remarks::of(task)),
        section(tr!("Proposals", "提案"), proposals),
        section(
            tr!("Measurement", "計測"),
            self_review.map(|review| quoted(&review.measurement())),
        ),
        section(
            tr!("Acceptance criteria and test viewpoints", "受け入れ条件とテスト観点"),
            criteria,
        ),
        section(tr!("Tests first", "先に書いたテスト"), task.frozen_tests().map(frozen)),
        section(tr!("Definition of done", "完了の定義"), spec.dod.as_deref().map(quoted)),
        section(tr!("How to verify", "確認方法"), spec.verify.as_deref().map(quoted)),
        section(tr!("Starting point", "開始点"), spec.snapshot.as_deref().map(starting_point)),
        section(tr!("Check", "チェック"), check(task)),
        section(tr!("Review", "レビュー"), review),
        section(tr!("Question", "質問"), question.map(quoted)),
        section(
            tr!("Why it is unfinished", "未完了の理由"),
            handoff.map(|handoff| quoted(&handoff.reason)),
        ),
        section(tr!("Next step", "次の一手"), handoff.map(|handoff| quoted(&handoff.next_step))),
        section(tr!("Changes", "変更"), diff_summary(changes)),
        section(tr!("Run", "実行"), [run_summary(task, slices)]),
    ];
    Document::untitled(sections.into_iter().flatten().collect())
}

/// With nothing in it, it has no heading either.
fn section(heading: String, body: impl IntoIterator<Item = Block>) -> Vec<Block> {
    let mut blocks: Vec<Block> = body.into_iter().collect();
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading(heading));
    }
    blocks
}

fn quoted(text: &str) -> Block {
    Block::Quote(plain::head(text, MAX_TEXT_CHARS).into())
}

/// Nested items, as `write` lays them out.
fn outline(write: impl Fn(fn(&str) -> String) -> String) -> Block {
    Block::Prose(Phrase::with_texts(|quote| plain::head(&write(quote), 3 * MAX_TEXT_CHARS).into()))
}

/// Every summary that a later one does not repeat, since the last may be of a mere fix.
fn claim(task: &Task, slices: &[Slice]) -> Vec<Block> {
    let Some(claim) = task.progress.claim.as_ref().filter(|_| !task.spec.is_self_review) else {
        return vec![];
    };
    let earlier = slices.iter().filter_map(|slice| match slice.run.as_ref()?.report.as_ref()? {
        Report::Done(claim) => Some(claim.summary.as_str()),
        _ => None,
    });
    let mut parts: Vec<&str> = vec![];
    for part in earlier.chain([claim.summary.as_str()]) {
        parts.retain(|earlier| !part.contains(earlier));
        parts.push(part);
    }
    let share = MAX_TEXT_CHARS / parts.len().min(MAX_TEXT_CHARS);
    let parts: Vec<_> = parts.into_iter().map(|part| plain::head(part, share)).collect();
    let evidence = (!claim.evidence.is_empty()).then(|| quoted(&claim.evidence.join("\n")));
    [Block::Quote(parts.join("\n\n"))].into_iter().chain(evidence).collect()
}

fn frozen(tests: &FrozenTests) -> Block {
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

fn starting_point(commit: &str) -> Block {
    Block::Text(tr!(
        "The author's own unfinished work, up to {commit:.10}. The check's \"before\" and the \
         changes below are measured from there.",
        "作成者の作業途中の内容（{commit:.10} まで）です。\
         チェックの「変更前」と下の変更一覧は、そこを基準にしています。"
    ))
}

fn check(task: &Task) -> Vec<Block> {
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

fn diff_summary(changes: &[Change]) -> Vec<Block> {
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

fn run_summary(task: &Task, slices: &[Slice]) -> Block {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn text(facts: &str) -> PrText {
        PrText { blocks: ["VERDICT".into(), facts.into()] }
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
    }
}
