//! Polytopes as lists of exact vertices. Some of their walls may be excluded.

use std::rc::Rc;

use dashu_base::{Gcd, UnsignedAbs};
use dashu_int::IBig;
use nnprove_core::Rational;

/// A linear function: a constant, and then a coefficient for each axis.
pub type Form = Vec<IBig>;

/// `p * a + q * b`.
pub fn mix(p: &IBig, a: &[IBig], q: &IBig, b: &[IBig]) -> Form {
    a.iter().zip(b).map(|(a, b)| p * a + q * b).collect()
}

#[derive(Clone)]
struct Vertex {
    /// A positive denominator, and then the numerator of each coordinate.
    point: Rc<[IBig]>,
    /// The walls on which it lies, as bits.
    walls: u128,
}

impl Vertex {
    /// The form's value, times the denominator.
    fn height(&self, form: &[IBig]) -> IBig {
        self.point.iter().zip(form).map(|(x, coefficient)| x * coefficient).sum()
    }
}

/// Never empty.
#[derive(Clone)]
pub struct Polytope {
    /// Those of its closure.
    vertices: Vec<Vertex>,
    wall_count: u32,
    excluded_walls: u128,
}

impl Polytope {
    /// From 0 to 1 on each axis.
    pub(crate) fn cube(axes: usize) -> Self {
        let corner = |bits: usize| Vertex {
            point: (0..=axes).map(|axis| IBig::from((2 * bits + 1) >> axis & 1)).collect(),
            walls: (0..axes).map(|axis| 1 << (2 * axis + (bits >> axis & 1))).sum(),
        };
        let vertices = (0..1 << axes).map(corner).collect();
        Self { vertices, wall_count: 2 * axes as u32, excluded_walls: 0 }
    }

    /// The form's values at the vertices.
    pub fn values(&self, form: &[IBig]) -> impl Iterator<Item = Rational> {
        let value =
            |own: &Vertex| Rational::from_parts_signed(own.height(form), own.point[0].clone());
        self.vertices.iter().map(value)
    }

    /// The part on which the form is at most zero, or below it, unless that is empty.
    pub fn cut(&self, form: &[IBig], is_strict: bool) -> Option<Self> {
        let heights: Vec<IBig> = self.vertices.iter().map(|vertex| vertex.height(form)).collect();
        if heights.iter().all(|height| *height < IBig::ZERO || height.is_zero() && !is_strict) {
            return Some(self.clone());
        }
        let wall = 1u128.checked_shl(self.wall_count).expect("drawn problems have fewer walls");
        let (all, mut vertices) = (|| self.vertices.iter().zip(&heights), Vec::new());
        for (inner, depth) in all().filter(|pair| *pair.1 <= IBig::ZERO) {
            if depth.is_zero() {
                vertices.push(Vertex { point: inner.point.clone(), walls: inner.walls | wall });
                continue;
            }
            vertices.push(inner.clone());
            for (outer, height) in all().filter(|pair| *pair.1 > IBig::ZERO) {
                // Two vertices span an edge if no third lies on all the walls that they share.
                let shared = inner.walls & outer.walls;
                if self.vertices.iter().filter(|own| own.walls & shared == shared).count() == 2 {
                    let point = reduced(mix(height, &inner.point, &-depth, &outer.point));
                    vertices.push(Vertex { point, walls: shared | wall });
                }
            }
        }
        let excluded_walls = self.excluded_walls | if is_strict { wall } else { 0 };
        // The mean of the vertices lies only on the walls that hold them all.
        let common = vertices.iter().map(|vertex| vertex.walls).reduce(|a, b| a & b)?;
        (common & excluded_walls == 0).then_some(Self {
            vertices,
            wall_count: self.wall_count + 1,
            excluded_walls,
        })
    }
}

fn reduced(point: Vec<IBig>) -> Rc<[IBig]> {
    let divisor = point[1..].iter().fold((&point[0]).unsigned_abs(), |so_far, x| so_far.gcd(x));
    point.into_iter().map(|x| x / &divisor).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(polytope: &Polytope, form: [i32; 4], is_strict: bool) -> Option<Polytope> {
        polytope.cut(&form.map(IBig::from), is_strict)
    }

    #[test]
    fn a_slice_of_a_cube_is_a_hexagon_until_a_side_of_it_is_excluded() {
        for is_strict in [false, true] {
            let half = cut(&Polytope::cube(3), [-3, 2, 2, 2], is_strict).unwrap();
            let slice = cut(&half, [3, -2, -2, -2], false);
            assert_eq!(slice.map(|own| own.vertices.len()), (!is_strict).then_some(6));
        }
    }

    #[test]
    fn a_corner_survives_only_a_loose_cut() {
        let corner = cut(&Polytope::cube(3), [3, -1, -1, -1], false).unwrap();
        let values: Vec<_> = corner.values(&[0, 1, 2, 4].map(IBig::from)).collect();
        assert_eq!(values, [Rational::from(7)]);
        assert!(cut(&Polytope::cube(3), [3, -1, -1, -1], true).is_none());
    }
}
