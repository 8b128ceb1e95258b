//! Assigns literals, draws the consequences through gates and clauses, and takes them back.

use super::{Assignment, Cause, Solver};
use crate::Literal;

impl Solver {
    #[inline]
    pub(super) fn assign(&mut self, literal: Literal, cause: Cause) {
        let (level, place) = (self.levels.len() as u32, self.trail.len() as u32);
        self.holds[literal.index()] = true;
        self.assignments[literal.variable()] = Assignment { level, place, cause };
        self.trail.push(literal);
    }

    pub(super) fn backtrack(&mut self, level: usize) {
        let Some(&start) = self.levels.get(level) else { return };
        for (place, literal) in (start..).zip(self.trail.drain(start..)) {
            let variable = literal.variable();
            self.holds[literal.index()] = false;
            self.phases[variable] = literal.value();
            self.order.insert(variable);
            for &(reader, weight) in
                if place < self.head { &self.readers[variable][..] } else { &[] }
            {
                self.slacks[reader.variable()].of
                    [usize::from(reader.value() == literal.value())] += weight;
            }
        }
        self.levels.truncate(level);
        self.head = self.head.min(start);
    }

    /// Fails with the gate or the clause that is violated.
    pub(super) fn propagate(&mut self) -> Result<(), Cause> {
        let (first_gate, mut tight) = (self.circuit.sensors.len(), Vec::new());
        while let Some(&literal) = self.trail.get(self.head) {
            let readers = &self.readers[literal.variable()];
            self.head += 1;
            self.work += 40 + 3 * readers.len() as u64;
            tight.extend(literal.variable().checked_sub(first_gate));
            for &(reader, weight) in readers {
                let slack = &mut self.slacks[reader.variable()];
                let left = &mut slack.of[usize::from(reader.value() == literal.value())];
                *left -= weight;
                // A side that ran out earlier has had its say.
                if *left < slack.heaviest && *left + weight >= 0 {
                    tight.push(reader.variable());
                }
            }
            self.visit_clauses(!literal)?;
            tight.drain(..).try_for_each(|gate| self.examine(gate))?;
        }
        Ok(())
    }

    /// Sets a gate that its inputs decide, or the inputs that its value needs.
    pub(super) fn examine(&mut self, position: usize) -> Result<(), Cause> {
        let (slack, cause) = (self.slacks[position], Cause::Gate(position as u32));
        for (value, left) in [true, false].into_iter().zip(slack.of) {
            let output = Literal::new(self.circuit.sensors.len() + position, value);
            if !self.holds[output.index()] {
                if left < 0 && !self.holds[(!output).index()] {
                    self.assign(!output, cause);
                }
            } else if left < 0 {
                return Err(cause);
            } else if left < slack.heaviest {
                for term in 0..self.circuit.gates[position].terms.len() {
                    let (input, weight) = self.circuit.gates[position].terms[term];
                    if weight > left && !self.holds[input.index()] && !self.holds[(!input).index()]
                    {
                        self.assign(if value { input } else { !input }, cause);
                    }
                    self.work += 1;
                }
            }
        }
        Ok(())
    }

    fn visit_clauses(&mut self, failed: Literal) -> Result<(), Cause> {
        let (mut watches, mut result) = (std::mem::take(&mut self.watches[failed.index()]), Ok(()));
        self.work += 8 * watches.len() as u64;
        watches.retain_mut(|(id, other)| {
            if result.is_err() || self.holds[other.index()] {
                return true;
            }
            let literals = &mut self.clauses[*id as usize].literals;
            if literals[0] == failed {
                literals.swap(0, 1);
            }
            *other = literals[0];
            if self.holds[other.index()] {
                return true;
            }
            if let Some(at) = literals[2..].iter().position(|&l| !self.holds[(!l).index()]) {
                literals.swap(1, 2 + at);
                self.watches[literals[1].index()].push((*id, *other));
                self.work += 10 + at as u64;
                return false;
            }
            match self.holds[(!*other).index()] {
                true => result = Err(Cause::Clause(*id)),
                false => self.assign(*other, Cause::Clause(*id)),
            }
            true
        });
        self.watches[failed.index()] = watches;
        result
    }
}
