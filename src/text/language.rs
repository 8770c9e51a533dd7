//! The language of messages.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

/// Formats a message in the current language: `tr!("English {x}", "日本語 {x}")`.
///
/// Both texts stand at the point of use, so the compiler rejects a missing translation or
/// placeholder, and no process pays for loading a catalogue.
macro_rules! tr {
    ($en:literal, $ja:literal $(, $argument:expr)* $(,)?) => {
        match $crate::text::Language::current() {
            $crate::text::Language::En => format!($en $(, $argument)*),
            $crate::text::Language::Ja => format!($ja $(, $argument)*),
        }
    };
}
pub(crate) use tr;

/// [`tr!`] for a message about a count: `trn!(n, "{n} file", "{n} files", "{n} ファイル")`.
macro_rules! trn {
    ($count:expr, $one:literal, $other:literal, $ja:literal $(, $argument:expr)* $(,)?) => {
        match $count {
            1 => $crate::text::tr!($one, $ja $(, $argument)*),
            _ => $crate::text::tr!($other, $ja $(, $argument)*),
        }
    };
}
pub(crate) use trn;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    En,
    Ja,
}

thread_local! {
    static CURRENT: Cell<Language> = const { Cell::new(Language::En) };
}

impl Language {
    pub fn of_locale() -> Self {
        match sys_locale::get_locale() {
            Some(locale) if locale.starts_with("ja") => Self::Ja,
            _ => Self::En,
        }
    }

    pub fn current() -> Self {
        CURRENT.get()
    }

    pub fn make_current(self) {
        CURRENT.set(self);
    }

    /// Runs `write` with this as the current language.
    pub fn scope<T>(self, write: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self);
        let written = write();
        CURRENT.set(outer);
        written
    }

    pub fn english_name(self) -> &'static str {
        match self {
            Self::En => "English",
            Self::Ja => "Japanese",
        }
    }
}
