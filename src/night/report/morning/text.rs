//! The report's facts, and their forms as plain text, Markdown and JSON.

use serde_json::{Value, json};

use super::{Entry, Morning};
use crate::night::report::status_text;
use crate::pulls::Checks;
use crate::task::slices::Spend;
use crate::task::{Status, view};
use crate::text::{markdown, plain, tr, when};

impl Entry {
    /// Labelled lines, the most important first.
    pub fn facts(&self) -> Vec<(String, String)> {
        let task = &self.task;
        let progress = &self.task.progress;
        let handoff = progress.handoff.as_ref().filter(|_| task.status != Status::Cancelled);
        let short = |text: &str| plain::head(text, 500).into_owned();
        let checks = task.has_open_pr().then(|| {
            self.checks.as_ref().map_or(
                tr!("unknown: GitHub could not be asked", "不明（GitHub に問い合わせできません）"),
                describe,
            )
        });
        let warnings =
            progress.warnings.iter().map(|warning| (tr!("warning", "警告"), Some(warning.plain())));
        let facts = [
            (tr!("question", "質問"), task.question().map(Into::into)),
            (tr!("check", "チェック"), status_text::proof_lines(task)),
            (
                tr!("its claim", "申告"),
                progress.claim.as_ref().map(|claim| {
                    short(
                        &[std::slice::from_ref(&claim.summary), &claim.evidence[..]]
                            .concat()
                            .join("\n"),
                    )
                }),
            ),
            (tr!("hand-off", "引き継ぎ"), handoff.map(|handoff| short(&handoff.reason))),
            (tr!("next step", "次の一手"), handoff.map(|handoff| short(&handoff.next_step))),
            (tr!("result", "成果"), status_text::whereabouts(task)),
            ("GitHub".into(), checks),
            (
                tr!("cost", "費用"),
                self.slices.iter().any(|slice| slice.from_commit.is_some()).then(|| {
                    tr!(
                        "{}, in {} slice(s)",
                        "{}、{} スライス",
                        Spend::of(&self.slices).describe(),
                        self.slices.len()
                    )
                }),
            ),
        ];
        let all = [(tr!("why", "理由"), Some(self.reason.clone()))]
            .into_iter()
            .chain(warnings)
            .chain(status_text::judgements(task))
            .chain(facts);
        all.filter_map(|(label, text)| Some((label, plain::inert(&text?)))).collect()
    }
}

impl Morning {
    pub fn summary(&self) -> String {
        let since = when::show(self.since, &self.zone);
        let until = when::show(self.until, &self.zone);
        let mut parts = vec![tr!(
            "{since} to {until}: {} task(s), {} slice(s)",
            "{since} から {until}: タスク {} 件、{} スライス",
            self.entries.len(),
            self.slices().count()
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

    /// `table` lays out labelled lines.
    pub fn text(&self, table: impl Fn(Vec<(String, String)>) -> String) -> String {
        let mut lines: Vec<String> =
            self.gaps.iter().map(|gap| gap.describe(&self.zone)).chain([self.summary()]).collect();
        for (group, entries) in self.groups() {
            lines.push(format!("\n{} ({})", group.title(), entries.len()));
            for entry in entries {
                lines.push(format!("\n  {}: {}", entry.task.id, entry.task.title()));
                lines.push(table(
                    [entry.facts(), vec![(tr!("go on", "次の操作"), entry.next_command.clone())]]
                        .concat(),
                ));
            }
        }
        lines.join("\n")
    }

    pub fn markdown(&self) -> String {
        let gaps = self.gaps.iter().map(|gap| format!("**{}**", gap.describe(&self.zone)));
        let mut blocks: Vec<String> = gaps.chain([self.summary().replace('<', "&lt;")]).collect();
        for (group, entries) in self.groups() {
            blocks.push(format!("## {} ({})", group.title(), entries.len()));
            for entry in entries {
                blocks.push(format!(
                    "### {}\n\n{}",
                    markdown::code(&entry.task.id),
                    markdown::quote(&entry.task.title())
                ));
                let facts = entry
                    .facts()
                    .into_iter()
                    .chain([(tr!("go on", "次の操作"), entry.next_command.clone())]);
                blocks.push(
                    facts
                        .map(|(label, text)| format!("- {label}: {}", markdown::code(&text)))
                        .collect::<Vec<_>>()
                        .join("\n"),
                );
            }
        }
        blocks.join("\n\n")
    }

    pub fn json(&self) -> Value {
        let task = |entry: &Entry| {
            let mut task = view::with_results(&entry.task, &entry.slices);
            task["group"] = json!(entry.group);
            task["reason"] = json!(entry.reason);
            task["checks"] = json!(entry.checks);
            task["next_command"] = json!(entry.next_command);
            task
        };
        json!({
            "since": self.since,
            "until": self.until,
            "gaps": self.gaps,
            "cost_usd": Spend::of(self.slices()).known.map(|cost| cost.usd),
            "tasks": self.entries.iter().map(task).collect::<Value>(),
            "quota": {"five_hour": self.five_hour, "seven_day": self.seven_day},
        })
    }
}

fn describe(Checks { passed, pending, failed }: &Checks) -> String {
    match failed.len() {
        0 if passed + pending == 0 => tr!("no checks", "チェックなし"),
        0 => tr!(
            "{passed} check(s) passed, {pending} pending",
            "成功 {passed} 件、実行中 {pending} 件"
        ),
        count => tr!(
            "{count} check(s) FAILED ({}), {passed} passed, {pending} pending",
            "失敗 {count} 件（{}）、成功 {passed} 件、実行中 {pending} 件",
            failed.join(", ")
        ),
    }
}
