//! What to search for, given a prompt, a failure or a slice.

use crate::memory::describer;
use crate::memory::experience::with_file_names;
use crate::memory::heuristics::{error_line, prompt};
use crate::memory::recipe::command_line::CommandLine;
use crate::memory::recipe::symptoms::Symptoms;
use crate::memory::tables::injections::Occasion;

const MAX_QUOTED_ERRORS: usize = 5;

/// What a conversation has been through, for a prompt that leans on it.
#[derive(Default)]
pub struct Context {
    pub error: Option<String>,
    pub files: Vec<String>,
}

/// The texts to search for, and what they came from.
pub struct Lookup {
    pub(super) occasion: Occasion,
    pub(super) subject: String,
    pub(super) queries: Vec<String>,
    /// The error line among the queries.
    pub(super) trouble: Option<String>,
    /// For the recipes: the command that failed, if it is known, and its errors.
    pub(super) command: CommandLine,
    pub(super) errors: Vec<String>,
}

impl Lookup {
    /// `context` is called only for a prompt that leans on it.
    pub fn for_prompt(text: &str, context: impl FnOnce() -> Context) -> Self {
        let Context { error, files } =
            if prompt::leans_on_context(text) { context() } else { Context::default() };
        let error = error.filter(|_| prompt::points_at_an_error(text));
        let own_error = error_line::within(text).filter(|_| text.contains(':'));
        let gist = prompt::gist(text);
        let mut queries = match &error {
            // By itself, "fix this error" is like every other request to fix some error.
            Some(error) => {
                vec![with_file_names(&format!("{gist} {}", error_line::normalised(error)), &files)]
            }
            None if prompt::is_empty_talk(text) => vec![],
            None if files.is_empty() => vec![gist],
            None => vec![with_file_names(&gist, &files), gist],
        };
        let trouble = own_error.or(error).map(|error| error_line::shortened(&error));
        queries.extend(trouble.as_deref().map(error_line::normalised));
        queries.dedup();
        let errors = trouble.iter().cloned().chain(quoted_errors(text)).collect();
        let command = CommandLine::default();
        Self { occasion: Occasion::Prompt, subject: text.into(), queries, trouble, command, errors }
    }

    /// `errors` are the symptoms in `output`.
    pub fn for_failure(command: CommandLine, output: &str, errors: Vec<String>) -> Self {
        let error = describer().error(&error_line::of_failure(&command.to_string(), output));
        Self {
            occasion: Occasion::Error,
            queries: vec![error_line::normalised(&error)],
            trouble: Some(error.clone()),
            subject: error,
            command,
            errors,
        }
    }

    /// `last_output` is that of the task's check, if it failed.
    pub fn for_slice(goal: &str, last_output: Option<&str>) -> Self {
        let mut lookup = Self::for_prompt(goal, Context::default);
        if let Some(output) = last_output {
            let errors = Symptoms::of(&lookup.command, output, Some(true)).lines;
            let failure = Self::for_failure(CommandLine::default(), output, errors);
            lookup.errors = failure.errors;
            lookup.queries.extend(failure.queries);
            lookup.trouble = failure.trouble;
        }
        Self { occasion: Occasion::Slice, ..lookup }
    }

    /// The error that it is about, if it is for a failure.
    pub fn error(&self) -> Option<&str> {
        (self.occasion == Occasion::Error).then_some(&self.subject)
    }
}

/// The lines and quotations of a prompt that read as errors.
fn quoted_errors(prompt: &str) -> Vec<String> {
    let lines = error_line::lines(prompt);
    let quotations = lines.iter().filter_map(|line| {
        let is_quote = |c: char| "\"`“”「」".contains(c);
        Some(line.split_once(is_quote)?.1.rsplit_once(is_quote)?.0)
    });
    let all = lines.iter().map(String::as_str).chain(quotations);
    let errors = all.filter(|it| it.contains(':') && error_line::sign(it).is_some());
    errors.take(MAX_QUOTED_ERRORS).map(error_line::shortened).collect()
}
