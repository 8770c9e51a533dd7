//! A PR's title and body, built from what the runner saw.
//!
//! Ours are two marked blocks: the verdict at the very top, and the facts inside the repository's
//! template. An update replaces only those, so what the person wrote or ticked stays.

use super::remarks;
use super::sections::{
    check, claim, criteria, diff_summary, frozen, outline, quoted, review, run_summary, section,
    starting_point, verdict,
};
use crate::forge::address::Link;
use crate::forge::{self, Forge, Location};
use crate::report::Document;
use crate::task::slices::Slice;
use crate::task::{Status, Task};
use crate::text::redact::Redactor;
use crate::text::{names, tr};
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
    let question = handoff.and_then(|handoff| handoff.question.as_deref());
    let sections = [
        section(tr!("Goal", "ゴール"), [quoted(&spec.goal)]),
        claim(task, slices),
        section(tr!("What was done about the reviews", "レビューへの対応"), remarks::of(task)),
        section(tr!("Proposals", "提案"), proposals),
        section(
            tr!("Measurement", "計測"),
            self_review.map(|review| quoted(&review.measurement())),
        ),
        section(
            tr!("Acceptance criteria and test viewpoints", "受け入れ条件とテスト観点"),
            criteria(task),
        ),
        section(tr!("Tests first", "先に書いたテスト"), task.frozen_tests().map(frozen)),
        section(tr!("Definition of done", "完了の定義"), spec.dod.as_deref().map(quoted)),
        section(tr!("How to verify", "確認方法"), spec.verify.as_deref().map(quoted)),
        section(tr!("Starting point", "開始点"), spec.snapshot.as_deref().map(starting_point)),
        section(tr!("Check", "チェック"), check(task)),
        section(tr!("Review", "レビュー"), review(task)),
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
