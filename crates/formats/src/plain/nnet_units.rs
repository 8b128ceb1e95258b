//! The four lines of a Stanford NNET that tie its normalised units to raw ones.

use nnprove_core::{Binary, GraphBuilder, NodeId, Rational, Values, exact};

use super::lines::{Line, Lines};
use crate::InputError;

/// A line with its numbers.
type Row<'a> = (Line<'a>, Vec<Rational>);

pub(super) struct Units<'a> {
    minima: Row<'a>,
    maxima: Row<'a>,
    /// These two may end in one more number, which is for all outputs.
    means: Row<'a>,
    ranges: Row<'a>,
}

impl<'a> Units<'a> {
    pub fn read(inputs: usize, is_raw: bool, lines: &mut Lines<'a>) -> Result<Self, InputError> {
        let mut row = |what: &str, may_have_outputs: bool| {
            let line = lines.expect(what)?;
            let has_outputs = may_have_outputs && line.fields().count() != inputs;
            if is_raw && may_have_outputs && !has_outputs {
                let cause = format!("{what} has no last number for the outputs");
                return Err(line.error(cause, "add it, or leave out `--units raw`"));
            }
            Ok((line, line.row(inputs + usize::from(has_outputs), what, Line::exact)?))
        };
        let (minima, maxima) =
            (row("the list of minima", false)?, row("the list of maxima", false)?);
        let (means, ranges) = (row("the list of means", true)?, row("the list of ranges", true)?);
        if let Some(input) = (0..inputs).find(|&input| minima.1[input] > maxima.1[input]) {
            let cause = format!("the maximum of input {input} is below its minimum");
            return Err(maxima.0.error(cause, "swap them"));
        }
        if let Some(at) =
            (0..inputs + usize::from(is_raw)).find(|&at| ranges.1[at] <= Rational::ZERO)
        {
            let owner = if at < inputs { format!("input {at}") } else { "the outputs".to_owned() };
            let cause = format!("the range of {owner} is not above zero");
            return Err(ranges.0.error(cause, "write 1 for a value that is not scaled"));
        }
        Ok(Self { minima, maxima, means, ranges })
    }

    /// Each input's least and greatest value.
    pub fn limits(&self, is_raw: bool) -> Vec<[Rational; 2]> {
        let ends = |input: usize| {
            [&self.minima, &self.maxima].map(|row| match is_raw {
                true => row.1[input].clone(),
                false => (&row.1[input] - &self.means.1[input]) / &self.ranges.1[input],
            })
        };
        (0..self.minima.1.len()).map(ends).collect()
    }

    /// `(clamp(x) - mean) / range`.
    pub fn normalise(&self, builder: &mut GraphBuilder, raw: NodeId) -> Result<NodeId, InputError> {
        let (inputs, minus) = (self.minima.1.len(), [Rational::NEG_ONE]);
        let negated: Vec<_> = self.maxima.1.iter().map(|end| -end).collect();
        // A minimum is the negated maximum of negations, which rounds nothing.
        let steps = [
            (Binary::Max, self.minima.0, &self.minima.1[..]),
            (Binary::Mul, self.maxima.0, &minus),
            (Binary::Max, self.maxima.0, &negated),
            (Binary::Mul, self.maxima.0, &minus),
            (Binary::Sub, self.means.0, &self.means.1[..inputs]),
            (Binary::Div, self.ranges.0, &self.ranges.1[..inputs]),
        ];
        apply(builder, raw, &steps)
    }

    /// `y * range + mean`.
    pub fn restore(&self, builder: &mut GraphBuilder, last: NodeId) -> Result<NodeId, InputError> {
        let steps = [(Binary::Mul, &self.ranges), (Binary::Add, &self.means)];
        apply(builder, last, &steps.map(|(op, row)| (op, row.0, &row.1[self.minima.1.len()..])))
    }
}

fn apply(
    builder: &mut GraphBuilder,
    first: NodeId,
    steps: &[(Binary, Line, &[Rational])],
) -> Result<NodeId, InputError> {
    steps.iter().try_fold(first, |last, &(op, line, numbers)| {
        let values = Values::F64(numbers.iter().map(exact::nearest).collect());
        let constant = builder.constant(vec![numbers.len()], values);
        constant
            .and_then(|constant| builder.binary(op, last, constant))
            .map_err(|cause| line.error(cause, "write numbers that a float64 can hold"))
    })
}
