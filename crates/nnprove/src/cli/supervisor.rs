//! Keeps a run to its timeout, its memory limit and Ctrl-C, even while it reads its files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use nnprove_core::{Outcome, Reason, Stop, Verdict};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{Answer, Asserts, Error, Monitor, Options, Problem, engines, machine};

const TICK: Duration = Duration::from_millis(40);

/// A run that has not wound down this long after it should have is left behind.
const PATIENCE: Duration = Duration::from_millis(400);

/// Formulas are walked recursively, up to the parser's limit on nesting.
const STACK_BYTES: usize = 16 << 20;

pub(super) struct Supervisor {
    options: Options,
    asserts: Asserts,
    interrupted: Arc<AtomicBool>,
}

impl Supervisor {
    /// From now on, Ctrl-C and a polite kill end the current run with a partial answer.
    pub fn new(options: Options, asserts: Asserts) -> Self {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // Without the handler the signal still ends the process, only less gracefully.
            let _ = signal_hook::flag::register(signal, interrupted.clone());
        }
        Self { options, asserts, interrupted }
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// Reads a problem and verifies it on another thread, and calls `on_tick` while it waits.
    pub fn run(
        &self,
        start: Instant,
        timeout: Option<f64>,
        read: impl FnOnce() -> Result<Problem, Error> + Send + 'static,
        mut on_tick: impl FnMut(&Monitor),
    ) -> Result<Answer, Error> {
        let timeout = timeout
            .map_or(Duration::MAX, |s| Duration::try_from_secs_f64(s).unwrap_or(Duration::MAX));
        let monitor = Monitor::default();
        let options = self.options.clone().monitor(&monitor);
        let (sender, receiver) = mpsc::channel();
        let is_read = Arc::new(AtomicBool::new(false));
        let mark = is_read.clone();
        let job = move || match read() {
            Ok(problem) => {
                mark.store(true, Ordering::Relaxed);
                let options = options.timeout(timeout.saturating_sub(start.elapsed()));
                // The answer leaves before the problem is freed, which can take a while.
                drop(sender.send(crate::verify(&problem, &options)));
            }
            Err(error) => drop(sender.send(Err(error))),
        };
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job);
        let thread = thread.expect("the system refused to start a thread");

        let mut stopping: Option<(Stop, Instant)> = None;
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(answer) => {
                    let mut answer = answer?;
                    if let (Some(Reason::Stopped(stop @ Stop::Cancelled)), Some((why, _))) =
                        (&mut answer.reason, stopping)
                    {
                        *stop = why;
                    }
                    answer.elapsed = start.elapsed();
                    return Ok(answer);
                }
                Err(mpsc::RecvTimeoutError::Timeout) => on_tick(&monitor),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(thread.join().expect_err("it ended with no answer"));
                }
            }
            stopping =
                stopping.or_else(|| Some((self.reason_to_stop(start, timeout)?, Instant::now())));
            match stopping {
                Some((stop, since)) if since.elapsed() > PATIENCE => {
                    let verdict = Verdict::Undecided(Reason::Stopped(stop));
                    let outcome = Outcome { statistics: monitor.progress.read(), ..verdict.into() };
                    let engine = engines::find(&self.options)?.name();
                    let mut answer = Answer::new(outcome, engine, self.asserts, start.elapsed());
                    if !is_read.load(Ordering::Relaxed) {
                        answer.warnings.push("the files were still being read".to_owned());
                    }
                    return Ok(answer);
                }
                Some((Stop::Cancelled | Stop::Memory, _)) => monitor.cancel(),
                Some((Stop::Deadline, _)) | None => {}
            }
        }
    }

    fn reason_to_stop(&self, start: Instant, timeout: Duration) -> Option<Stop> {
        if self.is_interrupted() {
            Some(Stop::Cancelled)
        } else if start.elapsed() > timeout {
            Some(Stop::Deadline)
        } else {
            (machine::resident_memory()? > self.options.memory_limit()).then_some(Stop::Memory)
        }
    }
}
