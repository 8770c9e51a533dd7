//! The tables of `memory.db`, each written by one file.

pub mod bookmarks;
pub mod experience_rows;
pub mod failures;
pub mod forgotten;
pub mod index;
pub mod injections;
pub mod lessons;
pub mod passes;
pub mod remarks;
pub mod scopes;
pub mod vectors;
