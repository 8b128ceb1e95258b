//! Element types, and the values of constant tensors.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::exact::{self, Rational};

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ElementType {
    /// IEEE 754 single precision.
    F32,
    /// IEEE 754 double precision.
    F64,
    /// Integers and truth values. Only constants and the results of ArgMax have this type.
    Int,
}

impl ElementType {
    /// The nearest value of this type.
    #[inline]
    pub fn round(self, value: f64) -> f64 {
        match self {
            Self::F32 => f64::from(value as f32),
            Self::F64 => value,
            Self::Int => value.round_ties_even(),
        }
    }

    /// The nearest value of this type to an exact number, rounded once.
    pub fn round_exact(self, value: &Rational) -> f64 {
        match self {
            Self::F32 => f64::from(value.to_f32().value()),
            Self::F64 | Self::Int => self.round(exact::nearest(value)),
        }
    }

    /// The smallest value of this type at or above `value`.
    pub fn round_up(self, value: f64) -> f64 {
        match self {
            Self::F32 if self.round(value) < value => f64::from((value as f32).next_up()),
            Self::F32 | Self::F64 => self.round(value),
            Self::Int => value.ceil(),
        }
    }

    /// The largest value of this type at or below `value`.
    pub fn round_down(self, value: f64) -> f64 {
        -self.round_up(-value)
    }

    /// The largest finite value.
    pub fn largest(self) -> f64 {
        self.round_down(f64::MAX)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F32 => "float32",
            Self::F64 => "float64",
            Self::Int => "integer",
        })
    }
}

/// The elements of a constant, in row-major order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the variants are those of `ElementType`")]
pub enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
    Int(Vec<i64>),
}

impl Values {
    /// Stores floats that are already values of `element_type`.
    pub fn from_floats(element_type: ElementType, floats: impl Iterator<Item = f64>) -> Self {
        match element_type {
            ElementType::F32 => Self::F32(floats.map(|x| x as f32).collect()),
            ElementType::F64 => Self::F64(floats.collect()),
            ElementType::Int => Self::Int(floats.map(|x| x as i64).collect()),
        }
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        match self {
            Self::F32(_) => ElementType::F32,
            Self::F64(_) => ElementType::F64,
            Self::Int(_) => ElementType::Int,
        }
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
            Self::Int(values) => values.len(),
        }
    }

    /// One element. This is exact for floats, and for integers up to 2^53.
    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        match self {
            Self::F32(values) => f64::from(values[index]),
            Self::F64(values) => values[index],
            Self::Int(values) => values[index] as f64,
        }
    }

    /// Every element, as by [`Self::get`].
    pub fn iter(&self) -> impl Iterator<Item = f64> + '_ {
        (0..self.count()).map(|index| self.get(index))
    }

    /// The number of elements other than zero.
    pub fn count_non_zero(&self) -> usize {
        match self {
            Self::F32(values) => values.iter().filter(|&&x| x != 0.0).count(),
            Self::F64(values) => values.iter().filter(|&&x| x != 0.0).count(),
            Self::Int(values) => values.iter().filter(|&&x| x != 0).count(),
        }
    }

    /// Calls `visit` with the position and the value of each element other than zero.
    pub fn for_each_non_zero(&self, mut visit: impl FnMut(usize, f64)) {
        const RUN: usize = 64;
        for start in (0..self.count()).step_by(RUN) {
            let run = start..self.count().min(start + RUN);
            // Testing a whole run at once is quick, and in a sparse matrix most are empty.
            let has_any = match self {
                Self::F32(values) => {
                    values[run.clone()].iter().fold(false, |any, &x| any | (x != 0.0))
                }
                Self::F64(_) | Self::Int(_) => true,
            };
            if has_any {
                run.filter(|&i| self.get(i) != 0.0).for_each(|i| visit(i, self.get(i)));
            }
        }
    }

    /// The position of the first NaN or infinity.
    pub fn first_non_finite(&self) -> Option<usize> {
        // The fold has no early exit, so the usual, clean case runs in SIMD.
        let clean = match self {
            Self::F32(values) => values.iter().fold(true, |all, x| all & x.is_finite()),
            Self::F64(values) => values.iter().fold(true, |all, x| all & x.is_finite()),
            Self::Int(_) => true,
        };
        if clean { None } else { self.iter().position(|x| !x.is_finite()) }
    }

    /// Picks elements from the concatenation of `parts`, which share one type.
    pub(crate) fn select(parts: &[&Self], indices: &[u32]) -> Self {
        macro_rules! pick {
            ($variant:ident) => {{
                let slices = parts.iter().filter_map(|part| match part {
                    Self::$variant(values) => Some(&values[..]),
                    _ => None,
                });
                let all = slices.collect::<Vec<_>>().concat();
                Self::$variant(indices.iter().map(|&index| all[index as usize]).collect())
            }};
        }
        match parts[0] {
            Self::F32(_) => pick!(F32),
            Self::F64(_) => pick!(F64),
            Self::Int(_) => pick!(Int),
        }
    }
}
