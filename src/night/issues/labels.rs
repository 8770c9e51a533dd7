//! Queueing the issues that a trusted login has labelled.

use anyhow::{Result, anyhow, ensure};

use crate::config::Project;
use crate::forge::{self, Forge, Labelling, same_login};
use crate::night::context::Context;
use crate::night::notify;
use crate::night::pull_requests::location;
use crate::store::key_value;
use crate::system::{clock, signals};
use crate::task::draft::Draft;
use crate::task::{Issue, Status, Task, import, queue};
use crate::text::{message, plain, redact, tr};

/// A tick reads the history of no more issues in one project.
const MAX_EXAMINED: usize = 10;

struct Intake<'a> {
    night: Context<'a>,
    name: &'a str,
    project: &'a Project,
    label: &'a str,
    forge: &'a dyn Forge,
    trusted: Vec<String>,
    /// Of all projects.
    tasks: Vec<Task>,
}

/// An error is told, and the next tick asks again.
pub fn queue_labelled(night: Context) {
    for (name, project) in &night.config.projects {
        if let Some(label) =
            project.issue_label.as_deref().map(str::trim).filter(|it| !it.is_empty())
            && let Err(error) = of_project(night, name, project, label)
        {
            (night.tell)(&redact::redact(&format!("{name}: {error:#}")));
        }
    }
}

fn of_project(night: Context, name: &str, project: &Project, label: &str) -> Result<()> {
    ensure!(
        project.check.is_some(),
        message!(
            "no issue is queued until projects.{name}.check is set, since nobody would see a check \
             that came from the repository",
            "projects.{name}.check を設定するまでイシューは登録しません。\
             リポジトリ由来のチェックは誰も確認できないためです"
        )
    );
    let forge = location::of_repository(night.config, &night.config.folder_of(name))?.connect()?;
    let issues = forge.labelled(label)?;
    if issues.is_empty() {
        return Ok(());
    }
    let trusted =
        project.issue_labellers.clone().map_or_else(|| forge.login().map(|it| vec![it]), Ok)?;
    let tasks = queue::with_an_issue(night.db)?;
    let intake = Intake { night, name, project, label, forge: &*forge, trusted, tasks };
    let mut waiting = vec![];
    for issue in issues.iter().filter(|issue| intake.has_room_for(issue)) {
        let is_as_seen =
            key_value::get(night.db, &seen_key(issue))? == Some(issue.updated_at.to_string());
        // A time is only exact to the second, so those that seem unchanged get turns too.
        waiting.push((
            is_as_seen,
            if is_as_seen { fastrand::u64(..) } else { issue.number },
            issue,
        ));
    }
    waiting.sort_by_key(|(is_as_seen, order, _)| (*is_as_seen, *order));
    for (.., issue) in
        waiting.into_iter().take(MAX_EXAMINED).take_while(|_| !signals::stop_requested())
    {
        intake.examine(issue)?;
        key_value::set(night.db, &seen_key(issue), &issue.updated_at.to_string())?;
    }
    Ok(())
}

impl Intake<'_> {
    fn tasks_for<'a>(
        &'a self,
        issue: &'a forge::Issue,
    ) -> impl Iterator<Item = (&'a Task, &'a Issue)> {
        let all = self.tasks.iter().filter_map(|task| Some((task, task.spec.issue.as_ref()?)));
        all.filter(|(_, its)| its.url == issue.url)
    }

    /// Whether it has no open task, or one that has not begun and has an older text.
    fn has_room_for(&self, issue: &forge::Issue) -> bool {
        self.tasks_for(issue).filter(|(task, _)| task.is_open()).all(|(task, its)| {
            let now = Issue::frozen(&issue.url, &issue.title, &issue.body);
            can_take_new_text(task) && (&its.title, &its.body) != (&now.title, &now.body)
        })
    }

    fn examine(&self, issue: &forge::Issue) -> Result<()> {
        let Some(labelling) = self.forge.labelling(issue, self.label)? else { return Ok(()) };
        let is_used = self.tasks_for(issue).any(|(task, its)| match &its.labelling {
            Some(id) => *id == labelling.id,
            None => task.created_at >= labelling.at,
        });
        if is_used {
            return Ok(());
        }
        if let Some(why) = self.night.for_the_person(|| self.objection(&labelling)) {
            return self.tell_once(issue, &labelling, &why);
        }
        // The history must be that of the very text that is frozen.
        if self.forge.issue(issue.number)? != *issue {
            return Ok(());
        }
        let frozen = Issue::frozen(&issue.url, &issue.title, &issue.body);
        let frozen = Issue { labelling: Some(labelling.id.clone()), ..frozen };
        let task = match self.tasks_for(issue).find(|(task, _)| task.is_open()) {
            Some((task, _)) => queue::update(self.night.db, &task.id, |task| {
                if can_take_new_text(task) {
                    task.spec.goal = frozen.headline();
                    task.spec.issue = Some(frozen);
                }
            })?,
            None => match import::admit(
                self.night.db,
                self.night.config,
                self.draft(frozen),
                clock::now(),
            )? {
                Ok(task) => task,
                Err(flaw) if flaw.field == "issue" => {
                    return self.tell_once(issue, &labelling, &flaw.cause);
                }
                Err(flaw) => return Err(anyhow!("{}: {}", flaw.field, flaw.cause)),
            },
        };
        let by = &labelling.by;
        let news = tr!(
            "queued from {}, which {by} labelled",
            "{by} がラベルを付けた {} から登録しました",
            issue.url
        );
        self.night.say(&task, &news);
        Ok(())
    }

    fn objection(&self, labelling: &Labelling) -> Option<String> {
        let Self { label, name, .. } = self;
        let by = plain::headline(&labelling.by, 100);
        if !self.trusted.iter().any(|login| same_login(login, &labelling.by)) {
            return Some(tr!(
                "{by} gave it the label {label}, and is not among projects.{name}.issue_labellers",
                "ラベル {label} を付けた {by} が projects.{name}.issue_labellers にいません"
            ));
        }
        labelling.is_edited_since.then(|| {
            tr!(
                "it has changed since {by} labelled it; read it, then take {label} off and \
                 give it again",
                "{by} がラベルを付けたあとに変更されています。\
                 内容を確認し、{label} を付け直してください"
            )
        })
    }

    fn tell_once(&self, issue: &forge::Issue, labelling: &Labelling, why: &str) -> Result<()> {
        let url = &issue.url;
        if key_value::set(self.night.db, &format!("issue_refused {url}"), &labelling.id)? {
            self.night.for_the_person(|| {
                let title = tr!("{url} is not queued", "{url} は登録していません");
                (self.night.tell)(&format!("{title}: {why}"));
                notify::send(self.night, &format!("yonabe: {title}"), why);
            });
        }
        Ok(())
    }

    /// With the person's settings alone. Their checkout may be on anybody's branch.
    fn draft(&self, issue: Issue) -> Draft {
        let Project { check, setup, junit, artifacts, base, known_failing, .. } =
            self.project.clone();
        let [setup, junit, artifacts, base] =
            [setup, junit, artifacts, base].map(|it| Some(it.unwrap_or_default()));
        Draft {
            repo: Some(self.name.into()),
            issue: Some(issue),
            known_failing: [vec![String::new()], known_failing].concat(),
            check,
            setup,
            junit,
            artifacts,
            base,
            ..Draft::default()
        }
    }
}

fn can_take_new_text(task: &Task) -> bool {
    let is_by_label = task.spec.issue.as_ref().is_some_and(|issue| issue.labelling.is_some());
    is_by_label && task.status() == Status::Pending && task.work().is_none()
}

fn seen_key(issue: &forge::Issue) -> String {
    format!("issue_seen {}", issue.url)
}
