//! `nnprove check`.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use clap::builder::Resettable;
use clap::{Arg, Args, Id};
use nnprove_formats::competition::parse_seconds;

use super::arguments::{Inputs, parse_size};
use super::binary::arguments::Limits;
use super::output::{note, print};
use super::question::Question;
use super::supervisor::{duration, spawn};
use super::{ANSWERED, UNEXPECTED};
use crate::certificate::binary::check_with;
use crate::wording::count;
use crate::{Checked, Error, Options, Verdict, check};

#[derive(Debug, Args)]
#[command(override_usage = "nnprove check [OPTIONS] NETWORK [PROPERTY] CERTIFICATE")]
#[command(mut_args = allow_certificate_after_center)]
#[command(
    after_help = "Give the files and options that posed the question to `verify` or `rate`. \
    Exit status: 0 if the certificate is valid, 3 if not or if the time ran out, 2 for input that is refused."
)]
pub(super) struct Arguments {
    /// The certificate, unless it is the last file
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// Give up this long after the process starts [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    timeout: Option<f64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Refuse a certificate that needs more memory, like 500M or 4G [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// Print one JSON object instead
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    limits: Limits,
}

/// With `--center`, the certificate stands in the property's place.
fn allow_certificate_after_center(argument: Arg) -> Arg {
    match argument.get_id() == "property" {
        true => argument.conflicts_with(Resettable::<Id>::Reset),
        false => argument,
    }
}

pub(super) fn run(arguments: Arguments, start: Instant) -> Result<u8, Error> {
    let Arguments { certificate, timeout, threads, memory, json, inputs, mut question, limits } =
        arguments;
    let path =
        certificate.or_else(|| question.constraints.take()).or_else(|| question.property.take());
    let path = path.ok_or_else(|| {
        Error::request("no certificate is named", "give it last, or with --certificate")
    })?;
    if question.center.is_some() && question.property.is_some() {
        let remedy = "with --center, name only the network and the certificate";
        return Err(Error::request("there is both a property and --center", remedy));
    }
    let options = Options::default().threads(threads.map_or(0, NonZero::get));
    let options = memory.into_iter().fold(options, Options::memory);
    let is_binary = limits.are_given();
    let job = move || match is_binary {
        true => {
            let (network, region) =
                super::binary::verify::read(&question, &limits, &inputs.numbers()?)?;
            check_with(&network, &region, question.ball.target, &path, &options)
        }
        false => check(&question.read(&inputs.numbers()?)?, path, &options),
    };
    let (sender, receiver) = mpsc::channel();
    let thread = spawn(move || drop(sender.send(job())))?;
    let checked = match receiver.recv_timeout(duration(timeout).saturating_sub(start.elapsed())) {
        Ok(checked) => checked?,
        Err(RecvTimeoutError::Timeout) => return unfinished(json, start),
        Err(RecvTimeoutError::Disconnected) => {
            std::panic::resume_unwind(thread.join().expect_err("it ended with no answer"))
        }
    };
    print(&format!("{}\n", if json { checked.to_json() } else { checked.to_string() }))?;
    note(&match (checked.verdict(), checked.reason()) {
        (_, Some(reason)) => format!("The certificate shows nothing about these files: {reason}."),
        (Some(Verdict::Sat), _) => {
            "Its input meets the unsafe condition, in the model's floats and over the reals."
                .to_owned()
        }
        _ => format!(
            "{} Confirmed {} in {:.3} s.",
            match checked.rate() {
                Some(_) =>
                    "The violating share of the region lies in that interval, over the reals.",
                None if is_binary => "No member of the region meets the unsafe condition.",
                None => "No real input meets the unsafe condition.",
            },
            count(checked.steps, "step"),
            checked.elapsed.as_secs_f64()
        ),
    });
    Ok(if checked.reason().is_none() { ANSWERED } else { UNEXPECTED })
}

fn unfinished(json: bool, start: Instant) -> Result<u8, Error> {
    let reason = "the check was not finished: the time ran out; allow more with --timeout";
    let object = Checked::unfinished(reason, start.elapsed()).to_json();
    print(&format!("{}\n", if json { &object } else { "timed-out" }))?;
    note(&format!("The certificate is neither confirmed nor refuted, since {reason}."));
    Ok(UNEXPECTED)
}
