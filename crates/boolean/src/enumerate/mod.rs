//! Evaluates every member of a region, one in each bit of a vector.
//!
//! A member's lowest few flips are its *tail*. All tails of one size are listed once, with each
//! threshold's sum in bit planes. The other flips only move the thresholds, so a batch of members
//! costs a comparison for each threshold, and bit-sliced sums for the gates that are still open.

mod batch;
mod slices;
mod tails;

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use nnprove_bounds::Isa;
use nnprove_core::{Budget, Stop};

use self::batch::Batch;
use self::tails::Tails;
use crate::front::Front;
use crate::wiring::{Wiring, constant, renamed};
use crate::{Literal, Logic, Obdd, Region};

/// The most tails times thresholds.
const MOST_ENTRIES: f64 = 1e8;

/// A thread claims this many batches at once.
const CLAIM: u64 = 8;

/// Fewer nanoseconds are not worth a thread.
const SOLO_COST: f64 = 3e5;

pub(crate) struct Enumeration<'a> {
    front: Front,
    region: &'a Region,
    budget: &'a Budget,
    isa: Isa,
    /// The free inputs, and for each the step of each threshold that it moves.
    pixels: Vec<usize>,
    steps: Vec<Vec<(usize, i64)>>,
    /// By size and pool.
    tails: Vec<Tails>,
}

/// How the members at one distance are divided.
#[derive(Clone, Copy)]
enum Plan {
    /// The tail is the lowest so many flips.
    Lowest(usize),
    /// The tail is the flips among so many first pixels.
    Among(usize),
}

/// The number of ways to choose, roughly.
fn ways(from: usize, size: usize) -> f64 {
    if size > from {
        return 0.0;
    }
    // The shorter product cannot overflow on its way to a small result.
    (0..size.min(from - size))
        .fold(1.0, |ways, chosen| ways * (from - chosen) as f64 / (chosen + 1) as f64)
        .round()
}

/// Moves an ascending list below `end` to the next one, unless it is the last.
fn next_subset(subset: &mut [usize], start: usize, end: usize) -> bool {
    for place in 0..subset.len() {
        subset[place] += 1;
        if subset[place] < *subset.get(place + 1).unwrap_or(&end) {
            return true;
        }
        subset[place] = start + place;
    }
    false
}

/// The circuit with each output also asking for the region's clauses.
fn restricted(logic: &Logic, outputs: &[Literal], inside: &Obdd) -> (Logic, Vec<Literal>) {
    let mut wiring = Wiring::new(logic.inputs);
    let mut names: Vec<_> = (0..logic.inputs).map(|input| wiring.input(input)).collect();
    for gate in &logic.gates {
        names.push(wiring.copy(gate, &names));
    }
    let mut nodes = vec![constant(false), constant(true)];
    for node in &inside.nodes {
        let (input, [low, high]) = (
            names[inside.order[node.level as usize] as usize],
            node.children.map(|child| nodes[child as usize]),
        );
        let branches = [wiring.all([!input, low]), wiring.all([input, high])];
        nodes.push(wiring.any(branches));
    }
    let mut outputs: Vec<_> = outputs
        .iter()
        .map(|&output| wiring.all([renamed(output, &names), nodes[inside.root as usize]]))
        .collect();
    (wiring.finish(&mut outputs), outputs)
}

impl<'a> Enumeration<'a> {
    pub fn new(
        logic: &Logic,
        outputs: &[Literal],
        region: &'a Region,
        inside: &Obdd,
        budget: &'a Budget,
    ) -> Self {
        let front = match inside.root {
            1 => Front::new(logic, outputs, region),
            _ => {
                let (logic, outputs) = restricted(logic, outputs, inside);
                Front::new(&logic, &outputs, region)
            }
        };
        let mut steps = vec![Vec::new(); logic.inputs];
        for (number, threshold) in front.thresholds.iter().enumerate() {
            threshold.steps.iter().for_each(|&(input, step)| steps[input].push((number, step)));
        }
        let pixels: Vec<_> = region.free_inputs().collect();
        let steps = pixels.iter().map(|&input| std::mem::take(&mut steps[input])).collect();
        Self { front, region, budget, isa: Isa::best(), pixels, steps, tails: Vec::new() }
    }

    /// About the nanoseconds for all distances up to `reach`.
    pub fn cost(&self, reach: usize) -> f64 {
        (0..=reach).map(|distance| self.plan(distance).0).sum()
    }

    /// The cheapest plan, with about its nanoseconds.
    fn plan(&self, distance: usize) -> (f64, Plan) {
        let (all, head) = (self.pixels.len(), &self.front.head);
        let (thresholds, edges) = (head.inputs as f64 + 1.0, head.edge_count() as f64);
        let (per_vector, per_batch) = (
            thresholds + 0.4 * edges + 3.0 * head.gates.len() as f64,
            60.0 + 8.0 * thresholds + 2.0 * edges,
        );
        let cost = |tails: f64, batches: f64| match tails * thresholds * 8.0
            <= (8.0 * MOST_ENTRIES).min(self.budget.memory as f64)
            || tails <= 1.0
        {
            true => {
                2.0 * tails * thresholds
                    + ((ways(all, distance) / 512.0 + 2.0 * batches) * per_vector
                        + batches * per_batch)
                        / self.budget.threads as f64
            }
            false => f64::INFINITY,
        };
        let lowest = (0..=distance.min(8)).map(|size| {
            (cost(ways(all, size), ways(all - size, distance - size)), Plan::Lowest(size))
        });
        let among = (1..=all.min(20)).map(|pool| {
            let batches =
                (0..=distance.min(pool)).map(|size| ways(all - pool, distance - size)).sum();
            (cost((1u32 << pool) as f64, batches), Plan::Among(pool))
        });
        lowest.chain(among).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a plan")
    }

    /// For each output, the members at this distance where it holds.
    pub fn count(&mut self, distance: usize) -> Result<Vec<u128>, Stop> {
        self.run(distance, None)
    }

    /// A member at this distance where the first output holds.
    pub fn find(&mut self, distance: usize) -> Result<Option<Vec<bool>>, Stop> {
        let flips = OnceLock::new();
        self.run(distance, Some(&flips))?;
        Ok(flips.into_inner().map(|flips: Vec<usize>| {
            let mut member = self.region.centre.clone();
            flips.into_iter().for_each(|pixel| member[self.pixels[pixel]] ^= true);
            member
        }))
    }

    fn run(
        &mut self,
        distance: usize,
        wanted: Option<&OnceLock<Vec<usize>>>,
    ) -> Result<Vec<u128>, Stop> {
        let (all, (cost, plan)) = (self.pixels.len(), self.plan(distance));
        let (sizes, pool) = match plan {
            Plan::Lowest(size) => (size..=size, all),
            Plan::Among(pool) => (distance.saturating_sub(all - pool)..=distance.min(pool), pool),
        };
        self.tails
            .retain(|tails| tails.pool == pool && (sizes.contains(&tails.size) || pool < all));
        let mut counts = vec![0; self.front.outputs.len()];
        for size in sizes {
            if !self.tails.iter().any(|tails| tails.size == size) {
                self.tails.push(Tails::new(&self.front, &self.steps, pool, size, self.budget)?);
            }
            let tails =
                self.tails.iter().find(|tails| tails.size == size).expect("they were listed");
            let (start, claimed) =
                (if matches!(plan, Plan::Lowest(_)) { size } else { pool }, AtomicU64::new(0));
            let work = || self.work(tails, start, distance - size, &claimed, wanted);
            let helpers = if cost > SOLO_COST { self.budget.threads.saturating_sub(1) } else { 0 };
            let parts: Vec<_> = std::thread::scope(|scope| {
                let spawned: Vec<_> = (0..helpers)
                    .flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, work))
                    .collect();
                let joined = spawned.into_iter().map(|helper| {
                    helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                [work()].into_iter().chain(joined).collect()
            });
            for part in parts {
                counts.iter_mut().zip(part?).for_each(|(sum, own)| *sum += own);
            }
        }
        Ok(counts)
    }

    /// One thread's share of the ways to add `count` flips, from pixel `start` on, to the tails below them.
    fn work(
        &self,
        tails: &Tails,
        start: usize,
        count: usize,
        claimed: &AtomicU64,
        wanted: Option<&OnceLock<Vec<usize>>>,
    ) -> Result<Vec<u128>, Stop> {
        let (mut batch, mut upper) =
            (Batch::new(&self.front, self.isa), Vec::from_iter(start..start + count));
        let (mut counts, mut needs) = (vec![0; self.front.outputs.len()], Vec::new());
        let (mut claim, mut members) = (claimed.fetch_add(1, Relaxed), 0);
        for number in 0.. {
            if number / CLAIM > claim {
                self.budget.progress.add(std::mem::take(&mut members), 0.0);
                self.budget.check()?;
                claim = claimed.fetch_add(1, Relaxed);
            }
            if number / CLAIM == claim {
                needs.clear();
                needs.extend(self.front.thresholds.iter().map(|threshold| threshold.need));
                upper
                    .iter()
                    .flat_map(|&pixel| &self.steps[pixel])
                    .for_each(|&(threshold, step)| needs[threshold] -= step);
                let lanes = tails.below(upper.first().copied().unwrap_or(usize::MAX));
                members += lanes as u64;
                if let (Some(lane), Some(wanted)) =
                    (batch.run(tails, &needs, lanes, wanted.is_some(), &mut counts), wanted)
                {
                    wanted.get_or_init(|| [tails.flips(lane), upper.clone()].concat());
                }
            }
            if wanted.is_some_and(|wanted| wanted.get().is_some())
                || !next_subset(&mut upper, start, self.pixels.len())
            {
                break;
            }
        }
        Ok(counts)
    }
}
