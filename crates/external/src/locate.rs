//! Finds a tool by looking at files, without starting anything.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::plugins::vnncomp::{PREPARE_SCRIPT, RUN_SCRIPT};
use crate::tool::Settings;

/// How a plug-in's tool is started.
#[derive(Debug)]
pub(crate) enum Start {
    /// As a program of this name.
    Program(&'static str),
    /// As a program of this name if there is one, else by a Python that has the tool's modules.
    Python(&'static str, Modules),
    /// As a program with the engine's own configured `command`.
    Declared,
    /// By the competition's scripts.
    Scripts,
}

/// A tool written in Python.
#[derive(Debug)]
pub(crate) struct Modules {
    /// Files that mark the tool, relative to a folder on Python's search path.
    pub files: &'static [&'static str],
    /// Our own script that calls the tool. Without one, Python runs the first of `files`.
    pub driver: Option<&'static str>,
}

/// A tool that was found.
pub(crate) struct Launch {
    /// The file to show as the tool's place.
    pub place: PathBuf,
    /// The start of its command line.
    pub words: Vec<OsString>,
    /// The text of a script to write out and add to `words`.
    pub driver: Option<&'static str>,
}

pub(crate) fn launch(start: &Start, settings: &Settings) -> Result<Launch, String> {
    let direct = |name: &OsStr, rest: &[OsString]| {
        let place = program(name, settings)?;
        let words = [&[place.clone().into()], rest].concat();
        Ok::<_, String>(Launch { place, words, driver: None })
    };
    let configured = settings.command.split_first().map(|(name, rest)| direct(name, rest));
    match (start, configured.transpose()?) {
        (Start::Scripts, interpreter) => scripts(settings, interpreter),
        (Start::Python(_, modules), Some(launch)) if is_bare_python(&launch) => {
            match modules.driver {
                // The user's word is enough, as Python has more ways to find modules than we know.
                Some(driver) => Ok(Launch { driver: Some(driver), ..launch }),
                None => through_python(&launch.place, modules, settings),
            }
        }
        (_, Some(launch)) => Ok(launch),
        (Start::Program(name), None) => direct(name.as_ref(), &[]),
        (Start::Python(name, modules), None) => direct(name.as_ref(), &[]).or_else(|cause| {
            program("python3".as_ref(), settings)
                .and_then(|python| through_python(&python, modules, settings))
                .map_err(|other| format!("{cause}, and {other}"))
        }),
        (Start::Declared, None) => Err("it has no `command`".into()),
    }
}

fn scripts(settings: &Settings, interpreter: Option<Launch>) -> Result<Launch, String> {
    let folder = settings.scripts.as_ref().ok_or("it has no `scripts`")?;
    for script in [PREPARE_SCRIPT, RUN_SCRIPT].map(|name| folder.join(name)) {
        if interpreter.is_none() || !script.is_file() {
            program(script.as_ref(), settings)?;
        }
    }
    let words = interpreter.map(|launch| launch.words).unwrap_or_default();
    Ok(Launch { place: folder.join(RUN_SCRIPT), words, driver: None })
}

fn is_bare_python(launch: &Launch) -> bool {
    let name = launch.place.file_name().unwrap_or_default().to_string_lossy();
    launch.words.len() == 1 && name.starts_with("python")
}

fn through_python(python: &Path, modules: &Modules, settings: &Settings) -> Result<Launch, String> {
    let libraries = python.parent().and_then(|bin| bin.with_file_name("lib").read_dir().ok());
    let packages = libraries.into_iter().flatten().flatten();
    let place = search_path("PYTHONPATH", settings)
        .into_iter()
        .chain(packages.map(|library| library.path().join("site-packages")))
        .find(|folder| modules.files.iter().all(|file| folder.join(file).is_file()))
        .map(|folder| folder.join(modules.files[0]))
        .ok_or_else(|| {
            let (file, python) = (modules.files[0], python.display());
            format!("{file} is neither on PYTHONPATH nor installed for {python}")
        })?;
    let mut words = vec![python.into()];
    words.extend(modules.driver.is_none().then(|| place.clone().into()));
    Ok(Launch { place, words, driver: modules.driver })
}

fn program(name: &OsStr, settings: &Settings) -> Result<PathBuf, String> {
    let path = Path::new(name);
    if !path.is_absolute() {
        let file = [name, env::consts::EXE_SUFFIX.as_ref()].join(OsStr::new(""));
        let mut candidates = search_path("PATH", settings).into_iter().map(|at| at.join(&file));
        let found = candidates.find(|candidate| is_executable(candidate));
        found.ok_or_else(|| format!("`{}` is not on PATH", name.display()))
    } else if is_executable(path) {
        Ok(path.into())
    } else if path.exists() {
        Err(format!("{} is not an executable file", path.display()))
    } else {
        Err(format!("{} does not exist", path.display()))
    }
}

/// The folders in a variable as the tool will see it, less those that depend on where we are.
fn search_path(variable: &str, settings: &Settings) -> Vec<PathBuf> {
    let value = settings.env.get(variable).map(OsString::from).or_else(|| env::var_os(variable));
    env::split_paths(&value.unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    if rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_err() {
        return false;
    }
    path.is_file()
}
