//! The person's pre-push hook. It runs the branch's code, so it is treated like a check.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use shell_words::quote;

use crate::exec::Policy;
use crate::night::slice::context::SliceContext;
use crate::night::slice::{confine, prove};
use crate::proof::Prover;
use crate::system::files;
use crate::system::git::Git;
use crate::task::{Branch, Task};
use crate::text::{Message, message, plain, tr};
use crate::workspace::clone_config::{Settings, without_login};
use crate::workspace::git_dir;

/// What git tells such a hook.
pub struct Push<'a> {
    pub remote: &'a str,
    pub url: &'a str,
    pub update: &'a str,
}

/// A folder of hooks, and its place in a checkout. Many find the project from their own path.
struct Hooks {
    theirs: PathBuf,
    place: PathBuf,
    /// The file to which the hook links, and its place in a checkout.
    linked: Option<(PathBuf, PathBuf)>,
}

/// What the hook says against the branch's head, in a clean checkout of that.
pub fn refusal(
    context: &SliceContext,
    task: &Task,
    branch: &Branch,
    push: &Push,
) -> Result<Option<Message>> {
    let Some(hooks) = Hooks::of(&task.checkout())? else { return Ok(None) };
    context.night.say(task, &tr!("running your pre-push hook", "pre-push フックを実行します"));
    let mut scope = confine::scope_for_a_hook(context, task, &branch.base)?;
    let source = hooks.with_scripts(&hooks.theirs);
    let sources = hooks.linked.iter().map(|(real, _)| real.as_path()).chain([source]);
    scope.check_policy =
        scope.check_policy.take().map(|policy| sources.fold(policy, Policy::reading));
    scope.environment.set("GIT_LFS_SKIP_PUSH", "1");
    scope.environment.set("GIT_SSH_COMMAND", Git::at(&task.repo).quiet_ssh()?);
    let script = hooks.script(&branch.name, push);
    let prover = Prover { check: &script, ..prove::prover(context, task, scope) };
    let run = prover.check("the pre-push hook", &branch.head)?.run;
    let output = plain::tail(&run.output, 1500);
    Ok((!run.passed()).then(|| {
        message!(
            "your pre-push hook {}: {output}",
            "pre-push フックが通りません（{}）: {output}",
            run.result()
        )
    }))
}

impl Hooks {
    /// `None` if there is no pre-push hook, or only the one that LFS installs.
    fn of(checkout: &Path) -> Result<Option<Self>> {
        let git = Git::at(checkout);
        let settings = Settings::of(&git)?;
        let common_dir = git_dir::common_dir(&git)?;
        let theirs = settings.hooks_folder(&common_dir);
        let theirs = theirs.unwrap_or(checkout.join(settings.hooks_path().unwrap_or_default()));
        let theirs = files::resolve(&theirs);
        let hook = theirs.join("pre-push");
        let is_program = hook.metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0);
        let text = std::fs::read_to_string(&hook).unwrap_or("a compiled program".into());
        let is_idle = |line: &str| {
            ["", "git lfs pre-push \"$@\""].contains(&line)
                || ["#", "command -v git-lfs"].iter().any(|start| line.starts_with(start))
        };
        if !is_program || text.lines().map(str::trim).all(is_idle) {
            return Ok(None);
        }
        let place = match theirs.strip_prefix(&common_dir) {
            Ok(within) => Path::new(".git").join(within),
            Err(_) => theirs.strip_prefix(checkout).unwrap_or(&theirs).into(),
        };
        let linked = Some(files::resolve(&hook)).filter(|real| *real != hook);
        let linked =
            linked.map(|real| (real.clone(), real.strip_prefix(checkout).unwrap_or(&real).into()));
        Ok(Some(Self { theirs, place, linked }))
    }

    /// It copies the person's hook after setup, over any that the branch has or installs.
    fn script(&self, branch: &str, push: &Push) -> String {
        let path = |path: &Path| quote(&Path::new(".").join(path).to_string_lossy()).into_owned();
        let [from, to] = [&self.theirs, &self.place].map(|it| path(self.with_scripts(it)));
        let mut copy = format!(
            "mkdir -p {to}; rm -f {to}/pre-push {}; cp -RLn {from}/. {to}; ",
            path(&self.place.join("pre-push"))
        );
        if let Some([real, place]) = self.linked.as_ref().map(|(real, place)| [real, place]) {
            let [from, to] = [real, place].map(|it| path(it));
            let mut link = to.clone();
            if place.is_relative() {
                copy += &format!("mkdir -p \"$(dirname {to})\"; rm -f {to}; cp {from} {to}; ");
                link.insert_str(0, "\"$PWD\"/");
            }
            copy += &format!("ln -sf {link} {}; ", path(&self.place.join("pre-push")));
        }
        let is_copied = self.place.is_relative() && self.place.file_name().is_some();
        let name = format!("refs/heads/{branch}");
        format!(
            "git update-ref {0} HEAD && git symbolic-ref HEAD {0}; {1}printf %s {2} | {3} {4}",
            quote(&name),
            if is_copied { &copy } else { "" },
            quote(push.update),
            path(&self.place.join("pre-push")),
            shell_words::join([push.remote, &without_login(push.url)]),
        )
    }

    /// Husky's hooks are in `_`, and start the scripts beside that.
    fn with_scripts<'a>(&self, folder: &'a Path) -> &'a Path {
        let is_nested = self.place.ends_with("_") && self.place.iter().count() > 1;
        folder.parent().filter(|_| is_nested).unwrap_or(folder)
    }
}
