//! Questions about a diagram within a region.
//!
//! The diagram is unrolled beside the region, so that each path is one member and reads every input.
//! That takes time in its size times the radius at most. Each question is then a pass or two.

mod explain;

use dashu_base::BitTest;
use dashu_int::UBig;
use nnprove_core::{Budget, Interval, Stop};
use rustc_hash::FxHashMap;

use crate::sweep::OUTSIDE;
use crate::{Counts, Obdd, Reducer, Region, algebra};

/// A state, with what the passes keep for it.
const STATE_BYTES: usize = 64;

/// The members of a region, each with its class. A list of flags, one for each class, selects some.
#[derive(Clone, Debug)]
pub struct Members {
    order: Vec<u32>,
    centre: Vec<bool>,
    /// For each level and state, where it leads without and with a flip.
    levels: Vec<Vec<[u32; 2]>>,
    /// For each state after the last level: its class and its distance, unless it is outside.
    ends: Vec<Option<(u32, usize)>>,
    classes: usize,
    reach: usize,
}

/// The selected members, in a fixed order.
pub struct Selection<'a> {
    members: &'a Members,
    /// For each level and state, the selected members through it.
    below: Vec<Vec<UBig>>,
}

impl Members {
    /// The diagram must be right on the region.
    pub fn new(diagram: &Obdd, region: &Region, budget: &Budget) -> Result<Self, Stop> {
        Self::unroll(
            diagram,
            region,
            &algebra::clauses(region, diagram.order.clone(), budget)?,
            budget,
        )
    }

    /// The number of members of a region.
    pub fn size_of(region: &Region, budget: &Budget) -> Result<UBig, Stop> {
        if region.clauses.is_empty() {
            let (free, mut ways) = (region.free_inputs().count(), UBig::ONE);
            let shells = (0..region.reach()).map(|distance| {
                ways = &ways * (free - distance) / (distance + 1);
                ways.clone()
            });
            return Ok(shells.sum::<UBig>() + UBig::ONE);
        }
        let constant = Reducer::new((0..region.centre.len() as u32).collect(), 1).finish(0);
        Ok(Self::new(&constant, region, budget)?.counts().into_iter().flatten().sum())
    }

    pub(crate) fn unroll(
        diagram: &Obdd,
        region: &Region,
        inside: &Obdd,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let (mut states, mut levels, mut count) =
            (vec![[diagram.root, inside.root, 0]], Vec::new(), 0);
        for (level, &input) in diagram.order.iter().enumerate() {
            count += states.len();
            budget.check().and(if count <= budget.memory / STATE_BYTES {
                Ok(())
            } else {
                Err(Stop::Memory)
            })?;
            let (mut next, mut known) =
                (Vec::new(), FxHashMap::with_capacity_and_hasher(states.len(), Default::default()));
            let mut child = |[node, clause, distance]: [u32; 3], flips: bool| {
                let value = region.centre[input as usize] != flips;
                let state = [
                    diagram.step(node, level, value),
                    inside.step(clause, level, value),
                    distance + u32::from(flips),
                ];
                if state[1] == 0
                    || flips && (!region.free[input as usize] || distance as usize >= region.radius)
                {
                    return OUTSIDE;
                }
                *known.entry(state).or_insert_with(|| {
                    next.push(state);
                    next.len() as u32 - 1
                })
            };
            levels.push(
                states.iter().map(|&state| [child(state, false), child(state, true)]).collect(),
            );
            states = next;
        }
        let ends = states
            .iter()
            .map(|&[class, clause, distance]| (clause == 1).then_some((class, distance as usize)))
            .collect();
        let (order, centre) = (diagram.order.clone(), region.centre.clone());
        Ok(Self {
            order,
            centre,
            levels,
            ends,
            classes: diagram.terminals as usize,
            reach: region.reach(),
        })
    }

    fn width(&self, level: usize) -> usize {
        self.levels.get(level).map_or(self.ends.len(), Vec::len)
    }

    /// Carries a weight from each state of a level to the next.
    fn forward<T: Clone>(
        &self,
        level: usize,
        above: &[T],
        zero: T,
        mut add: impl FnMut(&mut T, &T, bool),
    ) -> Vec<T> {
        let mut next = vec![zero; self.width(level + 1)];
        for (children, weight) in self.levels[level].iter().zip(above) {
            for flips in [false, true] {
                next.get_mut(children[usize::from(flips)] as usize)
                    .into_iter()
                    .for_each(|sum| add(sum, weight, flips));
            }
        }
        next
    }

    /// A value for each level and state, from those of its children. `None` is a child outside.
    fn backward<T>(
        &self,
        end: impl Fn(Option<(u32, usize)>) -> T,
        join: impl Fn(usize, [Option<&T>; 2]) -> T,
    ) -> Vec<Vec<T>> {
        let mut values = vec![self.ends.iter().map(|&own| end(own)).collect::<Vec<_>>()];
        for (level, states) in self.levels.iter().enumerate().rev() {
            let below = &values[values.len() - 1];
            values.push(
                states
                    .iter()
                    .map(|children| join(level, children.map(|child| below.get(child as usize))))
                    .collect(),
            );
        }
        values.reverse();
        values
    }

    /// The member on a path. `flips` chooses at each level, given the children.
    fn walk(&self, mut flips: impl FnMut(usize, [usize; 2]) -> bool) -> Vec<bool> {
        let (mut member, mut state) = (self.centre.clone(), 0);
        for (level, states) in self.levels.iter().enumerate() {
            let children = states[state].map(|child| child as usize);
            let flips = flips(level, children);
            member[self.order[level] as usize] ^= flips;
            state = children[usize::from(flips)];
        }
        member
    }

    /// The class of an input, if it is a member.
    pub fn class_of(&self, input: &[bool]) -> Option<u32> {
        let step = |state: u32, (states, &own): (&Vec<[u32; 2]>, &u32)| {
            Some(
                states.get(state as usize)?
                    [usize::from(input[own as usize] != self.centre[own as usize])],
            )
        };
        Some(
            self.ends
                .get(self.levels.iter().zip(&self.order).try_fold(0, step)? as usize)?
                .as_ref()?
                .0,
        )
    }

    /// The members by distance and class.
    pub fn counts(&self) -> Counts {
        let step =
            |ways: Vec<_>, level| self.forward(level, &ways, UBig::ZERO, |sum, own, _| *sum += own);
        let mut counts = vec![vec![UBig::ZERO; self.classes]; self.reach + 1];
        for (end, ways) in self.ends.iter().zip((0..self.levels.len()).fold(vec![UBig::ONE], step))
        {
            end.inspect(|&(class, distance)| counts[distance][class as usize] += ways);
        }
        counts
    }

    /// For each class, the chance of landing on a member that has it, if each input flips with its own chance.
    pub fn probabilities(&self, flip: &[Interval]) -> Vec<Interval> {
        let step = |chances: Vec<_>, level: usize| {
            let flip = flip[self.order[level] as usize];
            let odds = [Interval::point(1.0) - flip, flip];
            self.forward(level, &chances, Interval::ZERO, |sum, own, flips| {
                *sum = *sum + *own * odds[usize::from(flips)]
            })
        };
        let mut chances = vec![Interval::ZERO; self.classes];
        for (end, chance) in
            self.ends.iter().zip((0..self.levels.len()).fold(vec![Interval::point(1.0)], step))
        {
            end.inspect(|&(class, _)| chances[class as usize] = chances[class as usize] + chance);
        }
        chances
    }

    /// A selected member that is nearest to the centre.
    pub fn nearest(&self, selected: &[bool]) -> Option<Vec<bool>> {
        let end = |end: Option<(u32, usize)>| {
            end.filter(|end| selected[end.0 as usize]).map_or(usize::MAX, |end| end.1)
        };
        let least = self.backward(end, |_, children| {
            children.into_iter().flatten().copied().min().unwrap_or(usize::MAX)
        });
        (least[0][0] < usize::MAX).then(|| {
            self.walk(|level, children| least[level + 1].get(children[0]) != Some(&least[0][0]))
        })
    }

    /// Numbers the selected members.
    pub fn select(&self, selected: &[bool]) -> Selection<'_> {
        let end =
            |end: Option<(u32, usize)>| UBig::from(end.is_some_and(|end| selected[end.0 as usize]));
        Selection {
            members: self,
            below: self.backward(end, |_, children| children.into_iter().flatten().sum()),
        }
    }
}

impl Selection<'_> {
    /// Their number.
    pub fn count(&self) -> &UBig {
        &self.below[0][0]
    }

    /// The one with this number, which must be below the count.
    pub fn get(&self, mut number: UBig) -> Vec<bool> {
        self.members.walk(|level, children| {
            let kept = self.below[level + 1].get(children[0]).unwrap_or(&UBig::ZERO).clone();
            let flips = number >= kept;
            if flips {
                number -= kept;
            }
            flips
        })
    }

    /// One of them, each as likely as any other.
    pub fn draw(&self, rng: &mut fastrand::Rng) -> Option<Vec<bool>> {
        let bits = self.count().bit_len();
        let draw = || {
            let bytes: Vec<u8> = (0..bits.div_ceil(8)).map(|_| rng.u8(..)).collect();
            UBig::from_le_bytes(&bytes) >> (8 * bytes.len() - bits)
        };
        (bits > 0)
            .then(|| std::iter::repeat_with(draw).find(|number| number < self.count()))?
            .map(|number| self.get(number))
    }

    /// For each input, the number of them that flip it.
    pub fn flip_counts(&self) -> Vec<UBig> {
        let Members { order, levels, .. } = self.members;
        let (mut counts, mut ways) = (vec![UBig::ZERO; order.len()], vec![UBig::ONE]);
        for (level, states) in levels.iter().enumerate() {
            let through = states.iter().zip(&ways).filter_map(|(children, ways)| {
                Some(ways * self.below[level + 1].get(children[1] as usize)?)
            });
            counts[order[level] as usize] = through.sum();
            ways = self.members.forward(level, &ways, UBig::ZERO, |sum, own, _| *sum += own);
        }
        counts
    }
}
