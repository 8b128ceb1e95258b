//! What a stopped search has left to do, as plain data from which a later run goes on.

use nnprove_core::Problem;
use serde::{Deserialize, Serialize};

/// The open parts of one problem. Each list alone covers all that its strategy has not proved,
/// and `None` stands for the whole problem.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frontier {
    pub(crate) boxes: Option<Vec<OpenBox>>,
    pub(crate) cases: Option<Vec<OpenCase>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenBox {
    pub case: usize,
    /// Empty for all of them.
    pub disjuncts: Vec<u32>,
    /// The sides that are narrower than the case's: the input and its two ends.
    pub sides: Vec<(usize, f64, f64)>,
    pub share: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenCase {
    pub case: usize,
    /// How far its neurons were tightened.
    pub level: usize,
    /// Identifies the numbering of the neurons. Under another one, the splits are dropped.
    pub layout: u64,
    /// Empty for the whole case.
    pub branches: Vec<OpenBranch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenBranch {
    pub disjunct: u32,
    /// A neuron's layer and index, and the least and greatest value of its argument.
    pub splits: Vec<([u32; 2], [Option<f32>; 2])>,
    /// Its part of the disjunct.
    pub share: f64,
}

impl OpenBranch {
    pub fn whole(disjunct: u32) -> Self {
        Self { disjunct, splits: Vec::new(), share: 1.0 }
    }
}

impl Frontier {
    /// Whether all that it names exists in `problem`. Only then may an engine be given it.
    pub fn fits(&self, problem: &Problem) -> bool {
        let has = |case: usize, disjunct: u32| {
            problem.cases().get(case).is_some_and(|case| {
                (disjunct as usize) < case.disjuncts.len()
                    && case.unbounded_inputs().next().is_none()
            })
        };
        let box_fits = |open: &OpenBox| {
            let is_inside = |&(input, lower, upper): &(usize, f64, f64)| {
                let side = problem.cases()[open.case].region.get(input);
                side.is_some_and(|side| {
                    side.lower <= lower && lower <= upper && upper <= side.upper
                })
            };
            has(open.case, 0)
                && open.disjuncts.iter().all(|&d| has(open.case, d))
                && open.sides.iter().all(is_inside)
        };
        let case_fits = |open: &OpenCase| {
            has(open.case, 0) && open.branches.iter().all(|branch| has(open.case, branch.disjunct))
        };
        self.boxes.iter().flatten().all(box_fits) && self.cases.iter().flatten().all(case_fits)
    }
}
