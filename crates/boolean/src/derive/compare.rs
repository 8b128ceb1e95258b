//! Compares a symbolic value with zero, which makes a sensor or a gate.

use nnprove_core::{Interval, Rational, exact};

use super::sum::{Multiples, Total, multiply};
use super::symbols::{Form, Symbols, Value};
use crate::{Builder, Literal, Sensor};

/// What a comparison is where rounding cannot decide it.
#[derive(Clone, Copy)]
pub(super) enum Doubt {
    /// Either value.
    Stays,
    Says(bool),
}

/// The least whole sum that may pass a threshold, and the least that surely does.
type Needs = [i64; 2];

fn needs(threshold: Interval, or_equal: bool) -> Needs {
    [threshold.lower, threshold.upper].map(|end| {
        let end = end.clamp(-1e18, 1e18);
        if or_equal { end.ceil() as i64 } else { end.floor() as i64 + 1 }
    })
}

fn constant(value: bool) -> Literal {
    if value { Builder::TRUE } else { Builder::FALSE }
}

impl Symbols<'_> {
    /// Whether `value` is above zero, or with `or_zero` at least zero.
    pub fn is_positive(&mut self, value: Value, or_zero: bool, doubt: Doubt) -> Option<Literal> {
        match value {
            Value::Constant(range) => Some(self.gate(Vec::new(), needs(-range, or_zero), doubt)),
            Value::Extreme(id) => {
                let (is_max, mut open, mut parts) =
                    (self.extremes[id as usize].is_max, vec![value], Vec::new());
                while let Some(part) = open.pop() {
                    match part {
                        Value::Extreme(id) if self.extremes[id as usize].is_max == is_max => {
                            open.extend(self.extremes[id as usize].of);
                        }
                        _ => parts.push(self.is_positive(part, or_zero, doubt)?),
                    }
                }
                Some(if is_max { self.builder.any(parts) } else { self.builder.all(parts) })
            }
            _ => {
                let form = self.form(value)?;
                match (form.scale.lower > 0.0, doubt) {
                    (true, _) => self.passes(&form, or_zero, doubt),
                    (false, Doubt::Stays) => Some(!self.passes(&form, !or_zero, doubt)?),
                    (false, Doubt::Says(x)) => {
                        Some(!self.passes(&form, !or_zero, Doubt::Says(!x))?)
                    }
                }
            }
        }
    }

    /// Whether `value` is at least zero, and whether it is above. The second implies the first.
    pub fn sides_of_zero(&mut self, value: Value) -> Option<[Literal; 2]> {
        let reaches = self.is_positive(value, true, Doubt::Stays)?;
        if let Some(form) = self.form(value).filter(|form| self.is_over_bits(form)) {
            let (_, threshold) = self.counted(&form)?;
            if needs(threshold, true) == needs(threshold, false)
                && needs(threshold, true)[0] == needs(threshold, true)[1]
            {
                return Some([reaches; 2]);
            }
        }
        let passes = self.is_positive(value, false, Doubt::Stays)?;
        Some([reaches, self.builder.all([reaches, passes])])
    }

    fn is_over_bits(&self, form: &Form) -> bool {
        self.terms[form.terms.clone()].iter().all(|term| term.0 as usize >= self.region.len())
    }

    /// A sum of bits with whole weights, and its threshold in those units.
    fn counted(&self, form: &Form) -> Option<(Vec<(Literal, i64)>, Interval)> {
        let terms = &self.terms[form.terms.clone()];
        let Multiples { counts, unit, are_exact } = Multiples::of(terms.iter().map(|term| term.1))?;
        let slack = if are_exact { 0.0 } else { 0.5 * terms.len() as f64 };
        let threshold = (form.root - form.offset / form.scale) / Interval::point(unit);
        let literal = |term: &(u32, f64)| Literal::new(term.0 as usize - self.region.len(), true);
        Some((
            terms.iter().map(literal).zip(counts).collect(),
            threshold + Interval::new(-slack, slack),
        ))
    }

    /// Whether a form's sum is above the point where the form is zero, or with `or_equal` at it.
    fn passes(&mut self, form: &Form, or_equal: bool, doubt: Doubt) -> Option<Literal> {
        if self.is_over_bits(form) {
            let (terms, threshold) = self.counted(form)?;
            return Some(self.gate(terms, needs(threshold, or_equal), doubt));
        }
        let (terms, threshold) =
            (self.terms[form.terms.clone()].to_vec(), form.root - form.offset / form.scale);
        if terms.iter().any(|term| term.0 as usize >= self.region.len()) || !threshold.is_bounded()
        {
            return None;
        }
        match self.grid {
            Some(step) => self.passes_on_grid(terms, threshold, step, or_equal, doubt),
            None => {
                let tie = (threshold.lower == threshold.upper).then_some(or_equal);
                self.sensor(Sensor {
                    terms,
                    on_from: threshold.lower,
                    off_until: threshold.upper,
                    tie,
                })
            }
        }
    }

    fn passes_on_grid(
        &mut self,
        terms: Vec<(u32, f64)>,
        threshold: Interval,
        step: &Rational,
        or_equal: bool,
        doubt: Doubt,
    ) -> Option<Literal> {
        let Multiples { counts, unit, are_exact } = Multiples::of(terms.iter().map(|term| term.1))?;
        let reach: f64 = terms.iter().map(|term| self.sides[term.0 as usize].magnitude()).sum();
        let largest = counts.iter().map(|count| count.abs()).max().unwrap_or(0) as f64;
        let in_units =
            |end: f64, unit: f64| Some(exact::from_float(end)? / (exact::from_float(unit)? * step));
        let divided = |unit: f64| {
            let [lower, upper] = [threshold.lower, threshold.upper].map(|end| in_units(end, unit));
            Some(Interval::enclosing(&lower?).hull(Interval::enclosing(&upper?)))
        };
        if !are_exact || reach * largest > 1e15 {
            let Interval { lower, upper } = divided(1.0).filter(|range| range.is_bounded())?;
            return self.sensor(Sensor {
                terms,
                on_from: lower,
                off_until: upper,
                tie: (lower == upper).then_some(or_equal),
            });
        }
        let needs = needs(divided(unit)?, or_equal).map(|need| need.clamp(-(1 << 52), 1 << 52));
        let weighted = terms.iter().map(|term| term.0).zip(counts);
        if self.thermometers.is_none() {
            let terms = weighted.map(|(input, count)| (input, count as f64)).collect();
            return self.sensor(whole_sensor(terms, needs));
        }
        let mut bits = Vec::new();
        for (input, count) in weighted {
            let side = self.sides[input as usize];
            bits.push((Builder::TRUE, count * side.lower as i64));
            for steps in side.lower as i64 + 1..=side.upper as i64 {
                let sensor = || self.builder.sensor(whole_sensor(vec![(input, 1.0)], [steps; 2]));
                bits.push((
                    *self.thermometers.as_mut()?.entry((input, steps)).or_insert_with(sensor),
                    count,
                ));
            }
        }
        Some(self.gate(bits, needs, doubt))
    }

    fn gate(
        &mut self,
        terms: Vec<(Literal, i64)>,
        [maybe, surely]: Needs,
        doubt: Doubt,
    ) -> Literal {
        match doubt {
            Doubt::Says(false) => self.builder.gate(terms, surely),
            Doubt::Stays if maybe != surely => {
                let [maybe, surely] =
                    [maybe, surely].map(|need| self.builder.gate(terms.clone(), need));
                let unknown = self.builder.unknown();
                self.builder.gate(vec![(surely, 2), (maybe, 1), (unknown, 1)], 2)
            }
            _ => self.builder.gate(terms, maybe),
        }
    }

    /// The sensor's literal, or a constant if the box decides it.
    fn sensor(&mut self, sensor: Sensor) -> Option<Literal> {
        let (mut centre, mut reach, mut size) = (0.0, 0.0, 0.0);
        for &(input, weight) in &sensor.terms {
            let side = self.sides[input as usize];
            centre += weight * side.middle();
            reach += weight.abs() * side.width();
            size += weight.abs() * side.magnitude();
        }
        // Only a limit that is within rounding of an end of the range needs the careful sums below.
        let error = (2 * sensor.terms.len() + 8) as f64 * f64::EPSILON * size + 1e-200;
        let rooms =
            [centre + 0.5 * reach - sensor.on_from, sensor.off_until - (centre - 0.5 * reach)];
        if size < 1e100 && rooms.iter().all(|room| room.abs() > error) {
            let [can_be_on, can_be_off] = rooms.map(|room| room > 0.0);
            return Some(self.sensor_or_constant(sensor, can_be_on, can_be_off));
        }
        let (mut least, mut most) = (Total::default(), Total::default());
        for &(input, weight) in &sensor.terms {
            let Interval { lower, upper } = self.sides[input as usize];
            let (low, high) = if weight > 0.0 { (lower, upper) } else { (upper, lower) };
            least.add(multiply(weight, low));
            most.add(multiply(weight, high));
        }
        let (least, most) = (least.enclosure().lower, most.enclosure().upper);
        let can_be_on =
            most > sensor.on_from || most == sensor.on_from && sensor.tie != Some(false);
        let can_be_off =
            least < sensor.off_until || least == sensor.off_until && sensor.tie != Some(true);
        let is_tame = least.abs() < 1e100 && most.abs() < 1e100;
        is_tame.then(|| self.sensor_or_constant(sensor, can_be_on, can_be_off))
    }

    fn sensor_or_constant(&mut self, sensor: Sensor, can_be_on: bool, can_be_off: bool) -> Literal {
        if can_be_on && can_be_off { self.builder.sensor(sensor) } else { constant(can_be_on) }
    }
}

/// A sensor whose sum is a whole number.
fn whole_sensor(terms: Vec<(u32, f64)>, [maybe, surely]: Needs) -> Sensor {
    Sensor { terms, on_from: maybe as f64, off_until: (surely - 1) as f64, tie: None }
}
