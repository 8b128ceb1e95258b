//! Parts a frontier, so that several processes can search it.

use nnprove_boolean::is_binary;
use nnprove_core::{Budget, Outcome, Problem};

use crate::exact::overflowing_cases;
use crate::frontier::{Frontier, OpenBranch, OpenCase};
use crate::neuron_split::{LAST_LEVEL, is_coarse};
use crate::portfolio::{FEW_INPUTS, Search, free_inputs};

impl Search {
    /// Whether a stopped run leaves all its progress in the frontier.
    pub fn can_part(self, problem: &Problem) -> bool {
        let is_bounded = problem.cases().iter().all(|c| c.unbounded_inputs().next().is_none());
        let is_finite = || {
            overflowing_cases(problem, &Budget::default()).is_ok_and(|flags| !flags.contains(&true))
        };
        is_bounded && !(self == Self::Auto && is_binary(problem)) && is_finite()
    }

    /// Searches one of the results of [`Frontier::part`], with the strategy that it is a list of.
    /// Its `unsat` is about that part alone.
    pub fn resume_part(self, problem: &Problem, budget: &Budget, part: &mut Frontier) -> Outcome {
        let strategy = if part.is_of_neurons() { Self::NeuronSplit } else { Self::InputSplit };
        strategy.run(problem, budget, None, Some(part), self != Self::InputSplit)
    }
}

impl Frontier {
    /// Whether it lists splits of neurons alone. Each resumption then tightens the neurons again.
    pub fn is_of_neurons(&self) -> bool {
        self.boxes.is_none() && self.cases.is_some()
    }

    /// The share of the region that is open, by the list that has got further.
    pub fn open_share(&self, problem: &Problem) -> f64 {
        let [boxes, cases] = self.open_shares(problem);
        boxes.min(cases)
    }

    fn open_shares(&self, problem: &Problem) -> [f64; 2] {
        let all = problem.cases();
        let of_case = |open: &OpenCase| match &open.branches[..] {
            [] => 1.0 / all.len() as f64,
            branches => {
                let disjuncts: f64 = branches.iter().map(|branch| branch.share).sum();
                disjuncts / (all[open.case].disjuncts.len() * all.len()) as f64
            }
        };
        [
            self.boxes.as_ref().map_or(1.0, |boxes| boxes.iter().map(|open| open.share).sum()),
            self.cases.as_ref().map_or(1.0, |cases| cases.iter().map(of_case).sum()),
        ]
    }

    /// From two to `count` parts of one list, which together cover all that is open. `None` if
    /// there are not two.
    pub fn part(&self, problem: &Problem, count: usize) -> Option<Vec<Self>> {
        // As in the portfolio, the other strategy must have proved more than the leader, and some.
        let [boxes, cases] = self.open_shares(problem);
        let by_inputs = match (&self.boxes, &self.cases) {
            (None, _) | (_, None) => self.boxes.is_some(),
            _ if boxes.min(cases) < 0.95 => boxes <= cases,
            _ => problem.cases().iter().all(|case| free_inputs(case) <= FEW_INPUTS),
        };
        let parts: Vec<_> = if by_inputs {
            let hands = deal(self.boxes.clone()?, count);
            hands.into_iter().map(|boxes| Self { boxes: Some(boxes), cases: None }).collect()
        } else {
            let hands = deal_cases(self.cases.as_ref()?, problem, count);
            hands.into_iter().map(|cases| Self { boxes: None, cases: Some(cases) }).collect()
        };
        (parts.len() > 1).then_some(parts)
    }
}

/// Deals items in turn into at most `count` hands, none of them empty.
fn deal<T>(items: Vec<T>, count: usize) -> Vec<Vec<T>> {
    let count = count.max(1).min(items.len());
    let mut hands: Vec<_> = (0..count).map(|_| Vec::new()).collect();
    items.into_iter().enumerate().for_each(|(position, item)| hands[position % count].push(item));
    hands
}

/// Deals whole cases if there are enough, or else whole disjuncts, or else single branches.
fn deal_cases(cases: &[OpenCase], problem: &Problem, count: usize) -> Vec<Vec<OpenCase>> {
    if cases.len() >= count {
        return deal(cases.to_vec(), count);
    }
    let mut disjuncts: Vec<Vec<(usize, OpenBranch)>> = Vec::new();
    for (position, open) in cases.iter().enumerate() {
        let mut branches = open.branches.clone();
        if branches.is_empty() {
            let all = 0..problem.cases()[open.case].disjuncts.len() as u32;
            branches.extend(all.map(OpenBranch::whole));
        }
        branches.sort_by_key(|branch| branch.disjunct);
        let alike = branches.chunk_by(|a, b| a.disjunct == b.disjunct);
        disjuncts.extend(alike.map(|own| own.iter().map(|b| (position, b.clone())).collect()));
    }
    let branches = disjuncts.concat();
    let shares_trees = disjuncts.len() < count
        && branches.len() > disjuncts.len()
        && cases.iter().all(|open| open.branches.is_empty() || !is_coarse(open.level));
    let hands = match shares_trees {
        true => deal(branches, count),
        false => deal(disjuncts, count).into_iter().map(|hand| hand.concat()).collect(),
    };
    let gather = |own: &[(usize, OpenBranch)]| {
        let OpenCase { case, level, layout, .. } = cases[own[0].0];
        // A new level starts each disjunct afresh, which every part of its tree would then do.
        let level = if shares_trees { LAST_LEVEL } else { level };
        OpenCase { case, level, layout, branches: own.iter().map(|pair| pair.1.clone()).collect() }
    };
    hands.iter().map(|hand| hand.chunk_by(|a, b| a.0 == b.0).map(gather).collect()).collect()
}
