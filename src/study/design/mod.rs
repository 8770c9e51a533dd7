//! What a study is: its file, its arms, and the cells that follow from them.

pub mod arm;
pub mod arm_agent;
pub mod arm_memory;
pub mod file;
pub mod init;
mod instructions;
pub mod plan;
pub mod skill;
pub mod state;
pub mod study;
pub mod update;
