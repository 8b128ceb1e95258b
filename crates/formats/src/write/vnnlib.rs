//! Writes VNN-LIB: the competition's dialect, and version 2.0.

use nnprove_core::shape::strides;
use nnprove_core::{Atom, AtomId, Conjunction, Formula, Rational, Relation};
use nnprove_rewrite::{Layers, Port, Query};

use super::decimal::{decimal, with_decimal_factors};

/// A kind of VNN-LIB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `X_0` and `Y_0`, as in the competition.
    Flat,
    /// Version 2.0, with a network `N` over the reals.
    Tensors,
}

/// The property of a query, with each strict comparison loosened, since few tools know them.
pub fn of_query(query: &Query, dialect: Dialect) -> String {
    let (mut atoms, inputs) = (Vec::new(), query.region.len());
    let mut add = |terms, constant| {
        atoms.push(Atom { terms, constant, relation: Relation::AtMost });
        AtomId(atoms.len() as u32 - 1)
    };
    let mut root = Conjunction::default();
    for (input, [lower, upper]) in query.region.iter().enumerate() {
        root.atoms.push(add(vec![(input, Rational::NEG_ONE)], lower.clone()));
        root.atoms.push(add(vec![(input, Rational::ONE)], -upper));
    }
    root.and(Conjunction::any(query.disjuncts.iter().map(|disjunct| {
        let ids = disjunct.iter().map(|Atom { terms, constant, .. }| {
            add(
                terms.iter().map(|term| (inputs + term.0, term.1.clone())).collect(),
                constant.clone(),
            )
        });
        Conjunction { atoms: ids.collect(), choices: Vec::new() }
    })));
    write(&query.layers, &Formula { atoms, root }, dialect)
}

/// A formula over positions among the inputs and then the outputs. A constant that no decimal
/// equals is rounded so that its comparison gets easier to meet.
pub fn write(layers: &Layers, formula: &Formula<usize>, dialect: Dialect) -> String {
    let (mut text, names) = declare(layers, dialect);
    let printer = Printer { formula, names };
    for part in printer.parts(&formula.root) {
        text += &format!("(assert {part})\n");
    }
    text
}

/// The declarations, and the name of each scalar.
fn declare(layers: &Layers, dialect: Dialect) -> (String, Vec<String>) {
    let (mut text, mut names) = (String::new(), Vec::new());
    for (stem, kind, ports) in [("X", "input", layers.inputs()), ("Y", "output", layers.outputs())]
    {
        let size = |port: &Port| port.shape.iter().product::<usize>();
        if dialect == Dialect::Flat {
            for name in (0..ports.iter().map(size).sum()).map(|i: usize| format!("{stem}_{i}")) {
                text += &format!("(declare-const {name} Real)\n");
                names.push(name);
            }
            continue;
        }
        let list = |numbers: &mut dyn Iterator<Item = usize>| {
            numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(",")
        };
        for (rank, port) in ports.iter().enumerate() {
            let name = if ports.len() == 1 { stem.to_owned() } else { format!("{stem}{rank}") };
            text += &format!(
                "  (declare-{kind} {name} real [{}])\n",
                list(&mut port.shape.iter().copied())
            );
            let steps = strides(&port.shape);
            names.extend((0..size(port)).map(|at| {
                let mut index = steps
                    .iter()
                    .zip(&port.shape)
                    .map(|(&step, length)| at / step as usize % length);
                if steps.is_empty() {
                    name.clone()
                } else {
                    format!("{name}[{}]", list(&mut index))
                }
            }));
        }
    }
    match dialect {
        Dialect::Flat => (text + "\n", names),
        Dialect::Tensors => {
            (format!("(vnnlib-version <2.0>)\n\n(declare-network N\n{text})\n\n"), names)
        }
    }
}

struct Printer<'a> {
    formula: &'a Formula<usize>,
    names: Vec<String>,
}

impl Printer<'_> {
    /// Neither dialect has a word for truth in every tool, so one input is compared with itself.
    fn truth(&self, holds: bool) -> String {
        format!("({} {1} {1})", if holds { "<=" } else { "<" }, self.names[0])
    }

    fn parts(&self, conjunction: &Conjunction) -> Vec<String> {
        let atoms = conjunction.atoms.iter().map(|&id| self.atom(self.formula.atom(id)));
        let choices = conjunction.choices.iter().map(|choice| match choice.is_empty() {
            true => self.truth(false),
            false => {
                let branch = |own| format!("\n  (and {})", self.parts(own).join(" "));
                format!("(or{})", choice.iter().map(branch).collect::<String>())
            }
        });
        let parts: Vec<_> = atoms.chain(choices).collect();
        if parts.is_empty() { vec![self.truth(true)] } else { parts }
    }

    fn atom(&self, atom: &Atom<usize>) -> String {
        let Atom { terms, constant, relation } = with_decimal_factors(atom);
        let or_equal = if relation.is_strict() { "" } else { "=" };
        let name = |variable: &usize| &self.names[*variable];
        let limit = || decimal(&-&constant, true);
        match &terms[..] {
            [] => self.truth(atom.holds(|_| Rational::ZERO)),
            [(x, factor)] if factor.is_one() => format!("(<{or_equal} {} {})", name(x), limit()),
            [(x, _)] => format!("(>{or_equal} {} {})", name(x), decimal(&constant, false)),
            [(x, a), (y, b)] | [(y, b), (x, a)]
                if a.is_one() && (-b).is_one() && constant.is_zero() =>
            {
                format!("(<{or_equal} {} {})", name(x), name(y))
            }
            _ => {
                let products = terms
                    .iter()
                    .map(|(x, factor)| format!(" (* {} {})", decimal(factor, true), name(x)));
                format!("(<{or_equal} (+{}) {})", products.collect::<String>(), limit())
            }
        }
    }
}
