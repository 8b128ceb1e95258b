//! Says which part of a problem a stopped search left furthest from a proof.

use nnprove_core::{Atom, OpenPart, Problem, Variable};

use crate::wording::{self, count, list};

pub(crate) fn describe(problem: &Problem, part: &OpenPart) -> String {
    let case = &problem.cases()[part.case];
    // With one box, the user knows its sides; with several, they tell which box is meant.
    let is_telling = |&input: &usize| match problem.cases().len() {
        1 => part.region[input] != case.region[input],
        _ => part.region[input].upper > part.region[input].lower.next_up(),
    };
    let sides = (0..part.region.len()).filter(is_telling).map(|input| {
        let side = part.region[input];
        format!("X_{input} in [{:?}, {:?}]", side.lower as f32, side.upper as f32)
    });
    let sides: Vec<_> = sides.collect();
    let atoms = case.disjuncts[part.disjunct]
        .atoms
        .iter()
        .map(|&id| comparison(problem, problem.formula().atom(id)));
    let mut text = format!("Of {} still open, the hardest asks for ", count(part.among, "part"));
    text += &if atoms.len() == 0 { "the condition".to_owned() } else { list(atoms) };
    if !sides.is_empty() {
        text += &format!(" with {}", list(sides.into_iter()));
    }
    text + "."
}

fn comparison(problem: &Problem, atom: &Atom) -> String {
    let graph = problem.graph();
    wording::comparison(atom, |variable: Variable| {
        let output = || graph.elements(graph.outputs()).position(|other| other == variable);
        match (graph.input_position(variable), output()) {
            (Some(input), _) => format!("X_{input}"),
            (None, Some(output)) => format!("Y_{output}"),
            (None, None) => format!("score {}", variable.element),
        }
    })
}
