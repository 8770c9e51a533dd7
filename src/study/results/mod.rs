//! What a study's cells have come to, as stored in its folder.

pub mod cells;
pub mod evidence;
pub mod export;

pub mod latest;
pub mod uninformative;
