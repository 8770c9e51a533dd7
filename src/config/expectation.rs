//! A behaviour that a study looks for in each run, besides what its tests say.

use std::fmt;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::system::digest;
use crate::text::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Table", into = "Table")]
pub struct Expectation {
    pub subject: Subject,
    /// It is met if the subject is not found.
    pub never: bool,
    /// It makes the score, in place of the tests.
    pub gain: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A pattern for a command that the agent ran.
    Command(String),
    /// A glob for a file that it changed.
    File(String),
    /// A pattern for a line that it added.
    Diff {
        line: String,
        file: Option<String>,
    },
    Skill(String),
    /// A command that exits 0 in its copy.
    Shell(String),
    Rubric(String),
}

/// As it is written.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with a name, as in [expectations.NAME]")]
pub struct Table {
    pub command: Option<String>,
    pub file: Option<String>,
    pub diff: Option<String>,
    pub skill: Option<String>,
    pub shell: Option<String>,
    pub rubric: Option<String>,
    pub never: bool,
    pub gain: bool,
}

impl Subject {
    /// What was found is stored under this, so an expectation can be renamed or turned around.
    pub fn key(&self) -> String {
        digest::of(self)
    }
}

pub fn pattern(text: &str) -> Result<Regex, String> {
    Regex::new(text).map_err(|error| {
        let error = error.to_string();
        let cause = error.rsplit("error: ").next().unwrap_or_default();
        tr!(
            "`{text}` is no regular expression: {cause}",
            "`{text}` は正規表現ではありません: {cause}"
        )
    })
}

/// As in .gitignore: one with no slash matches at any depth, and a folder's matches its files.
pub fn glob(text: &str) -> Result<[GlobMatcher; 2], String> {
    if text.starts_with('!') {
        return Err(tr!(
            "`{text}` cannot start with `!`; to turn it around, set never = true",
            "`{text}` の先頭に `!` は使えません。逆にするには never = true を指定してください"
        ));
    }
    let text = text.trim_end_matches('/');
    let depth = if text.contains('/') { "" } else { "**/" };
    let text = text.trim_start_matches("./").trim_start_matches('/');
    let build = |end: &str| {
        let glob = GlobBuilder::new(&format!("{depth}{text}{end}")).literal_separator(true).build();
        glob.map(|glob| glob.compile_matcher()).map_err(|error| error.to_string())
    };
    Ok([build("")?, build("/**")?])
}

impl TryFrom<Table> for Expectation {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        let Table { command, file, diff, skill, shell, rubric, never, gain } = table;
        let texts = [&command, &file, &diff, &skill, &shell, &rubric];
        if texts.into_iter().flatten().any(|text| text.trim().is_empty()) {
            return Err(tr!("an expectation's text is empty", "期待の内容が空です"));
        }
        command.iter().chain(&diff).try_for_each(|text| pattern(text).map(drop))?;
        file.as_deref().map(glob).transpose()?;
        let change = match diff {
            Some(line) => Some(Subject::Diff { line, file }),
            None => file.map(Subject::File),
        };
        let mut subjects = [
            command.map(Subject::Command),
            change,
            skill.map(Subject::Skill),
            shell.map(Subject::Shell),
            rubric.map(Subject::Rubric),
        ]
        .into_iter()
        .flatten();
        match (subjects.next(), subjects.next()) {
            (Some(subject), None) => Ok(Self { subject, never, gain }),
            _ => Err(tr!(
                "an expectation has exactly one of command, file, diff, skill, shell and rubric",
                "期待には command、file、diff、skill、shell、rubric のどれか 1 つを指定します"
            )),
        }
    }
}

impl From<Expectation> for Table {
    fn from(Expectation { subject, never, gain }: Expectation) -> Self {
        let table = Self { never, gain, ..Self::default() };
        match subject {
            Subject::Command(text) => Self { command: Some(text), ..table },
            Subject::File(text) => Self { file: Some(text), ..table },
            Subject::Diff { line, file } => Self { diff: Some(line), file, ..table },
            Subject::Skill(text) => Self { skill: Some(text), ..table },
            Subject::Shell(text) => Self { shell: Some(text), ..table },
            Subject::Rubric(text) => Self { rubric: Some(text), ..table },
        }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [met, never] = match &self.subject {
            Subject::Command(text) => [
                tr!("it runs a command like `{text}`", "`{text}` に合うコマンドを実行する"),
                tr!("it runs no command like `{text}`", "`{text}` に合うコマンドを実行しない"),
            ],
            Subject::File(text) => [
                tr!("it changes `{text}`", "`{text}` を変更する"),
                tr!("it leaves `{text}` alone", "`{text}` を変更しない"),
            ],
            Subject::Diff { line, file } => {
                let to = file.as_ref().map(|file| tr!(" to `{file}`", "`{file}` に "));
                let to = to.unwrap_or_default();
                [
                    tr!("it adds a line like `{line}`{to}", "{to}`{line}` に合う行を追加する"),
                    tr!("it adds no line like `{line}`{to}", "{to}`{line}` に合う行を追加しない"),
                ]
            }
            Subject::Skill(name) => [
                tr!("it uses the skill {name}", "スキル {name} を使う"),
                tr!("it does not use the skill {name}", "スキル {name} を使わない"),
            ],
            Subject::Shell(text) => [
                tr!("`{text}` passes afterwards", "作業後に `{text}` が成功する"),
                tr!("`{text}` fails afterwards", "作業後に `{text}` が失敗する"),
            ],
            Subject::Rubric(text) => [
                tr!("a model agrees that \"{text}\"", "モデルが「{text}」と判定する"),
                tr!("a model denies that \"{text}\"", "モデルが「{text}」ではないと判定する"),
            ],
        };
        out.write_str(if self.never { &never } else { &met })
    }
}
