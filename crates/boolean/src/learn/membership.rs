//! Membership queries: the class of one input, by population counts and a cache of the head.

use rustc_hash::FxHashMap;

use crate::front::Front;

const MOST_REMEMBERED: usize = 1 << 20;

/// For each level, one bit: whether its input differs from the centre.
#[derive(Clone, Debug)]
pub(super) struct Flips(pub Vec<u64>);

impl Flips {
    pub fn none(levels: usize) -> Self {
        Self(vec![0; levels.div_ceil(64)])
    }

    pub fn has(&self, level: usize) -> bool {
        self.0[level / 64] >> (level % 64) & 1 == 1
    }

    pub fn toggle(&mut self, level: usize) {
        self.0[level / 64] ^= 1 << (level % 64);
    }

    /// Those from a level on.
    pub fn from(&self, level: usize) -> Self {
        let kept = |(word, bits): (usize, &u64)| {
            bits & u64::MAX.unbounded_shl(level.saturating_sub(64 * word) as u32)
        };
        Self(self.0.iter().enumerate().map(kept).collect())
    }
}

/// The flips of one word whose steps have one bit in common, and that bit with the steps' sign.
struct Plane {
    word: usize,
    mask: u64,
    weight: i64,
}

pub(super) struct Membership<'a> {
    front: &'a Front,
    /// For each threshold.
    planes: Vec<Vec<Plane>>,
    pattern: Vec<u64>,
    /// By the thresholds that are on.
    classes: FxHashMap<Vec<u64>, u32>,
}

impl<'a> Membership<'a> {
    pub fn new(front: &'a Front, order: &[u32]) -> Self {
        let mut levels = vec![0; order.len()];
        order.iter().enumerate().for_each(|(level, &input)| levels[input as usize] = level);
        let planes = front.thresholds.iter().map(|threshold| {
            let mut masks = FxHashMap::<_, u64>::default();
            for &(input, step) in &threshold.steps {
                for bit in (0..63).filter(|bit| step.abs() >> bit & 1 == 1) {
                    *masks.entry((levels[input] / 64, step.signum() << bit)).or_default() |=
                        1 << (levels[input] % 64);
                }
            }
            masks.into_iter().map(|((word, weight), mask)| Plane { word, mask, weight }).collect()
        });
        Self {
            front,
            planes: planes.collect(),
            pattern: vec![0; front.thresholds.len().div_ceil(64)],
            classes: FxHashMap::default(),
        }
    }

    /// The class of the input with the flips of both.
    pub fn class(&mut self, prefix: &Flips, suffix: &Flips) -> u32 {
        self.pattern.fill(0);
        for (number, (planes, threshold)) in
            self.planes.iter().zip(&self.front.thresholds).enumerate()
        {
            let counted = |plane: &Plane| {
                plane.weight
                    * i64::from(
                        ((prefix.0[plane.word] | suffix.0[plane.word]) & plane.mask).count_ones(),
                    )
            };
            self.pattern[number / 64] |=
                u64::from(planes.iter().map(counted).sum::<i64>() >= threshold.need)
                    << (number % 64);
        }
        if let Some(&class) = self.classes.get(&self.pattern) {
            return class;
        }
        let mut values = (0..self.planes.len())
            .map(|number| Some(self.pattern[number / 64] >> (number % 64) & 1 == 1))
            .collect();
        // Beyond the radius, folded thresholds may leave no winner. Any fixed answer serves there.
        let class = self.front.outcome(&mut values).unwrap_or(0);
        if self.classes.len() * self.pattern.len() >= MOST_REMEMBERED {
            self.classes.clear();
        }
        self.classes.insert(self.pattern.clone(), class);
        class
    }
}
