//! A task as typed, on the command line or in JSON, and its validation.

use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use strum::VariantNames;

use super::criteria::Criterion;
use super::{Issue, Kind, Schedule, Spec, Task, schedule};
use crate::agent;
use crate::config::{Config, Window};
use crate::system::checkout::Checkout;
use crate::text::{plain, redact, tr, when};

const MAX_TEXT_BYTES: usize = 100_000;

/// `None` takes the default or, in an edit, the present value. An empty text clears a field.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub task_id: Option<String>,
    pub repo: Option<String>,
    pub next_step: Option<String>,
    pub dod: Option<String>,
    pub verify: Option<String>,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub junit: Option<String>,
    pub artifacts: Option<String>,
    /// They are added to those that there are. An empty name clears the ones before it.
    pub known_failing: Vec<String>,
    pub base: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub kind: Option<String>,
    pub difficulty: Option<String>,
    pub plan: Option<String>,
    pub priority: Option<i64>,
    pub after: Option<String>,
    pub snapshot: Option<String>,
    pub item: Option<String>,
    pub timezone: Option<String>,
    pub startable_at: Option<String>,
    pub deadline: Option<String>,
    pub criteria: Option<Vec<Criterion>>,
    pub tests_first: Option<bool>,
    pub is_self_review: bool,
    /// An issue's URL or number, until that is read into `issue`.
    pub named_issue: Option<String>,
    /// With no goal, its title is that.
    pub issue: Option<Issue>,
    pub if_failing: bool,
    /// Then its repository may be gone, and the task waits for that.
    pub is_exported: bool,
}

/// A valid task that is not queued yet.
#[derive(Clone, Debug)]
pub struct NewTask {
    pub id: Option<String>,
    pub repo: PathBuf,
    pub spec: Spec,
}

/// What is wrong with one field, named as in JSON.
#[derive(Debug)]
pub struct Flaw {
    pub field: &'static str,
    pub cause: String,
}

type Checked<T> = Result<T, Flaw>;

pub fn flaw<T>(field: &'static str, cause: String) -> Checked<T> {
    Err(Flaw { field, cause })
}

impl Draft {
    pub fn validate(self, config: &Config, now: Timestamp) -> Checked<NewTask> {
        let id = self
            .task_id
            .as_deref()
            .map(str::trim)
            .filter(|id| !id.is_empty())
            .map(valid_id)
            .transpose()?;
        let typed = self.next_step.as_deref().map(str::trim).filter(|goal| !goal.is_empty());
        let issue = self.issue.as_ref().map(valid_issue).transpose()?;
        let Some(goal) = typed
            .map(|goal| prose("next_step", goal))
            .transpose()?
            .or(issue.as_ref().map(Issue::headline))
        else {
            return flaw("next_step", tr!("the goal is missing", "ゴールがありません"));
        };
        let folder =
            config.folder_of(self.repo.as_deref().filter(|repo| !repo.is_empty()).unwrap_or("."));
        let is_gone = self.is_exported && folder.is_absolute() && !folder.exists();
        let gone =
            is_gone.then(|| Checkout { root: folder.clone(), common_dir: folder.join(".git") });
        let Some(checkout) = Checkout::around(&folder).or(gone) else {
            let shown = std::path::absolute(&folder).unwrap_or(folder);
            return flaw(
                "repo",
                match shown.is_dir() {
                    true => tr!(
                        "{} is not a git repository",
                        "{} は git リポジトリではありません",
                        shown.display()
                    ),
                    false => tr!(
                        "there is no folder {}, and no project of that name",
                        "フォルダ {} も、その名前のプロジェクトもありません",
                        shown.display()
                    ),
                },
            );
        };
        let defaults = config
            .project_defaults(&checkout)
            .or_else(|error| flaw("repo", format!("{error:#}")))?;
        let timezone = config.zone().iana_name().map(String::from);
        let mut spec = Spec {
            goal,
            issue,
            if_failing: self.if_failing,
            is_self_review: self.is_self_review,
            checkout: (checkout.is_of_a_bare_repository() && checkout.has_files())
                .then(|| checkout.root.clone()),
            schedule: Schedule { timezone, ..Default::default() },
            ..Default::default()
        };
        let draft = Self {
            check: self.check.or(defaults.check),
            setup: self.setup.or(defaults.setup),
            base: self.base.or(defaults.base),
            junit: self.junit.or(defaults.junit),
            artifacts: self.artifacts.or(defaults.artifacts),
            known_failing: [defaults.known_failing, self.known_failing].concat(),
            ..self
        };
        draft.apply(&mut spec, config, now)?;
        Ok(NewTask { id, repo: checkout.root, spec })
    }

    /// Changes the fields of `spec` that this draft has.
    pub fn apply(&self, spec: &mut Spec, config: &Config, now: Timestamp) -> Checked<()> {
        set(&mut spec.dod, &self.dod, |text| prose("dod", text))?;
        set(&mut spec.verify, &self.verify, |text| prose("verify", text))?;
        set(&mut spec.plan, &self.plan, |text| prose("plan", text))?;
        set(&mut spec.check, &self.check, |text| command("check", text))?;
        set(&mut spec.setup, &self.setup, |text| command("setup", text))?;
        set(&mut spec.junit, &self.junit, |text| glob("junit", text))?;
        set(&mut spec.artifacts, &self.artifacts, |text| glob("artifacts", text))?;
        for name in &self.known_failing {
            match bounded("known_failing", name.trim())? {
                name if name.is_empty() => spec.known_failing.clear(),
                name if !spec.known_failing.contains(&name) => spec.known_failing.push(name),
                _ => {}
            }
        }
        set(&mut spec.base, &self.base, |name| revision("base", name))?;
        set(&mut spec.snapshot, &self.snapshot, |name| revision("snapshot", name))?;
        set(&mut spec.item, &self.item, |id| Ok(id.into()))?;
        set(&mut spec.after, &self.after, |id| Ok(id.into()))?;
        set(&mut spec.effort, &self.effort, |word| one_of("effort", word))?;
        set(&mut spec.difficulty, &self.difficulty, |word| one_of("difficulty", word))?;
        set(&mut spec.kind, &self.kind, |word| match Kind::new(word) {
            Some(kind) => Ok(kind),
            None => flaw(
                "kind",
                tr!(
                    "`{word}` is not one word, such as refactor",
                    "`{word}` は refactor のような1語ではありません"
                ),
            ),
        })?;
        set(&mut spec.model, &self.model, |name| match agent::is_model_name(name) {
            true => Ok(name.into()),
            false => flaw(
                "model",
                tr!("`{name}` is not a model's name", "`{name}` はモデル名ではありません"),
            ),
        })?;
        set(&mut spec.agent, &self.agent, |name| {
            let known = config.agent_names();
            match known
                .iter()
                .find(|known| **known == name)
                .or(known.iter().find(|known| known.eq_ignore_ascii_case(name)))
            {
                Some(name) => Ok((*name).into()),
                None => flaw(
                    "agent",
                    tr!(
                        "no agent `{name}`; there are: {}",
                        "エージェント `{name}` はありません。使えるもの: {}",
                        known.join(", ")
                    ),
                ),
            }
        })?;
        spec.priority = self.priority.unwrap_or(spec.priority);
        self.apply_schedule(&mut spec.schedule, config.night.window, now)?;
        self.apply_criteria(spec)?;

        if spec.if_failing && spec.check.is_none() {
            let cause =
                tr!("missing: --if-failing needs one", "ありません。--if-failing には必要です");
            return flaw("check", cause);
        }
        let missing = [("dod", &spec.dod), ("verify", &spec.verify)]
            .into_iter()
            .filter(|(_, text)| text.is_none());
        let field = match missing.collect::<Vec<_>>()[..] {
            _ if spec.check.is_some() => return Ok(()),
            [] => return Ok(()),
            [(field, _)] => field,
            _ => "check",
        };
        flaw(
            field,
            tr!(
                "missing: a task needs a `check` command, or both `dod` and `verify`; `yonabe \
                 project add` finds the project's check, and `yonabe brief` proposes one",
                "ありません。タスクには `check` コマンドか、`dod` と `verify` の両方が必要です。\
                 `yonabe project add` でプロジェクトのチェックを検出するか、\
                 `yonabe brief` で提案させることもできます"
            ),
        )
    }

    fn apply_criteria(&self, spec: &mut Spec) -> Checked<()> {
        if let Some(criteria) = &self.criteria {
            spec.criteria = criteria.clone();
            for text in spec.criteria.iter_mut().flat_map(Criterion::texts_mut) {
                *text = prose("criteria", text.trim())?;
                if text.is_empty() {
                    return flaw(
                        "criteria",
                        tr!("one of its texts is empty", "空の項目があります"),
                    );
                }
            }
        }
        spec.tests_first = self.tests_first.unwrap_or(spec.tests_first);
        if spec.tests_first && spec.check.is_none() {
            return flaw(
                "check",
                tr!(
                    "missing: tests that come first need a check that runs them",
                    "ありません。テストを先に書くには、それを実行するチェックが必要です"
                ),
            );
        }
        Ok(())
    }

    fn apply_schedule(
        &self,
        schedule: &mut Schedule,
        window: Window,
        now: Timestamp,
    ) -> Checked<()> {
        if let Some(name) = self.timezone.as_deref().map(str::trim).filter(|name| !name.is_empty())
        {
            let Ok(zone) = TimeZone::get(name) else {
                return flaw(
                    "schedule.timezone",
                    tr!(
                        "unknown time zone `{name}`; use a name such as Asia/Tokyo",
                        "タイムゾーン `{name}` は不明です。Asia/Tokyo のような名前にしてください"
                    ),
                );
            };
            schedule.timezone = zone.iana_name().map(String::from);
        }
        let zone = schedule.zone();
        let today = zone.to_datetime(now);
        let [begins, ends] = match window {
            Window::Daily { opens, closes } => [opens.0, closes.0],
            Window::Always => [22, 6].map(|hour| jiff::civil::time(hour, 0, 0, 0)),
        };
        set(&mut schedule.startable_at, &self.startable_at, |text| {
            time("schedule.startable_at", text, today, begins, |typed| {
                schedule::resolve_start(typed, now, &zone)
            })
        })?;
        let start = schedule.startable_at.map_or(now, |start| start.max(now));
        set(&mut schedule.deadline, &self.deadline, |text| {
            time("schedule.deadline", text, today, ends, |typed| {
                schedule::resolve_deadline(typed, start, &zone)
            })
        })?;
        match (schedule.startable_at, schedule.deadline) {
            (Some(start), Some(deadline)) if deadline <= start => {
                let start = when::show(start, &zone);
                let deadline = when::show(deadline, &zone);
                flaw(
                    "schedule.deadline",
                    tr!(
                        "the deadline {deadline} is not after the start {start}",
                        "期限 {deadline} が開始 {start} より後ではありません"
                    ),
                )
            }
            _ => Ok(()),
        }
    }
}

/// Checks the fields that depend on other tasks. `find` looks one up.
pub fn check_links(
    id: Option<&str>,
    repo: &std::path::Path,
    spec: &Spec,
    find: impl Fn(&str) -> Option<Task>,
) -> Checked<()> {
    let Some(after) = &spec.after else { return Ok(()) };
    let Some(earlier) = find(after) else {
        return flaw(
            "after",
            tr!(
                "there is no task `{after}`; it must be queued first",
                "タスク `{after}` がありません。先に登録してください"
            ),
        );
    };
    let common_dir = |repo| Checkout::around(repo).map(|checkout| checkout.common_dir);
    if common_dir(&earlier.repo) != common_dir(repo) {
        return flaw(
            "after",
            tr!("`{after}` is in another repository", "`{after}` は別のリポジトリのタスクです"),
        );
    }
    let mut chain = std::iter::successors(Some(earlier), |task| find(task.spec.after.as_ref()?));
    if id.is_some_and(|id| chain.any(|task| task.id.eq_ignore_ascii_case(id))) {
        return flaw(
            "after",
            tr!("the task would wait for itself", "タスクが自分自身を待つことになります"),
        );
    }
    Ok(())
}

fn set<T>(
    field: &mut Option<T>,
    typed: &Option<String>,
    read: impl FnOnce(&str) -> Checked<T>,
) -> Checked<()> {
    if let Some(text) = typed.as_deref().map(str::trim) {
        *field = (!text.is_empty()).then(|| read(text)).transpose()?;
    }
    Ok(())
}

/// An id names a branch and a folder, so it must be safe as both.
fn valid_id(id: &str) -> Checked<String> {
    let safe = id.len() <= 100
        && id.starts_with(char::is_alphanumeric)
        && id.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        && !(id.contains("..") || id.ends_with('.') || id.ends_with(".lock"));
    if safe {
        return Ok(id.into());
    }
    flaw(
        "task_id",
        tr!(
            "`{}` cannot name a branch; use letters, digits, `-` and `_`, 100 bytes at most",
            "`{}` はブランチ名に使えません。文字・数字・`-`・`_` で100バイト以内にしてください",
            plain::head(id, 100)
        ),
    )
}

/// It may come from a file.
fn valid_issue(issue: &Issue) -> Checked<Issue> {
    let Issue { url, title, body, labelling } = issue;
    if issue.link().is_none() {
        return flaw(
            "issue",
            tr!("`{url}` is not an issue's URL", "`{url}` はイシューの URL ではありません"),
        );
    }
    let frozen = Issue::frozen(url, title, body);
    bounded("issue", &frozen.body)?;
    Ok(Issue { labelling: labelling.clone(), ..frozen })
}

fn prose(field: &'static str, text: &str) -> Checked<String> {
    Ok(redact::typed(&bounded(field, text)?))
}

/// What is shown of a command must be all that runs.
fn command(field: &'static str, text: &str) -> Checked<String> {
    let text = bounded(field, text)?;
    if plain::inert(&text) != text {
        return flaw(
            field,
            tr!(
                "it holds control characters, which would hide a part of it",
                "制御文字が含まれていて、一部が見えなくなります"
            ),
        );
    }
    Ok(text)
}

fn glob(field: &'static str, glob: &str) -> Checked<String> {
    if glob.starts_with(['/', '~']) || glob.split('/').any(|part| part == "..") {
        return flaw(
            field,
            tr!(
                "`{glob}` leaves the checkout; write it from the repository's root",
                "`{glob}` はチェックアウトの外を指します。リポジトリのルートから書いてください"
            ),
        );
    }
    match globset::Glob::new(glob) {
        Ok(_) => command(field, glob),
        Err(error) => flaw(field, error.to_string()),
    }
}

fn bounded(field: &'static str, text: &str) -> Checked<String> {
    if text.len() > MAX_TEXT_BYTES || text.contains('\0') {
        return flaw(
            field,
            tr!(
                "it is longer than {MAX_TEXT_BYTES} bytes or holds a NUL",
                "{MAX_TEXT_BYTES} バイトを超えているか、NUL を含んでいます"
            ),
        );
    }
    Ok(text.replace("\r\n", "\n"))
}

fn revision(field: &'static str, name: &str) -> Checked<String> {
    if name.starts_with('-')
        || name.contains(|c: char| c.is_whitespace() || c.is_control() || c == ':')
    {
        return flaw(
            field,
            tr!(
                "`{name}` is not a branch, tag or commit",
                "`{name}` はブランチ・タグ・コミットではありません"
            ),
        );
    }
    Ok(name.into())
}

fn one_of<T: FromStr + VariantNames>(field: &'static str, word: &str) -> Checked<T> {
    plain::fold(word).parse().or_else(|_| {
        flaw(
            field,
            tr!(
                "`{word}` is not one of {}",
                "`{word}` は {} のいずれでもありません",
                T::VARIANTS.join(", ")
            ),
        )
    })
}

fn time(
    field: &'static str,
    text: &str,
    now: DateTime,
    tonight: Time,
    resolve: impl FnOnce(when::Typed) -> Option<Timestamp>,
) -> Checked<Timestamp> {
    when::parse(text)
        .or_else(|| when::parse_relative(text, now, tonight))
        .and_then(resolve)
        .ok_or_else(|| Flaw {
            field,
            cause: tr!(
                "cannot read `{text}` as a time; write 19:00, tonight, tomorrow 01:00 or, year \
             first, 2026-07-19T19:00",
                "`{text}` を時刻として読めません。19:00、今夜22時、明日22時 か、年から始めて \
             2026-07-19T19:00 のように書いてください"
            ),
        })
}
