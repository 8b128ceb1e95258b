//! What a plug-in may do during one run: write files, start its tool and read what came back.

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::Instant;
use std::{fs, io};

use nnprove_core::{Budget, Stop};

use crate::Job;
use crate::locate::Launch;
use crate::process::{self, Ending, OUTPUT_LIMIT, Output};
use crate::tool::Settings;

const RESULT_FILE: &str = "result.txt";
const DRIVER_FILE: &str = "driver.py";
/// The time given to a tool that needs a limit when the budget has none: over three weeks, yet
/// within 32 bits as milliseconds.
const LONGEST_SECONDS: u64 = 2_000_000;

/// Why a plug-in ended without a claim.
pub(crate) enum Halt {
    Stopped(Stop),
    /// The cause, worded to follow the tool's name.
    Failed(String),
}

impl From<&str> for Halt {
    fn from(cause: &str) -> Self {
        Self::Failed(cause.into())
    }
}

pub(crate) struct Session<'a> {
    pub settings: &'a Settings,
    pub region: &'a [[f64; 2]],
    /// The threads that numerical libraries may start in each process.
    pub library_threads: usize,
    job: &'a Job<'a>,
    budget: &'a Budget,
    launch: Launch,
    output: Output,
    result: Option<String>,
}

impl<'a> Session<'a> {
    pub fn new(settings: &'a Settings, launch: Launch, job: &'a Job, budget: &'a Budget) -> Self {
        let (region, library_threads) = (job.region, budget.threads);
        let output = Output::default();
        Self { settings, region, library_threads, job, budget, launch, output, result: None }
    }

    /// The absolute path of a file in the folder, for a tool that may change directory.
    pub fn path(&self, name: &str) -> OsString {
        self.job.folder.path().join(name).into()
    }

    /// Where a tool should write its result.
    pub fn result_path(&self) -> OsString {
        self.path(RESULT_FILE)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<OsString, Halt> {
        let failed = |error| Halt::Failed(format!("needs {name}, which was not written: {error}"));
        self.job.folder.write(name, bytes).map_err(failed)?;
        Ok(self.path(name))
    }

    /// The time left, rounded up: zero means "no limit" to some tools, and we end the run anyway.
    pub fn seconds(&self) -> String {
        let left = self.budget.deadline.map(|end| end.saturating_duration_since(Instant::now()));
        let seconds = left.map_or(LONGEST_SECONDS, |left| left.as_secs_f64().ceil() as u64);
        seconds.clamp(1, LONGEST_SECONDS).to_string()
    }

    pub fn threads(&self) -> String {
        self.budget.threads.to_string()
    }

    /// Runs the tool with these arguments and then the user's. It must exit with status 0.
    pub fn run(&mut self, arguments: &[&dyn AsRef<OsStr>]) -> Result<(), Halt> {
        self.run_for_status(arguments).and_then(expect_success)
    }

    /// Like [`Self::run`], for a tool whose exit status is not specified.
    pub fn run_for_status(&mut self, arguments: &[&dyn AsRef<OsStr>]) -> Result<i32, Halt> {
        let mut arguments = arguments.to_vec();
        arguments.extend(self.settings.arguments.iter().map(|word| word as &dyn AsRef<OsStr>));
        self.execute(&arguments)
    }

    /// Runs the tool with these arguments alone, and returns its exit status.
    pub fn execute(&mut self, arguments: &[&dyn AsRef<OsStr>]) -> Result<i32, Halt> {
        self.budget.check().map_err(Halt::Stopped)?;
        self.remove_result()?;
        let command = self.command(arguments)?;
        let program = command.get_program().display().to_string();
        let (ending, output) = process::run(command, self.budget)
            .map_err(|error| Halt::Failed(format!("could not be run: {program}: {error}")))?;
        self.output = output;
        match ending {
            Ending::Stopped(stop) => Err(Halt::Stopped(stop)),
            Ending::Flooded => Err(too_long("printed")),
            Ending::Exited(status) => {
                self.result = self.read_result()?;
                status.code().ok_or_else(|| Halt::Failed(format!("crashed ({status})")))
            }
        }
    }

    /// The last command's standard output.
    pub fn stdout(&self) -> &str {
        &self.output.stdout
    }

    /// Its lines, without trailing space.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.stdout().lines().map(str::trim_end)
    }

    /// The result file, if the last command wrote one.
    pub fn result(&self) -> Option<&str> {
        self.result.as_deref()
    }

    /// All that the last command said, for a failure's message.
    pub fn last_output(&self) -> [&str; 3] {
        [&self.output.stdout, &self.output.stderr, self.result().unwrap_or_default()]
    }

    fn command(&self, arguments: &[&dyn AsRef<OsStr>]) -> Result<Command, Halt> {
        let driver = self.launch.driver.map(|text| self.write(DRIVER_FILE, text)).transpose()?;
        let start = self.launch.words.iter().chain(&driver).map(OsString::as_os_str);
        let mut words = start.chain(arguments.iter().map(|word| word.as_ref()));
        let mut command = Command::new(words.next().ok_or("has no command")?);
        let folder = self.job.folder.path();
        // A tool that we kill cannot clean up, so its temporary files go where ours do.
        command.args(words).current_dir(folder).env("PWD", folder).env("TMPDIR", folder);
        for library in ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"] {
            command.env(library, self.library_threads.to_string());
        }
        command.envs(&self.settings.env);
        Ok(command)
    }

    fn remove_result(&mut self) -> Result<(), Halt> {
        self.result = None;
        match fs::remove_file(self.result_path()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Halt::Failed(format!("left a result file that cannot be removed: {error}")))
            }
            _ => Ok(()),
        }
    }

    fn read_result(&self) -> Result<Option<String>, Halt> {
        let path = self.result_path();
        match fs::metadata(&path) {
            Err(_) => Ok(None),
            // Opening a pipe would block.
            Ok(file) if !file.is_file() => Err("left a result that is not a plain file".into()),
            Ok(file) if file.len() > OUTPUT_LIMIT as u64 => Err(too_long("wrote a result of")),
            Ok(_) => fs::read_to_string(&path)
                .map(Some)
                .map_err(|error| Halt::Failed(format!("left an unreadable result file: {error}"))),
        }
    }
}

pub(crate) fn expect_success(status: i32) -> Result<(), Halt> {
    if status == 0 { Ok(()) } else { Err(Halt::Failed(format!("exited with status {status}"))) }
}

fn too_long(verb: &str) -> Halt {
    Halt::Failed(format!("{verb} more than {} MiB", OUTPUT_LIMIT >> 20))
}
