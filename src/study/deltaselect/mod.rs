//! Choosing a few tasks that track a whole benchmark. docs/deltaselect.md has the method.

pub mod ablate;
pub mod agent_layer;
pub mod choose_tasks;
pub mod joint;
pub mod power;
pub mod prices;
pub mod rank;
pub mod resample;
pub mod selection;
mod selection_file;
pub mod terms;
