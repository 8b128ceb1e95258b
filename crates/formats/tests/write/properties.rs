//! Reductions and normal forms keep a property's truth at every point.

use fastrand::Rng;
use nnprove_core::{Atom, AtomId, Conjunction, ElementType, Interval, Rational, Relation};
use nnprove_formats::vnnlib::{self, Asserts};
use nnprove_formats::write::Target;
use nnprove_formats::write::vnnlib::{Dialect, of_query};
use nnprove_rewrite::{Accepts, NormalForm, Query, normal_form, propagate_constants};
use nnprove_testing::random::{self, Draft, Recipe, number, real};

use crate::{double_model, file, outputs, read, through_onnx};

const RECIPE: Recipe =
    Recipe { inputs: 3, depth: 2, width: 5, spread: 0, element_type: ElementType::F64 };

/// A nested formula over inputs and outputs, of which each atom is close to a tie at `centre`.
fn nested(draft: &mut Draft, rng: &mut Rng, centre: &[Rational], depth: usize) -> Conjunction {
    let mut all = Conjunction::default();
    for _ in 0..rng.usize(1..3) {
        if depth > 0 && rng.bool() {
            all.and(Conjunction::any([(); 2].map(|()| nested(draft, rng, centre, depth - 1))));
            continue;
        }
        let factor = |rng: &mut Rng| Rational::from(rng.i8(-3..4)) / Rational::from(rng.u8(1..4));
        let terms = [(rng.usize(..6), factor(rng)), (rng.usize(3..6), factor(rng))];
        let constant = terms
            .iter()
            .fold(real(0.05 * number(rng, 0)), |sum, (at, factor)| sum - &centre[*at] * factor);
        all.atoms.push(draft.atom(
            &terms,
            constant,
            [Relation::Below, Relation::AtMost][rng.usize(..2)],
        ));
    }
    all
}

fn draft(rng: &mut Rng) -> (Draft, Vec<Interval>) {
    let region = random::region(rng, RECIPE);
    let mut draft = Draft::new(random::graph(rng, RECIPE), &region);
    let centre = draft.values(&random::point(rng, &region, ElementType::F64));
    let condition = nested(&mut draft, rng, &centre, 2);
    draft.formula.root.and(condition);
    (draft, region)
}

fn holds(draft: &Draft, point: &[f64]) -> bool {
    let values = draft.values(point);
    let value =
        |own| values[draft.variables.iter().position(|known| *known == own).unwrap()].clone();
    draft.formula.root.holds(&mut |id| draft.formula.atom(id).holds(value))
}

/// Whether a query's written files hold at a point of the original problem, give or take rounding.
fn is_met(query: &Query, point: &[f64], is_on_ball: bool) -> bool {
    let [lower, upper] = [0.0, 1.0].map(|end| query.map_back(vec![end; 3]));
    let own = |i: usize| {
        if upper[i] > lower[i] { (point[i] - lower[i]) / (upper[i] - lower[i]) } else { 0.5 }
    };
    let point: Vec<_> = (0..3).map(|i| if is_on_ball { own(i) } else { point[i] }).collect();
    let graph = through_onnx(&query.layers);
    let text = of_query(query, Dialect::Flat);
    let formula = vnnlib::read(&file("p", text.as_bytes()), &graph, Asserts::Unsafe).unwrap();
    let values = outputs(&graph, &point);
    let value = |own| {
        real(graph.input_position(own).map_or_else(|| values[own.element as usize], |at| point[at]))
    };
    formula.root.holds(&mut |id| {
        let atom = formula.atom(id);
        Atom { constant: &atom.constant - real(1e-9), ..atom.clone() }.holds(value)
    })
}

#[test]
fn reduced_queries_hold_where_the_problem_does() {
    type Step = fn(Query) -> Vec<Query>;
    let steps: [(Step, bool); 5] = [
        (|query| vec![query], false),
        (|query| vec![query.with_plain_comparisons()], false),
        (|query| query.conjunctions().map(Query::with_margins).collect(), false),
        (|query| Target::Eran { is_torch: false }.pose(query), false),
        (|query| Target::MipVerify.pose(query), true),
    ];
    let mut seen = [0; 2];
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let ((draft, region), (step, is_on_ball)) = (draft(rng), steps[seed as usize % 5]);
        let mut queries: Vec<_> =
            Query::all(&draft.problem()).unwrap().into_iter().flat_map(step).collect();
        queries.iter_mut().for_each(|query| query.fit(&Accepts::RELU_CHAIN).unwrap());
        for _ in 0..6 {
            let point = random::point(rng, &region, ElementType::F64);
            let expected = holds(&draft, &point);
            assert_eq!(
                queries.iter().any(|query| is_met(query, &point, is_on_ball)),
                expected,
                "seed {seed}"
            );
            seen[usize::from(expected)] += 1;
        }
    }
    assert!(seen.iter().all(|&count| count > 150), "{seen:?}");
}

#[test]
fn normal_forms_are_flat_and_equivalent() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (mut draft, region) = draft(rng);
        let points = [(); 4].map(|()| random::point(rng, &region, ElementType::F64));
        let (root, before) =
            (draft.formula.root.clone(), points.each_ref().map(|own| holds(&draft, own)));
        for form in [NormalForm::Disjunctive, NormalForm::Conjunctive] {
            let flat = normal_form(&root, form).unwrap();
            let is_flat = |branch: &Conjunction| {
                branch.choices.is_empty()
                    && (form == NormalForm::Disjunctive || branch.atoms.len() == 1)
            };
            assert!(flat.choices.iter().flat_map(|choice| choice.iter()).all(is_flat));
            assert!(form == NormalForm::Conjunctive || flat.choices.len() <= 1);
            for _ in 0..50 {
                let truths: Vec<_> =
                    (0..draft.formula.atoms.len()).map(|id| id < 6 || rng.bool()).collect();
                let mut truth = |id: AtomId| truths[id.index()];
                assert_eq!(flat.holds(&mut truth), root.holds(&mut truth), "seed {seed}");
            }
        }
        draft.formula = propagate_constants(&draft.formula);
        assert_eq!(points.each_ref().map(|own| holds(&draft, own)), before, "seed {seed}");
    }
}

#[test]
fn a_tiny_weight_is_dropped_only_at_a_price() {
    let query = |gain: f64| {
        let mut model = double_model();
        let first = [model.input("x", &[1, 1]), model.weights(&[1, 1], &[1e-7])];
        let small = model.node("MatMul", &first, &[]);
        let second = [model.node("Relu", &[small], &[]), model.weights(&[1, 1], &[gain])];
        let output = model.node("MatMul", &second, &[]);
        model.output(output);
        let mut draft = Draft::new(read("net.onnx", &model.bytes()), &[Interval::new(0.0, 2.0)]);
        let reaches = draft.atom(&[(1, Rational::NEG_ONE)], real(1.9e-7 * gain), Relation::AtMost);
        draft.formula.root.atoms.push(reaches);
        Query::all(&draft.problem()).unwrap().remove(0).without_tiny_weights()
    };
    let dropped = query(1.0).unwrap();
    assert_eq!(outputs(&through_onnx(&dropped.layers), &[2.0]), [0.0]);
    assert!(dropped.disjuncts[0][0].holds(|_| Rational::ZERO));
    assert!(query(1e7).is_none());
}
