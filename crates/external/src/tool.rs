//! One outside verifier: a plug-in with the user's settings for it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use nnprove_core::{Budget, Stop};

use crate::locate::{self, Launch};
use crate::plugins::Plugin;
use crate::session::{Halt, Session};
use crate::{Claim, Failure, Folder, Input};

/// A problem, ready for a tool.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// Holds the files that the tool's [`Input`] names.
    pub folder: &'a Folder,
    /// The lower and upper bound of each input, in the units of those files.
    pub region: &'a [[f64; 2]],
}

/// An outside verifier, which may or may not be installed.
#[derive(Clone, Debug)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) plugin: &'static Plugin,
    pub(crate) settings: Settings,
}

/// What the configuration says about a tool, with its paths made absolute.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// Empty unless configured.
    pub command: Vec<OsString>,
    pub arguments: Vec<OsString>,
    pub env: BTreeMap<String, String>,
    pub simplify: Option<bool>,
    pub scripts: Option<PathBuf>,
    pub category: Option<String>,
    /// The configuration file, whether or not it exists, for messages.
    pub file: Option<PathBuf>,
}

impl Tool {
    /// The name that `--engine` takes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The files that it reads.
    pub fn input(&self) -> Input {
        self.plugin.input
    }

    /// Whether the configuration asks for, or against, simplifying networks for it.
    pub fn simplifies(&self) -> Option<bool> {
        self.settings.simplify
    }

    /// The problems that it takes, in a few words.
    pub fn accepts(&self) -> &str {
        self.plugin.accepts
    }

    /// Where to get it, in a few words.
    pub fn how_to_get(&self) -> &str {
        self.plugin.how_to_get
    }

    /// The program or script that a run would start, or why there is none and what to do about it.
    /// This starts no process.
    pub fn locate(&self) -> Result<PathBuf, String> {
        self.launch().map(|launch| launch.place)
    }

    /// Runs the tool until it answers or the budget ends.
    pub fn run(&self, job: &Job, budget: &Budget) -> Result<Claim, Failure> {
        let launch = self.launch().map_err(|cause| Failure::new(&cause, &[]))?;
        let mut session = Session::new(&self.settings, launch, job, budget);
        match (self.plugin.run)(&mut session) {
            Ok(Claim::Stopped(Stop::Deadline)) if budget.deadline.is_none() => {
                Ok(Claim::Unknown("it stopped at a time limit of its own".into()))
            }
            Ok(claim) => Ok(claim),
            Err(Halt::Stopped(stop)) => Ok(Claim::Stopped(stop)),
            Err(Halt::Failed(cause)) => {
                Err(Failure::new(&format!("{} {cause}", self.name), &session.last_output()))
            }
        }
    }

    fn launch(&self) -> Result<Launch, String> {
        locate::launch(&self.plugin.start, &self.settings).map_err(|cause| {
            let Self { name, plugin, settings } = self;
            let key = if settings.scripts.is_some() { "scripts" } else { "command" };
            let file = settings.file.clone().unwrap_or_else(|| "$NNPROVE_ENGINES".into());
            format!(
                "{name} was not found: {cause}. To get it: {}. If it is elsewhere, set `{key}` \
                 under [{name}] in {}",
                plugin.how_to_get,
                file.display()
            )
        })
    }
}
