//! When a task may start, how much the night may use, and whether anything will tick.

pub mod forecast;
pub mod heartbeat;
pub mod keep_awake;
pub mod pick;
pub mod readiness;
pub mod timer_status;
pub mod wrong_clock;
