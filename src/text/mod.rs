//! Text that goes to or comes from people: languages, errors, redaction, escaping and times.

pub mod grams;
pub mod json;
mod language;
pub mod markdown;
mod message;
pub mod names;
pub mod plain;
mod problem;
pub mod redact;
pub mod secrets;
pub mod sheet;
pub mod when;
pub mod words;

pub use language::Language;
pub(crate) use language::{tr, trn};
pub use message::Message;
pub(crate) use message::message;
pub use problem::{Problem, ProblemKind, nearest};
