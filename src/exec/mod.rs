//! Running programs that we do not trust: an agent, a setup command, a check. They start only
//! through a [`Scope`], which decides what they get and ends what they leave.

mod environment;
mod log;
mod process;
mod sandbox;
mod scope;

pub use environment::{Environment, is_unattended};
pub use log::Log;
pub use process::{Event, Lines, Process, Signal, Stop};
pub use sandbox::{Caches, Policy, Watch, create_missing, init};
pub use scope::{Cancelled, Scope, confinement_of};
