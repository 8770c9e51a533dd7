//! Guesses at what words, commands and output mean. All of it is pure, and none of it asks a model.

pub mod command;
pub mod error_line;
pub mod feedback;
pub mod prompt;
pub mod risk;

/// Whether `word` is among the blank-separated words of `list`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

pub fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}
