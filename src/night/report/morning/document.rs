//! What the morning's report says, as a document and as JSON.

use serde_json::{Value, json};

use super::{Entry, Morning, charts};
use crate::night::collisions::order::Advice;
use crate::night::report::diff::TaskDiff;
use crate::night::report::group::Group;
use crate::night::report::{screenshots, status_text, task_page};
use crate::report::{Block, Card, Document, Phrase};
use crate::task::slices::Spend;
use crate::task::{Landing, Status, Task, Warning, view};
use crate::text::{plain, redact, tr, trn, when};

/// Of so many tasks, the page has the screenshots and this much of the diff.
const MAX_WITH_EVIDENCE: usize = 20;
const MAX_DIFF_ROWS: usize = 500;

impl Morning {
    /// Only the page has a title, and room for more of each goal.
    pub fn document(&self, is_page: bool) -> Document {
        let alerts = self.gaps.iter().map(|gap| Phrase::ours(gap.describe(&self.zone))).collect();
        let mut blocks = vec![Block::Summary { alerts, line: Phrase::ours(self.summary()) }];
        blocks.extend(charts::of(self));
        if !self.collisions.is_empty() {
            blocks.push(Block::Heading(tr!("Branches that collide", "衝突するブランチ")));
        }
        let lines =
            |advice: &Advice| Block::List(Phrase::each_with_names(|name| advice.lines(name)));
        blocks.extend(self.collisions.iter().map(lines));
        let title = |task: &Task| match is_page {
            true => plain::headline(&task.terms().goal, task_page::TITLE_CHARS),
            false => task.title(),
        };
        let mut room = if is_page { 0..MAX_WITH_EVIDENCE } else { 0..0 };
        let mut card = |entry: &Entry| {
            let has_room = entry.group != Group::Settled
                && entry.task.work().is_some()
                && room.next().is_some();
            entry.card(title(&entry.task), if has_room { entry.evidence() } else { vec![] })
        };
        blocks.extend(self.groups().map(|(group, entries)| Block::Cards {
            heading: format!("{} ({})", group.title(), entries.len()),
            tone: group.tone(),
            cards: entries.iter().map(&mut card).collect(),
        }));
        blocks.extend(self.proposals.iter().map(|(root, count)| {
            let command =
                shell_words::join(["yonabe", "memory", "review", "-p", &root.to_string_lossy()]);
            Block::Prose(Phrase::with_names(|code| {
                let command = code(&command);
                trn!(
                    *count,
                    "{count} proposed rule waits for you: {command}",
                    "{count} proposed rules wait for you: {command}",
                    "ルール案 {count} 件が確認待ちです: {command}"
                )
            }))
        }));
        match is_page {
            true => Document { title: tr!("Last night", "昨夜の結果"), blocks },
            false => Document::untitled(blocks),
        }
    }

    fn summary(&self) -> String {
        let since = when::show(self.since, &self.zone);
        let until = when::show(self.until, &self.zone);
        let tasks = self.entries.len();
        let tasks = trn!(tasks, "{tasks} task", "{tasks} tasks", "タスク {tasks} 件");
        let slices = count_slices(self.slices().count());
        let mut parts = vec![tr!(
            "{since} to {until}: {tasks}, {slices}",
            "{since} から {until}: {tasks}、{slices}"
        )];
        parts.extend(
            self.slices()
                .next()
                .map(|_| tr!("cost {}", "費用 {}", Spend::of(self.slices()).describe())),
        );
        parts.extend(
            self.seven_day
                .last()
                .filter(|reading| reading.resets_at > self.until)
                .map(|reading| tr!("weekly quota at {}%", "週の使用量 {}%", reading.used_percent)),
        );
        parts.join("; ")
    }

    pub fn json(&self) -> Value {
        let task = |entry: &Entry| {
            let mut task = view::with_results(&entry.task, &entry.slices);
            task["group"] = json!(entry.group);
            task["reason"] = json!(entry.reason);
            task["checks"] =
                json!(entry.task.ci().filter(|_| entry.forge_error.is_none()).map(|ci| {
                    json!({"passed": ci.passed, "pending": ci.pending, "failed": ci.failed_names()})
                }));
            task["forge_error"] = json!(entry.forge_error.as_ref().map(|error| &error.en));
            task["next_command"] = json!(entry.next_command);
            task
        };
        json!({
            "since": self.since,
            "until": self.until,
            "gaps": self.gaps,
            "cost_usd": Spend::of(self.slices()).known.map(|cost| cost.usd),
            "tasks": self.entries.iter().map(task).collect::<Value>(),
            "collisions": self.collisions,
            "waiting_rules": self.proposals.iter().map(|(_, count)| count).sum::<usize>(),
            "quota": {"five_hour": self.five_hour, "seven_day": self.seven_day},
        })
    }
}

impl Entry {
    /// A file may be passed on, so it gets no secret.
    fn evidence(&self) -> Vec<Block> {
        let task = &self.task;
        let is_scanned = !matches!(task.landing(), Landing::NotDue | Landing::Owed { .. })
            && !task.progress.warnings.iter().any(Warning::holds_the_push);
        let diff = TaskDiff::of(task).ok().filter(|it| !it.files.is_empty() && is_scanned);
        let diff = diff.and_then(|diff| {
            let count = diff.files.len();
            Some(Block::Details {
                label: tr!("Diff", "差分"),
                result: trn!(count, "{count} file", "{count} files", "{count} ファイル"),
                body: Block::Diff(diff.for_a_page(MAX_DIFF_ROWS, redact::redact).ok()?).into(),
            })
        });
        screenshots::of(task, &self.screenshots).into_iter().chain(diff).collect()
    }

    fn card(&self, title: String, evidence: Vec<Block>) -> Card {
        Card {
            id: self.task.id.clone(),
            title,
            url: self.task.pr().map(|pr| pr.url.clone()),
            facts: self.facts(),
            command: (tr!("go on", "次の操作"), self.next_command.clone()),
            evidence,
        }
    }

    /// Labelled lines, the most important first.
    fn facts(&self) -> Vec<(String, String)> {
        let task = &self.task;
        let progress = &self.task.progress;
        let handoff = task.handoff().filter(|_| task.status() != Status::Cancelled);
        let handoff = handoff.as_ref();
        let short = |text: &str| plain::head(text, 500).into_owned();
        let checks = match &self.forge_error {
            Some(error) => Some(tr!("could not be read: {error}", "取得できません: {error}")),
            None => task.ci().map(status_text::of_ci),
        };
        let troubles = status_text::upkeep_lines(task).into_iter();
        let troubles = troubles.map(|line| (tr!("merging", "マージ"), Some(line)));
        let warnings =
            progress.warnings.iter().map(|warning| (tr!("warning", "警告"), Some(warning.plain())));
        let facts = [
            (tr!("question", "質問"), task.question()),
            (tr!("check", "チェック"), status_text::proof_lines(task)),
            (tr!("its claim", "申告"), task.claim_text().as_deref().map(short)),
            (tr!("hand-off", "引き継ぎ"), handoff.map(|handoff| short(&handoff.reason))),
            (tr!("next step", "次の一手"), handoff.map(|handoff| short(&handoff.next_step))),
            (tr!("result", "成果"), status_text::whereabouts(task)),
            ("CI".into(), checks),
            (
                tr!("cost", "費用"),
                self.slices.iter().any(|slice| slice.from_commit.is_some()).then(|| {
                    tr!(
                        "{}, in {}",
                        "{}、{}",
                        Spend::of(&self.slices).describe(),
                        count_slices(self.slices.len())
                    )
                }),
            ),
        ];
        let all = [(tr!("why", "理由"), Some(self.reason.clone()))]
            .into_iter()
            .chain(troubles)
            .chain(warnings)
            .chain(status_text::judgements(task))
            .chain(facts);
        all.filter_map(|(label, text)| Some((label, text?))).collect()
    }
}

fn count_slices(count: usize) -> String {
    trn!(count, "{count} slice", "{count} slices", "{count} スライス")
}
