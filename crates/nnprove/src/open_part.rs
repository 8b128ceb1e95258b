//! Says which part of a problem a stopped search left furthest from a proof.

use nnprove_core::{Graph, OpenPart, Problem, Variable};

use crate::wording::{self, join, list};

pub(crate) fn describe(problem: &Problem, part: &OpenPart) -> String {
    let case = &problem.cases()[part.case];
    // With one box, the user knows its sides; with several, they tell which box is meant.
    let is_telling = |&input: &usize| match problem.cases().len() {
        1 => part.region[input] != case.region[input],
        _ => part.region[input].upper > part.region[input].lower.next_up(),
    };
    let sides = (0..part.region.len()).filter(is_telling).map(|input| {
        let side = part.region[input];
        // Fewer digits read better, as long as they keep the ends apart.
        let (lower, upper) = (side.lower as f32, side.upper as f32);
        match lower < upper && (upper - lower).is_finite() {
            true => format!("X_{input} in [{lower:?}, {upper:?}]"),
            false => format!("X_{input} in [{:?}, {:?}]", side.lower, side.upper),
        }
    });
    let sides: Vec<_> = sides.collect();
    let atoms = case.disjuncts[part.disjunct]
        .atoms
        .iter()
        .map(|&id| wording::comparison(problem.formula().atom(id), |v| name(problem.graph(), v)));
    let mut text = match part.among {
        1 => "The one part still open is to rule out ".to_owned(),
        among => format!("Of {among} parts still open, the hardest is to rule out "),
    };
    text += &if atoms.len() == 0 { "the condition".to_owned() } else { join(atoms, " and ") };
    if !sides.is_empty() {
        text += &format!(" for {}", list(sides.into_iter()));
    }
    text + "."
}

pub(crate) fn name(graph: &Graph, variable: Variable) -> String {
    let output = || graph.elements(graph.outputs()).position(|other| other == variable);
    match (graph.input_position(variable), output()) {
        (Some(input), _) => format!("X_{input}"),
        (None, Some(output)) => format!("Y_{output}"),
        (None, None) => format!("score {}", variable.element),
    }
}
