//! The working day: today's items, the launch, the plan gate and the pace.

mod build_output;
pub mod conversations;
mod copies;
pub mod draft;
pub mod evening;
pub mod gate;
pub mod items;
pub mod launch;
pub mod launch_log;
pub mod pace;
mod plan_file;
pub mod plans;
mod precedents;
pub mod today;
mod writes;
