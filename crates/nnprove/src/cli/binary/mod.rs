//! The commands on binary inputs, and how they read what they are about.

pub(super) mod arguments;
pub(super) mod compile;
pub(super) mod count;
pub(super) mod explain;
pub(super) mod verify;

use std::time::Instant;

use nnprove_core::Stop;
use nnprove_formats::File;
use nnprove_formats::samples::Expected;

use self::arguments::Subject;
use super::progress::Progress;
use super::supervisor::{Supervisor, Watched, duration};
use crate::binary::find_scores;
use crate::{Asserts, BinaryRegion, Compilation, Diagram, Error, Failures, Network, Options};

enum Source {
    Network(Network),
    Diagram(Diagram),
}

fn expected(network: &Network) -> Result<Expected, Error> {
    Ok(Expected { inputs: network.input_count(), classes: find_scores(network)?.1 })
}

impl Diagram {
    fn expected(&self) -> Expected {
        Expected { inputs: self.obdd.order.len(), classes: self.obdd.terminals as usize }
    }
}

fn read(subject: &Subject) -> Result<(Source, BinaryRegion), Error> {
    let file = File::read(&subject.file)?;
    let centre = |expected| {
        subject
            .center
            .as_ref()
            .map(|path| BinaryRegion::read_sample(path, expected, subject.sample))
            .transpose()
    };
    let (source, region) = if Diagram::resembles(&file) {
        let diagram = Diagram::from_file(&file)?;
        subject
            .network
            .iter()
            .try_for_each(|path| diagram.check_network(&subject.model.read(path)?))?;
        let mut region = diagram.region().clone();
        if let Some(own) = centre(diagram.expected())? {
            let kept = region.label.filter(|_| own.inner.centre == region.inner.centre);
            (region.inner.centre, region.label) = (own.inner.centre, own.label.or(kept));
        }
        (Source::Diagram(diagram), region)
    } else {
        if subject.network.is_some() {
            return Err(Error::request(
                "--network checks a diagram, and this is a network",
                "leave it out",
            ));
        }
        let network = subject.model.load(&file)?;
        let region = centre(expected(&network)?)?
            .map_or_else(|| BinaryRegion::around(&vec![-1.0; network.input_count()]), Ok)?;
        (Source::Network(network), region)
    };
    Ok((source, subject.limits.narrow(region, subject.label)?))
}

impl Source {
    /// A network is compiled first.
    fn failures(
        &self,
        region: &BinaryRegion,
        clock: &Clock,
    ) -> Result<Result<Failures, Stop>, Error> {
        let diagram = match self {
            Self::Diagram(diagram) => diagram.clone(),
            Self::Network(network) => {
                let compiled =
                    crate::compile(network, region, &Compilation::default(), &clock.options())?;
                match compiled.diagram().filter(|_| compiled.stop.is_none()) {
                    Some(diagram) => diagram.clone(),
                    None => return Ok(Err(compiled.stop.unwrap_or(Stop::Cancelled))),
                }
            }
        };
        let label =
            region.label.or(diagram.region().label.filter(|_| matches!(self, Self::Network(_))));
        diagram.failures_within(
            &BinaryRegion { label, ..region.clone() },
            &clock.options().budget(Instant::now()),
        )
    }
}

/// Gives each step of a job the time that is left.
struct Clock {
    options: Options,
    start: Instant,
    timeout: Option<f64>,
}

impl Clock {
    fn options(&self) -> Options {
        self.options.clone().timeout(duration(self.timeout).saturating_sub(self.start.elapsed()))
    }
}

/// Runs a job within the limits. It gives no result if it did not wind down, and why it was told to stop.
fn supervised<T: Send + 'static>(
    options: Options,
    (start, timeout): (Instant, Option<f64>),
    has_work_to_save: bool,
    job: impl FnOnce(&Clock) -> Result<T, Error> + Send + 'static,
) -> Result<(Option<T>, Option<Stop>), Error> {
    let (mut supervisor, mut progress) = (
        Supervisor::new(options, Asserts::Unsafe),
        Progress::new(start, "{elapsed:>4} {wide_msg}"),
    );
    supervisor.has_work_to_save = has_work_to_save;
    let job = move |options| Ok((job(&Clock { options, start, timeout })?, ()));
    Ok(
        match supervisor.watch(start, timeout, job, |monitor| {
            progress.show(0, 1, format!("{} states or inputs", monitor.subproblems()))
        })? {
            Watched::Finished(result, why) => (Some(result), why),
            Watched::Abandoned(stop, _) => (None, Some(stop)),
        },
    )
}
