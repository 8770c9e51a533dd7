//! How things stand, at a glance.

pub mod line;
