//! Writes Planet's RLV. The inputs are `x0` and so on, and the outputs `y0` and so on.

use std::fmt::Write;

use nnprove_core::{Activation, Atom, Rational};
use nnprove_rewrite::{Accepts, Comparison, Layers};

use super::decimal::{decimal, with_decimal_factors};
use super::neurons::{self, Kind, Neuron};

pub(super) fn accepts() -> Accepts {
    let mut accepts = Accepts::ALL;
    accepts.functions = Some(&[Activation::Relu]);
    accepts
}

/// The network, and that the inputs are in `region` and the outputs meet all of `conjunction`.
pub(super) fn write(
    layers: &Layers,
    region: &[[Rational; 2]],
    conjunction: &[Comparison],
) -> Option<String> {
    let mut text = network(layers)?;
    for (input, [lower, upper]) in region.iter().enumerate() {
        text += &format!("Assert <= {} 1.0 x{input}\n", decimal(lower, false));
        text += &format!("Assert >= {} 1.0 x{input}\n", decimal(upper, true));
    }
    for Atom { terms, constant, .. } in conjunction.iter().map(with_decimal_factors) {
        text += &format!("Assert >= {}", decimal(&-constant, true));
        text.extend(terms.iter().map(|(y, factor)| format!(" {} y{y}", decimal(factor, true))));
        text += if terms.is_empty() { " 0.0 y0\n" } else { "\n" };
    }
    Some(text)
}

fn network(layers: &Layers) -> Option<String> {
    let (neurons, inputs) = (neurons::list(layers)?, layers.input_count());
    let name = |number: usize| match number.checked_sub(neurons.len() - layers.output_count()) {
        Some(output) => format!("y{output}"),
        None => format!("{}{number}", if number < inputs { "x" } else { "n" }),
    };
    let (names, mut text): (Vec<_>, _) = ((0..neurons.len()).map(name).collect(), String::new());
    for (Neuron { kind, row }, name) in neurons.iter().zip(&names) {
        let (word, has_weights) = match kind {
            Kind::Input => ("Input", false),
            Kind::Max => ("MaxPool", false),
            Kind::Linear => ("Linear", true),
            Kind::Apply(function) => ((*function == Activation::Relu).then_some("ReLU")?, true),
        };
        // Writing to a string cannot fail.
        let _ = write!(text, "{word} {name}");
        let _ = has_weights.then(|| write!(text, " {:?}", row.bias));
        for &(source, weight) in &row.terms {
            let _ = has_weights.then(|| write!(text, " {weight:?}"));
            text.extend([" ", &names[source]]);
        }
        text.push('\n');
    }
    Some(text)
}
