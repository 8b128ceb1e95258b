//! ERAN's input box and its output constraints, which state what is safe. One file may hold both.

use nnprove_core::{Atom, AtomId, Conjunction, Formula, Graph, Rational, Relation, Variable};

use super::constraint::{self, Constraint};
use crate::plain::lines::{Line, Lines, shown};
use crate::{File, InputError};

const RANGES: &str = "write `[low, high]`, or several of them for a union";

/// What the files say, before it is checked against a network.
#[derive(Default)]
struct Statement<'a> {
    /// For each input, the ranges whose union it lies in.
    sides: Vec<(Line<'a>, Vec<[Rational; 2]>)>,
    outputs: Option<(Line<'a>, usize)>,
    constraints: Vec<Constraint>,
}

/// The sizes of a box, of constraints, or of both. A part that is missing has zeros.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// The lines of the box.
    pub inputs: usize,
    /// Those of them that have several ranges.
    pub unions: usize,
    /// The number that opens the constraints.
    pub outputs: usize,
    /// The lines after it.
    pub constraints: usize,
}

/// Whether a file that opens with these lines is meant as a box or as constraints.
pub(in crate::plain) fn resembles(first: &str, second: Option<&str>) -> bool {
    let opens_range = first.strip_prefix('[').is_some_and(|rest| {
        rest.trim_start().starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
    });
    let is_count =
        first.parse::<u32>().is_ok() && second.is_none_or(|line| line.starts_with(['y', 'Y']));
    opens_range || is_count || constraint::is_ranking(first)
}

/// Checks a file with no network at hand.
pub fn summarise(file: &File) -> Result<Summary, InputError> {
    let (text, mut statement) = (file.text(), Statement::default());
    statement.add(file, &text)?;
    Ok(Summary {
        inputs: statement.sides.len(),
        unions: statement.sides.iter().filter(|side| side.1.len() > 1).count(),
        outputs: statement.outputs.map_or(0, |pair| pair.1),
        constraints: statement.constraints.len(),
    })
}

/// The box, conjoined with the failure of any one constraint, and whether there is one.
pub fn read(files: &[&File], graph: &Graph) -> Result<(Formula, bool), InputError> {
    let texts: Vec<_> = files.iter().map(|file| file.text()).collect();
    let mut statement = Statement::default();
    files.iter().zip(&texts).try_for_each(|(file, text)| statement.add(file, text))?;
    let Statement { sides, outputs: stated, constraints } = statement;
    let [inputs, outputs] =
        [graph.inputs(), graph.outputs()].map(|ports| graph.elements(ports).collect::<Vec<_>>());
    let Some((line, _)) = sides.get(inputs.len()).or(sides.last()) else {
        let remedy = "name the file of the input box too, or put the box at the top of this one";
        return Err(files[0].error("these are ERAN's output constraints, with no box", remedy));
    };
    if sides.len() != inputs.len() {
        let (own, all) = (sides.len(), inputs.len());
        let cause = format!("the box is {own} long, but the network's input is {all} long");
        return Err(line.error(cause, "write one line for each input, or name another network"));
    }
    if let Some((line, own)) = stated.filter(|pair| pair.1 != outputs.len()) {
        let cause = format!("this counts {own} outputs, but the network has {}", outputs.len());
        return Err(line.error(cause, "correct the number, or name another network"));
    }

    let (mut atoms, mut root) = (Vec::new(), Conjunction::default());
    let mut all = |new: Vec<Atom>| {
        let first = atoms.len() as u32;
        atoms.extend(new);
        Conjunction { atoms: (first..atoms.len() as u32).map(AtomId).collect(), choices: vec![] }
    };
    for (&input, (_, ranges)) in inputs.iter().zip(&sides) {
        // The hull stands outside the choice, so the input is bounded even where that stays whole.
        let ends = || ranges.iter().flatten();
        let hull = [ends().min(), ends().max()].map(|end| end.expect("a line has a range"));
        root.and(all(within(input, hull)));
        if ranges.len() > 1 {
            root.and(Conjunction::any(ranges.iter().map(|own| all(within(input, own.each_ref())))));
        }
    }
    if !constraints.is_empty() {
        let failures = constraints.iter().flat_map(|constraint| constraint.failures(&outputs));
        root.and(Conjunction::any(failures.map(&mut all)));
    }
    Ok((Formula { atoms, root }, !constraints.is_empty()))
}

fn within(input: Variable, [low, high]: [&Rational; 2]) -> Vec<Atom> {
    let side = |factor, constant| Atom {
        terms: vec![(input, factor)],
        constant,
        relation: Relation::AtMost,
    };
    vec![side(Rational::NEG_ONE, low.clone()), side(Rational::ONE, -high)]
}

impl<'a> Statement<'a> {
    fn add(&mut self, file: &'a File, text: &'a str) -> Result<(), InputError> {
        let mut lines = Lines::new(file, text).peekable();
        let is_side = |line: &Line| line.text.starts_with('[');
        let again = |line: Line, what: &str| {
            let remedy = "give one box and one list of constraints";
            Err(line.error(format!("this begins a second {what}"), remedy))
        };
        while let Some(line) = lines.next() {
            if is_side(&line) {
                if !self.sides.is_empty() {
                    return again(line, "box");
                }
                self.sides.push((line, ranges(line)?));
                while let Some(line) = lines.next_if(is_side) {
                    self.sides.push((line, ranges(line)?));
                }
                continue;
            }
            let outputs = line.count(line.text).map_err(|_| {
                let cause = format!("`{}` is neither a range nor a count", shown(line.text));
                line.error(cause, "write `[low, high]` for each input, then the number of outputs on a line of its own, then the constraints")
            })?;
            if self.outputs.replace((line, outputs)).is_some() {
                return again(line, "list of constraints");
            }
            while let Some(line) = lines.next_if(|line| !is_side(line)) {
                self.constraints.push(Constraint::read(line, outputs)?);
            }
            if self.constraints.is_empty() {
                return Err(line.error("no constraint follows this count", constraint::FORM));
            }
        }
        Ok(())
    }
}

fn ranges(line: Line) -> Result<Vec<[Rational; 2]>, InputError> {
    let (mut rest, mut ranges) = (line.text, Vec::new());
    while !rest.is_empty() {
        let range = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let Some(((low, high), after)) =
            range.and_then(|(inner, after)| Some((inner.split_once(',')?, after)))
        else {
            return Err(line.error(format!("`{}` is not a range", shown(rest)), RANGES));
        };
        let [low, high] = [low, high].map(str::trim);
        let ends = [line.exact(low)?, line.exact(high)?];
        if ends[0] > ends[1] {
            let cause = format!("{} is above {}", shown(low), shown(high));
            return Err(line.error(cause, "swap them"));
        }
        ranges.push(ends);
        rest = after.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
    }
    Ok(ranges)
}
