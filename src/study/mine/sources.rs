//! The changes that could become tasks: verified night tasks, and then commits, newest first.

use anyhow::{Result, anyhow};

use crate::store::{Db, projects};
use crate::system::digest;
use crate::system::git::Git;
use crate::task::{Issue, Status, queue};
use crate::text::{ProblemKind, plain, tr};

#[derive(Clone)]
pub struct Source {
    /// The name of its task.
    pub id: String,
    pub base: String,
    pub head: String,
    /// What was asked for, or what the commit says of itself.
    pub request: String,
    pub night_task: Option<String>,
}

impl Source {
    /// A commit as it is.
    pub fn unchanged(id: &str, commit: &str, request: &str) -> Self {
        let [id, base, head, request] = [id, commit, commit, request].map(String::from);
        Self { id, base, head, request, night_task: None }
    }

    pub fn of_prompt(prompt: &str, commit: &str) -> Self {
        Self::unchanged(&id_of(prompt, &digest::of(&prompt)), commit, prompt)
    }
}

/// The newest commit in `range`.
pub fn tip(git: &Git, range: &str) -> Result<String> {
    let newest = git.run(&["rev-list", "-n", "1", "--end-of-options", range, "--"]);
    let newest = newest.map_err(bad_range)?;
    if newest.is_empty() {
        return Err(bad_range(anyhow!(tr!(
            "{range} has no commit",
            "{range} にコミットがありません"
        ))));
    }
    Ok(newest)
}

fn bad_range(error: anyhow::Error) -> anyhow::Error {
    ProblemKind::Input.error(
        plain::headline(&format!("{error:#}"), 200),
        tr!(
            "give --range a revision or a range, such as v1.0..main",
            "--range には v1.0..main のようなリビジョンか範囲を指定してください"
        ),
    )
}

pub fn night_tasks(db: &Db, git: &Git) -> Result<Vec<Source>> {
    let project = projects::find(db, git.folder())?;
    let mut sources = vec![];
    for task in queue::all(db)?.into_iter().rev() {
        let is_good = Some(task.project) == project
            && task.status() == Status::Verified
            && !task.has_failed();
        let Some(proof) = task.current_proof().filter(|_| is_good) else { continue };
        // Its branch may have been deleted since, and its commits with it.
        if let Some((base, head)) = git.resolve(&proof.base)?.zip(git.resolve(&proof.commit)?) {
            let issue = task.spec.issue.as_ref().map(Issue::quoted);
            let parts: Vec<String> = [task.spec.goal.clone()]
                .into_iter()
                .chain(issue)
                .chain(task.spec.dod.clone())
                .collect();
            sources.push(Source {
                id: id_of(&task.id, &head),
                base,
                head,
                request: parts.join("\n\n"),
                night_task: Some(task.id),
            });
        }
    }
    Ok(sources)
}

/// `range` is a revision or a range, as `git log` takes it.
pub fn commits(git: &Git, range: &str, most: u32) -> Result<Vec<Source>> {
    let log = [
        "log",
        "-z",
        "--no-show-signature",
        "--min-parents=1",
        "--max-parents=1",
        "--format=%H %P %B",
    ];
    let entries =
        git.list(&[&log[..], &["-n", &most.to_string(), "--end-of-options", range, "--"]].concat());
    let entries = entries.map_err(bad_range)?;
    let source = |entry: &String| {
        let mut fields = entry.splitn(3, ' ').map(String::from);
        let head = fields.next()?;
        let base = fields.next()?;
        let request = fields.next()?;
        Some(Source {
            id: id_of(request.lines().next().unwrap_or_default(), &head),
            base,
            head,
            request,
            night_task: None,
        })
    };
    Ok(entries.iter().filter_map(source).collect())
}

fn id_of(title: &str, commit: &str) -> String {
    let title = plain::fold(title);
    let words = title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..=20).contains(&word.len()));
    words.take(4).chain([&commit[..7]]).collect::<Vec<_>>().join("-")
}
