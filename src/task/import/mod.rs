//! Importing tasks from one JSON object, an array or JSON Lines: all of them or none.

mod entry;

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::Result;
use jiff::Timestamp;

use self::entry::{Entry, located};
use super::draft::{self, Draft, Flaw};
use super::{Deferral, Task, queue};
use crate::config::Config;
use crate::store::{self, Db};
use crate::system::json_items::{self, NotJson};
use crate::text::{ProblemKind, tr};

const SHOWN_ERRORS: usize = 20;

#[derive(Default)]
pub struct Imported {
    pub ids: Vec<String>,
    /// How many were finished already.
    pub skipped: usize,
}

struct Importer<'a> {
    db: &'a Db,
    config: &'a Config,
    now: Timestamp,
    imported: Imported,
    /// By id, whether each of those has failed.
    skipped: BTreeMap<String, bool>,
    /// Those that come after a task that is not there yet.
    waiting: Vec<Entry>,
    errors: Vec<String>,
    error_count: usize,
}

/// Queues the tasks in `source`. `name` stands for it in errors.
pub fn import(
    db: &Db,
    config: &Config,
    name: &str,
    source: impl Read,
    now: Timestamp,
) -> Result<Imported> {
    let mut importer = Importer {
        db,
        config,
        now,
        imported: Imported::default(),
        skipped: BTreeMap::new(),
        waiting: vec![],
        errors: vec![],
        error_count: 0,
    };
    store::atomically(db, || {
        // `queue list --json` wraps its array in an object.
        let read = json_items::each(source, "tasks", |item| match Entry::read(&item) {
            Ok(entry) => importer.take(entry),
            Err(error) => {
                importer.refuse(error);
                Ok(())
            }
        });
        match read {
            Ok(true) => importer.take_the_waiting()?,
            Ok(false) => {
                importer.refuse(tr!("line 1: the file is empty", "1 行目: ファイルが空です"))
            }
            Err(error) => {
                let NotJson { line, column, cause } = error.downcast()?;
                importer.refuse(tr!(
                    "line {line}, column {column}: {cause}",
                    "{line} 行目 {column} 桁目: {cause}"
                ));
            }
        }
        importer.finish(name)
    })
}

impl Importer<'_> {
    fn take(&mut self, entry: Entry) -> Result<()> {
        if entry.finished {
            self.imported.skipped += 1;
            self.skipped.extend(entry.draft.task_id.map(|id| (id, entry.has_failed)));
        } else if self.can_follow(&entry)? {
            self.add(entry)?;
        } else {
            self.waiting.push(entry);
        }
        Ok(())
    }

    fn can_follow(&self, entry: &Entry) -> Result<bool> {
        let Some(id) = entry.draft.after.as_deref().filter(|id| !id.is_empty()) else {
            return Ok(true);
        };
        Ok(self.skipped.contains_key(id) || queue::find(self.db, id)?.is_some())
    }

    fn take_the_waiting(&mut self) -> Result<()> {
        loop {
            let count = self.waiting.len();
            std::mem::take(&mut self.waiting).into_iter().try_for_each(|it| self.take(it))?;
            if self.waiting.len() == count {
                // Each of them gets its error.
                return std::mem::take(&mut self.waiting)
                    .into_iter()
                    .try_for_each(|it| self.add(it));
            }
        }
    }

    fn add(&mut self, Entry { mut draft, question, line, lines, .. }: Entry) -> Result<()> {
        let is_skipped = |id: &mut String| {
            self.skipped.contains_key(id) && matches!(queue::find(self.db, id), Ok(None))
        };
        let failed = draft.after.take_if(is_skipped).filter(|id| self.skipped[id]);
        let task = match admit(self.db, self.config, draft, self.now)? {
            Ok(task) => task,
            Err(Flaw { field, cause }) => {
                self.refuse(located(lines.get(field).copied().unwrap_or(line), field, &cause));
                return Ok(());
            }
        };
        let about_it = failed.map(|id| {
            tr!(
                "It came after {id}, which failed. Start without that?",
                "先行タスク {id} は失敗しています。それなしで始めますか？"
            )
        });
        if let Some(question) = about_it.or(question) {
            let asking = Deferral { question: Some(question), ..Deferral::default() };
            queue::try_update(self.db, &task.id, |task| task.hand_off(asking, self.now))?;
        }
        self.imported.ids.push(task.id);
        Ok(())
    }

    fn refuse(&mut self, error: String) {
        self.error_count += 1;
        self.errors.extend((self.error_count <= SHOWN_ERRORS).then_some(error));
    }

    fn finish(self, name: &str) -> Result<Imported> {
        if self.errors.is_empty() {
            return Ok(self.imported);
        }
        let more = self.error_count - self.errors.len();
        let more = (more > 0).then(|| tr!("and {more} more", "ほか {more} 件"));
        let lines = self.errors.iter().map(|error| format!("{name}, {error}")).chain(more);
        Err(ProblemKind::Input.error(
            lines.collect::<Vec<_>>().join("\n"),
            tr!(
                "nothing was imported; correct the file and import it again",
                "何も取り込んでいません。ファイルを直してやり直してください"
            ),
        ))
    }
}

/// Validates a draft against the settings and the queue, and queues it.
pub fn admit(db: &Db, config: &Config, draft: Draft, now: Timestamp) -> Result<Result<Task, Flaw>> {
    store::atomically(db, || match validate(db, config, draft, now) {
        Ok(new) => queue::add(db, new, now).map(Ok),
        Err(flaw) => Ok(Err(flaw)),
    })
}

/// Also against the tasks that there are.
pub fn validate(
    db: &Db,
    config: &Config,
    draft: Draft,
    now: Timestamp,
) -> Result<draft::NewTask, Flaw> {
    let find = |id: &str| queue::find(db, id).ok().flatten();
    draft.validate(config, now).and_then(|new| {
        if let Some(id) = new.id.as_deref().filter(|id| find(id).is_some()) {
            return draft::flaw(
                "task_id",
                tr!(
                    "duplicate id: there is already a task `{id}`",
                    "ID が重複しています。タスク `{id}` はすでにあります"
                ),
            );
        }
        // Nothing waits for a new task, so it cannot close a cycle.
        draft::check_links(None, &new.repo, &new.spec, find).map(|()| new)
    })
}
