//! The GPU's kernels on the trials of the CPU's, and its frontier against points and known volumes.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use fastrand::Rng;
use nnprove_bounds::gpu::{BoxSearch, Gpu, Program, Task};
use nnprove_bounds::{Isa, Network, Objective, Plan, PointBatch};
use nnprove_core::{Activation, Budget, Device, DeviceChoice, ElementType, Interval, Rational};
use nnprove_testing::random::{self, real};
use nnprove_testing::with_adapter;

use crate::containment::relu_trials;
use crate::trial::{SUMS, Trial};

fn gpu() -> Option<Arc<Gpu>> {
    static SHARED: OnceLock<Result<Arc<Gpu>, String>> = OnceLock::new();
    with_adapter(SHARED.get_or_init(|| Gpu::open(|_| true)).clone())
}

fn soon() -> Instant {
    Instant::now() + Duration::from_secs(100)
}

/// The trial's atoms as goals, unless the kernels decline.
fn prepare(
    gpu: &Arc<Gpu>,
    trial: &Trial,
    program: Program,
    memory: usize,
) -> Option<(BoxSearch, Task)> {
    let network = Network::new(&trial.problem(), Isa::best());
    let axes: Vec<_> = (0..trial.region.len()).filter(|&i| trial.region[i].width() > 0.0).collect();
    let goals = trial.atoms.iter().map(|&atom| network.objective(atom).clone()).collect();
    let task = Task { region: trial.region.clone(), axes, goals, program };
    task.obstacle().is_none().then_some(())?;
    let search = BoxSearch::new(gpu.clone(), &network, [task.axes.len(), 4], memory).ok()?;
    Some((search.unwrap(), task))
}

/// Checks the planes on the whole box and on a point. Returns the widest gap at the point.
fn check_planes(gpu: &Arc<Gpu>, trial: &Trial) -> Option<f64> {
    let (mut search, task) = prepare(gpu, trial, Program::default(), 1 << 22)?;
    let regions = [trial.region.clone(), trial.samples[0].box_around(0.0)];
    let roots = regions.each_ref().map(|own| task.axes.iter().map(|&input| own[input]).collect());
    let mut widest = None;
    for (region, planes) in regions.iter().zip(search.planes(&task, &roots).unwrap()) {
        let checks = planes.iter().flatten().enumerate();
        let checks =
            checks.flat_map(|pair| trial.samples_in(region).into_iter().map(move |s| (pair, s)));
        let gaps = checks.map(|((literal, plane), sample)| {
            let along = |(&input, &step): (&usize, &f64)| match region[input] {
                Interval { lower, upper } if lower == upper => Rational::ZERO,
                Interval { lower, upper } => {
                    real(step) * (real(sample.point[input]) - real(lower))
                        / (real(upper) - real(lower))
                }
            };
            let value =
                task.axes.iter().zip(&plane[1..]).map(along).fold(real(plane[0]), |a, b| a + b);
            // The atoms come in pairs of opposite sign.
            trial.check_bound(sample, SUMS[(literal / 2) ^ (literal % 2)], Some(value))
        });
        widest = gaps.reduce(f64::max);
    }
    widest
}

#[test]
fn planes_hold_whatever_the_scale_of_the_weights() {
    let Some(gpu) = gpu() else { return };
    let bounded = relu_trials().filter_map(|trial| check_planes(&gpu, &trial)).count();
    assert!(bounded > 80, "only {bounded} were bounded");
}

#[test]
fn planes_hold_through_every_operator_that_is_covered_and_are_tight_on_points() {
    let Some(gpu) = gpu() else { return };
    let gaps: Vec<_> =
        Trial::for_each_operator(10, 0).filter_map(|trial| check_planes(&gpu, &trial)).collect();
    let tight = gaps.iter().filter(|&&gap| gap < 1e-2).count();
    assert!(gaps.len() > 100 && 10 * tight > 9 * gaps.len(), "{tight} of {}", gaps.len());
    let extreme = [4, 12, 60].into_iter().flat_map(|spread| Trial::for_each_operator(2, spread));
    assert!(extreme.filter_map(|trial| check_planes(&gpu, &trial)).count() > 20);
}

#[test]
fn planes_hold_on_curves_on_convolutions_and_in_floats() {
    let Some(gpu) = gpu() else { return };
    for seed in 0..42 {
        let (rng, reach) = (&mut Rng::with_seed(seed), [0.01, 0.3, 2.0, 50.0][seed as usize % 4]);
        let function = [Activation::Sigmoid, Activation::Tanh][seed as usize / 4 % 2];
        // The last ones are too large for the fused kernel.
        let graph = if seed < 40 {
            random::difference(rng, &[2, 3, 2], function, 0.9)
        } else {
            random::convolutional(rng, 8, 4)
        };
        let side = |input| {
            Interval::new(0.25 - f64::from(input < 5) * reach, 0.25 + f64::from(input < 2) * reach)
        };
        let region = (0..graph.input_count())
            .map(side)
            .map(|own| Interval::new((own.lower as f32).into(), (own.upper as f32).into()))
            .collect();
        let mut trial = Trial::new(rng, format!("seed {seed}"), graph, region);
        let points: Vec<_> = (0..if seed < 40 { 30 } else { 0 })
            .map(|_| random::point(rng, &trial.region, ElementType::F32))
            .collect();
        trial
            .samples
            .extend(points.into_iter().map(|point| trial.sample(point)).collect::<Vec<_>>());
        trial = if seed % 3 == 0 { trial.in_floats().unwrap() } else { trial };
        assert!(check_planes(&gpu, &trial).is_some_and(|gap| gap < 0.2), "seed {seed}");
    }
}

#[test]
fn no_solution_is_dropped_however_small_the_stack() {
    let Some(gpu) = gpu() else { return };
    let (mut solutions, mut dropped) = (0, 0.0);
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let (graph, region) =
            (random::chain(rng, &[3, 10, 10, 2]), vec![Interval::new(-2.0, 3.0); 3]);
        let (trial, mut program) =
            (Trial::new(rng, String::new(), graph, region), Program::default());
        let (is_all, goals) = (seed % 3 > 0, [seed as usize % 2, 2 + seed as usize / 2 % 2]);
        program.join(is_all, goals, |program, goal| program.literal(goal, true));
        let (mut search, task) =
            prepare(&gpu, &trial, program, [1 << 13, 1 << 24][seed as usize % 2]).unwrap();
        let mut parts = vec![trial.region.clone()];
        for _ in 0..5 {
            let mut next = Vec::new();
            for roots in parts.chunks(search.most_roots()) {
                let left = search.refute(&task, roots, &Budget::default(), soon()).unwrap();
                next.extend(left.open.into_iter().chain(left.for_cpu).map(|part| part.sides));
            }
            parts = next;
        }
        dropped += 1.0
            - parts
                .iter()
                .map(|own| own.iter().map(|s| s.width() / 5.0).product::<f64>())
                .sum::<f64>();
        for _ in 0..200 {
            let sample = trial.sample(random::point(rng, &trial.region, ElementType::F32));
            let holds = goals.map(|goal| sample.greatest(SUMS[goal]).unwrap() <= Rational::ZERO);
            if if is_all { holds == [true; 2] } else { holds.contains(&true) } {
                let has = |own: &Vec<Interval>| {
                    own.iter().zip(&sample.point).all(|(s, &x)| s.lower <= x && x <= s.upper)
                };
                assert!(parts.iter().any(has), "seed {seed}: {:?}", sample.point);
                solutions += 1;
            }
        }
    }
    assert!(solutions > 500 && dropped > 2.0, "{solutions} {dropped}");
}

/// The exact share of the unit cube on which the steps, all above zero, sum to less than `threshold`.
fn exact_share(steps: &[f64], threshold: f64) -> Rational {
    let mut sum = Rational::ZERO;
    for subset in 0..1u32 << steps.len() {
        let taken = steps.iter().enumerate().filter(|pair| subset >> pair.0 & 1 == 1);
        let rest =
            taken.fold(real(threshold), |rest, (_, &step)| rest - real(step)).max(Rational::ZERO);
        let volume = steps
            .iter()
            .zip(1..)
            .fold(Rational::ONE, |own, (&step, k)| own * &rest / (real(step) * Rational::from(k)));
        sum = if subset.count_ones() % 2 == 0 { sum + volume } else { sum - volume };
    }
    sum
}

#[test]
fn the_shares_of_a_plane_are_just_below_the_exact_ones() {
    let Some(gpu) = gpu() else { return };
    let (rng, mut losses) = (&mut Rng::with_seed(5), Vec::new());
    for count in 1..=8 {
        let region = vec![Interval::new(0.0, 1.0); count];
        let (graph, mut program) = (random::chain(rng, &[count, 1]), Program::default());
        [true, false].into_iter().for_each(|holds| program.literal(0, holds));
        program.join(false, [0; 0], |_, _| {});
        let trial = Trial::new(rng, String::new(), graph, region.clone());
        let (mut search, mut task) = prepare(&gpu, &trial, program, 1 << 22).unwrap();
        for round in 0..30 {
            let steps: Vec<_> = (0..count)
                .map(|_| random::number(rng, [0, 3, 12][round % 3]).abs() + 1e-9)
                .collect();
            let threshold = rng.f64() * steps.iter().sum::<f64>();
            task.goals = vec![Objective::of_inputs(steps.iter().copied().enumerate(), -threshold)];
            // Every other round halves the box a few times.
            let floor = [2.0, 1e-4][round % 2];
            let found = search.measure(
                &task,
                &[(1.0, region.clone())],
                floor,
                (&Budget::default(), soon()),
            );
            let ([below, above, neither], exact) =
                (found.unwrap()[0].shares, exact_share(&steps, threshold));
            assert!(
                real(below) <= exact && exact <= Rational::ONE - real(above),
                "{steps:?} {threshold}"
            );
            assert_eq!(neither, 0.0);
            losses.push(1.0 - below - above);
        }
    }
    losses.sort_by(f64::total_cmp);
    assert!(losses[losses.len() / 2] < 1e-3 && losses[losses.len() - 1] < 0.2, "{losses:?}");
}

#[test]
fn large_products_give_the_values_and_gradients_of_the_cpu() {
    let budget = Budget { device: Device::new(DeviceChoice::Gpu), ..Budget::default() };
    let Some(gpu) = with_adapter(nnprove_bounds::gpu::demand(&budget.device)) else { return };
    let (rng, region) = (&mut Rng::with_seed(1), vec![Interval::new(-1.0, 1.0); 4]);
    let mut draft = random::Draft::new(random::chain(rng, &[4, 1030, 1020, 1]), &region);
    let atom = draft.atom(&[(4, real(1.0))], real(0.0), nnprove_core::Relation::AtMost);
    draft.formula.root.atoms.push(atom);
    let network = Network::new(&draft.problem(), Isa::best());
    let pass = |network: Network| {
        let (network, rng) = (Arc::new(network), &mut Rng::with_seed(2));
        let mut plan = Plan::new(&network);
        plan.build(network.observed(), None);
        let mut batch = PointBatch::new(&plan);
        batch.inputs.iter_mut().flatten().for_each(|x| *x = rng.f32());
        batch.forward(true);
        (0..32).for_each(|lane| batch.seed(lane, network.objective(atom), 1.0));
        batch.backward();
        let values = (0..32).map(|lane| batch.value(lane, network.objective(atom)) as f32);
        values.chain(batch.gradients.concat()).collect::<Vec<_>>()
    };
    let (expected, found) = (pass(network.clone()), pass(network.clone().offloading(&budget)));
    // A neuron within rounding of its kink may turn a few gradients.
    let close = expected.iter().zip(&found).filter(|(a, b)| (*a - *b).abs() < 1e-3).count();
    assert!(close + 8 >= expected.len() && budget.device.used().products == 2, "{close}");
    gpu.destroy();
    assert_eq!(pass(network.offloading(&budget)), expected);
    assert!(budget.device.used().warnings[0].contains("CPU took over"));
}
