//! Counts or finds the members of a region at which literals hold, by the faster of two exact methods.

use dashu_int::UBig;
use nnprove_core::{Budget, Stop};

use crate::enumerate::Enumeration;
use crate::front::Front;
use crate::query::Members;
use crate::sweep::{OUTSIDE, Sweep};
use crate::{Literal, Logic, Obdd, Region, algebra, compile};

/// Merging may spend this share of what enumeration would, before it is given up.
const MERGING_SHARE: f64 = 0.15;

/// Nanoseconds that are not worth waiting for, and nanoseconds that pass unnoticed.
const HOPELESS: f64 = 1e14;
const BRIEF: f64 = 1e9;

/// Clauses whose diagram needs more nodes are left to a solver.
const SEARCH_NODES: usize = 1 << 19;

/// About the nanoseconds for each of those nodes.
const NODE_COST: f64 = 1e3;

/// How members are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Counting {
    /// Merging, for as long as it promises to beat enumeration.
    #[default]
    Auto,
    /// By merging equal partial sums.
    Merge,
    /// By evaluating every member, hundreds in each instruction.
    Enumerate,
}

/// For each distance from 0 on, the number of members for each outcome.
pub type Counts = Vec<Vec<UBig>>;

/// Exactly one of `outcomes` must hold for each input. It fills `counts` with the distances that it
/// finishes, and tells the method that did it.
pub fn count(
    logic: &Logic,
    outcomes: &[Literal],
    region: &Region,
    method: Counting,
    budget: &Budget,
    counts: &mut Counts,
) -> Result<Counting, Stop> {
    let front = Front::new(logic, outcomes, region);
    let inside = algebra::clauses(region, front.order(region), budget)?;
    let mut enumeration = Enumeration::new(logic, outcomes, region, &inside, budget);
    let cost = enumeration.cost(region.reach());
    if method != Counting::Enumerate {
        let allowed = if method == Counting::Auto { MERGING_SHARE * cost } else { f64::INFINITY };
        match merge(&front, region, &inside, allowed, budget) {
            Ok(all) => *counts = all,
            Err(Stop::Memory) if method == Counting::Auto => {}
            Err(stop) => return Err(stop),
        }
        if !counts.is_empty() {
            return Ok(Counting::Merge);
        }
    }
    for distance in 0..=region.reach() {
        if method == Counting::Auto && cost > HOPELESS && enumeration.cost(distance) > BRIEF {
            return Err(Stop::Memory);
        }
        counts.push(enumeration.count(distance)?.into_iter().map(UBig::from).collect());
    }
    Ok(Counting::Enumerate)
}

/// About the nanoseconds that one state takes.
fn state_cost(front: &Front) -> f64 {
    60.0 + 10.0 * front.thresholds.len() as f64
        + if front.thresholds.len() > 32 { front.head.edge_count() as f64 } else { 0.0 }
}

/// It stops as for memory after about `allowed` nanoseconds.
fn merge(
    front: &Front,
    region: &Region,
    inside: &Obdd,
    mut allowed: f64,
    budget: &Budget,
) -> Result<Counts, Stop> {
    let mut sweep = Sweep::new(front, region, inside, true);
    let mut ways = vec![UBig::ONE; sweep.width()];
    for _ in 0..region.centre.len() {
        allowed -= sweep.width() as f64 * state_cost(front);
        if allowed < -1e5 {
            return Err(Stop::Memory);
        }
        let mut next = Vec::with_capacity(ways.len());
        sweep.advance(
            budget,
            [ways.len() * size_of::<UBig>(), size_of::<UBig>()],
            |state, children| {
                for child in children.into_iter().filter(|&child| child != OUTSIDE) {
                    match next.get_mut(child as usize) {
                        Some(sum) => *sum += &ways[state],
                        None => next.push(ways[state].clone()),
                    }
                }
            },
        )?;
        ways = next;
    }
    let mut counts = vec![vec![UBig::ZERO; front.outputs.len()]; region.reach() + 1];
    for (state, ways) in ways.into_iter().enumerate() {
        counts[sweep.distance(state)]
            [sweep.outcome(state).expect("all inputs decide the head") as usize] += ways;
    }
    Ok(counts)
}

/// What a search of limited length came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    /// The target holds at this member, and at none nearer to the centre.
    Nearest(Vec<bool>),
    /// It holds at no member.
    Nothing,
    /// Both methods would take too long.
    TooLong,
}

/// Looks for a member where `target` holds, for up to about `allowed` nanoseconds.
pub fn find(
    logic: &Logic,
    target: Literal,
    region: &Region,
    allowed: f64,
    budget: &Budget,
) -> Result<Found, Stop> {
    let outcomes = [!target, target];
    let front = Front::new(logic, &outcomes, region);
    if front.outcome(&mut vec![None; front.thresholds.len()]) == Some(0) {
        return Ok(Found::Nothing);
    }
    let nodes = SEARCH_NODES.min((allowed / NODE_COST) as usize);
    let memory = budget.memory.min(nodes * algebra::NODE_BYTES);
    let inside =
        match algebra::clauses(region, front.order(region), &Budget { memory, ..budget.clone() }) {
            Err(Stop::Memory) => return Ok(Found::TooLong),
            result => result?,
        };
    let mut enumeration = Enumeration::new(logic, &[target], region, &inside, budget);
    let mut has_merged = false;
    for distance in 0..=region.reach() {
        let cost = enumeration.cost(distance);
        if !has_merged && cost > 1e6 {
            has_merged = true;
            let states = (MERGING_SHARE * enumeration.cost(region.reach())).min(allowed)
                / state_cost(&front);
            let small =
                Budget { memory: budget.memory.min((64.0 * states) as usize), ..budget.clone() };
            let members = compile::direct(logic, &outcomes, region, &inside, &small)
                .and_then(|diagram| Members::unroll(&diagram, region, &inside, budget));
            match members {
                Ok(members) => {
                    return Ok(members
                        .nearest(&[false, true])
                        .map_or(Found::Nothing, Found::Nearest));
                }
                Err(Stop::Memory) => {}
                Err(stop) => return Err(stop),
            }
        }
        if cost > allowed {
            return Ok(Found::TooLong);
        }
        if let Some(member) = enumeration.find(distance)? {
            return Ok(Found::Nearest(member));
        }
    }
    Ok(Found::Nothing)
}
