//! Writes Marabou's own query format, which has the signs and the sums that its ONNX reader lacks.

use std::fmt::Write;

use nnprove_core::{Activation, Atom};
use nnprove_rewrite::{Query, Row};

use super::decimal::{decimal, with_decimal_factors};
use super::neurons::{self, Kind, Neuron};

/// The query must have one disjunct. Each neuron is a variable, and the arguments follow them.
pub(super) fn write(query: &Query) -> Option<String> {
    let neurons = neurons::list(&query.layers)?;
    let (inputs, outputs) = (query.region.len(), query.layers.output_count());
    let (first_output, mut variables) = (neurons.len() - outputs, neurons.len());
    let (mut equations, mut constraints) = (Vec::new(), Vec::new());
    let mut define = |variable: usize, row: &Row| {
        let mut text = format!("0,{:?}", 0.0 - row.bias);
        // Writing to a string cannot fail.
        let _ =
            row.terms.iter().try_for_each(|(source, weight)| write!(text, ",{source},{weight:?}"));
        equations.push(format!("{text},{variable},-1.0"));
    };
    for (number, Neuron { kind, row }) in neurons.iter().enumerate() {
        match *kind {
            Kind::Input => {}
            Kind::Linear => define(number, row),
            Kind::Max => return None,
            Kind::Apply(function) => {
                let names = [(Activation::Relu, "relu"), (Activation::BIPOLAR, "sign")];
                let name = names.iter().find(|pair| pair.0 == function)?.1;
                define(variables, row);
                constraints.push(format!("{name},{number},{variables}"));
                variables += 1;
            }
        }
    }
    let ends = |side: usize| {
        let bound = |(input, ends): (usize, &[_; 2])| {
            format!("{input},{}", decimal(&ends[side], side == 1))
        };
        query.region.iter().enumerate().map(bound).collect::<Vec<_>>()
    };
    for Atom { terms, constant, .. } in query.disjuncts[0].iter().map(with_decimal_factors) {
        let terms = terms
            .iter()
            .map(|(y, factor)| format!(",{},{}", first_output + y, decimal(factor, true)));
        equations.push(format!("2,{}{}", decimal(&-constant, true), terms.collect::<String>()));
    }
    let mut lines = [variables, inputs, inputs, equations.len(), constraints.len()]
        .map(|n| n.to_string())
        .to_vec();
    for (count, first) in [(inputs, 0), (outputs, first_output)] {
        lines.push(count.to_string());
        lines.extend((0..count).map(|rank| format!("{rank},{}", first + rank)));
    }
    lines.extend([ends(0), ends(1)].concat());
    for list in [equations, constraints] {
        lines.extend(list.iter().enumerate().map(|(rank, text)| format!("{rank},{text}")));
    }
    Some(lines.join("\n") + "\n")
}
