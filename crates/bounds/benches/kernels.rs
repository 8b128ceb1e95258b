//! GFLOP/s of the kernels on one core, beside the core's peak, for each instruction set.

use std::hint::black_box;
use std::time::{Duration, Instant};

use nnprove_bounds::kernels::{Float, Matrix, accumulate};
use nnprove_bounds::{IntervalBounds, Isa, LANES, LinearBounds, Network};
use nnprove_core::{Budget, Interval, Rational, Relation};
use nnprove_testing::random::{self, Draft};
use pulp::{Simd, WithSimd};

/// The best of several short runs, since anything else on the machine only slows one down.
fn gigaflops(flops: usize, mut kernel: impl FnMut()) -> f64 {
    let run = |_| {
        let (start, mut calls) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(20) {
            (0..20).for_each(|_| kernel());
            calls += 20;
        }
        (calls * flops) as f64 / start.elapsed().as_nanos() as f64
    };
    (0..7).map(run).fold(0.0, f64::max)
}

/// Independent multiply-adds on registers alone. Returns the number of operations.
#[derive(Clone, Copy)]
struct Peak<T>(T);

impl<T: Float> WithSimd for Peak<T> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const CHAINS: usize = 12;
        const STEPS: usize = 2000;
        let factor = T::splat(simd, black_box(self.0));
        let mut sums = black_box([factor; CHAINS]);
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = T::mul_add(simd, [factor, *sum, factor]);
            }
        }
        black_box(sums);
        2 * CHAINS * STEPS * size_of::<T::Vector<S>>() / size_of::<T>()
    }
}

fn peak<T: Float>(isa: Isa) -> f64 {
    let kernel = Peak(T::from_f64(0.5));
    gigaflops(isa.dispatch(kernel), || _ = isa.dispatch(kernel))
}

fn product<T: Float>(isa: Isa, rows: usize, size: usize) -> f64 {
    let matrix = |rows| Matrix::from_fn(rows, size, |i, j| T::from_f64(1.0 / (1 + i + j) as f64));
    let (source, weights, mut target) = (matrix(rows), matrix(size), matrix(rows));
    let picks: Vec<u32> = (0..size as u32).collect();
    gigaflops(2 * rows * size * size, || accumulate(isa, &source, &picks, &weights, &mut target))
}

/// Substitution of a full set of lanes through about 300 unstable neurons.
fn substitution(isa: Isa) -> f64 {
    let region = [Interval::new(-1.0, 1.0); 5];
    let graph = random::chain(&mut fastrand::Rng::with_seed(1), &[5, 50, 50, 50, 50, 50, 50, 1]);
    let mut draft = Draft::new(graph, &region);
    let atom = draft.atom(&[(5, Rational::ONE)], Rational::ZERO, Relation::AtMost);
    draft.formula.root.atoms.push(atom);
    let (network, mut ranges) = (Network::new(&draft.problem(), isa), Vec::new());
    IntervalBounds::new(&network)
        .propagate(&region, |found, _| ranges.push(found))
        .expect("Relu is total");
    let mut bounds = LinearBounds::new(&network);
    bounds.propagate(&region, &mut ranges, &Budget::default(), None).expect("the box is small");
    bounds.clear_lanes();
    (0..LANES)
        .for_each(|lane| bounds.load_lane(lane, [(1.0, network.objective(atom))].into_iter()));
    let neurons = bounds.relaxed().len();
    gigaflops(LANES * neurons * (neurons + 2 * region.len()), || bounds.substitute_lanes(LANES))
}

fn main() {
    type Measurement = fn(Isa) -> f64;
    let rows: [(&str, Measurement); 7] = [
        ("Peak, f64", peak::<f64>),
        ("Product 24 x 50 x 50, f64", |isa| product::<f64>(isa, 24, 50)),
        ("Product 24 x 256 x 256, f64", |isa| product::<f64>(isa, 24, 256)),
        ("Substitution through 300 neurons, f64", substitution),
        ("Peak, f32", peak::<f32>),
        ("Product 24 x 50 x 50, f32", |isa| product::<f32>(isa, 24, 50)),
        ("Product 24 x 256 x 256, f32", |isa| product::<f32>(isa, 24, 256)),
    ];
    let line = |label: &str, cell: &dyn Fn(Isa) -> String| {
        let cells: Vec<_> = Isa::available().into_iter().map(cell).collect();
        println!("| {label} | {} |", cells.join(" | "));
    };
    line("GFLOP/s", &|isa| isa.name().to_owned());
    line("---", &|_| "---".to_owned());
    rows.iter().for_each(|(label, measure)| line(label, &|isa| format!("{:.0}", measure(isa))));
}
