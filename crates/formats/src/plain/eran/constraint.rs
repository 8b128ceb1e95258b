//! One line of ERAN's output constraints, and the ways in which it can fail.
//!
//! ERAN proves every comparison of two outputs with a strict margin, so a tie fails a ranking.

use nnprove_core::{Atom, Rational, Relation, Variable};

use crate::InputError;
use crate::plain::lines::{Line, keyword, shown};

pub(super) const FORM: &str =
    "write a line like `y0 y1 min`, `y0 max`, `y0 notmin`, `y0 notmax`, `y0 < y2` or `y0 <= 3.5`";

const RANKINGS: [&str; 4] = ["min", "max", "notmin", "notmax"];

/// It holds if one of `subjects` is on the right side of the rival.
pub(super) struct Constraint {
    subjects: Vec<usize>,
    is_below: bool,
    relation: Relation,
    rival: Rival,
}

enum Rival {
    EveryOther,
    SomeOther,
    Output(usize),
    Number(Rational),
}

pub(super) fn is_ranking(line: &str) -> bool {
    let last = line.split_whitespace().next_back();
    line.starts_with(['y', 'Y'])
        && last.is_some_and(|word| RANKINGS.contains(&keyword(word, &RANKINGS)))
}

impl Constraint {
    pub fn read(line: Line, outputs: usize) -> Result<Self, InputError> {
        let output = |word: &str| {
            let digits = word.strip_prefix('y').filter(|rest| !rest.starts_with('+'));
            match digits.and_then(|digits| digits.parse::<usize>().ok()) {
                Some(number) if number < outputs => Ok(number),
                Some(number) => Err(line.error(
                    format!("there is no y{number} among {outputs} outputs"),
                    "count from 0",
                )),
                None => Err(line.error(format!("`{}` is not an output", shown(word)), FORM)),
            }
        };
        let text = line.text.to_ascii_lowercase();
        let words: Vec<_> = text.split_whitespace().collect();
        let (names, rest) =
            words.split_at(words.iter().take_while(|word| word.starts_with('y')).count());
        let mut subjects = names.iter().map(|name| output(name)).collect::<Result<Vec<_>, _>>()?;
        subjects.sort_unstable();
        subjects.dedup();
        let (operator, rival) = match (subjects.len(), rest) {
            (1.., ["min"]) => ("<", Rival::EveryOther),
            (1.., ["max"]) => (">", Rival::EveryOther),
            (1, ["notmin"]) => (">", Rival::SomeOther),
            (1, ["notmax"]) => ("<", Rival::SomeOther),
            (2.., [word @ ("notmin" | "notmax")]) => {
                let cause = format!("`{word}` takes one output: ERAN would drop all but the first");
                return Err(line.error(cause, "write one line for each output"));
            }
            (1.., &[operator @ ("<" | "<=" | ">" | ">="), word]) => match word.starts_with('y') {
                true => (operator, Rival::Output(output(word)?)),
                false => (operator, Rival::Number(line.exact(word)?)),
            },
            _ => return Err(line.error(format!("`{}` is no constraint", shown(line.text)), FORM)),
        };
        let lacks_rival = match rival {
            Rival::EveryOther | Rival::SomeOther => subjects.len() == outputs,
            Rival::Output(other) => subjects.contains(&other),
            Rival::Number(_) => false,
        };
        if lacks_rival {
            return Err(line.error("this leaves no other output to compare with", FORM));
        }
        let relation = if operator.ends_with('=') { Relation::AtMost } else { Relation::Below };
        Ok(Self { subjects, is_below: operator.starts_with('<'), relation, rival })
    }

    /// It fails where all the atoms of one list hold.
    pub fn failures(&self, outputs: &[Variable]) -> Vec<Vec<Atom>> {
        let sign = if self.is_below { Rational::ONE } else { Rational::NEG_ONE };
        let all_lose_to = |other: Option<usize>, number: &Rational| {
            let loses = |&subject: &usize| {
                let mut terms = vec![(outputs[subject], sign.clone())];
                terms.extend(other.map(|other| (outputs[other], -&sign)));
                Atom { terms, constant: -(number * &sign), relation: self.relation }.negated()
            };
            self.subjects.iter().map(loses).collect::<Vec<_>>()
        };
        let others = (0..outputs.len())
            .filter(|other| self.subjects.binary_search(other).is_err())
            .map(|other| all_lose_to(Some(other), &Rational::ZERO));
        match &self.rival {
            Rival::EveryOther => others.collect(),
            Rival::SomeOther => vec![others.flatten().collect()],
            Rival::Output(other) => vec![all_lose_to(Some(*other), &Rational::ZERO)],
            Rival::Number(number) => vec![all_lose_to(None, number)],
        }
    }
}
