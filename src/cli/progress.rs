//! A progress bar on standard error, shown only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It is cleared when it is dropped.
pub fn bar() -> impl Fn(&str, u64, u64) {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta}")
        .expect("a fixed template");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    move |what: &str, done, total| {
        if bar.message() != what {
            bar.reset();
            bar.set_message(what.to_owned());
        }
        bar.set_length(total);
        bar.set_position(done);
    }
}
