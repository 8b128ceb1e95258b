//! With two free inputs, a ReLU network's rate is a sum of polygons, in exact rationals.

use super::*;
use crate::build::network;

type Point = [Rational; 2];

/// The part of a convex polygon where a function, affine on it, is at least zero.
fn clip(polygon: &[Point], values: &[Rational]) -> Vec<Point> {
    let mut kept = Vec::new();
    for (own, next) in (0..polygon.len()).map(|own| (own, (own + 1) % polygon.len())) {
        kept.extend((values[own] >= Rational::ZERO).then(|| polygon[own].clone()));
        if &values[own] * &values[next] < Rational::ZERO {
            let share = &values[own] / (&values[own] - &values[next]);
            kept.push(
                [0, 1].map(|i| &polygon[own][i] + &share * (&polygon[next][i] - &polygon[own][i])),
            );
        }
    }
    kept
}

/// Twice the area.
fn area(polygon: &[Point]) -> Rational {
    let edges = polygon.iter().zip(polygon.iter().cycle().skip(1));
    edges.fold(Rational::ZERO, |sum, (a, b)| sum + &a[0] * &b[1] - &a[1] * &b[0])
}

/// Each neuron's argument and then each atom's left side, with the third input at 0.1.
fn functions(layers: &[Vec<Vec<f32>>], draft: &Draft, point: &Point) -> Vec<Rational> {
    let mut variables =
        vec![point[0].clone(), point[1].clone(), Rational::ONE / Rational::from(10)];
    let (mut all, mut last) = (Vec::new(), variables.clone());
    for rows in layers {
        let inputs = [last, vec![Rational::ONE]].concat();
        let argument = |row: &Vec<f32>| {
            row.iter().zip(&inputs).fold(Rational::ZERO, |sum, (&w, x)| sum + real(w.into()) * x)
        };
        let arguments: Vec<_> = rows.iter().map(argument).collect();
        last = arguments.iter().map(|z| z.clone().max(Rational::ZERO)).collect();
        all.extend(arguments);
    }
    variables.extend(all.drain(all.len() - last.len()..));
    all.extend(
        (0..draft.formula.atoms.len() as u32)
            .map(|id| draft.left_side(nnprove_core::AtomId(id), &variables)),
    );
    all
}

fn true_rate(layers: &[Vec<Vec<f32>>], draft: &Draft, region: &Conjunction) -> Option<Rational> {
    let mut polygons =
        vec![[[-2, -2], [2, -2], [2, 2], [-2, 2]].map(|point| point.map(Rational::from)).to_vec()];
    let count = functions(layers, draft, &polygons[0][0]).len();
    for function in 0..count {
        let halves = |polygon: &Vec<Point>| {
            let values: Vec<_> = polygon
                .iter()
                .map(|point| functions(layers, draft, point).swap_remove(function))
                .collect();
            match values.iter().any(|v| *v > Rational::ZERO)
                && values.iter().any(|v| *v < Rational::ZERO)
            {
                true => vec![
                    clip(polygon, &values),
                    clip(polygon, &values.iter().map(|v| -v).collect::<Vec<_>>()),
                ],
                false => vec![polygon.clone()],
            }
        };
        polygons = polygons.iter().flat_map(halves).collect();
    }
    let [violating, whole] = [&draft.formula.root, region].map(|condition| {
        let holds = |polygon: &&Vec<Point>| {
            let centre = [0, 1].map(|i| {
                polygon.iter().fold(Rational::ZERO, |sum, point| sum + &point[i])
                    / Rational::from(polygon.len())
            });
            let left_sides =
                functions(layers, draft, &centre).split_off(count - draft.formula.atoms.len());
            condition.holds(&mut |id| {
                let left = &left_sides[id.index()];
                *left < Rational::ZERO
                    || left.is_zero() && !draft.formula.atom(id).relation.is_strict()
            })
        };
        polygons.iter().filter(holds).fold(Rational::ZERO, |sum, polygon| sum + area(polygon))
    });
    (!whole.is_zero()).then(|| violating / whole)
}

/// A box with ends in tenths, which no float holds, and perhaps a linear constraint.
fn draw_box(rng: &mut Rng, draft: &mut Draft) -> Conjunction {
    let tenths = |count: i32| Rational::from(count) / Rational::from(10);
    let mut atoms = Vec::new();
    for input in 0..3 {
        let (lower, upper) = if input == 2 { (1, 1) } else { (rng.i32(-12..0), rng.i32(0..12)) };
        atoms.push(draft.atom(&[(input, Rational::NEG_ONE)], tenths(lower), Relation::AtMost));
        atoms.push(draft.atom(&[(input, Rational::ONE)], -tenths(upper), Relation::AtMost));
    }
    for _ in 0..rng.usize(..5) / 2 {
        let terms = [0, 1, 2].map(|input| (input, tenths(rng.i32(-9..9))));
        atoms.push(draft.atom(&terms, tenths(rng.i32(-4..0)), Relation::Below));
    }
    Conjunction { atoms, choices: Vec::new() }
}

#[test]
fn the_interval_holds_the_exact_area_whenever_the_search_stops() {
    for seed in 0..rounds(40) {
        let rng = &mut Rng::with_seed(seed);
        let is_tied = seed % 3 == 0;
        // Small whole weights leave neurons dead, and so make ties that fill a polygon.
        let weight = |rng: &mut Rng| {
            if is_tied { f32::from(rng.i8(-1..2)) } else { 2.0 * rng.f32() - 1.0 }
        };
        let layer = |pair: &[usize]| {
            (0..pair[1]).map(|_| (0..=pair[0]).map(|_| weight(rng)).collect()).collect()
        };
        let layers: Vec<Vec<Vec<f32>>> = [3, 3, 3, 2].windows(2).map(layer).collect();
        let mut draft = Draft::new(network(&layers), &[]);
        let through = |rng: &mut Rng, draft: &Draft, output: usize| {
            draft.values(&[rng.f64() - 0.5, rng.f64() - 0.5, 0.125])[output].clone()
                + real(if is_tied { 0.0 } else { 1e-3 })
        };
        let branches = (0..rng.usize(1..3)).map(|_| {
            let mut branch = draw_box(rng, &mut draft);
            branch.and(condition(rng, &mut draft, through, 3));
            branch
        });
        let branches: Vec<_> = branches.collect();
        draft.formula.root = Conjunction::any(branches);
        let problem = draft.problem();
        let Some(truth) = true_rate(&layers, &draft, &problem.region()) else { continue };

        for (method, width) in [(Method::Linear, 1e-3), (Method::Interval(Heuristic::Hybrid), 1.0)]
        {
            let question = question(&problem, Settings { method, ..Settings::default() });
            let is_cramped = seed % 4 == 0;
            let allowance = Allowance::new(if is_cramped { 0 } else { usize::MAX });
            let mut search = Search::new(&question, &allowance, seed);
            let budget = Budget { threads: 1 + seed as usize % 3, ..Budget::default() };
            let (most, mut pause) = (if width < 1.0 { 20_000 } else { 500 }, Pause::Turn);
            while pause == Pause::Turn && search.boxes() < most {
                pause = search.advance(&budget, 1e-5, 1 + search.boxes()).unwrap();
                assert_holds(search.rate(), &truth, &format!("seed {seed}, {method:?}"));
            }
            assert!(
                is_cramped || search.rate().width() <= width,
                "seed {seed}: {:?}",
                search.rate()
            );
            let sample = search.sample();
            let estimate = sample.violations as f64 / sample.points as f64;
            assert!(
                is_tied
                    || (estimate - nnprove_core::exact::nearest(&truth)).abs()
                        < 3.0 / (sample.points as f64).sqrt(),
                "seed {seed}"
            );
        }
    }
}
