//! The command line. It is no part of the library's API.

mod accuracy;
mod arguments;
mod assignments;
mod batch;
mod binary;
mod bindings;
mod bracket;
mod check;
mod checkpoint;
mod convert;
mod engines;
mod guard;
mod manual;
mod output;
mod progress;
mod question;
mod rate;
mod reach;
mod states;
mod supervisor;
mod supports;
mod verify;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use clap::Parser;

use self::arguments::{Arguments, Command};
use self::output::{note, print};
use crate::Error;

/// The exit statuses.
const ANSWERED: u8 = 0;
const OUR_FAULT: u8 = 1;
const REFUSED: u8 = 2;
const UNEXPECTED: u8 = 3;

/// Runs one command, and returns its exit status.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let start = Instant::now();
    output::survive_size_limits();
    let words = bindings::respell(words);
    let work = || match Arguments::try_parse_from(&words) {
        Ok(arguments) => dispatch(arguments, start),
        Err(refusal) => manual::run(&words, refusal),
    };
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            note(&format!("error: {error}"));
            REFUSED
        }
        Err(_) => {
            note("error: this is a fault in nnprove, not in your files; please report it");
            OUR_FAULT
        }
    }
}

/// Parses a command without running it, for the tests of the manual.
pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<(), clap::Error> {
    Arguments::try_parse_from(bindings::respell(words)).map(drop)
}

fn dispatch(arguments: Arguments, start: Instant) -> Result<u8, Error> {
    let Some(command) = arguments.command else {
        if !arguments.name {
            return Err(Error::request("there is no command", "see `nnprove --help`"));
        }
        return print("nnprove\n").map(|()| ANSWERED);
    };
    match command {
        Command::Verify(arguments) => verify::run(&arguments, start),
        Command::Check(arguments) => check::run(*arguments, start),
        Command::Radius(arguments) => bracket::radius(arguments, start),
        Command::Bound(arguments) => bracket::bound(arguments, start),
        Command::Reach(arguments) => reach::run(arguments, start),
        Command::Rate(arguments) => rate::run(arguments, start),
        Command::Guard(arguments) => guard::run(&arguments),
        Command::Count(arguments) => binary::count::run(arguments, start),
        Command::Compile(arguments) => binary::compile::run(arguments, start),
        Command::Explain(arguments) => binary::explain::run(arguments, start),
        Command::Batch(arguments) => batch::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Engines(arguments) => engines::run(&arguments),
        Command::Supports(arguments) => supports::run(&arguments),
        Command::Inspect { file, json } => {
            let description = crate::inspect(file)?;
            print(&if json { description.to_json() + "\n" } else { description.to_string() })?;
            Ok(ANSWERED)
        }
    }
}
