//! A task's diff, with the hunks that no test notices.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::report::evidence::{Diff, DiffFile, DiffRow};
use crate::report::highlight::{Highlighter, Token};
use crate::system::git::Git;
use crate::task::Task;
use crate::task::proof::{Hold, Hunk};
use crate::text::{names, plain, tr};
use crate::workspace::changes::is_test;
use crate::workspace::patch::{self, FilePatch, Kind, Line};
use crate::workspace::tree::{self, Blob};

/// After this long, the rest is not coloured.
const HIGHLIGHT_LIMIT: Duration = Duration::from_secs(3);
/// A hunk that lies further on is coloured as if the file began there.
const MAX_LINES_TO_CATCH_UP: usize = 1500;
/// A larger change is no person's or agent's writing, and must not crowd out the rest.
const GENERATED_LINES: usize = 2000;
const MAX_LINE_CHARS: usize = 10_000;

pub struct TaskDiff<'a> {
    task: &'a Task,
    pub files: Vec<FilePatch>,
}

impl<'a> TaskDiff<'a> {
    /// It is empty until the task has a commit.
    pub fn of(task: &'a Task) -> Result<Self> {
        Self::read(task, false)
    }

    /// With the content of binary files.
    pub fn to_apply(task: &'a Task) -> Result<Self> {
        Self::read(task, true)
    }

    fn read(task: &'a Task, with_binary: bool) -> Result<Self> {
        let branch = task.branch().filter(|branch| branch.has_commits());
        let files =
            branch.map(|it| patch::between(&Git::at(&task.repo), &it.base, &it.head, with_binary));
        Ok(Self { task, files: files.transpose()?.unwrap_or_default() })
    }

    pub fn unnoticed(&self, file: &FilePatch) -> Vec<&'a Hunk> {
        let hunks = self.task.current_proof().into_iter().flat_map(|proof| &proof.hunks);
        hunks.filter(|hunk| hunk.hold == Hold::Unnoticed && hunk.path == file.path).collect()
    }

    /// A patch. The marks stand after `@@`, where git allows any text.
    pub fn text(&self) -> Vec<(Option<Kind>, String)> {
        let mut text = vec![];
        for file in &self.files {
            let unnoticed = self.unnoticed(file);
            text.extend(file.header.iter().map(|line| (None, line.clone())));
            for hunk in file.lines.chunk_by(|_, next| next.kind != Kind::Hunk) {
                let here = unnoticed.iter().filter(|it| hunk.iter().any(|line| is_in(line, it)));
                let marks = here.map(|it| format!(" [{}: {}]", it.hold.words(), it.place()));
                text.push((Some(Kind::Hunk), hunk[0].raw.clone() + &marks.collect::<String>()));
                text.extend(hunk[1..].iter().map(|line| (Some(line.kind), line.raw.clone())));
            }
        }
        text
    }

    /// Its first `max_rows` lines for a page, each through `clean`. What no test notices comes
    /// first, and then the other code, the tests, and generated files.
    pub fn for_a_page(&self, max_rows: usize, clean: fn(&str) -> String) -> Result<Diff> {
        let Some(branch) = self.task.branch() else {
            return Ok(Diff { files: vec![], rest: None });
        };
        let versions = tree::differences(&Git::at(&self.task.repo), &branch.base, &branch.head)?;
        let versions: HashMap<&str, _> = versions.iter().map(|it| (it.path.as_str(), it)).collect();
        let mut order: Vec<&FilePatch> = self.files.iter().collect();
        order.sort_by_key(|file| {
            (
                file.lines.len() > GENERATED_LINES,
                self.unnoticed(file).is_empty(),
                is_test(&file.path),
            )
        });
        let deadline = Instant::now() + HIGHLIGHT_LIMIT;
        let mut room = max_rows;
        let mut files = vec![];
        for file in &order {
            if room == 0 {
                break;
            }
            let shown = &file.lines[..room.min(file.lines.len())];
            room -= shown.len().max(1);
            let before = versions.get(&*file.old_path).and_then(|it| it.before.as_ref());
            let after = versions.get(&*file.path).and_then(|it| it.after.as_ref());
            let sides = [before, after].map(|blob| Side::of(&file.path, blob, deadline));
            let rows = rows(shown, sides, &self.unnoticed(file), clean);
            files.push(DiffFile { path: shown_name(&file.path), facts: facts(file), rows });
        }
        let id = &self.task.id;
        let size: usize = self.files.iter().map(|file| file.lines.len().max(1)).sum();
        let unseen = Vec::from_iter(order[files.len()..].iter().map(|file| file.path.clone()));
        let unseen = plain::listing(&unseen, str::to_owned);
        let unseen =
            (!unseen.is_empty()).then(|| tr!("Not shown: {unseen}. ", "未表示: {unseen}。"));
        let rest = (size > max_rows).then(|| {
            unseen.unwrap_or_default()
                + &tr!(
                    "These are {max_rows} of its {size} lines. All of them: yonabe queue diff {id}",
                    "全 {size} 行のうち {max_rows} 行です。全体は: yonabe queue diff {id}"
                )
        });
        Ok(Diff { files, rest })
    }
}

fn shown_name(path: &str) -> String {
    plain::visible(&names::escaped(path)).into()
}

fn is_in(line: &Line, hunk: &Hunk) -> bool {
    line.is_change() && (hunk.first_line..=hunk.last_line).contains(&line.new)
}

fn facts(file: &FilePatch) -> String {
    let count = |kind| file.lines.iter().filter(|line| line.kind == kind).count();
    let old_path = shown_name(&file.old_path);
    let notes = file.header.iter().filter_map(|line| match line.rsplit_once(' ')? {
        ("new file mode", "120000") => Some(tr!("new link", "新しいリンク")),
        ("new file mode", _) => Some(tr!("new", "新規")),
        ("deleted file mode", _) => Some(tr!("deleted", "削除")),
        ("new mode", mode) => Some(tr!("mode {mode}", "モード {mode}")),
        _ if line.starts_with("rename from") => Some(tr!("was {old_path}", "旧名 {old_path}")),
        _ if line.starts_with("Binary files") => Some(tr!("binary", "バイナリ")),
        _ => None,
    });
    let counts = (!file.lines.is_empty())
        .then(|| format!("+{} -{}", count(Kind::Added), count(Kind::Removed)));
    counts.into_iter().chain(notes).collect::<Vec<_>>().join(", ")
}

fn rows(
    lines: &[Line],
    mut sides: [Side; 2],
    unnoticed: &[&Hunk],
    clean: fn(&str) -> String,
) -> Vec<DiffRow> {
    let mut rows: Vec<DiffRow> = vec![];
    for line in lines {
        let is_unnoticed = unnoticed.iter().any(|hunk| is_in(line, hunk));
        if is_unnoticed && rows.last().is_none_or(|last| !last.is_unnoticed) {
            let words = tr!("No test notices this change", "この変更にはどのテストも気づきません");
            rows.push(DiffRow {
                kind: "mark",
                old: None,
                new: None,
                is_unnoticed,
                tokens: vec![("", words)],
            });
        }
        // An unchanged line's CR tells the reader nothing.
        let text = if line.is_change() { line.text() } else { line.text().trim_end_matches('\r') };
        let text = plain::visible(&clean(&names::escaped(&plain::head(text, MAX_LINE_CHARS))))
            .into_owned();
        let (kind, old, new, tokens) = match line.kind {
            Kind::Hunk => ("hunk", None, None, vec![("", text)]),
            Kind::Remark => ("remark", None, None, vec![("", text)]),
            Kind::Removed => ("removed", Some(line.old), None, sides[0].line(line.old, &text)),
            Kind::Added => ("added", None, Some(line.new), sides[1].line(line.new, &text)),
            Kind::Context => ("context", None, Some(line.new), sides[1].line(line.new, &text)),
        };
        rows.push(DiffRow { kind, old, new, is_unnoticed, tokens });
    }
    rows
}

/// One version of a file. Its lines between the hunks say whether a hunk begins inside a string.
struct Side<'a> {
    lines: Vec<&'a str>,
    highlighter: Highlighter,
    /// How many lines the highlighter has had.
    read: usize,
    deadline: Instant,
}

impl<'a> Side<'a> {
    fn of(path: &str, blob: Option<&'a Blob>, deadline: Instant) -> Self {
        let lines =
            blob.and_then(|blob| blob.text.as_deref()).unwrap_or_default().lines().collect();
        Self { lines, highlighter: Highlighter::of(path), read: 0, deadline }
    }

    fn line(&mut self, number: usize, text: &str) -> Vec<Token> {
        if Instant::now() > self.deadline {
            return vec![("", text.into())];
        }
        match self.lines.get(self.read..number - 1).filter(|it| it.len() <= MAX_LINES_TO_CATCH_UP) {
            Some(between) => between.iter().for_each(|line| drop(self.highlighter.line(line))),
            None if self.read + 1 == number => {}
            None => self.highlighter.reset(),
        }
        self.read = number;
        self.highlighter.line(text)
    }
}
