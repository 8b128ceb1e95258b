//! Writes what a file says as the formula of its violations.

use nnprove_core::{Atom, AtomId, Conjunction, Formula, Graph, Rational, Relation, Variable};

use super::Statement;
use super::actions::Contest;

/// The box, conjoined with the failure of any one demand.
pub(super) fn violation(statement: &Statement, graph: &Graph) -> Formula {
    let (mut atoms, mut root) = (Atoms::default(), Conjunction::default());
    for (input, [low, high]) in graph.elements(graph.inputs()).zip(&statement.region) {
        root.atoms.extend([atoms.add(at_least(input, low)), atoms.add(at_most(input, high))]);
    }
    let outputs: Vec<Variable> = graph.elements(graph.outputs()).collect();
    let mut failures = Vec::new();
    if let Some(contest) = &statement.contest {
        failures = forbidden_wins(contest, &outputs, &mut atoms);
    }
    for range in &statement.output_ranges {
        let (output, [low, high]) = (outputs[range.output], &range.ends);
        let low = low.iter().map(|low| at_least(output, low));
        let demands = low.chain(high.iter().map(|high| at_most(output, high)));
        failures.extend(demands.map(|demand| Conjunction::of(atoms.add(demand.negated()))));
    }
    root.and(Conjunction::any(failures));
    Formula { atoms: atoms.0, root }
}

/// For each forbidden action, that it is at least as good as every rival.
fn forbidden_wins(contest: &Contest, outputs: &[Variable], atoms: &mut Atoms) -> Vec<Conjunction> {
    let Contest { rule, rivals } = contest;
    let others = (0..outputs.len()).filter(|output| rule.forbidden.binary_search(output).is_err());
    let rivals = rivals.clone().unwrap_or_else(|| others.collect());
    let mut ties_or_beats = |action: usize, rival: usize| {
        let (lower, higher) = if rule.prefers_lowest { (action, rival) } else { (rival, action) };
        let terms = vec![(outputs[lower], Rational::ONE), (outputs[higher], Rational::NEG_ONE)];
        atoms.add(Atom { terms, constant: Rational::ZERO, relation: Relation::AtMost })
    };
    let wins = rule.forbidden.iter().map(|&action| Conjunction {
        atoms: rivals.iter().map(|&rival| ties_or_beats(action, rival)).collect(),
        choices: Vec::new(),
    });
    wins.collect()
}

#[derive(Default)]
struct Atoms(Vec<Atom>);

impl Atoms {
    fn add(&mut self, mut atom: Atom) -> AtomId {
        atom.normalise();
        self.0.push(atom);
        AtomId(self.0.len() as u32 - 1)
    }
}

fn at_least(variable: Variable, low: &Rational) -> Atom {
    let terms = vec![(variable, Rational::NEG_ONE)];
    Atom { terms, constant: low.clone(), relation: Relation::AtMost }
}

fn at_most(variable: Variable, high: &Rational) -> Atom {
    Atom { terms: vec![(variable, Rational::ONE)], constant: -high, relation: Relation::AtMost }
}
