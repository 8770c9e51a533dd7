//! Writing a change as a task's folder.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::change::Change;
use super::recipe::Recipe;
use super::sources::Source;
use crate::agent;
use crate::study::tasks::copy::{SETUP, SOLUTION};
use crate::study::tasks::{self, BUNDLE, verify};
use crate::system::files;
use crate::system::git::Git;

const SOLVE: &str = "#!/bin/sh\ngit apply --whitespace=nowarn \"$(dirname \"$0\")/change.patch\"\n";

/// A bare repository that borrows the person's objects, so that nothing is written to theirs.
pub struct Scratch(Git);

impl Scratch {
    pub fn beside(repository: &Git, folder: &Path) -> Result<Self> {
        files::create_private_dir(folder)?;
        let git = Git::at(folder);
        let format = repository.run(&["rev-parse", "--show-object-format"])?;
        git.run(&[
            "init",
            "-q",
            "--bare",
            "--template=",
            "-b",
            "main",
            &format!("--object-format={format}"),
        ])?;
        let objects =
            repository.run(&["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
        files::write_atomically(&folder.join("objects/info/alternates"), objects)?;
        // Projects often keep their tests out of archives.
        files::write_atomically(
            &folder.join("info/attributes"),
            "* -export-ignore -export-subst\n",
        )?;
        Ok(Self(Git::pinned(folder, folder)))
    }

    /// All of a task but its lists of tests.
    pub fn write(
        &self,
        folder: &Path,
        source: &Source,
        change: &Change,
        recipe: &Recipe,
        origin: &Git,
    ) -> Result<()> {
        let git = &self.0;
        let place = |name: &str| folder.join(name).to_string_lossy().into_owned();
        let has_tests = !recipe.command.is_empty();
        let has_solution = source.base != source.head;
        let quoted = |command: &str| shell_words::quote(command).into_owned();
        let mut context = json!(recipe);
        context["command"] = quoted(&recipe.command).into();
        context["setup"] = recipe.setup.as_deref().map(quoted).into();
        context["removed"] = shell_words::join(change.removed_tests()).into();
        context["manifests"] = shell_words::join(recipe.manifests).into();
        let render = |template| {
            minijinja::Environment::new()
                .render_str(template, minijinja::value::Serde(&context))
                .map(|text| text + "\n")
        };
        for (name, text) in [
            (verify::SCRIPT, Some(render(include_str!("test.sh"))?).filter(|_| has_tests)),
            ("tests/grade.py", has_tests.then(|| include_str!("grade.py").into())),
            ("environment/Dockerfile", Some(render(include_str!("Dockerfile"))?)),
            (SETUP, recipe.setup.as_ref().map(|setup| format!("#!/bin/sh\n{setup}\n"))),
            (SOLUTION, has_solution.then(|| SOLVE.into())),
            (tasks::FILE, Some(description(source, origin)?)),
        ] {
            let Some(text) = text else { continue };
            files::write_atomically(&folder.join(name), text)?;
            fs::set_permissions(
                folder.join(name),
                Permissions::from_mode(if name.ends_with(".sh") { 0o755 } else { 0o644 }),
            )?;
        }
        let is_skill = |path: &str| {
            agent::layouts(|layout| layout.skill_folders)
                .any(|skills| Path::new(path).starts_with(skills))
        };
        git.run(&[
            "update-ref",
            "refs/heads/main",
            &self.commit_of(&source.base, |path| !is_skill(path))?,
        ])?;
        git.run(&["bundle", "create", "-q", &place(BUNDLE), "main"])?;
        if has_tests {
            let hidden = self.commit_of(&source.head, |it| change.hides(it) && !is_skill(it))?;
            git.run(&["archive", "--format=tar", "-o", &place("tests/hidden.tar"), &hidden])?;
        }
        if !has_solution {
            return Ok(());
        }
        for file in change.inline_tests() {
            files::write_atomically(
                &folder.join(verify::INLINE).join(&file.path),
                file.new_text(),
            )?;
        }
        let solved = self.commit_of(&source.head, |path| !is_skill(path))?;
        let mut patch =
            Git::output(&mut git.command(&["diff-tree", "-p", "--binary", "main", &solved]))?
                .or_error("git diff-tree")?;
        std::io::copy(&mut patch.stdout, &mut File::create(folder.join("solution/change.patch"))?)?;
        Ok(())
    }

    /// A commit with no parent and some of the files of `commit`. The same files give the same
    /// commit.
    fn commit_of(&self, commit: &str, is_kept: impl Fn(&str) -> bool) -> Result<String> {
        let git = &self.0;
        let entries = git.list(&["ls-tree", "-r", "-z", commit])?;
        let kept = entries
            .iter()
            .filter(|entry| entry.split_once('\t').is_some_and(|(_, path)| is_kept(path)));
        git.run(&["read-tree", "--empty"])?;
        git.run_with_input(
            &["update-index", "-z", "--index-info"],
            &kept.map(|entry| format!("{entry}\0")).collect::<String>(),
        )?;
        let who = "yonabe <yonabe@localhost> 1000000000 +0000";
        let text =
            format!("tree {}\nauthor {who}\ncommitter {who}\n\nStart\n", git.run(&["write-tree"])?);
        git.run_with_input(&["hash-object", "-t", "commit", "-w", "--stdin"], &text)
    }
}

fn description(source: &Source, origin: &Git) -> Result<String> {
    let seconds =
        origin.run(&["log", "-1", "--no-show-signature", "--format=%ct", &source.base])?.parse()?;
    let mut metadata = json!({
        "source_repository": origin.folder(),
        "base_commit": source.base,
        "base_time": Timestamp::from_second(seconds)?,
        "solution_commit": source.head,
    });
    if let Some(id) = &source.night_task {
        metadata["night_task"] = json!(id);
    }
    Ok(toml::to_string(&json!({
        "schema_version": "1.1",
        "task": {"name": format!("mined/{}", source.id)},
        "metadata": metadata,
        "agent": {"timeout_sec": 1800.0},
        "verifier": {"timeout_sec": 1800.0},
    }))?)
}
