//! Small networks and atoms, written out.

use fastrand::Rng;
use nnprove_core::eval::Native;
use nnprove_core::exact::parse_decimal;
use nnprove_core::{
    Activation, Binary, Conjunction, ElementType, Graph, GraphBuilder, Interval, Problem, Relation,
    Values,
};
use nnprove_testing::random::{self, Draft, real};

/// Dense layers given as rows of weights that end in a bias, with a ReLU between layers.
pub fn network(layers: &[Vec<Vec<f32>>]) -> Graph {
    let mut builder = GraphBuilder::default();
    let mut last = builder.input("x", vec![layers[0][0].len() - 1], ElementType::F32).unwrap();
    for (position, rows) in layers.iter().enumerate() {
        if position > 0 {
            last = builder.activation(Activation::Relu, last).unwrap();
        }
        let inner = rows[0].len() - 1;
        let weights = Values::F32(rows.iter().flat_map(|row| &row[..inner]).copied().collect());
        let weights = builder.constant(vec![rows.len(), inner], weights).unwrap();
        let bias = builder
            .constant(vec![rows.len()], Values::F32(rows.iter().map(|row| row[inner]).collect()));
        let product = builder.matmul(weights, last, false).unwrap();
        last = builder.binary(Binary::Add, product, bias.unwrap()).unwrap();
    }
    builder.output("y", last);
    builder.finish()
}

/// The atom `Σ factor * variable + constant RELATION 0`.
pub fn atom(
    draft: &mut Draft,
    terms: &[(usize, f64)],
    constant: &str,
    relation: Relation,
) -> Conjunction {
    let terms: Vec<_> = terms.iter().map(|&(position, factor)| (position, real(factor))).collect();
    Conjunction::of(draft.atom(&terms, parse_decimal(constant).unwrap(), relation))
}

/// Whether an output reaches its sampled maximum plus `margin`, below a plane through the box. With
/// it comes the region.
pub fn reaching(seed: u64, widths: &[usize], margin: f64) -> (Problem, Conjunction) {
    let (rng, region) = (&mut Rng::with_seed(seed), vec![Interval::new(-1.0, 1.5); widths[0]]);
    let mut draft = Draft::new(random::chain(rng, widths), &region);
    let (graph, output) = (draft.graph.clone(), draft.variables[widths[0]]);
    let sample = |_| {
        let point = random::point(rng, &region, ElementType::F32);
        *graph.evaluate(&mut Native::Documented, &point, &[output.node]).get(output)
    };
    let most = (0..1000).map(sample).fold(f64::MIN, f64::max);
    if seed % 2 == 1 {
        let plane = draft.atom(&[(0, real(1.0)), (1, real(0.7))], real(-1.6), Relation::AtMost);
        draft.formula.root.atoms.push(plane);
    }
    let within = draft.formula.root.clone();
    let reaches = draft.atom(&[(widths[0], real(-1.0))], real(most + margin), Relation::AtMost);
    draft.formula.root.atoms.push(reaches);
    (draft.problem(), within)
}
