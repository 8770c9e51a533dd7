//! A diff and screenshots, as a page shows them.

use serde::Serialize;

use super::highlight::Token;

#[derive(Serialize)]
pub struct Diff {
    pub files: Vec<DiffFile>,
    /// Says what is left out, if anything is.
    pub rest: Option<String>,
}

#[derive(Serialize)]
pub struct DiffFile {
    pub path: String,
    /// Such as its counts of lines, or that it is new.
    pub facts: String,
    pub rows: Vec<DiffRow>,
}

#[derive(Serialize)]
pub struct DiffRow {
    /// Its class in page.css.
    pub kind: &'static str,
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub is_unnoticed: bool,
    pub tokens: Vec<Token>,
}

/// One screen, before and after.
#[derive(Serialize)]
pub struct Comparison {
    pub name: String,
    pub sides: [Side; 2],
}

#[derive(Serialize)]
pub struct Side {
    pub label: String,
    pub is_blank: bool,
    /// A `data:` URL.
    pub picture: Option<String>,
}
