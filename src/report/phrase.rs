//! Our own words, with other people's text in their midst.

use serde::Serialize;

use crate::text::markdown;

/// Kept both plain and as Markdown, since afterwards nothing could tell whose words are whose.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Phrase {
    plain: String,
    #[serde(skip)]
    markdown: String,
}

/// Makes someone else's text safe for the form that is being written.
type Escape = fn(&str) -> String;

impl Phrase {
    /// Nothing but our own words, in which a command may stand between backticks.
    pub fn ours(words: impl Into<String>) -> Self {
        let plain = words.into();
        Self { markdown: plain.replace('<', "&lt;"), plain }
    }

    /// `write` passes each path, id or other name through its argument. They are set as code.
    pub fn with_names(write: impl Fn(Escape) -> String) -> Self {
        Self { plain: write(str::to_owned), markdown: write(markdown::code) }
    }

    /// The same for several at once.
    pub fn each_with_names(write: impl Fn(Escape) -> Vec<String>) -> Vec<Self> {
        let forms = write(str::to_owned).into_iter().zip(write(markdown::code));
        forms.map(|(plain, markdown)| Self { plain, markdown }).collect()
    }

    /// `write` passes each of other people's sentences through its argument.
    pub fn with_texts(write: impl Fn(Escape) -> String) -> Self {
        Self { plain: write(str::to_owned), markdown: write(markdown::inline) }
    }

    pub(super) fn plain(&self) -> &str {
        &self.plain
    }

    pub(super) fn markdown(&self) -> &str {
        &self.markdown
    }
}
