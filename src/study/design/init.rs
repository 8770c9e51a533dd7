//! Making a study of skills or instructions: the committed version against the working copy.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::arm_agent;
use super::file::{self, Backend};
use super::instructions::{self, Instructions, Sources};
use super::skill::{self, SKILL_FILE, Skill};
use crate::agent::{Agent, Effort};
use crate::study::deltaselect::selection::Selection;
use crate::study::input::read_file;
use crate::study::tasks::{self, Task};
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::system::{digest, files};
use crate::text::{ProblemKind, tr};

const SELECTION: &str = "selection.json";
/// Results hold the agent's logs and a copy of memory, which do not belong in a repository.
const IGNORED: &str = "/cells/\n/jobs/\n/memory/\n/run.lock\n";
/// One task in this many is held out, and none if that leaves too few.
const HOLDOUT_EVERY: usize = 7;

pub struct Options<'a> {
    pub folder: &'a Path,
    pub skills: &'a [PathBuf],
    pub instructions: Option<&'a Path>,
    /// A revision, or a folder, that has the baseline's skills.
    pub baseline: Option<&'a str>,
    pub tasks: &'a Path,
    pub selection: Option<&'a Path>,
    pub agent: &'a Agent,
    pub model: Option<&'a str>,
    pub effort: Effort,
    pub backend: Option<Backend>,
}

/// A study whose input has been checked, and of which nothing is written yet.
pub struct Draft<'a> {
    options: Options<'a>,
    skills: Vec<Skill>,
    instructions: Option<Instructions>,
    selection: Option<Selection>,
    /// Holds each skill's committed version.
    committed: tempfile::TempDir,
}

impl<'a> Draft<'a> {
    pub fn of(options: Options<'a>) -> Result<Self> {
        if options.folder.join(file::FILE).exists() {
            return Err(ProblemKind::State.error(
                tr!("{} is a study already", "{} はすでにスタディです", options.folder.display()),
                tr!(
                    "edit its study.toml, or name another folder",
                    "その study.toml を編集するか、別のフォルダを指定してください"
                ),
            ));
        }
        options.backend.map(|backend| ensure_fit(options.agent, backend)).transpose()?;
        let mut skills = vec![];
        let committed = tempfile::tempdir()?;
        for path in options.skills {
            let found = skill::all_at(&std::path::absolute(files::expand_home(path))?)?;
            if found.is_empty() {
                return Err(ProblemKind::NotFound.error(
                    tr!(
                        "there is no {SKILL_FILE} in {}",
                        "{} に {SKILL_FILE} がありません",
                        path.display()
                    ),
                    tr!(
                        "give --skill a skill's folder, or a folder of skills",
                        "--skill にはスキルのフォルダか、スキルを集めたフォルダを指定してください"
                    ),
                ));
            }
            skills.extend(found);
        }
        for skill in &skills {
            if options.folder.starts_with(&skill.folder) {
                let hint = tr!(
                    "name a folder outside the skill",
                    "スキルの外のフォルダを指定してください"
                );
                return Err(ProblemKind::Input.error(
                    tr!(
                        "the study would be a part of the skill {}",
                        "スタディがスキル {} の一部になってしまいます",
                        skill.name
                    ),
                    hint,
                ));
            }
            let target = committed.path().join(&skill.name);
            match options
                .baseline
                .map(|path| skill::all_at(&files::expand_home(path.as_ref())))
                .transpose()?
                .as_deref()
            {
                Some([only]) if skills.len() == 1 => only.copy_to(&target)?,
                Some(older @ [_, ..]) => older
                    .iter()
                    .filter(|old| old.name == skill.name)
                    .try_for_each(|old| old.copy_to(&target))?,
                None if Checkout::around(&skill.folder).is_none() => skill.copy_to(&target)?,
                _ => check_out(skill, options.baseline.unwrap_or("HEAD"), committed.path())?,
            }
        }
        let top = options.agent.instructions_file();
        let instructions =
            options.instructions.map(|path| Instructions::read(path, top, options.baseline));
        Ok(Self {
            instructions: instructions.transpose()?,
            selection: options.selection.map(Selection::read).transpose()?,
            options,
            skills,
            committed,
        })
    }

    /// Returns what the person should know.
    pub fn write(self) -> Result<Vec<String>> {
        let Options { folder, agent, model, effort, .. } = self.options;
        let mut notes = vec![];
        let mut baseline = vec![];
        let ids = self.task_ids(&mut notes)?;
        let backend = self.options.backend.map_or_else(|| self.backend_for(ids.first()), Ok)?;
        ensure_fit(agent, backend)?;
        for skill in &self.skills {
            let committed = self.committed.path().join(&skill.name);
            let kept = Path::new(file::BASELINE).join(&skill.name);
            if !committed.join(SKILL_FILE).exists() {
                notes.push(tr!(
                    "{} is not committed, so the baseline runs without it.",
                    "{} は未コミットのため、ベースラインはそれなしで実行します。",
                    skill.name
                ));
                continue;
            }
            if digest::of_folder(&committed)? == skill.digest {
                notes.push(tr!(
                    "{} is the same as its baseline so far. Edit it, and then run the study.",
                    "{} はまだベースラインと同じです。編集してから実行してください。",
                    skill.name
                ));
            }
            files::copy_tree(&committed, &folder.join(&kept))?;
            baseline.push(kept);
        }
        if let Some(path) = self.options.selection {
            files::write_atomically(&folder.join(SELECTION), read_file(path)?)?;
        }
        let target = self.selection.as_ref().map(|selection| &selection.target);
        if let Some(target) =
            target.filter(|target| !model.is_some_and(|model| target.contains(model)))
        {
            notes.push(tr!(
                "The selection was priced for {target}, which is not the arms' model. The \
                 forecast is rough until the baseline has run.",
                "この選択は {target} の価格で作られており、アームのモデルと異なります。\
                 ベースラインの実行までは見込みは目安です。"
            ));
        }
        let candidate: Vec<PathBuf> =
            self.skills.iter().map(|skill| seen_from(folder, &skill.folder)).collect();
        let held: Vec<&String> =
            ids.iter().skip(HOLDOUT_EVERY - 1).step_by(HOLDOUT_EVERY).collect();
        let mut edited = self.instructions.as_ref().map(Instructions::now).unwrap_or_default();
        edited.values_mut().for_each(|path| *path = seen_from(folder, path));
        let kept = self.instructions.as_ref().map(|it| it.keep(folder, &mut notes)).transpose()?;
        let kept = kept.unwrap_or_default();
        let arm = |name, effort, skills: &[PathBuf], sources: &Sources| {
            let mut others = sources.clone();
            let instructions = others.remove(agent.instructions_file());
            let others = others.iter().map(|(place, path)| [literal(place), literal(path)]);
            json!({
                "name": name,
                "effort": effort,
                "skills": literal(&skills),
                "instructions": instructions.as_ref().map(literal),
                "files": Vec::from_iter(others),
            })
        };
        let context = json!({
            "tasks": literal(&seen_from(folder, self.options.tasks)),
            "selection": self.selection.as_ref().map(|_| literal(&SELECTION)),
            "holdout": literal(&held),
            "repeats": self.selection.as_ref().map(|selection| selection.repetitions.max(1)),
            "backend": backend,
            "agent": literal(&agent.name),
            "instructions_file": agent.instructions_file(),
            "settings_format": agent.layout().settings_format,
            "model": model.map(|model| literal(&model)),
            "arms": [
                arm(file::BASELINE, effort, &baseline, &kept),
                arm("candidate", effort, &candidate, &edited),
                arm("control", effort.one_more().unwrap_or(effort), &[], &kept),
            ],
        });
        let text = minijinja::Environment::new()
            .render_str(include_str!("study.toml"), minijinja::value::Serde(&context))?;
        if !folder.join(".gitignore").exists() {
            files::write_atomically(&folder.join(".gitignore"), IGNORED)?;
        }
        files::write_atomically(&folder.join(file::FILE), text)?;
        Ok(notes)
    }

    fn task_ids(&self, notes: &mut Vec<String>) -> Result<Vec<String>> {
        let place = self.options.tasks;
        let ids = tasks::ids_in(self.options.tasks);
        match &self.selection {
            Some(selection) if selection.tasks.iter().any(|term| !ids.contains(&term.id)) => notes
                .push(tr!(
                    "The selection's tasks are not in {} yet. Put them there, or set `tasks` in \
                 study.toml.",
                    "選択されたタスクがまだ {} にありません。そこに置くか、study.toml の `tasks` \
                 を設定してください。",
                    place.display()
                )),
            None if ids.is_empty() => {
                return Err(ProblemKind::NotFound.error(
                    tr!("there is no task in {}", "{} にタスクがありません", place.display()),
                    tr!(
                        "give --tasks a folder of folders that each have a task.toml",
                        "--tasks には、task.toml \
                             を持つフォルダを集めたフォルダを指定してください"
                    ),
                ));
            }
            _ => {}
        }
        Ok(ids)
    }

    fn backend_for(&self, first: Option<&String>) -> Result<Backend> {
        Ok(match first.map(|id| Task::read(self.options.tasks, id)).transpose()? {
            Some(task) if task.runs_locally() => Backend::Local,
            Some(task) if !task.needs_pier() => Backend::Harbor,
            _ => Backend::Pier,
        })
    }
}

fn ensure_fit(agent: &Agent, backend: Backend) -> Result<()> {
    let unfit = arm_agent::unfit_for(agent, backend);
    unfit.map_or(Ok(()), |(cause, hint)| Err(ProblemKind::Input.error(cause, hint)))
}

/// Puts the skill's files at `revision`, if it had any, under its name in `into`.
fn check_out(skill: &Skill, revision: &str, into: &Path) -> Result<()> {
    let git = Git::at(&skill.folder);
    let commit =
        Checkout::around(&skill.folder).map(|_| git.resolve(revision)).transpose()?.flatten();
    let commit = commit.ok_or_else(|| instructions::no_commit(&skill.folder, revision))?;
    let prefix = git.run(&["rev-parse", "--show-prefix"])?;
    let tree = format!("{commit}:{prefix}");
    if git.ask(&["cat-file", "-e", &tree])?.is_none() {
        return Ok(());
    }
    // A link may lead to a file beside the skill, and then the whole commit is needed. An index of
    // its own leaves the person's alone.
    let scratch = tempfile::tempdir()?;
    let top = scratch.path().join("tree");
    files::create_private_dir(&top)?;
    let theirs = Git::pinned(&top, git.run(&["rev-parse", "--absolute-git-dir"])?.as_ref());
    let has_links = git
        .run(&["ls-tree", "-r", "--full-tree", &tree])?
        .lines()
        .any(|it| it.starts_with("120000"));
    let (tree, place) =
        if has_links { (commit.to_string(), top.join(prefix)) } else { (tree, top) };
    for args in [["read-tree", &tree], ["checkout-index", "--all"]] {
        let mut command = theirs.command(&args);
        Git::output(command.env("GIT_INDEX_FILE", scratch.path().join("index")))?
            .or_error("git")?;
    }
    files::copy_tree(&place, &into.join(&skill.name))
}

/// Relative if the two are in one folder or repository, and so move together.
fn seen_from(study: &Path, path: &Path) -> PathBuf {
    let top = Checkout::around(study).map_or(study.into(), |checkout| checkout.root);
    let shared = study
        .ancestors()
        .enumerate()
        .find(|(_, above)| path.starts_with(above) && above.starts_with(&top));
    match shared {
        Some((steps, above)) => {
            std::iter::repeat_n("..".as_ref(), steps).chain(path.strip_prefix(above).ok()).collect()
        }
        None => path.into(),
    }
}

fn literal(value: &impl serde::Serialize) -> String {
    toml::Value::try_from(value).map(|value| value.to_string()).unwrap_or_default()
}
