//! The gate: no edits before an approved plan. It is a guard rail, not a sandbox.

use std::path::{Path, PathBuf};

use super::build_output::BuildOutput;
use super::launch::Launch;
use super::plans::Subject;
use super::writes;
use crate::agent;
use crate::agent::claude::home;
use crate::agent::claude::hooks::Call;
use crate::config::{ApproveOn, Config, Paths};
use crate::system::args::take_flag;
use crate::system::checkout::Checkout;
use crate::system::files;
use crate::system::shell::{self, Action, Step};
use crate::text::{plain, tr};

/// The gate of one conversation.
pub struct Gate<'a> {
    pub config: &'a Config,
    pub paths: &'a Paths,
    pub launch: Option<&'a Launch>,
    /// Where the conversation was started.
    pub folder: &'a Path,
}

/// What a tool call needs before it may run.
#[derive(Debug, PartialEq)]
pub enum Need {
    Nothing,
    /// An approved plan in each of these projects, and perhaps consent as well.
    Plan {
        projects: Vec<PathBuf>,
        then_ask: Option<String>,
    },
    /// The person's yes to this text.
    Consent(String),
    /// It is the person's to run, never the agent's.
    Refusal(String),
}

impl Gate<'_> {
    pub fn is_on(&self) -> bool {
        self.config.gate.require_approved_plan
            && self.launch.map_or(self.config.gate.everywhere, |launch| !launch.no_gate)
    }

    pub fn need(&self, tool: &str, call: &Call, cwd: &Path) -> Need {
        let gated = self.is_on()
            && self.config.gate.gate_on.iter().any(|name| name.eq_ignore_ascii_case(tool));
        let steps = match call {
            Call::Shell(script) if gated || script.contains("yonabe") => {
                shell::steps(script, cwd, &agent::project_variables())
            }
            _ => vec![],
        };
        if steps.iter().filter_map(our_arguments).any(|args| args.starts_with(&["plan", "approve"]))
        {
            return Need::Refusal(tr!(
                "yonabe: only the person can approve a plan. Show them the plan and ask.",
                "yonabe: 計画を承認できるのはユーザーだけです。計画を示して承認を求めてください。"
            ));
        }
        let projects = if gated { self.projects_written(call, &steps, cwd) } else { vec![] };
        match steps.iter().find_map(|step| self.queueing(step)) {
            then_ask if !projects.is_empty() => Need::Plan { projects, then_ask },
            Some(question) => Need::Consent(question),
            None => Need::Nothing,
        }
    }

    /// Tells the agent, and the person who reads along, how to go on.
    pub fn denial(&self, subject: &Subject, project: &Path) -> String {
        let command = match subject {
            Subject::Item(id) => format!("yonabe plan approve {id}"),
            Subject::Conversation(session) => {
                format!("yonabe plan approve --session {}", plain::headline(session, 100))
            }
        };
        let place = project.display();
        if self.config.gate.approve_on == ApproveOn::Manual || project != self.root() {
            return tr!(
                "yonabe: there is no approved plan for this work in {place}, so edits are held. \
                 Reading and running tests still work. Present your plan and stop; do not work \
                 around this. The person approves it by running `{command}` in that folder, in a \
                 terminal of their own.",
                "yonabe: {place} でのこの作業には承認済みの計画がないため、編集を止めています。\
                 読み取りとテストの実行はできます。回避せず、計画を示して待ってください。\
                 ユーザーは、別のターミナルでそのフォルダから `{command}` \
                 を実行すると承認できます。"
            );
        }
        tr!(
            "yonabe: there is no approved plan for this work, so edits are held. Reading and \
             running tests still work. Do not work around this: enter plan mode, write the plan, \
             and present it with ExitPlanMode. The person can switch to plan mode with Shift+Tab, \
             run `{command}` in another terminal, or start again with `yonabe start --no-plan`.",
            "yonabe: この作業には承認済みの計画がないため、編集を止めています。\
             読み取りとテストの実行はできます。回避せず、プランモードに入って計画を書き、\
             ExitPlanMode で提示してください。ユーザーは Shift+Tab でプランモードに切り替えるか、\
             別のターミナルで `{command}` を実行するか、`yonabe start --no-plan` \
             で起動し直せます。"
        )
    }

    fn root(&self) -> PathBuf {
        root_around(self.folder).unwrap_or_else(|| files::resolve(self.folder))
    }

    fn projects_written(&self, call: &Call, steps: &[Step], cwd: &Path) -> Vec<PathBuf> {
        let root = self.root();
        let is_note = |path: &Path| {
            let more = self.launch.map_or(&[][..], |launch| &launch.note_folders);
            home::is_own_note(path, &root, more)
                || path.extension().is_some_and(|end| end == "md")
                    && path == files::resolve(&self.config.plan_file(self.paths))
        };
        let mut projects = match call {
            Call::WriteFile(path) => match files::resolve(&cwd.join(path)) {
                path if is_note(&path) => vec![],
                path if path.starts_with(&root) => vec![root.clone()],
                // One project's approval opens nothing in another.
                path => vec![root_around(&path).unwrap_or(root.clone())],
            },
            Call::Shell(_) => {
                let owner = |path: PathBuf| match path.starts_with(&root) {
                    true => Some((root.clone(), path)),
                    // A clone in a temporary folder is an experiment, not a project.
                    false => Some((
                        root_around(&path)
                            .filter(|other| !is_temporary(other) || cwd.starts_with(other))?,
                        path,
                    )),
                };
                let mut output = BuildOutput::default();
                let written = steps.iter().flat_map(writes::of).filter_map(owner);
                written
                    .filter(|(root, path)| !is_note(path) && !output.covers(root, path))
                    .map(|(root, _)| root)
                    .collect()
            }
            Call::ProposePlan(_) => vec![],
            Call::Other => vec![root.clone()],
        };
        projects.dedup();
        projects
    }

    /// What to show the person if `step` queues a task: its commands will run unattended.
    fn queueing(&self, step: &Step) -> Option<String> {
        let args = our_arguments(step).filter(|args| !args.contains(&"--help"))?;
        match args[..] {
            ["queue", "add", ..] | ["run", ..] => {}
            ["queue", "import" | "edit", ..] | ["brief", ..] | ["project", "add", ..] => {
                let command =
                    plain::head(&plain::inert(&shell_words::join(&args)), 2000).into_owned();
                return Some(tr!(
                    "yonabe: allow this? It can queue commands that will run unattended, as \
                     you.\n{command}",
                    "yonabe: 許可しますか？ 無人で、\
                     あなたの権限で実行されるコマンドを登録できる操作です。\n{command}"
                ));
            }
            _ => return None,
        }
        let mut args: Vec<String> = args.into_iter().map(String::from).collect();
        let check = take_flag(&mut args, "--check").pop();
        let setup = take_flag(&mut args, "--setup").pop();
        let repo = take_flag(&mut args, "--repo")
            .pop()
            .map(|name| self.config.folder_of(&name))
            .unwrap_or_default();
        let defaults = step
            .cwd
            .as_ref()
            .and_then(|cwd| self.config.project_defaults(&Checkout::around(&cwd.join(repo))?).ok())
            .unwrap_or_default();
        let show = |command: Option<String>| {
            command.map_or(tr!("(none)", "（なし）"), |command| {
                plain::head(&plain::inert(&command), 2000).into_owned()
            })
        };
        let check = show(check.or(defaults.check));
        let setup = show(setup.or(defaults.setup));
        Some(tr!(
            "yonabe: queue this task? These will run unattended, as you.\ncheck: {check}\nsetup: \
             {setup}",
            "yonabe: このタスクを登録しますか？ 次のコマンドが無人で、\
             あなたの権限で実行されます。\nチェック: {check}\nセットアップ: {setup}"
        ))
    }
}

fn our_arguments(step: &Step) -> Option<Vec<&str>> {
    let Action::Run(words) = &step.action else { return None };
    words[0]
        .starts_with("yonabe")
        .then(|| words[1..].iter().map(String::as_str).filter(|word| *word != "--json").collect())
}

/// The top of the working tree around a path that need not exist. A home folder that is kept in
/// git is no project.
fn root_around(path: &Path) -> Option<PathBuf> {
    let root = Checkout::around(path.ancestors().find(|folder| folder.is_dir())?)?.root;
    std::env::home_dir().is_none_or(|home| files::resolve(&home) != root).then_some(root)
}

fn is_temporary(path: &Path) -> bool {
    [std::env::temp_dir(), "/tmp".into()]
        .iter()
        .any(|folder| path.starts_with(files::resolve(folder)))
}
