//! A progress bar on standard error, shown only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta}")
            .expect("a fixed template");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, what: &str, done: u64, total: u64) {
        if self.0.message() != what {
            self.0.reset();
            self.0.set_message(what.to_owned());
        }
        self.0.set_length(total);
        self.0.set_position(done);
    }
}
