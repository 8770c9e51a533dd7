//! What the review page says of one task, around its screenshots and its diff.

use super::sections::{self, quoted, section};
use super::{remarks, status_text};
use crate::report::{Block, Phrase};
use crate::task::slices::Slice;
use crate::task::{Task, criteria};
use crate::text::{plain, tr};

/// How much of a goal a page has as its title.
pub const TITLE_CHARS: usize = 160;

pub struct TaskPage {
    /// How it stands, and what a reviewer must know first.
    pub verdict: Vec<Block>,
    /// What was asked, and what the agent and the reviewer have said.
    pub story: Vec<Block>,
    /// The runs of its check, and its cost.
    pub record: Vec<Block>,
}

impl TaskPage {
    /// `reason` is why it has its status.
    pub fn of(task: &Task, slices: &[Slice], reason: String) -> Self {
        Self {
            verdict: verdict(task, reason),
            story: story(task, slices),
            record: record(task, slices),
        }
    }
}

fn verdict(task: &Task, reason: String) -> Vec<Block> {
    let mut blocks = sections::verdict(task).blocks;
    for block in blocks.iter_mut().filter(|block| matches!(block, Block::Verdict(..))) {
        *block = Block::Verdict(task.status().word(), Phrase::with_texts(|quote| quote(&reason)));
    }
    let troubles = status_text::upkeep_lines(task).into_iter();
    let ci = task.ci().map(|ci| format!("CI: {}", status_text::of_ci(ci)));
    let place = status_text::whereabouts(task).map(|place| tr!("Result: {place}", "成果: {place}"));
    let as_block = if task.troubles().is_empty() { Block::Text } else { Block::Warning };
    blocks.extend(troubles.map(as_block).chain(ci.into_iter().chain(place).map(Block::Text)));
    blocks
}

fn story(task: &Task, slices: &[Slice]) -> Vec<Block> {
    let spec = task.terms();
    // It is read to be approved, so none of it is cut.
    let whole = |text: &String| Block::Quote(text.clone());
    let is_in_the_title = plain::headline(&spec.goal, TITLE_CHARS) == spec.goal;
    let handoff = task.handoff().into_iter().flat_map(|it| [it.reason, it.next_step]);
    let [_, (_, proposals)] = status_text::judgements(task);
    let sections = [
        section(tr!("Goal", "ゴール"), (!is_in_the_title).then(|| whole(&spec.goal))),
        section(
            tr!("The issue says", "イシューの内容"),
            spec.issue.iter().map(|it| whole(&it.body)),
        ),
        section(
            tr!("Acceptance criteria", "受け入れ条件"),
            criteria::describe(&spec.criteria, str::to_owned).iter().map(whole),
        ),
        section(tr!("Definition of done", "完了の定義"), spec.dod.iter().map(whole)),
        section(tr!("How to verify", "確認方法"), spec.verify.iter().map(whole)),
        section(tr!("Plan", "計画"), spec.plan.iter().map(whole)),
        section(tr!("Your notes", "あなたのメモ"), task.progress.notes.iter().map(whole)),
        sections::claim(task, slices),
        section(tr!("Why it is unfinished", "未完了の理由"), handoff.map(|text| quoted(&text))),
        section(tr!("Review", "レビュー"), sections::review(task)),
        section(tr!("What was done about the reviews", "レビューへの対応"), remarks::of(task)),
        section(tr!("Proposals", "提案"), proposals.iter().map(whole)),
    ];
    sections.into_iter().flatten().collect()
}

fn record(task: &Task, slices: &[Slice]) -> Vec<Block> {
    // Before it has begun, the command is there to be approved, and so is not cut.
    let check = match task.work() {
        Some(_) => sections::check(task),
        None => task.spec.check.iter().cloned().map(Block::Code).collect(),
    };
    let tests = task.current_proof().and_then(|proof| proof.tests.as_ref());
    // The verdict has the first few.
    let proving =
        tests.map(|tests| &tests.red_to_green).filter(|names| names.len() > plain::LISTED);
    let proving = proving.map(|names| Block::Code(names.join("\n")));
    let setup = task.spec.setup.iter().map(|command| Block::Code(command.clone()));
    let sections = [
        section(tr!("Setup", "セットアップ"), setup),
        section(tr!("Check", "チェック"), check),
        section(tr!("The tests that prove it", "証拠となるテスト"), proving),
        section(tr!("Tests first", "先に書いたテスト"), task.frozen_tests().map(sections::frozen)),
        section(tr!("Run", "実行"), slices.first().map(|_| sections::run_summary(task, slices))),
    ];
    sections.into_iter().flatten().collect()
}
