//! Waiting for something that another process does, and that sends no signal.

use std::time::{Duration, Instant};

/// The first thing that `look` finds, or `None` if it has found nothing after `limit`.
pub fn find<T>(limit: Duration, look: impl Fn() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = look();
        if found.is_some() || started.elapsed() > limit {
            return found;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Whether `holds` came true within `limit`.
pub fn until(limit: Duration, holds: impl Fn() -> bool) -> bool {
    find(limit, || holds().then_some(())).is_some()
}
