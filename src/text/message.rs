//! The words of an error, which take a language only when they are shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Language;
use super::{plain, redact};

const MAX_CHARS: usize = 1000;

/// Like `tr!`, for an error or its context. Its language is chosen when it is shown.
macro_rules! message {
    ($en:literal, $ja:literal $(, $argument:expr)* $(,)?) => {
        $crate::text::Message { en: format!($en $(, $argument)*), ja: format!($ja $(, $argument)*) }
    };
}
pub(crate) use message;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Message {
    pub en: String,
    pub ja: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Both {
        en: String,
        ja: String,
    },
    /// As the first release stored it.
    One(String),
}

impl Message {
    /// An error with its causes, redacted and cut to be stored.
    pub fn of(error: &anyhow::Error) -> Self {
        let words = || plain::head(&redact::redact(&format!("{error:#}")), MAX_CHARS).into_owned();
        Self { en: Language::En.scope(words), ja: Language::Ja.scope(words) }
    }
}

impl From<Stored> for Message {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Both { en, ja } => Self { en, ja },
            Stored::One(text) => Self { en: text.clone(), ja: text },
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match Language::current() {
            Language::En => &self.en,
            Language::Ja => &self.ja,
        })
    }
}

impl std::error::Error for Message {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_takes_the_language_in_which_it_is_shown() {
        let cause = anyhow::Error::from(message!("it is {}", "{} です", 3));
        let error = cause.context(message!("cannot read", "読めません"));
        assert_eq!(format!("{error:#}"), "cannot read: it is 3");
        assert_eq!(Language::Ja.scope(|| format!("{error:#}")), "読めません: 3 です");
    }
}
