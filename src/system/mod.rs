//! The operating system and the programs that we call. Nothing here knows about tasks.

pub mod args;
pub mod checkout;
pub mod clock;
pub mod desktop;
pub mod digest;
pub mod files;
pub mod git;
pub mod http;

pub mod json_items;
pub mod lock;
pub mod poll;
pub mod process;
pub mod sandbox;
pub mod scheduler;
pub mod shell;
pub mod signals;
pub mod sweep;
