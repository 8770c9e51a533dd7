//! The lines in a check's output that tell why it failed.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde::{Deserialize, Serialize};

const MAX_CLUES_OF_A_KIND: usize = 10;
const MAX_LINE_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Sign {
    ShellSyntax,
    NoProgram,
    NoModule,
    NoInstall,
    NoFile,
    Watching,
    BuildError,
    /// A slip in the code that was run, which no new feature would mend.
    Slip,
    Undefined,
    /// A linter, a type checker or a target of make has failed.
    Complaint,
    /// The code under test has taken its runner down with it.
    Crash,
    Killed,
}

/// A pattern's first group is the name of what is missing.
const SIGNS: &[(Sign, &str)] = &[
    (Sign::ShellSyntax, r"^(\S+): (?:-c: )?(?:line )?\d+: (?:[Ss]yntax error|[Bb]ad substitution)"),
    (Sign::ShellSyntax, r"^(\S+): \d+: \w+: Illegal option"),
    (Sign::NoProgram, r"^\S+: (?:(?:line )?\d+: )?(?:exec: )?(.+?): (?:command )?not found$"),
    (Sign::NoProgram, r"^(?:make(?:\[\d+\])?|\S*env): [‘']?(\S+?)[’']?: No such file or directory"),
    (
        Sign::NoProgram,
        r"^\S+: (?:line )?\d+: (\S+): (?:No such file or directory|Permission denied)$",
    ),
    (Sign::NoProgram, r"^\S+: \d+: \.: cannot open (\S+/activate)"),
    (Sign::NoProgram, r#"Command "(\S+)" not found"#),
    (Sign::NoProgram, r"Failed to spawn: `(\S+)`"),
    (Sign::NoModule, r"No module named '?([\w.]+)"),
    (Sign::NoModule, r#"(?:Cannot find (?:module|package)|resolve import) ['"]([@\w][^'"]*)['"]"#),
    (
        Sign::NoInstall,
        r"^error: (?:no such command|no matching package|failed to (?:download|get))",
    ),
    (Sign::NoInstall, r"^error: (?:rustup could not choose|toolchain .* not installed|linker `)"),
    (Sign::NoInstall, r"missing go\.sum entry|module lookup disabled|^go: .*dial tcp"),
    (Sign::NoInstall, r"Executable doesn't exist at|npx canceled due to missing packages"),
    (Sign::NoInstall, r"^npm (?:error|ERR!) (?:could not determine executable|network|code E[AN])"),
    (Sign::NoInstall, r"pytest\S*: error: unrecognized arguments|Missing required plugins"),
    (Sign::NoInstall, r"Could not resolve dependencies|could not be resolved: "),
    (Sign::NoFile, r"No rule to make target|[Mm]issing script|No such file|cannot open|not found"),
    (Sign::NoFile, r"[Nn]o tests? (?:files )?(?:found|ran)|no test target named|[Cc]ould not find"),
    (Sign::Watching, r"(?i)(?:waiting|watching) for (?:file )?changes|^Watch Usage"),
    (Sign::BuildError, r"\berror (?:TS|CS)\d+|error: cannot find symbol|COMPILATION ERROR"),
    (Sign::BuildError, r"^(?:E +)?(?:ImportError|ModuleNotFoundError)\b|^error\[E\d+\]"),
    (Sign::BuildError, r"Cannot find (?:module|package)|does not provide an export named"),
    (Sign::BuildError, r"\.go:\d+:\d+: .*undefined|undefined reference to|Unresolved reference"),
    (Sign::BuildError, r"\.java:\d+: error: |\[attr-defined\]|\[import-not-found\]"),
    (Sign::Slip, r"\b(?:IndentationError|TabError|PARSE_ERROR)\b|Transform failed|^E +fixture '"),
    (Sign::Slip, r"SyntaxError: (?:[^TN]|$)|\.go:\d+:\d+: (?:syntax error|expected |missing ')"),
    (Sign::Slip, r"^error: (?:expected |unexpected |mismatched closing|.*unclosed delimiter)"),
    (Sign::Slip, r"\.go:\d+:\d+: .*(?:imported and not used|declared and not used)"),
    (Sign::Slip, r"^\S+: (?:line )?\d+: [Ss]yntax error|\berror TS1\d{3}:"),
    (Sign::Undefined, r"(?:NameError: name|ReferenceError:) '?(\w+)'? is not defined"),
    (Sign::Complaint, r"^make\S*: \*\*\* \[(?:.*: )?(\S+)\]"),
    (Sign::Complaint, r"^(Found|✖) \d+ (?:errors?|problems? \([1-9])"),
    (Sign::Complaint, r"(?i)^(would reformat|diff in |error: could not compile)"),
    (Sign::Complaint, r"\b(error TS)\d+"),
    (Sign::Complaint, r"^\S+\.py:\d+:\d+: ([EFW]\d+) "),
    (Sign::Crash, r"process\.exit called with|Segmentation fault|^Fatal Python error"),
    (Sign::Killed, r"signal[=:] ?'?SIGKILL|^\+{5,} Timeout \+|worker 'gw\d+' crashed"),
    (Sign::Killed, r"\(signal: 9, SIGKILL|^make.*\] (?:Killed|Error 137)$|^Killed$"),
];

static ANY_SIGN: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SIGNS.iter().map(|(_, pattern)| pattern)).expect("tested"));

/// Each with the name of what is missing, or else whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Clues(Vec<(Sign, String)>);

impl Clues {
    pub fn read(&mut self, line: &str) {
        let line = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
        if !ANY_SIGN.is_match(line) {
            return;
        }
        for (sign, pattern) in ANY_SIGN.matches(line).into_iter().map(|index| SIGNS[index]) {
            if self.of(sign).count() < MAX_CLUES_OF_A_KIND {
                let name = Regex::new(pattern).ok().and_then(|found| found.captures(line)?.get(1));
                self.0.push((sign, name.map_or(line, |name| name.as_str()).trim().into()));
            }
        }
    }

    pub fn has_build_error(&self) -> bool {
        self.has(Sign::BuildError)
    }

    pub fn has_crash(&self) -> bool {
        self.has(Sign::Crash)
    }

    pub fn has_kill(&self) -> bool {
        self.has(Sign::Killed)
    }

    /// Whether a file, a target or a test that the check names was not there.
    pub fn lacks_a_file(&self) -> bool {
        self.has(Sign::NoFile)
    }

    /// Whether something other than a test has failed here, and not in `earlier`.
    pub fn complains_beyond(&self, earlier: &Self) -> bool {
        let is_old = |complaint| earlier.of(Sign::Complaint).any(|old| old == complaint);
        !self.of(Sign::Complaint).all(is_old)
    }

    pub fn missing_programs(&self) -> impl Iterator<Item = &str> {
        self.of(Sign::NoProgram)
    }

    /// What Python or JavaScript could not find a value for.
    pub fn undefined_names(&self) -> impl Iterator<Item = &str> {
        self.of(Sign::Undefined)
    }

    /// A line on a syntax error or the like.
    pub fn slip(&self) -> Option<&str> {
        self.of(Sign::Slip).next()
    }

    pub(super) fn has(&self, sign: Sign) -> bool {
        self.of(sign).next().is_some()
    }

    pub(super) fn of(&self, sign: Sign) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(found, _)| *found == sign).map(|(_, text)| text.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_missing_is_named() {
        for (line, sign, name) in [
            ("/bin/sh: 1: pytset: not found", Sign::NoProgram, "pytset"),
            ("ci.sh: line 3: jest: command not found", Sign::NoProgram, "jest"),
            ("make: vitest: No such file or directory", Sign::NoProgram, "vitest"),
            ("/usr/bin/env: ‘node’: No such file or directory", Sign::NoProgram, "node"),
            ("E   ModuleNotFoundError: No module named 'shop.cart'", Sign::NoModule, "shop.cart"),
            ("Error: Cannot find module '@acme/ui/button'", Sign::NoModule, "@acme/ui/button"),
        ] {
            let mut clues = Clues::default();
            clues.read(line);
            assert_eq!(clues.of(sign).collect::<Vec<_>>(), [name], "{line}");
        }
    }

    #[test]
    fn a_missing_export_is_no_slip() {
        let mut clues = Clues::default();
        clues.read("SyntaxError: The requested module './a.js' does not provide an export named");
        assert!(clues.has_build_error() && clues.slip().is_none());
        clues.read("E   SyntaxError: invalid syntax");
        assert!(clues.slip().is_some());
    }
}
