//! All output. Data goes to stdout and notes to stderr, and no stored text can drive the terminal.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::progress;
pub use super::table::{indented, table};
use crate::ops::{self, Caller, ProgressBar};
use crate::text::{Language, Problem, ProblemKind, plain, redact, tr};

const USAGE_ERROR: u8 = 2;

pub struct Ui {
    pub json: bool,
}

impl Ui {
    /// Uses the person's language from here on. JSON stays English.
    pub fn speak(&self, language: Language) {
        if !self.json {
            language.make_current();
        }
    }

    /// Whether a person is there to answer. In a pipe nothing prompts.
    pub fn can_ask(&self) -> bool {
        !self.json && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    /// Prints a command's result in the form that was asked for.
    pub fn data(
        &self,
        json: impl FnOnce() -> Result<Value>,
        text: impl FnOnce() -> Result<String>,
    ) -> Result<()> {
        if self.json {
            self.json_text(&serde_json::to_string_pretty(&json()?)?)
        } else {
            self.line(text()?.trim_end())
        }
    }

    pub fn line(&self, text: &str) -> Result<()> {
        self.line_raw(&plain::inert(text))
    }

    pub fn line_raw(&self, text: &str) -> Result<()> {
        Ok(writeln!(io::stdout(), "{text}")?)
    }

    /// For a program to read.
    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        Ok(io::stdout().write_all(bytes)?)
    }

    pub fn json_text(&self, json: &str) -> Result<()> {
        self.line_raw(&crate::text::json::inert(json))
    }

    pub fn note(&self, text: &str) {
        // A closed stderr must not end a slice.
        let _ = writeln!(io::stderr(), "{}", plain::inert(text));
    }

    /// Tells of an error that the command outlives, and of what it does `instead`.
    pub fn warn(&self, error: &anyhow::Error, instead: &str) {
        let hint = error
            .downcast_ref::<Problem>()
            .map(|problem| tr!("\nhint: {}", "\nヒント: {}", problem.hint));
        let cause = redact::redact(&format!("{error:#}"));
        self.note(
            &(tr!("warning: {cause}; {instead}", "警告: {cause}。{instead}")
                + &hint.unwrap_or_default()),
        );
    }

    pub fn fail(&self, error: &anyhow::Error) -> ExitCode {
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        let Problem { kind, message, hint } = ops::explain(error);
        if self.json {
            let _ = self.json_text(
                &json!({"error": {"kind": kind, "message": message, "hint": hint}}).to_string(),
            );
        } else {
            self.note(&tr!("error: {message}\nhint: {hint}", "エラー: {message}\nヒント: {hint}"));
        }
        if kind == ProblemKind::Usage { USAGE_ERROR.into() } else { ExitCode::FAILURE }
    }
}

impl Caller for Ui {
    fn speak(&self, language: Language) {
        Ui::speak(self, language);
    }

    fn note(&self, text: &str) {
        Ui::note(self, text);
    }

    fn warn(&self, error: &anyhow::Error, instead: &str) {
        Ui::warn(self, error, instead);
    }

    fn progress_bar(&self) -> ProgressBar {
        Box::new(progress::bar())
    }

    fn choose(&self, question: &str, labels: Vec<String>) -> Result<Option<usize>> {
        self.can_ask().then(|| choose(question, labels, 0)).transpose()
    }
}

/// Prints an array one item at a time.
pub struct JsonArray {
    /// What comes before the next item. Nothing is printed until there is one, or the end.
    pending: String,
    indent: String,
    is_empty: bool,
}

impl JsonArray {
    /// Its items are `depth` levels deep.
    pub fn new(before: &str, depth: usize) -> Self {
        Self {
            pending: format!("{before}["),
            indent: format!("\n{}", "  ".repeat(depth)),
            is_empty: true,
        }
    }

    pub fn push(&mut self, item: &Value) -> Result<()> {
        let text = crate::text::json::inert(&format!("\n{item:#}")).replace('\n', &self.indent);
        self.is_empty = false;
        Ok(write!(io::stdout(), "{}{text}", std::mem::replace(&mut self.pending, ",".into()))?)
    }

    pub fn end(self, after: &str) -> Result<()> {
        let last =
            if self.is_empty { &self.pending } else { &self.indent[..self.indent.len() - 2] };
        Ok(writeln!(io::stdout(), "{last}]{after}")?)
    }
}

/// Prints help, the version or a usage error.
pub fn usage_error(error: &clap::Error) -> ExitCode {
    let wants_json = std::env::args_os().take_while(|arg| arg != "--").any(|arg| arg == "--json");
    if wants_json && error.use_stderr() {
        let text = error.render().to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        return Ui { json: true }
            .fail(&ProblemKind::Usage.error(message.into(), "see --help".into()));
    }
    let _ = error.print();
    if error.use_stderr() { USAGE_ERROR.into() } else { ExitCode::SUCCESS }
}

/// A fuzzy picker. Returns the index of the chosen label.
pub fn choose(question: &str, labels: Vec<String>, suggested: usize) -> Result<usize> {
    let help = tr!(
        "type to filter, ↑↓ to move, Enter to choose",
        "入力で絞り込み、↑↓ で移動、Enter で決定"
    );
    let picker = inquire::Select::new(question, labels)
        .with_starting_cursor(suggested)
        .with_page_size(12)
        .with_help_message(&help);
    Ok(picker.raw_prompt().map_err(unanswered)?.index)
}

pub fn confirm(question: &str) -> Result<bool> {
    inquire::Confirm::new(question).with_default(false).prompt().map_err(unanswered)
}

/// A line of text, which starts as `initial`.
pub fn edit(question: &str, initial: &str) -> Result<String> {
    inquire::Text::new(question).with_initial_value(initial).prompt().map_err(unanswered)
}

fn unanswered(error: inquire::InquireError) -> anyhow::Error {
    ProblemKind::Input.error(
        error.to_string(),
        tr!(
            "run it again, or give the answer as an argument",
            "もう一度実行するか、引数で指定してください"
        ),
    )
}
