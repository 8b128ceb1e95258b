//! `nnprove check`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;

use super::arguments::{Inputs, parse_size};
use super::binary::arguments::Limits;
use super::output::{note, print};
use super::question::Question;
use super::supervisor::STACK_BYTES;
use super::{ANSWERED, UNEXPECTED};
use crate::certificate::binary::check_with;
use crate::wording::count;
use crate::{Error, Options, Verdict, check};

#[derive(Debug, Args)]
#[command(override_usage = "nnprove check [OPTIONS] NETWORK PROPERTY CERTIFICATE")]
#[command(
    after_help = "Give the files and options of the `verify` or `rate` that wrote the certificate. \
    Exit status: 0 if it is valid, 3 if not, 2 for input that is refused."
)]
pub(super) struct Arguments {
    /// The certificate, for a question that has other than two files
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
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

pub(super) fn run(arguments: Arguments) -> Result<u8, Error> {
    let Arguments { certificate, threads, memory, json, inputs, mut question, limits } = arguments;
    let path =
        certificate.or_else(|| question.constraints.take()).or_else(|| question.property.take());
    let path = path.ok_or_else(|| {
        Error::request("no certificate is named", "give it last, or with --certificate")
    })?;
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
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job);
    let thread = thread.map_err(|error| {
        Error::request(&format!("no thread starts: {error}"), "free some memory")
    })?;
    let checked = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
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
