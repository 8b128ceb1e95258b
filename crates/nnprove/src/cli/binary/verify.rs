//! `nnprove verify --center X --radius R`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nnprove_boolean::sat::Encoding;
use nnprove_core::{Reason, Stop, Verdict};

use super::arguments::{BINARY, Limits};
use super::{expected, supervised};
use crate::binary::{failure_dimacs, verify_with};
use crate::cli::arguments::{Numbers, Verify};
use crate::cli::output::OutputFile;
use crate::cli::question::Question;
use crate::cli::supervisor::true_stop;
use crate::report::witness::Scene;
use crate::{Answer, Asserts, BinaryRegion, Error, Network};

#[derive(Debug, Args)]
#[command(next_help_heading = BINARY)]
pub(in crate::cli) struct Binary {
    /// How the SAT solver is given the gates [default: the fastest]
    #[arg(long, value_parser = encoding_parser())]
    encoding: Option<Encoding>,
    /// Also write the members that fail as DIMACS
    #[arg(long, value_name = "FILE")]
    pub dimacs: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
}

impl Binary {
    pub fn is_given(&self) -> bool {
        self.limits.are_given() || self.encoding.is_some() || self.dimacs.is_some()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.limits.region.iter().map(PathBuf::as_path)
    }
}

fn encoding_parser() -> impl TypedValueParser<Value = Encoding> {
    let find = |name: String| {
        Encoding::ALL.iter().find(|pair| pair.0 == name).expect("it is one of the names").1
    };
    PossibleValuesParser::new(Encoding::ALL.map(|pair| pair.0)).map(find)
}

fn demand_center(question: &Question) -> Result<&Path, Error> {
    let Question { center, epsilon, ball, .. } = question;
    center.as_deref().filter(|_| epsilon.is_none() && !ball.is_about_reals()).ok_or_else(|| {
        let cause = "binary inputs need --center, and take no property, --epsilon, --clip, --mean, --std or --layout";
        Error::request(cause, "give --center with either --radius or --epsilon")
    })
}

/// The network and the region that the arguments name.
pub(in crate::cli) fn read(
    question: &Question,
    limits: &Limits,
    numbers: &Numbers,
) -> Result<(Network, BinaryRegion), Error> {
    let (center, ball) = (demand_center(question)?, &question.ball);
    let network = numbers.apply(question.model.read(&question.network)?);
    let region = BinaryRegion::read_sample(center, expected(&network)?, ball.sample)?;
    Ok((network, limits.narrow(region, ball.label)?))
}

pub(in crate::cli) fn solve(
    arguments: &Verify,
    inputs: &[&Path],
    start: Instant,
) -> Result<(Answer, Option<Scene>), Error> {
    let Verify { question, checkpoint, certificate, binary, .. } = arguments;
    demand_center(question)?;
    if checkpoint.is_some() {
        return Err(Error::request("binary inputs take no --checkpoint", "leave it out"));
    }
    let file = binary.dimacs.as_ref().map(|path| OutputFile::prepare(path, inputs)).transpose()?;
    let taken: Vec<_> = inputs.iter().copied().chain(binary.dimacs.as_deref()).collect();
    let certificate = certificate
        .as_ref()
        .map(|path| OutputFile::prepare(path, &taken)?.regular_path())
        .transpose()?;
    let (question, numbers) = (question.clone(), arguments.inputs.numbers()?);
    let (limits, encoding) = (binary.limits.clone(), binary.encoding.unwrap_or_default());
    let has_report = arguments.reporting.is_wanted();
    let (solved, why) =
        supervised(arguments.search.options()?, (start, arguments.timeout), false, move |clock| {
            let ((network, region), target) =
                (read(&question, &limits, &numbers)?, question.ball.target);
            file.map_or(Ok(()), |file| {
                file.write(failure_dimacs(&network, &region, target, &clock.options())?)
            })?;
            let answer = verify_with(
                &network,
                &region,
                target,
                encoding,
                certificate.as_deref(),
                &clock.options(),
            )?;
            let scene = has_report.then(|| Scene::of_binary(&network, &region, &answer)).flatten();
            Ok((answer, scene))
        })?;
    let stopped = |stop| {
        Answer::new(
            Verdict::Undecided(Reason::Stopped(stop)).into(),
            "auto",
            Asserts::Unsafe,
            start.elapsed(),
        )
    };
    let (mut answer, scene) =
        solved.unwrap_or_else(|| (stopped(why.unwrap_or(Stop::Cancelled)), None));
    if let Some(Reason::Stopped(stop)) = &mut answer.reason {
        *stop = true_stop(*stop, why);
    }
    answer.elapsed = start.elapsed();
    Ok((answer, scene))
}
