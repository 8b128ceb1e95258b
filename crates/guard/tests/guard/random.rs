//! Random trees, and the states that are hardest for them.

use fastrand::Rng;
use nnprove_guard::{Node, Part, Rule, Tree};

pub const INPUTS: usize = 4;
pub const OUTPUTS: usize = 3;

/// The orders of magnitude in a tree.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub offset: f64,
    pub width: f64,
    pub factor: f64,
}

const fn scale(offset: f64, width: f64, factor: f64) -> Scale {
    Scale { offset, width, factor }
}

pub const ORDINARY: [Scale; 6] = [
    scale(0.0, 1.0, 1.0),
    scale(1e9, 1.0, 1.0),
    scale(-6e4, 1e-3, 1e60),
    scale(0.0, 1e5, 1e-60),
    scale(1e200, 1e195, 1e-250),
    scale(0.0, 1e-200, 1e250),
];

/// Here sums overflow or underflow, or a box is a few floats wide.
pub const EXTREME: [Scale; 5] = [
    scale(1e15, 1.0, 1.0),
    scale(0.0, 1e-320, 1.0),
    scale(0.0, 1.0, 1e-320),
    scale(0.0, 5e307, 1.0),
    scale(0.0, 1.0, 1e308),
];

/// A tree, and states on and beside its faces, cuts and planes.
pub fn tree(rng: &mut Rng, scale: Scale) -> (Tree, Vec<Vec<f64>>) {
    let mut grower = Grower { rng, scale, states: Vec::new() };
    let parts = (0..grower.rng.u8(1..4)).map(|_| grower.part()).collect();
    let prefers_lowest = grower.rng.bool();
    let rules = (0..grower.rng.u8(..4)).map(|_| grower.rule(prefers_lowest)).collect();
    let tree = Tree { network: 1, property: 2, inputs: INPUTS, outputs: OUTPUTS, parts, rules };
    (tree, grower.states)
}

struct Grower<'a> {
    rng: &'a mut Rng,
    scale: Scale,
    states: Vec<Vec<f64>>,
}

impl Grower<'_> {
    fn sides(&mut self) -> Vec<[f64; 2]> {
        let Scale { offset, width, .. } = self.scale;
        let mut side = |_| [offset - width * self.rng.f64(), offset + width * self.rng.f64()];
        let sides: Vec<_> = (0..INPUTS).map(&mut side).collect();
        for _ in 0..4 {
            let state = self.point(&sides);
            self.add_neighbours(state, 0);
        }
        sides
    }

    fn rule(&mut self, prefers_lowest: bool) -> Rule {
        let forbidden = (0..OUTPUTS as u32).filter(|_| self.rng.bool()).collect();
        Rule { sides: self.sides(), forbidden, prefers_lowest }
    }

    fn part(&mut self) -> Part {
        let mut axes: Vec<_> = (0..INPUTS as u32).collect();
        self.rng.shuffle(&mut axes);
        axes.truncate(self.rng.usize(1..=INPUTS));
        let mut boxes = vec![self.sides()];
        let mut nodes = Vec::new();
        while let Some(sides) = boxes.get(nodes.len()).cloned() {
            if boxes.len() > 12 || self.rng.u8(..3) == 0 {
                let (safe, violating) = (self.list(&sides, &axes), self.list(&sides, &axes));
                nodes.push(Node::Leaf { safe, violating });
                continue;
            }
            let axis = self.rng.usize(..axes.len());
            let (input, state) = (axes[axis] as usize, self.point(&sides));
            let cut = state[input];
            self.add_neighbours(state, input);
            nodes.push(Node::Split { axis: axis as u32, cut, first: boxes.len() as u32 });
            for end in [1, 0] {
                let mut half = sides.clone();
                half[input][end] = cut;
                boxes.push(half);
            }
        }
        Part { sides: boxes.swap_remove(0), axes, nodes }
    }

    fn list(&mut self, sides: &[[f64; 2]], axes: &[u32]) -> Option<Vec<f64>> {
        let count =
            self.rng.choice([None, None, Some(0), Some(1), Some(1), Some(1), Some(3)])??;
        Some((0..count).flat_map(|_| self.plane(sides, axes)).collect())
    }

    /// A plane that passes within rounding of a point of the box. At a corner, the bound on the
    /// narrowing can be tight, and with `f32` coefficients only the evaluation is left to err.
    fn plane(&mut self, sides: &[[f64; 2]], axes: &[u32]) -> Vec<f64> {
        let (state, is_narrow) = (self.point(sides), self.rng.bool());
        let mut plane = vec![0.0];
        for &input in axes {
            let size = self.rng.choice([1.0, 1.0, 1.0, -1.0, -1.0, 1e-4, 1e-42, 0.0]).unwrap();
            let value = size * self.rng.f64();
            let factor =
                self.scale.factor * if is_narrow { f64::from(value as f32) } else { value };
            plane[0] -= factor * state[input as usize];
            plane.push(factor);
        }
        self.add_neighbours(state, axes[0] as usize);
        plane
    }

    fn point(&mut self, sides: &[[f64; 2]]) -> Vec<f64> {
        let coordinate = |&[low, high]: &[f64; 2]| match self.rng.u8(..4) {
            0 => low,
            1 => high,
            _ => (low + (high - low) * self.rng.f64()).min(high),
        };
        sides.iter().map(coordinate).collect()
    }

    fn add_neighbours(&mut self, mut state: Vec<f64>, input: usize) {
        let value = state[input];
        let shift = self.scale.width * 0.5f64.powi(self.rng.i32(1..50));
        for moved in [value, value.next_up(), value.next_down(), value + shift, value - shift] {
            state[input] = moved;
            self.states.push(state.clone());
        }
    }
}
