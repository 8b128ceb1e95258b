//! A tree read in exact arithmetic.

use nnprove_core::{Rational, exact};
use nnprove_guard::{Node, Part, Status};

fn real(value: f64) -> Rational {
    exact::from_float(value).unwrap()
}

pub fn contains(part: &Part, state: &[f64]) -> bool {
    part.sides.iter().zip(state).all(|([low, high], value)| low <= value && value <= high)
}

/// Whether the part gives the state this status, with each plane above `margin` of that plane.
pub fn proves(part: &Part, state: &[f64], status: Status, margin: impl Fn(&[f64]) -> f64) -> bool {
    let value = |axis: usize| state[part.axes[axis] as usize];
    let mut index = 0;
    let list = loop {
        match &part.nodes[index] {
            &Node::Split { axis, cut, first } => {
                index = first as usize + if value(axis as usize) <= cut { 0 } else { 1 };
            }
            Node::Leaf { safe, .. } if status == Status::Safe => break safe,
            Node::Leaf { violating, .. } => break violating,
        }
    };
    let holds = |plane: &[f64]| {
        let terms = plane[1..].iter().enumerate().map(|(axis, &a)| real(a) * real(value(axis)));
        plane.iter().all(|number| number.is_finite())
            && terms.fold(real(plane[0]), |sum, term| sum + term) > real(margin(plane))
    };
    contains(part, state)
        && list.as_ref().is_some_and(|list| list.chunks(part.axes.len() + 1).all(holds))
}
