//! From transcripts and the night's results to experiences.

pub mod capture;
pub mod describe;
pub mod episode;
pub mod grading;
pub mod ingest;
pub mod night_results;
mod relearn;
pub mod repair;
pub mod reward;
mod typed;
