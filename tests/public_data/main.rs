//! Figures on public data, which is not part of this repository. docs/testing.md says how to run
//! them.

mod deltaselect;
mod memory;
mod secrets;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;
