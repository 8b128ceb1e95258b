//! A progress bar that appears only on a terminal, and only once a run has taken a while.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A run that ends sooner shows no progress bar.
const QUIET_TIME: Duration = Duration::from_millis(300);

/// Dropping it clears the line.
pub(super) struct Progress {
    start: Instant,
    template: &'static str,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(start: Instant, template: &'static str) -> Self {
        Self { start, template, bar: None }
    }

    pub fn show(&mut self, done: usize, total: usize, message: String) {
        if self.start.elapsed() > QUIET_TIME {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template(self.template);
                let style = style.expect("the template is valid");
                ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
            });
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(message);
        }
    }
}
