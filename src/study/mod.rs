//! Measuring a change to an agent's set-up on a few tasks. docs/deltaselect.md explains how the
//! tasks are chosen, and docs/studies.md how they are run and judged.

pub mod deltaselect;
pub mod design;
pub mod fault;
pub mod input;
pub mod judge;
pub mod mine;
pub mod results;
pub mod run;
pub mod snapshot;
pub mod tasks;
pub mod wording;
