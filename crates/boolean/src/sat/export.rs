//! Writes DIMACS files whose models are sets of inputs.

use std::fmt::Write;

use nnprove_core::{Budget, Stop};

use super::Encoding;
use super::cnf::{Cnf, Lit, TRUE};
use super::diagram::Nodes;
use super::encoder::{Encoder, natural_order, without_ball};
use crate::{Literal, Logic, Obdd, Reducer, Region};

/// A formula for the members of the region where one of `any` holds. Variables `1..=inputs` are the
/// inputs, and the region's own auxiliary variables follow. All others are functions of the inputs.
pub fn circuit_dimacs(
    logic: &Logic,
    any: &[Literal],
    region: &Region,
    budget: &Budget,
) -> Result<String, Stop> {
    let mut encoder = Encoder::new(region, &natural_order(region), Encoding::Counter, budget)?;
    let goal = encoder.circuit(logic, any, &region.centre, budget)?;
    encoder.cnf.add(&goal);
    Ok(text(&encoder.cnf, region, "the inputs of a region where a threshold circuit holds"))
}

/// The same for the members whose terminal has its flag in `terminals` set.
pub fn diagram_dimacs(diagram: &Obdd, terminals: &[bool], region: &Region) -> String {
    let (mut cnf, inputs) = with_ball(region);
    let root = Nodes::new(TRUE).encode(&mut cnf, diagram, &inputs, |id| terminals[id]);
    cnf.add(&[root]);
    text(&cnf, region, "the inputs of a region that a decision diagram accepts")
}

/// The same for all members.
pub fn region_dimacs(region: &Region) -> String {
    text(&with_ball(region).0, region, "the inputs of a region")
}

/// The paper's Algorithm 2: the ball as a diagram, with a node for each input and number of flips.
fn with_ball(region: &Region) -> (Cnf, Vec<Lit>) {
    let (mut cnf, inputs) = without_ball(region, &natural_order(region));
    let mut reducer = Reducer::new(natural_order(region), 2);
    // Entry `j` allows fewer than `j` more flips.
    let mut row = vec![1; region.reach() + 2];
    row[0] = 0;
    for input in (0..inputs.len()).rev().filter(|&input| region.free[input]) {
        for j in (1..row.len()).rev() {
            let (same, flipped) = (row[j], row[j - 1]);
            let children = if region.centre[input] { [flipped, same] } else { [same, flipped] };
            row[j] = reducer.node(input, children);
        }
    }
    let ball = reducer.finish(row[row.len() - 1]);
    let root = Nodes::new(TRUE).encode(&mut cnf, &ball, &inputs, |id| id == 1);
    cnf.add(&[root]);
    (cnf, inputs)
}

fn text(cnf: &Cnf, region: &Region, models: &str) -> String {
    let inputs = region.centre.len();
    let centre: String = region.centre.iter().map(|&bit| if bit { '1' } else { '0' }).collect();
    let shown: String = (1..=inputs).map(|variable| format!("{variable} ")).collect();
    let (reach, fixed) = (region.reach(), inputs - region.free_inputs().count());
    let mut text = format!(
        "c The models are {models}.\n\
         c Variables 1 to {inputs} are the inputs, true at their higher value.\n\
         c The region: at most {reach} flips from {centre}\n\
         c Fixed inputs: {fixed}. Further clauses, which come first: {}.\n\
         c Auxiliary variables of those keep their numbers. Later ones are functions of the inputs.\n\
         p cnf {} {}\n\
         c p show {shown}0\n",
        region.clauses.len(),
        cnf.variables,
        cnf.clauses,
    );
    for &literal in &cnf.literals {
        let end = if literal == 0 { '\n' } else { ' ' };
        write!(text, "{literal}{end}").expect("a string takes any text");
    }
    text
}
