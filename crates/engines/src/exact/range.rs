//! Ranges of forms, which tell the neurons that stay on one piece.

use nnprove_core::{Interval, Rational, exact};

use super::form::Form;
use super::model::{Column, Source};

/// Outward-rounded back-substitution through the lines around each open neuron.
pub(super) fn rounded(form: &Form, columns: &[Column]) -> Interval {
    let mut factors = vec![Interval::ZERO; form.terms.last().map_or(0, |term| term.0 + 1)];
    form.terms.iter().for_each(|(column, factor)| factors[*column] = form.enclose(factor));
    let negated = factors.iter().map(|&factor| -factor).collect();
    let sums = Interval::new(-greatest(negated, columns), greatest(factors, columns));
    // This turns an end that is NaN into no bound.
    Interval::ALL.intersect(sums + form.enclose(&form.constant))
}

fn greatest(mut factors: Vec<Interval>, columns: &[Column]) -> f64 {
    let mut sum = Interval::ZERO;
    while let Some(mut factor) = factors.pop() {
        let (column, middle) = (&columns[factors.len()], factor.middle());
        if let Source::Function { argument, lines: Some(lines), .. } = &column.source
            && middle.is_normal()
        {
            let (line, weight) = (lines[usize::from(middle > 0.0)], Interval::point(middle));
            let slope = weight * Interval::point(line.slope);
            for (earlier, own) in argument.terms.iter().filter(|_| line.slope != 0.0) {
                factors[*earlier] = factors[*earlier] + slope * argument.enclose(own);
            }
            sum = sum + slope * argument.enclose(&argument.constant);
            sum = sum + weight * Interval::point(line.intercept);
            factor = factor - weight;
        }
        if factor.lower.is_nan() || factor.upper.is_nan() {
            return f64::INFINITY;
        }
        sum = sum + factor * column.range;
    }
    sum.upper
}

/// The exact range over the box of the columns, rounded once, so that an end at zero stays there.
pub(super) fn over_box(form: &Form, columns: &[Column]) -> Interval {
    let end = |side: usize| {
        let mut sum = Rational::from(form.constant.clone());
        for (column, factor) in form.terms.iter() {
            sum += columns[*column].ends[side ^ usize::from(*factor < 0.into())].as_ref()? * factor;
        }
        Some(exact::enclose(&(sum / &form.denominator)))
    };
    Interval::new(
        end(0).map_or(f64::NEG_INFINITY, |end| end.0),
        end(1).map_or(f64::INFINITY, |end| end.1),
    )
}
