//! Recipes: the command that mended an error, as the conversations of a project have found it.
//!
//! `tracker` follows each failed command to what became of it. `vote` lets the failures with the
//! same error choose a fix, and `forms` finds the ways of writing a command that never work.

mod advice;
mod change;
pub mod command_line;
pub mod failure;
pub mod forms;
pub mod symptoms;
pub mod tracker;
pub mod vote;

#[cfg(test)]
mod tests;
