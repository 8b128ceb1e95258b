//! Runs a job without the GIL, under Ctrl-C, and turns its errors and panics into exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use nnprove::{Error, Monitor, Options, bridge};
use pyo3::prelude::*;

use crate::cluster::Pool;

pyo3::import_exception!(nnprove.errors, InputError);
pyo3::import_exception!(nnprove.errors, InexpressibleError);
pyo3::import_exception!(nnprove.errors, InternalError);

const TICK: Duration = Duration::from_millis(50);

/// After Ctrl-C, a job that has not wound down in this time is left behind.
const PATIENCE: Duration = Duration::from_millis(500);

/// Formulas are walked recursively, up to the parser's limit on nesting.
const STACK_BYTES: usize = 16 << 20;

/// The attributes of the package's `Run`.
#[derive(Default, FromPyObject)]
pub struct Run {
    timeout: Option<f64>,
    threads: Option<usize>,
    memory: Option<usize>,
    seed: u64,
    engine: Option<String>,
    device: String,
    width: Option<f64>,
    /// It is called with one line on how far the job has got.
    show: Option<Py<PyAny>>,
    pool: Option<Py<PyAny>>,
}

pub fn raise(error: &Error) -> PyErr {
    let arguments = (
        error.to_string(),
        error.file().map(ToOwned::to_owned),
        error.position().map(|place| place.0),
    );
    if error.is_inexpressible() {
        InexpressibleError::new_err(arguments)
    } else {
        InputError::new_err(arguments)
    }
}

/// For a job that is over at once.
pub fn guarded<T>(job: impl FnOnce() -> Result<T, Error>) -> PyResult<T> {
    match catch_unwind(AssertUnwindSafe(job)) {
        Ok(result) => result.map_err(|error| raise(&error)),
        Err(panic) => {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            let message = message.unwrap_or("no message");
            Err(InternalError::new_err(format!(
                "this is a fault in nnprove, not in your input; please report it ({message})"
            )))
        }
    }
}

impl Run {
    fn options(&self, py: Python<'_>, monitor: &Monitor) -> Options {
        let mut options =
            Options::default().monitor(monitor).seed(self.seed).threads(self.threads.unwrap_or(0));
        options = self
            .timeout
            .and_then(|own| Duration::try_from_secs_f64(own).ok())
            .into_iter()
            .fold(options, Options::timeout);
        options = options.device(self.device.parse().unwrap_or_default());
        options = self.memory.into_iter().fold(options, Options::memory);
        options = self.width.into_iter().fold(options, Options::width);
        options =
            self.pool.iter().map(|own| Pool(own.clone_ref(py))).fold(options, bridge::on_pool);
        self.engine.as_deref().into_iter().fold(options, Options::engine)
    }

    pub fn watch<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Options) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let (monitor, (sender, receiver)) = (Monitor::default(), mpsc::channel());
        let (options, receiver) = (self.options(py, &monitor), Mutex::new(receiver));
        let start = Instant::now();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn(move || drop(sender.send(guarded(|| job(&options)))))?;
        let wait = |limit| {
            py.detach(|| receiver.lock().expect("only this thread locks it").recv_timeout(limit))
        };
        loop {
            match wait(TICK) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(InternalError::new_err("the run ended with no answer"));
                }
            }
            bridge::Drawing::note_progress(&monitor, start.elapsed());
            let show = |show: &Py<PyAny>| show.call1(py, (bridge::progress(&monitor),)).map(drop);
            if let Err(interruption) =
                py.check_signals().and_then(|()| self.show.iter().try_for_each(show))
            {
                monitor.cancel();
                drop(wait(PATIENCE));
                return Err(interruption);
            }
        }
    }
}

/// For a job that takes no options, such as reading a file.
pub fn watched<T: Send + 'static>(
    py: Python<'_>,
    job: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    Run::default().watch(py, |_| job())
}
