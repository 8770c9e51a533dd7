//! The words of an error, which take a language only when they are shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Language;

/// Like `tr!`, for an error or its context. One error can then be shown in Japanese, and logged or
/// stored in English.
macro_rules! message {
    ($en:literal, $ja:literal $(, $argument:expr)* $(,)?) => {
        $crate::text::Message { en: format!($en $(, $argument)*), ja: format!($ja $(, $argument)*) }
    };
}
pub(crate) use message;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub en: String,
    pub ja: String,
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
