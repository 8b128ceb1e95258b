//! Keeps a run to its timeout, its memory limit and Ctrl-C, even while it reads its files.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use nnprove_core::{Outcome, Reason, Stop, Verdict};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::arguments::Numbers;
use super::checkpoint::Checkpoint;
use crate::robustness::Ball;
use crate::{
    Answer, Arithmetic, Asserts, Error, Monitor, Options, Problem, comparison, engines, machine,
};

const TICK: Duration = Duration::from_millis(40);

/// A run that has not wound down this long after it should have is left behind.
const PATIENCE: Duration = Duration::from_millis(400);

/// Regions are worth this longer wait, and so is a checkpoint after Ctrl-C.
const SAVING_PATIENCE: Duration = Duration::from_secs(10);

/// Formulas are walked recursively, up to the parser's limit on nesting.
const STACK_BYTES: usize = 16 << 20;

pub(super) const STILL_READING: &str = "the files were still being read";

pub(super) const NOT_SAVED: &str = "the checkpoint was not saved";

#[derive(Clone)]
pub(super) struct Supervisor {
    options: Options,
    asserts: Asserts,
    interrupted: Arc<AtomicBool>,
    /// Where [`Self::run`] goes on from, and saves to.
    pub checkpoint: Option<Arc<Checkpoint>>,
    /// Where [`Self::run`] writes a certificate.
    pub certificate: Option<PathBuf>,
    /// The engines that [`Self::run`] compares, if there are several.
    pub engines: Vec<String>,
    /// That of its problems, for the answer of a run that is left behind.
    pub numbers: Numbers,
    /// Whether a job that was told to stop must still put together a file.
    pub has_work_to_save: bool,
    /// Where [`Self::run`] leaves its problem, if a report needs it. The search then states its bound too.
    pub kept: Option<Arc<OnceLock<Arc<Problem>>>>,
}

/// What an answer tells of a problem that was read, even if its run is left behind.
pub(super) struct Read {
    ball: Option<Arc<Ball>>,
    arithmetic: Arithmetic,
}

impl Read {
    fn of(problem: &Problem) -> Self {
        Self { ball: problem.ball.clone(), arithmetic: problem.arithmetic }
    }
}

/// How a job ended.
pub(super) enum Watched<T> {
    /// With a result, perhaps after it was told to stop.
    Finished(T, Option<Stop>),
    /// It did not stop in time. Its monitor tells how far it got.
    Abandoned(Stop, Monitor),
}

/// A job only hears that it is cancelled. Its supervisor knows why.
pub(super) fn true_stop(heard: Stop, why: Option<Stop>) -> Stop {
    why.filter(|_| heard == Stop::Cancelled).unwrap_or(heard)
}

/// The limit that `--timeout` sets.
pub(super) fn duration(seconds: Option<f64>) -> Duration {
    seconds.and_then(|s| Duration::try_from_secs_f64(s).ok()).unwrap_or(Duration::MAX)
}

/// Starts a job on a thread with room for any formula.
pub(super) fn spawn(job: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Error> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job).map_err(Error::no_thread)
}

/// Another verifier has its own process group, so it would outlive a terminal that is closed.
/// A signal that is ignored, as under `nohup`, stays so.
fn hang_ups() -> Vec<i32> {
    #[cfg(unix)]
    if let Some(ignored) = machine::ignored_signals() {
        let signals = [signal_hook::consts::SIGHUP, signal_hook::consts::SIGQUIT];
        return signals.into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0).collect();
    }
    Vec::new()
}

impl Supervisor {
    /// From now on, Ctrl-C and a polite kill end the current run with a partial answer.
    pub fn new(options: Options, asserts: Asserts) -> Self {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_ups()) {
            // Without the handler the signal still ends the process, only less gracefully.
            let _ = signal_hook::flag::register(signal, interrupted.clone());
        }
        Self {
            options,
            asserts,
            interrupted,
            checkpoint: None,
            certificate: None,
            engines: Vec::new(),
            numbers: Numbers::default(),
            has_work_to_save: false,
            kept: None,
        }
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
        if self.engines.len() < 2 {
            return self.run_one(start, timeout, || read().map(Arc::new), on_tick);
        }
        let problem = match self.watch(start, timeout, |_| Ok((Arc::new(read()?), ())), |_| {})? {
            Watched::Finished(problem, _) => problem,
            Watched::Abandoned(stop, monitor) => return self.given_up(stop, &monitor, None, start),
        };
        problem.demand_condition()?;
        // Each engine has the whole timeout to itself.
        let results = self.engines.iter().map(|name| {
            let own = Self { options: self.options.clone().engine(name), ..self.clone() };
            let (begun, problem) = (Instant::now(), problem.clone());
            let result = match self.is_interrupted() {
                true => own.given_up(
                    Stop::Cancelled,
                    &Monitor::default(),
                    Some(&Read::of(&problem)),
                    begun,
                ),
                false => own.run_one(begun, timeout, || Ok(problem), &mut on_tick),
            };
            (name.as_str(), result, begun.elapsed())
        });
        comparison::combine(results.collect())
    }

    fn run_one(
        &self,
        start: Instant,
        timeout: Option<f64>,
        read: impl FnOnce() -> Result<Arc<Problem>, Error> + Send + 'static,
        on_tick: impl FnMut(&Monitor),
    ) -> Result<Answer, Error> {
        let known = Arc::new(OnceLock::new());
        let (seen, checkpoint) = (known.clone(), self.checkpoint.clone());
        let (certificate, kept) = (self.certificate.clone(), self.kept.clone());
        let job = move |options: Options| {
            let problem = read()?;
            seen.get_or_init(|| Read::of(&problem));
            if let Some(kept) = kept {
                kept.get_or_init(|| problem.clone());
            }
            let mut frontier = checkpoint.map(|file| file.load(&problem)).transpose()?;
            let limited = options.timeout(duration(timeout).saturating_sub(start.elapsed()));
            let answer = match frontier.as_mut() {
                None if let Some(path) = certificate => crate::certify(&problem, path, &limited)?,
                None => engines::verify(&problem, &limited)?,
                frontier => engines::verify_from(&problem, &limited, frontier)?,
            };
            Ok(((answer, frontier), problem))
        };
        match self.watch(start, timeout, job, on_tick)? {
            Watched::Finished((mut answer, frontier), why) => {
                if let Some(Reason::Stopped(stop)) = &mut answer.reason {
                    *stop = true_stop(*stop, why);
                }
                // It is saved here, where the job can no longer be left behind halfway through.
                if let (Some(Reason::Stopped(_)), Some(checkpoint), Some(frontier)) =
                    (&answer.reason, &self.checkpoint, &frontier)
                    && let Err(error) = checkpoint.save(frontier)
                {
                    answer.warnings.push(format!("{NOT_SAVED}: {error}"));
                }
                answer.elapsed = start.elapsed();
                Ok(answer)
            }
            Watched::Abandoned(stop, monitor) => self.given_up(stop, &monitor, known.get(), start),
        }
    }

    /// The answer of a run that was left behind, before or after it had read its problem.
    pub fn given_up(
        &self,
        stop: Stop,
        monitor: &Monitor,
        read: Option<&Read>,
        start: Instant,
    ) -> Result<Answer, Error> {
        let verdict = Verdict::Undecided(Reason::Stopped(stop));
        let outcome = Outcome { statistics: monitor.progress.read(), ..verdict.into() };
        let engine = engines::name(&self.options);
        let mut answer = Answer::new(outcome, engine, self.asserts, start.elapsed());
        answer.grid = self.numbers.grid.clone();
        answer.arithmetic = self.numbers.arithmetic.unwrap_or_default();
        match read {
            Some(read) => (answer.ball, answer.arithmetic) = (read.ball.clone(), read.arithmetic),
            None => answer.warnings.push(STILL_READING.to_owned()),
        }
        if self.checkpoint.is_some() {
            answer.warnings.push(format!("{NOT_SAVED}: the run did not wind down in time"));
        }
        Ok(answer)
    }

    /// Runs a job on another thread, and calls `on_tick` while it waits. The job keeps its own
    /// deadline, and is cancelled through the options that it is given. Beside its result it
    /// returns the data that it is done with, which is freed only after the result has left.
    pub fn watch<T: Send + 'static, Spent>(
        &self,
        start: Instant,
        timeout: Option<f64>,
        job: impl FnOnce(Options) -> Result<(T, Spent), Error> + Send + 'static,
        mut on_tick: impl FnMut(&Monitor),
    ) -> Result<Watched<T>, Error> {
        let (timeout, monitor) = (duration(timeout), Monitor::default());
        if self.kept.is_some() {
            monitor.progress.follow_bound();
        }
        let options = self.options.clone().monitor(&monitor);
        let (sender, receiver) = mpsc::channel();
        let job = move || match job(options) {
            Ok((result, _spent)) => drop(sender.send(Ok(result))),
            Err(error) => drop(sender.send(Err(error))),
        };
        let thread = spawn(job)?;

        let mut stopping: Option<(Stop, Instant)> = None;
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(result) => return Ok(Watched::Finished(result?, stopping.map(|why| why.0))),
                Err(mpsc::RecvTimeoutError::Timeout) => on_tick(&monitor),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(thread.join().expect_err("it ended with no answer"));
                }
            }
            stopping =
                stopping.or_else(|| Some((self.reason_to_stop(start, timeout)?, Instant::now())));
            match stopping {
                Some((stop, since)) if since.elapsed() > self.patience(stop, &monitor) => {
                    return Ok(Watched::Abandoned(stop, monitor));
                }
                Some((Stop::Cancelled | Stop::Memory, _)) => monitor.cancel(),
                Some((Stop::Deadline, _)) | None => {}
            }
        }
    }

    fn patience(&self, stop: Stop, monitor: &Monitor) -> Duration {
        let has_progress = self.checkpoint.as_ref().is_some_and(|file| file.is_loaded());
        let has_begun = monitor.subproblems() > 0;
        if self.has_work_to_save && has_begun || stop == Stop::Cancelled && has_progress {
            SAVING_PATIENCE
        } else {
            PATIENCE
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
