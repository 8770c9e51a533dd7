//! The commands and redirections in a line of shell, as far as they are plain without running it.

use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser, Tree};

use crate::system::checkout::Checkout;
use crate::system::files;

/// Stands for a value that is known only when the line runs.
pub const UNKNOWN: char = '\u{fffc}';
/// What a longer line writes is decided in its first part, as with a long here-document.
const MAX_BYTES: usize = 256 << 10;
const MAX_NESTING: usize = 8;

/// With `run` or `exec`, these are wrappers too.
const TOOL_RUNNERS: [&str; 4] = ["uv", "poetry", "pnpm", "bundle"];
/// Programs that run the rest of their arguments, each with its flags that take a value.
const WRAPPERS: &[(&str, &[&str])] = &[
    ("sudo", &["-u", "-g"]),
    ("env", &["-u", "-C"]),
    ("command", &[]),
    ("builtin", &[]),
    ("exec", &[]),
    ("nohup", &[]),
    ("time", &[]),
    ("nice", &["-n"]),
    ("stdbuf", &[]),
    ("timeout", &["-s", "-k"]),
    ("xargs", &["-I", "-n", "-P", "-L", "-d", "-a", "-s"]),
    ("npx", &["-p"]),
    ("bunx", &[]),
    ("uvx", &[]),
];

#[derive(Debug)]
pub struct Step {
    /// `None` after a `cd` to a place that is not plain.
    pub cwd: Option<PathBuf>,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    /// A program, by its bare name, and its arguments.
    Run(Vec<String>),
    /// Output is redirected to this word.
    Redirect(String),
}

impl Step {
    /// Where `word` leads. A part that is not plain, such as `$name` in `src/$name`, stays a name.
    pub fn path(&self, word: &str) -> Option<PathBuf> {
        let word =
            Path::new(Some(word).filter(|word| !word.is_empty() && !word.starts_with(UNKNOWN))?);
        let whole = if word.is_absolute() { word.into() } else { self.cwd.as_ref()?.join(word) };
        Some(files::resolve(&whole))
    }
}

/// The steps of `script` in order, those inside substitutions and `sh -c` included. Of our
/// variables, its shell is taken to have `HOME` and those in `inherited`.
pub fn steps(script: &str, cwd: &Path, inherited: &[&str]) -> Vec<Step> {
    Reader::of(script, cwd, inherited).steps
}

/// Each command of `script` as it is written, those inside substitutions and `sh -c` included.
pub fn commands(script: &str) -> Vec<String> {
    Reader::of(script, "/".as_ref(), &[]).written
}

pub fn parse(script: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(&script[..script.floor_char_boundary(MAX_BYTES)], None)
}

struct Reader<'a> {
    steps: Vec<Step>,
    /// The commands without the variables that are set for them.
    written: Vec<String>,
    variables: Vec<(String, String)>,
    inherited: &'a [&'a str],
}

impl<'a> Reader<'a> {
    fn of(script: &str, cwd: &Path, inherited: &'a [&'a str]) -> Self {
        let mut reader = Self { steps: vec![], written: vec![], variables: vec![], inherited };
        reader.read(script, Some(cwd.into()), 0);
        reader
    }

    fn read(&mut self, script: &str, cwd: Option<PathBuf>, nesting: usize) {
        let Some(tree) = parse(script) else { return };
        // Each subshell has its own folder, until the byte at which it ends.
        let mut folders = vec![(usize::MAX, cwd)];
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            folders.retain(|(end, _)| *end > node.start_byte());
            let cwd = folders.last().and_then(|(_, cwd)| cwd.clone());
            let field = |name| {
                node.child_by_field_name(name).map(|child| self.word(child, script, cwd.as_deref()))
            };
            match node.kind() {
                "subshell" | "command_substitution" | "process_substitution" => {
                    folders.push((node.end_byte(), cwd))
                }
                "variable_assignment" | "for_statement" => {
                    let variable = field("name").or(field("variable")).zip(field("value"));
                    self.variables.extend(variable);
                }
                "file_redirect" => {
                    let operator =
                        script[node.byte_range()].trim_start_matches(|c: char| c.is_ascii_digit());
                    let target = field("destination").filter(|target| {
                        !target.trim_end_matches('-').chars().all(|c| c.is_ascii_digit())
                            || !operator.starts_with(">&")
                    });
                    let writes = operator.starts_with(['>', '&'])
                        && node
                            .child_by_field_name("destination")
                            .is_some_and(|target| target.kind() != "process_substitution");
                    self.steps.extend(
                        target
                            .filter(|_| writes)
                            .map(|target| Step { cwd, action: Action::Redirect(target) }),
                    );
                }
                "heredoc_body" if is_fed_to_a_shell(node, script) && nesting < MAX_NESTING => {
                    self.read(&script[node.byte_range()], cwd, nesting + 1)
                }
                "command" => {
                    let mut cursor = node.walk();
                    let arguments = node
                        .children_by_field_name("argument", &mut cursor)
                        .map(|child| self.word(child, script, cwd.as_deref()));
                    let words = unwrapped(field("name").into_iter().chain(arguments).collect());
                    let start = node.child_by_field_name("name").unwrap_or(node).start_byte();
                    self.written.push(script[start..node.end_byte()].into());
                    if let (Some(moved), Some((_, current))) =
                        (self.run(words, cwd, nesting), folders.last_mut())
                    {
                        *current = moved;
                    }
                }
                _ => {}
            }
            let first_child = pending.len();
            pending.extend(node.named_children(&mut node.walk()));
            pending[first_child..].reverse();
        }
    }

    /// Notes a command. Returns the new folder if it is a `cd`.
    fn run(
        &mut self,
        words: Vec<String>,
        cwd: Option<PathBuf>,
        nesting: usize,
    ) -> Option<Option<PathBuf>> {
        let inner = match words.first()?.as_str() {
            "cd" | "pushd" => {
                let place =
                    words[1..].iter().find(|word| *word == "-" || !word.starts_with('-')).cloned();
                let step = Step { cwd, action: Action::Run(vec![]) };
                return Some(place.map_or(std::env::home_dir(), |place| {
                    step.path(&place).filter(|_| place != "-")
                }));
            }
            "sh" | "bash" | "zsh" | "dash" => words
                .iter()
                .skip_while(|word| {
                    word.starts_with("--") || !(word.starts_with('-') && word.contains('c'))
                })
                .nth(1)
                .cloned(),
            "eval" => Some(words[1..].join(" ")),
            _ => None,
        };
        match inner {
            Some(script) if nesting < MAX_NESTING => self.read(&script, cwd, nesting + 1),
            _ => self.steps.push(Step { cwd, action: Action::Run(words) }),
        }
        None
    }

    /// A word without its quotes, and with the variables that we know filled in.
    fn word(&self, node: Node, script: &str, cwd: Option<&Path>) -> String {
        let text = &script[node.byte_range()];
        let parts = || {
            node.named_children(&mut node.walk()).map(|part| self.word(part, script, cwd)).collect()
        };
        match node.kind() {
            "word" => {
                let word = shell_words::split(text).map_or(text.into(), |words| words.concat());
                files::expand_home(word.as_ref()).to_string_lossy().into()
            }
            "raw_string" => text.trim_matches('\'').into(),
            "ansi_c_string" => text[1..].trim_matches('\'').into(),
            "string_content" => text.replace("\\\"", "\""),
            "number" | "variable_name" => text.into(),
            "string" | "concatenation" | "command_name" => parts(),
            "command_substitution" if text == "$(pwd)" => self.variable("PWD", cwd),
            "command_substitution" if text.contains("git rev-parse --show-toplevel") => cwd
                .and_then(Checkout::around)
                .map_or(UNKNOWN.into(), |checkout| checkout.root.to_string_lossy().into()),
            // These list files from here.
            "command_substitution"
                if ["$(git ls-files", "$(git diff", "$(git grep", "$(find .", "$(grep "]
                    .iter()
                    .any(|start| text.starts_with(start)) =>
            {
                format!("./{UNKNOWN}")
            }
            "simple_expansion" | "expansion" => {
                self.variable(text.trim_matches(['$', '{', '}']), cwd)
            }
            _ => UNKNOWN.into(),
        }
    }

    fn variable(&self, name: &str, cwd: Option<&Path>) -> String {
        let assigned =
            self.variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone());
        let inherited = || match name {
            "PWD" => cwd.map(|cwd| cwd.to_string_lossy().into()),
            _ if name == "HOME" || self.inherited.contains(&name) => std::env::var(name).ok(),
            _ => None,
        };
        assigned.or_else(inherited).unwrap_or(UNKNOWN.into())
    }
}

fn is_fed_to_a_shell(heredoc: Node, script: &str) -> bool {
    let command =
        heredoc.parent().and_then(|redirect| redirect.parent()?.child_by_field_name("body"));
    command.is_some_and(|command| {
        ["sh", "bash", "zsh", "bash -s"].contains(&&script[command.byte_range()])
    })
}

/// Whether `word` can stand before the program of a command, as in `timeout 60` or `uv run`.
pub fn leads_up(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or(word);
    word.contains('=')
        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        || WRAPPERS.iter().any(|(wrapper, _)| *wrapper == name)
        || TOOL_RUNNERS.contains(&name)
        || ["run", "xvfb-run"].contains(&word)
}

/// Whether `args` have `letter` in a cluster such as `-pi.bak`, before any letter of `valued`,
/// which would take the rest as its value.
pub fn has_short_flag(args: &[impl AsRef<str>], letter: char, valued: &str) -> bool {
    let is_flag = |c: &char| c.is_ascii_alphanumeric() && !valued.contains(*c);
    let mut clusters = args.iter().filter_map(|arg| arg.as_ref().strip_prefix('-'));
    clusters.any(|cluster| cluster.chars().take_while(is_flag).any(|c| c == letter))
}

/// Whether `program` is a stream editor that `args` tell to rewrite its files.
pub fn edits_in_place(program: &str, args: &[impl AsRef<str>]) -> bool {
    match program {
        "sed" | "gsed" => {
            has_short_flag(args, 'i', "ef")
                || args.iter().any(|it| it.as_ref().starts_with("--in-place"))
        }
        "perl" | "ruby" => has_short_flag(args, 'i', "eEMmIr"),
        _ => false,
    }
}

/// The command that wrappers such as `sudo` and `xargs` run.
fn unwrapped(mut words: Vec<String>) -> Vec<String> {
    while let Some(program) = words.first_mut() {
        *program = program
            .rsplit('/')
            .next()
            .and_then(|name| name.split('@').next())
            .unwrap_or(program)
            .to_owned();
        let runs_a_tool = TOOL_RUNNERS.contains(&program.as_str());
        let program = program.clone();
        let second = words.get(1).map_or("", String::as_str);
        if runs_a_tool && (second == "exec" || second == "run" && program != "pnpm")
            || program.starts_with("python") && second == "-m"
        {
            words.drain(..2);
            continue;
        }
        let Some((_, valued)) = WRAPPERS.iter().find(|(name, _)| *name == program) else { break };
        if program == "command" && words.get(1).is_some_and(|flag| flag.eq_ignore_ascii_case("-v"))
        {
            break;
        }
        let mut start = 1;
        while let Some(word) = words.get(start).filter(|word| {
            word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=')
        }) {
            start += if valued.contains(&word.as_str()) { 2 } else { 1 };
        }
        words.drain(..start.min(words.len()));
        if program == "xargs" && !words.is_empty() {
            // What it reads are, as a rule, files from here.
            words.push(format!("./{UNKNOWN}"));
        }
    }
    words
}
