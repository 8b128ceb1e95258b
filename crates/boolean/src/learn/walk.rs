//! An exact equivalence query: walks the hypothesis beside a diagram that is right on the region.
//!
//! Every member is some prefix followed by no more flips. So it is enough to compare, at each pair
//! of states that the region reaches, where the two end up without another flip.

use nnprove_core::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::automaton::Automaton;
use super::membership::Flips;
use crate::{Obdd, Region};

const PAIR_BYTES: usize = 64;

#[derive(Clone, Copy)]
struct Pair {
    /// In the hypothesis, the diagram and the region's clauses.
    nodes: [u32; 3],
    /// The fewest flips that reach it, and the last of those in the list of all.
    distance: u32,
    last_flip: u32,
}

/// For each node, the terminal that it leads to with no flip.
fn endings(diagram: &Obdd, centre: &[bool]) -> Vec<u32> {
    let mut endings = Vec::from_iter(0..diagram.terminals);
    for node in &diagram.nodes {
        endings.push(
            endings[node.children[usize::from(centre[diagram.order[node.level as usize] as usize])]
                as usize],
        );
    }
    endings
}

/// Members on which the two differ, the nearest first: one for each state that shows any.
pub(super) fn disagreements(
    automaton: &Automaton,
    diagram: &Obdd,
    region: &Region,
    inside: &Obdd,
    budget: &Budget,
) -> Result<Vec<Flips>, Stop> {
    let (states, levels) = (&automaton.states, diagram.order.len());
    let mut guesses = vec![0; states.len()];
    for id in automaton.upwards() {
        guesses[id] = if states[id].level == levels {
            states[id].next[0]
        } else {
            guesses[states[id].next[0] as usize]
        };
    }
    let [truths, is_inside] = [diagram, inside].map(|own| endings(own, &region.centre));
    let mut pairs =
        vec![Pair { nodes: [0, diagram.root, inside.root], distance: 0, last_flip: u32::MAX }];
    // Each flip is a level and the flip before it.
    let (mut trail, mut found) = (Vec::<[u32; 2]>::new(), FxHashMap::default());
    for (level, &input) in diagram.order.iter().enumerate() {
        let fits = PAIR_BYTES * pairs.len() + 16 * trail.len() <= budget.memory / 2;
        budget.check().and(if fits { Ok(()) } else { Err(Stop::Memory) })?;
        let mut next =
            FxHashMap::<_, Pair>::with_capacity_and_hasher(pairs.len(), Default::default());
        for (pair, flips) in pairs.iter().flat_map(|pair| [(pair, false), (pair, true)]) {
            let (value, [state, node, clause]) =
                (region.centre[input as usize] != flips, pair.nodes);
            let nodes = [
                states[state as usize].next[usize::from(flips)],
                diagram.step(node, level, value),
                inside.step(clause, level, value),
            ];
            let mut child = Pair { nodes, distance: pair.distance + u32::from(flips), ..*pair };
            if nodes[2] == 0
                || flips && !region.free[input as usize]
                || child.distance as usize > region.radius
            {
                continue;
            }
            let is_wrong = flips
                && is_inside[nodes[2] as usize] == 1
                && guesses[nodes[0] as usize] != truths[nodes[1] as usize];
            let goes_on = (child.distance as usize) < region.radius
                && next.get(&nodes).is_none_or(|known| known.distance > child.distance);
            if flips && (is_wrong || goes_on) {
                child.last_flip = trail.len() as u32;
                trail.push([level as u32, pair.last_flip]);
            }
            if is_wrong {
                found.entry(nodes[0]).or_insert(child);
            }
            if goes_on {
                next.insert(nodes, child);
            }
        }
        pairs = next.into_values().collect();
    }
    let mut found: Vec<_> = found.into_values().collect();
    found.sort_by_key(|pair| pair.distance);
    let flips = |pair: Pair| {
        let mut flips = Flips::none(levels);
        let steps = std::iter::successors(trail.get(pair.last_flip as usize), |step| {
            trail.get(step[1] as usize)
        });
        steps.for_each(|step| flips.toggle(step[0] as usize));
        flips
    };
    Ok(found.into_iter().map(flips).collect())
}
