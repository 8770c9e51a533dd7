//! Telling a check that cannot run from one that is red, by its command and what it printed.

use anyhow::Result;

use super::clues::Sign;
use super::results::CheckResult;
use crate::agent::{Detail, Fault, FaultKind, Obstacle};
use crate::system::git::Git;
use crate::text::plain;

/// Programs and modules that nobody's task is to write.
const TOOLS: &str = "python python3 pytest py.test tox nox uv poetry pip coverage mypy ruff \
    flake8 black pylint pyright node npm npx pnpm yarn bun deno jest vitest mocha playwright tsc \
    tsx eslint prettier biome react-scripts go gofmt golangci-lint gotestsum cargo rustc make \
    just cmake ctest cc gcc g++ clang java javac mvn gradle dotnet ruby bundle rspec php composer \
    phpunit docker bats shellcheck jq bash source [[";
const INSTALL_FOLDERS: [&str; 4] = [".venv/", "venv/", "node_modules/", "vendor/bin/"];
const MANIFESTS: [&str; 6] = [
    "*package.json",
    "*pyproject.toml",
    "*requirements*.txt",
    "*setup.py",
    "*setup.cfg",
    "*Pipfile",
];

/// A run of a check, and what it was run for.
pub struct Attempt<'a> {
    pub command: &'a str,
    pub result: &'a CheckResult,
    pub repo: &'a Git,
    pub commit: &'a str,
    /// The task in the person's words. It may write what they name.
    pub task: &'a str,
    /// A test file has failed to load that the person has not excused.
    pub must_load: bool,
    /// Whether a path is a part of the check, and not of the code that it judges.
    pub is_its_script: &'a dyn Fn(&str) -> bool,
}

impl Attempt<'_> {
    /// Why no change to the repository would make the check pass, if that is so.
    pub fn fault(&self) -> Result<Option<Fault>> {
        let run = self.result.run.clone();
        let detail = |obstacle| Detail::CannotRun { obstacle, run: run.into() };
        Ok(self.obstacle()?.map(|obstacle| Fault::new(FaultKind::Check, detail(obstacle))))
    }

    pub fn obstacle(&self) -> Result<Option<Obstacle>> {
        let CheckResult { run, clues, tests, .. } = self.result;
        if run.passed() {
            return Ok(None);
        }
        if run.timed_out {
            return Ok(Some(if clues.has(Sign::Watching) {
                Obstacle::Watches
            } else {
                Obstacle::TooSlow
            }));
        }
        if let Some(character) = pasted_character(self.command) {
            return Ok(Some(Obstacle::Character(character)));
        }
        // With exit code 127, the check itself has ended for want of the program.
        if !tests.is_empty() && run.exit_code != Some(127) {
            return if self.must_load { self.missing_dependency() } else { Ok(None) };
        }
        let is_the_check =
            |file: &str| ["sh", "/bin/sh"].contains(&file) || (self.is_its_script)(file);
        if clues.of(Sign::ShellSyntax).any(is_the_check) {
            return Ok(Some(Obstacle::ShellSyntax));
        }
        if let Some(program) = clues.of(Sign::NoProgram).find(|name| self.must_be_installed(name)) {
            return Ok(Some(match program {
                "source" | "[[" => Obstacle::ShellSyntax,
                _ => Obstacle::NotInstalled(plain::head(program, 200).into()),
            }));
        }
        for script in clues.of(Sign::NoProgram).filter(|path| (self.is_its_script)(path)) {
            let blob = format!("{}:{}", self.commit, script.trim_start_matches("./"));
            if self.repo.ask(&["cat-file", "-e", &blob])?.is_some() {
                return Ok(Some(Obstacle::CannotStart(script.into())));
            }
        }
        let said = clues.of(Sign::NoInstall).next().map(|line| Obstacle::Said(line.into()));
        Ok(self.missing_dependency()?.or(said))
    }

    fn missing_dependency(&self) -> Result<Option<Obstacle>> {
        for module in self.result.clues.of(Sign::NoModule) {
            if self.is_dependency(module)? {
                return Ok(Some(Obstacle::NotInstalled(module.into())));
            }
        }
        Ok(None)
    }

    fn must_be_installed(&self, program: &str) -> bool {
        if program.contains('/') {
            // In the output, a path into the checkout has been made relative.
            let is_elsewhere =
                program.starts_with('/') && self.result.run.output.contains(&format!(" {program}"));
            return is_elsewhere || INSTALL_FOLDERS.iter().any(|folder| program.contains(folder));
        }
        // In a test script, it may be a function that the task is to write.
        let is_the_checks_own = self.result.run.exit_code == Some(127)
            || has_word(self.command, program)
            || self.result.run.output.contains("Error 127");
        is_tool(program) || is_the_checks_own && !has_word(self.task, program)
    }

    /// Whether `module` is a tool, a dependency that a manifest lists, or the project itself.
    fn is_dependency(&self, module: &str) -> Result<bool> {
        let package = match module.strip_prefix('@') {
            Some(_) => module.splitn(3, '/').take(2).collect::<Vec<_>>().join("/"),
            None => module.split('/').next().unwrap_or(module).into(),
        };
        // Python names the first part that it cannot find, so with a dot the package is there.
        if package.contains('.') || package.starts_with("@/") {
            return Ok(false);
        }
        let name = package.replace(['-', '_'], "[-_]");
        let listed = format!(r#"(^|["'])(py|python-)?{name}(["' <>=~!;[]|$)"#);
        let search = [&["grep", "-hiE", &listed, self.commit, "--"], &MANIFESTS[..]].concat();
        let in_src = format!("{}:src/{package}/__init__.py", self.commit);
        // The project's own name may stand for a module that is yet to be written.
        let is_own = |line: &str| {
            ["name", "packages", "modules"].iter().any(|key| has_word(&line.replace('-', " "), key))
        };
        let lines = self.repo.ask(&search)?.unwrap_or_default();
        Ok(is_tool(&package)
            || self.repo.ask(&["cat-file", "-e", &in_src])?.is_some()
            || !lines.lines().all(is_own))
    }
}

fn is_tool(name: &str) -> bool {
    TOOLS.split(' ').any(|tool| tool == name)
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).any(|part| part == word)
}

/// What a web page or a word processor has put in place of a space, a hyphen or a quote.
fn pasted_character(command: &str) -> Option<char> {
    let mut quote = None;
    let mut last = ' ';
    command.chars().find(|&c| {
        let starts_a_word = std::mem::replace(&mut last, c) == ' ';
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
        let is_space = c.is_whitespace() && !c.is_ascii() || "\u{200b}\u{feff}".contains(c);
        quote.is_none() && (is_space || starts_a_word && "–—−‘“".contains(c))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_character_counts_only_outside_quotes() {
        for (command, expected) in [
            ("grep -qx\u{a0}hello a", Some('\u{a0}')),
            ("pytest –q", Some('–')),
            ("grep “hello” a", Some('“')),
            ("grep '10\u{a0}km – far' a", None),
            ("test -f 1–2.txt", None),
        ] {
            assert_eq!(pasted_character(command), expected, "{command}");
        }
    }
}
