//! A PR's title and body, built from what the runner saw.
//!
//! Ours are two marked blocks: the verdict at the very top, and the facts inside the repository's
//! template. An update replaces only those, so what the person wrote or ticked stays.

use super::status_text::{grounds, result_of};
use crate::task::slices::{Slice, Spend};
use crate::task::{Status, Task, criteria};
use crate::text::markdown::{block, code, inline, quote};
use crate::text::{plain, redact, tr};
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
            let open = format!("<!-- yonabe:{mark} -->");
            let close = format!("<!-- /yonabe:{mark} -->");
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

fn facts(task: &Task, slices: &[Slice], changes: &[Change]) -> String {
    let spec = &task.spec;
    let progress = &task.progress;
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
        let commit = &frozen.commit;
        let paths = paths.join(", ");
        let doubt = tr!(
            " It failed without them too, so they may not be why.",
            "これらがなくても失敗していたため、原因は別かもしれません。"
        );
        tr!(
            "The runner saw the check fail with these on {commit:.10}, and froze them: {paths}.",
            "ランナーが {commit:.10} でチェックの失敗を確認し、次を固定しました: {paths}。"
        ) + if frozen.failed_before { &doubt } else { "" }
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
            "The author's own unfinished work, up to {commit:.10}. The check's \"before\" and \
             the changes below are measured from there.",
            "作成者の作業途中の内容（{commit:.10} まで）です。\
             チェックの「変更前」と下の変更一覧は、そこを基準にしています。"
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
        let result = result_of(run?);
        let output = plain::tail(&run?.output, MAX_TEXT_CHARS / 2);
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
    let id = code(&task.id);
    let cost = Spend::of(slices).describe().replace('<', "&lt;");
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
