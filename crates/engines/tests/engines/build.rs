//! Small networks and atoms, written out.

use nnprove_core::exact::parse_decimal;
use nnprove_core::{
    Activation, Binary, Conjunction, ElementType, Graph, GraphBuilder, Relation, Values,
};
use nnprove_testing::random::{Draft, real};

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
