//! What a network's outputs can be over a region, and which inputs fail.

mod answer;
mod splitting;

use std::time::Instant;

use nnprove_core::eval::Enclosure;
use nnprove_core::{AtomId, Budget, Formula, Interval, Reason};
use nnprove_engines::star::{Reachable, ReachableSets, reach_approx, reach_exact, reach_sampled};
use nnprove_engines::{Engine, StarEngine};
use nnprove_star::{Effort, Needs, obstacle};

pub use self::answer::Reach;
use crate::{Error, Network, Options, Problem, Star, StarSets};

/// With no method given, the exact one gives up after passing over this many bytes of stars.
const TRIAL_WORK: usize = 100 << 20;

/// With no method given, LPs narrow the approximate star only up to this many undecided neurons.
const TRIAL_NEURONS: usize = 400;

/// How stars pass a neuron that is undecided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The star is split, so the stars together are the reachable set.
    Exact,
    /// The neuron becomes a variable within its convex hull, so one star holds the reachable set.
    Approx,
}

/// What [`reach`] computes. By default that is the ranges alone: exact if there are few stars.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Reachability {
    method: Option<Method>,
    keeps_stars: bool,
    sample_size: usize,
}

impl Reachability {
    /// Uses this method, whatever it costs.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Keeps the stars and the counterexamples for [`Reach::stars`].
    pub fn keep_stars(self) -> Self {
        Self { keeps_stars: true, ..self }
    }

    /// Keeps a sample of about this many stars, for a picture, unless all are kept.
    #[cfg(feature = "cli")]
    pub(crate) fn sample_stars(self, sample_size: usize) -> Self {
        Self { sample_size, ..self }
    }
}

/// Bounds every output over the region of `problem`, which is what it asserts about the inputs.
///
/// The ranges hold over the reals however the run ends. On a network that is not piecewise linear
/// they are narrowed as by [`crate::bound`], whatever the method.
///
/// ```
/// use nnprove::{Asserts, Method, Network, Options, Problem, Reachability, reach};
///
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
/// let network = Network::read("examples/cruise.onnx")?;
/// let problem = Problem::read(&network, "examples/never_brakes_hard.vnnlib", Asserts::Unsafe)?;
/// let settings = Reachability::default().method(Method::Exact).keep_stars();
/// let reached = reach(&problem, &settings, &Options::default())?;
/// assert!(reached.is_exact() && reached.lower()[0] <= -2.0);
///
/// let failures = reached.stars().and_then(|stars| stars.counterexamples()).unwrap();
/// assert_eq!(failures[0].dimension(), network.input_count());
/// # Ok::<(), nnprove::Error>(())
/// ```
pub fn reach(
    problem: &Problem,
    settings: &Reachability,
    options: &Options,
) -> Result<Reach, Error> {
    let (start, real) = (Instant::now(), problem.over_reals());
    let problem = real.as_ref().unwrap_or(problem);
    let whole = &problem.inner;
    if whole.grid().is_some() {
        let cause = "stars are sets of real inputs, so `reach` takes no grid";
        return Err(Error::request(cause, "leave it out: the ranges without it hold on it too"));
    }
    options.relative_width()?;
    crate::engines::find(options)?;
    let (graph, formula) = (whole.graph(), whole.formula());
    let is_about_inputs =
        |id: AtomId| formula.atom(id).terms.iter().all(|t| graph.input_position(t.0).is_some());
    let mut has_condition = false;
    formula.root.for_each_atom(&mut |id| has_condition |= !is_about_inputs(id));
    // Where networks are merged, a condition on their outputs can cancel and look like a region.
    let root = match problem.origin.declared {
        Some(_) => problem.demand_linear_region().map(|()| problem.region())?,
        None => formula.root.keeping(&is_about_inputs),
    };
    let region = Formula { atoms: formula.atoms.clone(), root };
    let network = Network::of(graph.clone());
    let within = Problem::new(&network, region.clone(), problem.asserts).inner;

    options.exclude_gpu("`reach`")?;
    let (budget, answer) = (options.budget(start), Reach::open(network.output_count()));
    let mut job = Job { region: &within, settings: *settings, options, budget, answer };
    job.by_intervals();
    let outputs: Vec<_> = graph.outputs().iter().map(|port| port.node).collect();
    let blocked = |needs| obstacle(within.real_graph(), &outputs, needs);
    let is_bounded = within.cases().iter().all(|case| case.unbounded_inputs().next().is_none());
    let first =
        (is_bounded && blocked(Needs::Hulls).is_none()).then(|| job.approximate(Effort::Inputs));
    match (blocked(Needs::Pieces), first) {
        (None, Some(Ok(variables))) => {
            job.by_stars(
                has_condition.then_some(whole),
                variables.saturating_sub(graph.input_count()),
            );
        }
        (None, Some(Err(reason @ Reason::Stopped(_)))) => job.answer.doubt = Some(reason),
        (obstacle, _) => {
            job.answer.obstacle = Some(match obstacle {
                Some(obstacle) => format!("exact stars cannot pass {obstacle}"),
                None => "stars need bounded inputs and values below 1e100".to_owned(),
            });
            if has_condition && settings.method == Some(Method::Exact) {
                job.answer
                    .warnings
                    .push("without exact stars, the counterexamples cannot be listed".to_owned());
            }
            splitting::narrow(&mut job, &network, &region)?;
        }
    }
    let mut answer = job.answer;
    let has_stars = settings.keeps_stars || settings.sample_size > 0;
    answer.stars = has_stars.then(|| answer.stars.take().unwrap_or_default());
    answer.elapsed = start.elapsed();
    Ok(answer)
}

/// A run in progress. Each stage only narrows the answer, which is sound at all times.
struct Job<'a> {
    region: &'a nnprove_core::Problem,
    settings: Reachability,
    options: &'a Options,
    budget: Budget,
    answer: Reach,
}

impl Job<'_> {
    /// `None` says that the region is empty.
    fn narrow(&mut self, ranges: Option<Vec<Interval>>) {
        let both = |(old, new): (Vec<Interval>, Vec<Interval>)| {
            let common = old.iter().zip(new).map(|(old, new)| old.intersect(new));
            common.map(|range| (range.lower <= range.upper).then_some(range)).collect()
        };
        self.answer.ranges = self.answer.ranges.take().zip(ranges).and_then(both);
        let ranges = self.answer.ranges.clone();
        self.options.publish(|partial| partial.reach = Some(Reach { ranges, ..Reach::open(0) }));
    }

    fn by_intervals(&mut self) {
        let (graph, mut hull) = (self.region.real_graph(), None::<Vec<Interval>>);
        for (position, case) in self.region.cases().iter().enumerate() {
            let values = graph.evaluate(&mut Enclosure, &case.region, self.region.observed());
            if values.outside_domain().is_some() || position > 0 && self.budget.check().is_err() {
                return self.narrow(self.answer.ranges.clone());
            }
            // The intersection turns an end that is NaN into no bound.
            let own =
                graph.elements(graph.outputs()).map(|y| Interval::ALL.intersect(*values.get(y)));
            hull = Some(match hull {
                Some(hull) => own.zip(hull).map(|(own, others)| own.hull(others)).collect(),
                None => own.collect(),
            });
        }
        self.narrow(hull);
    }

    /// Gives the most variables that one of the approximate stars has.
    fn approximate(&mut self, effort: Effort) -> Result<usize, Reason> {
        let found = reach_approx(self.region, effort, &self.budget)?;
        let variables = found.stars.iter().map(|star| star.predicate.bounds.len()).max();
        self.adopt(found, Method::Approx);
        Ok(variables.unwrap_or(0))
    }

    fn adopt(&mut self, found: Reachable, method: Method) {
        let Reachable { ranges, count, stars, is_complete, doubt, .. } = found;
        self.narrow(ranges);
        (self.answer.method, self.answer.count, self.answer.doubt) = (Some(method), count, doubt);
        let (outputs, is_exact) = (stars.into_iter().map(Star).collect(), method == Method::Exact);
        self.answer.stars =
            Some(StarSets { outputs, counterexamples: None, is_complete, is_exact });
    }

    fn by_stars(&mut self, unsafe_problem: Option<&nnprove_core::Problem>, undecided: usize) {
        let Reachability { method, keeps_stars, sample_size } = self.settings;
        let most_work = if method.is_none() { TRIAL_WORK } else { usize::MAX };
        let sets = ReachableSets { has_outputs: true, keeps_stars, most_work };
        if method != Some(Method::Approx) {
            let found = reach_sampled(self.region, sets, sample_size, &self.budget);
            match found {
                Ok(found) if method.is_some() || found.is_complete => {
                    let is_complete = found.is_complete;
                    self.adopt(found, Method::Exact);
                    if let Some(problem) = unsafe_problem.filter(|_| is_complete) {
                        self.find_counterexamples(
                            problem,
                            ReachableSets { has_outputs: false, ..sets },
                        );
                    }
                    return;
                }
                Ok(found) => self.narrow(found.ranges),
                Err(reason) => return self.answer.doubt = Some(reason),
            }
        }
        let can_narrow = method.is_some() || undecided <= TRIAL_NEURONS;
        if let Some(Err(reason)) = can_narrow.then(|| self.approximate(Effort::Full)) {
            self.answer.doubt = Some(reason);
        }
    }

    /// The exact stars that meet the unsafe condition, read as sets of inputs.
    fn find_counterexamples(&mut self, problem: &nnprove_core::Problem, sets: ReachableSets) {
        if let Some(refusal) = StarEngine::Exact.refusal(problem) {
            return self
                .answer
                .warnings
                .push(format!("there are no counterexamples to list: {refusal}"));
        }
        let found = reach_exact(problem, sets, &self.budget).unwrap_or_default();
        let polytopes = found
            .stars
            .into_iter()
            .map(|star| star.predicate)
            .map(nnprove_star::Star::of)
            .map(Star);
        let stars = self.answer.stars.get_or_insert_default();
        stars.counterexamples = Some(polytopes.collect());
        stars.is_complete &= found.is_complete;
        self.answer.counterexamples = Some((found.count, found.is_complete));
        if found.doubtful > 0 {
            self.answer.warnings.push(format!(
                "{} of the polytopes of counterexamples may be empty, as far as rounding tells",
                found.doubtful
            ));
        }
    }
}
