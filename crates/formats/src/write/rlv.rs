//! Writes Planet's RLV. The inputs are `x0` and so on, and the outputs `y0` and so on.

use std::fmt::Write;

use nnprove_core::{Activation, Atom, Rational};
use nnprove_rewrite::{Accepts, Affine, Comparison, Layer, Layers, Row};

use super::decimal::{decimal, with_decimal_factors};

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

/// One line for each neuron. An affine layer that only a ReLU or the output reads shares its lines.
fn network(layers: &Layers) -> Option<String> {
    let (nodes, output) = (layers.nodes(), layers.outputs()[0].node);
    let mut readers = vec![0; nodes.len()];
    nodes.iter().flat_map(|node| &node.operands).for_each(|&operand| readers[operand] += 1);
    // Each tensor as rows over the lines so far.
    let (mut lines, mut tensors): (Vec<Line>, Vec<Vec<Row>>) = (Vec::new(), Vec::new());
    for (id, node) in nodes.iter().enumerate() {
        let operands = Affine {
            inputs: lines.len(),
            rows: node.operands.iter().flat_map(|&operand| tensors[operand].clone()).collect(),
        };
        let mut add = |kind, row| {
            lines.push(Line { kind, row });
            Row::pick(lines.len() - 1)
        };
        let mut named = |row: Row| match row.terms[..] {
            [(_, 1.0)] if row.bias == 0.0 => row,
            _ => add("Linear", row),
        };
        tensors.push(match &node.layer {
            Layer::Input => (0..node.size()).map(|_| add("Input", Row::default())).collect(),
            Layer::Activation(Activation::Relu) => {
                operands.rows.into_iter().map(|row| add("ReLU", row)).collect()
            }
            Layer::MaxPool(pool) => {
                let sources: Vec<_> = operands.rows.into_iter().map(named).collect();
                let terms =
                    |window: &Vec<usize>| window.iter().map(|&at| sources[at].terms[0]).collect();
                pool.windows
                    .iter()
                    .map(|own| add("MaxPool", Row { terms: terms(own), bias: 0.0 }))
                    .collect()
            }
            _ if readers[id] > 1 => {
                layers.affine(id)?.after(&operands).rows.into_iter().map(&mut named).collect()
            }
            _ => layers.affine(id)?.after(&operands).rows,
        });
    }
    let first_output = lines.len();
    lines.extend(tensors[output].iter().map(|row| Line { kind: "Linear", row: row.clone() }));
    Some(print(&lines, layers.input_count(), first_output))
}

struct Line {
    kind: &'static str,
    /// Over earlier lines.
    row: Row,
}

fn print(lines: &[Line], inputs: usize, first_output: usize) -> String {
    // A node that no other reads would count as an output.
    let mut is_needed: Vec<_> = (0..lines.len()).map(|i| i < inputs || i >= first_output).collect();
    for (number, line) in lines.iter().enumerate().rev() {
        if is_needed[number] {
            line.row.terms.iter().for_each(|term| is_needed[term.0] = true);
        }
    }
    let name = |number: usize| match number.checked_sub(first_output) {
        Some(output) => format!("y{output}"),
        None => format!("{}{number}", if number < inputs { "x" } else { "n" }),
    };
    let (names, mut text): (Vec<_>, _) = ((0..lines.len()).map(name).collect(), String::new());
    for ((Line { kind, row }, name), _) in
        lines.iter().zip(&names).zip(is_needed).filter(|pair| pair.1)
    {
        let has_weights = matches!(*kind, "Linear" | "ReLU");
        // Writing to a string cannot fail.
        let _ = write!(text, "{kind} {name}");
        let _ = has_weights.then(|| write!(text, " {:?}", row.bias));
        for &(source, weight) in &row.terms {
            let _ = has_weights.then(|| write!(text, " {weight:?}"));
            text.extend([" ", &names[source]]);
        }
        text.push('\n');
    }
    text
}
