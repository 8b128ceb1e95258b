//! Sets of binary inputs.

/// The inputs that meet all of its conditions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// Distances are measured from here. It need not be a member.
    pub centre: Vec<bool>,
    /// The most inputs that may differ from the centre. It may exceed their number.
    pub radius: usize,
    /// For each input, whether it may differ at all.
    pub free: Vec<bool>,
    /// As in DIMACS: variable `i + 1` is input `i`. Further variables are auxiliary, and some values
    /// of them must satisfy all clauses.
    pub clauses: Vec<Vec<i32>>,
}

impl Region {
    /// A Hamming ball.
    pub fn ball(centre: Vec<bool>, radius: usize) -> Self {
        Self { free: vec![true; centre.len()], centre, radius, clauses: Vec::new() }
    }

    /// The same with another radius.
    pub fn within(&self, radius: usize) -> Self {
        Self { radius, ..self.clone() }
    }

    /// The inputs that may differ.
    pub fn free_inputs(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.free.len()).filter(|&input| self.free[input])
    }

    /// The greatest distance that the radius and the fixed inputs allow.
    pub fn reach(&self) -> usize {
        self.radius.min(self.free_inputs().count())
    }
}
