//! Affine maps with sparse rows.

/// `Σ weight * input + bias`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// Positions in the input, with their weights.
    pub terms: Vec<(usize, f64)>,
    /// The constant summand.
    pub bias: f64,
}

impl Row {
    /// One input, as it is.
    pub fn pick(input: usize) -> Self {
        Self { terms: vec![(input, 1.0)], bias: 0.0 }
    }

    /// It must not have a term twice, unless the terms are only ever summed.
    pub(crate) fn of(terms: impl IntoIterator<Item = (usize, f64)>, bias: f64) -> Self {
        Self { terms: terms.into_iter().filter(|term| term.1 != 0.0).collect(), bias }
    }

    pub(crate) fn scaled(&self, factor: f64, offset: f64) -> Self {
        Self::of(self.terms.iter().map(|&(i, w)| (i, w * factor)), self.bias * factor + offset)
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        let subtracted = other.terms.iter().map(|&(input, weight)| (input, -weight));
        Self::of(self.terms.iter().copied().chain(subtracted), self.bias - other.bias)
    }

    /// The weight of each of so many inputs.
    pub fn weights(&self, inputs: usize) -> Vec<f64> {
        let mut weights = vec![0.0; inputs];
        self.terms.iter().for_each(|&(input, weight)| weights[input] += weight);
        weights
    }
}

/// One row for each output.
#[derive(Clone, Debug, PartialEq)]
pub struct Affine {
    /// The number of inputs.
    pub inputs: usize,
    /// The outputs.
    pub rows: Vec<Row>,
}

impl Affine {
    /// The map that picks these inputs.
    pub fn picking(inputs: usize, picks: impl IntoIterator<Item = usize>) -> Self {
        Self { inputs, rows: picks.into_iter().map(Row::pick).collect() }
    }

    /// The map that changes nothing.
    pub fn identity(size: usize) -> Self {
        Self::picking(size, 0..size)
    }

    /// Whether it changes nothing.
    pub fn is_identity(&self) -> bool {
        let keeps = |(i, row): (usize, &Row)| row.terms == [(i, 1.0)] && row.bias == 0.0;
        self.rows.len() == self.inputs && self.rows.iter().enumerate().all(keeps)
    }

    /// The map `self(inner(x))`. No row of it names an input twice.
    pub fn after(&self, inner: &Self) -> Self {
        let (mut sums, mut touched) = (vec![0.0; inner.inputs], Vec::new());
        let compose = |row: &Row| {
            let mut bias = row.bias;
            for &(middle, factor) in &row.terms {
                bias += factor * inner.rows[middle].bias;
                for &(input, weight) in &inner.rows[middle].terms {
                    if sums[input] == 0.0 {
                        touched.push(input);
                    }
                    sums[input] += factor * weight;
                }
            }
            touched.sort_unstable();
            Row::of(touched.drain(..).map(|input| (input, std::mem::take(&mut sums[input]))), bias)
        };
        Self { inputs: inner.inputs, rows: self.rows.iter().map(compose).collect() }
    }
}
