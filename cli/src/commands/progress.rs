//! What a terminal shows on standard error during long work, and when Ctrl-C stops it.

use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::SIGINT;

use super::output::Output;

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(50);

/// Whether Ctrl-C should end the process at once, and whether it has been pressed. A handler cannot be taken back.
static CTRL_C: LazyLock<[Arc<AtomicBool>; 2]> = LazyLock::new(|| {
    let flags: [Arc<AtomicBool>; 2] = Default::default();
    let _ = signal_hook::flag::register_conditional_default(SIGINT, flags[0].clone());
    let _ = signal_hook::flag::register(SIGINT, flags[1].clone());
    flags
});

impl Output<'_> {
    pub(super) fn while_busy<T>(&self, doing: &str, work: impl FnOnce() -> T) -> T {
        self.showing(&format!("{{spinner}} {doing} {{elapsed}}"), |_| work())
    }

    /// For work in which git may ask for a password, which a spinner would draw over.
    pub(super) fn announce(&self, doing: &str) {
        if !self.json && io::stderr().is_terminal() {
            eprintln!("{}", console::style(format!("{doing}…")).for_stderr().dim());
        }
    }

    /// `work` reports how many `things` are done, of how many. Until its first report there is nothing to count.
    pub(super) fn with_progress<T>(&self, things: &str, work: impl FnOnce(&dyn Fn(usize, usize)) -> T) -> T {
        let figures = format!("{{pos}}/{{len}} {things}");
        self.showing("{spinner} Reading {elapsed}", |bar| {
            work(&|done, total| count(bar, &figures, done as u64, total as u64))
        })
    }

    pub(super) fn showing<T>(&self, template: &str, work: impl FnOnce(&ProgressBar) -> T) -> T {
        let bar = ProgressBar::hidden();
        if self.json || !io::stderr().is_terminal() {
            return work(&bar);
        }
        bar.set_style(style(template));
        std::thread::scope(|scope| {
            let (_working, ended) = mpsc::channel();
            scope.spawn(|| animate(&bar, ended));
            work(&bar)
        })
    }
}

/// `figures` is the part of the bar's template that says how much is done.
pub(super) fn count(bar: &ProgressBar, figures: &str, done: u64, total: u64) {
    if bar.length() != Some(total) {
        bar.set_style(style(&format!("{{spinner}} {{bar:30}} {figures} {{elapsed}}")));
        bar.set_length(total);
    }
    bar.set_position(done);
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

fn animate(bar: &ProgressBar, ended: mpsc::Receiver<()>) {
    let [is_over, is_interrupted] = &*CTRL_C;
    is_over.store(false, Relaxed);
    let start = Instant::now();
    while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) && !is_interrupted.load(Relaxed) {
        if start.elapsed() > PATIENCE && bar.is_hidden() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.tick();
    }
    bar.finish_and_clear();
    is_over.store(true, Relaxed);
    if is_interrupted.load(Relaxed) {
        // Any moment is safe to stop at, as it is to crash at.
        eprintln!("\rStopped. What was finished is kept; run the command again for the rest.");
        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
    }
}
