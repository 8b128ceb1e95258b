//! The self-test. It refuses an adapter whose arithmetic is worse than the error bounds assume, or
//! whose compiler breaks the kernels. It also compiles those, so that no search waits for that.

use std::sync::Arc;

use nnprove_core::{
    Activation, Atom, AtomId, Conjunction, ElementType, Formula, GraphBuilder, Interval, Problem,
    Rational, Relation, Values, Variable,
};

use super::layout::Layout;
use super::{BoxSearch, Gpu, Kernel, Params, Program, Task};
use crate::{Isa, Network};

const PAIRS: usize = 256;
const U: f64 = f32::EPSILON as f64;

/// Operands with full significands, of both signs and many sizes.
fn pairs() -> impl Iterator<Item = [f32; 2]> {
    let operand = |seed: usize, octaves: usize| {
        let bits = (seed as u32).wrapping_mul(0x9e37_79b9);
        let size =
            f32::from_bits(1f32.to_bits() | bits >> 9) * 2f32.powi((seed % octaves) as i32 - 10);
        if bits & 0x100 == 0 { size } else { -size }
    };
    (0..PAIRS).map(move |i| [operand(2 * i + 1, 17), operand(2 * i + 2, 23)])
}

/// What `probe.wgsl` computes, each with its name and the error that it is allowed.
fn expected([a, b]: [f32; 2]) -> [(&'static str, f64, f64); 8] {
    let (a, b) = (f64::from(a), f64::from(b));
    [
        ("a sum", a + b, U * (a + b).abs()),
        ("a product", a * b, U * (a * b).abs()),
        ("a quotient", a / b, 2.5 * U * (a / b).abs()),
        ("a sigmoid", Activation::Sigmoid.value(a), 8.0 * U),
        ("a multiply-add", a * b + a, 2.0 * U * ((a * b).abs() + a.abs())),
        ("a truncation", a.abs().trunc(), 0.0),
        ("a maximum", a.max(b), 0.0),
        ("a comparison", f64::from(a < b), 0.0),
    ]
}

fn judge(results: &[u32]) -> Result<(), String> {
    for (pair, found) in pairs().zip(results.chunks(8)) {
        for ((name, value, allowed), &found) in expected(pair).into_iter().zip(found) {
            let found = f32::from_bits(found);
            if found.is_nan() || (f64::from(found) - value).abs() > allowed {
                return Err(format!("{name} of {pair:?} came out as {found:e}, and not {value:e}"));
            }
        }
    }
    Ok(())
}

/// Whether `relu(a + b) - 2 relu(a - b)` is below zero, for `a` and `b` from -1 to 1.
pub(super) fn example() -> (Network, Task) {
    let mut builder = GraphBuilder::default();
    let mut build = || {
        let input = builder.input("x", vec![2], ElementType::F32)?;
        let first = builder.constant(vec![2, 2], Values::F32(vec![1.0, 1.0, 1.0, -1.0]))?;
        let second = builder.constant(vec![2], Values::F32(vec![1.0, -2.0]))?;
        let sums = builder.matmul(input, first, false)?;
        let hidden = builder.activation(Activation::Relu, sums)?;
        builder.matmul(hidden, second, false)
    };
    let terms =
        vec![(Variable { node: build().expect("the shapes fit"), element: 0 }, Rational::ONE)];
    let atoms = vec![Atom { terms, constant: Rational::ZERO, relation: Relation::Below }];
    let formula = Formula { atoms, root: Conjunction::of(AtomId(0)) };
    let network = Network::new(&Problem::new(Arc::new(builder.finish()), formula), Isa::best());
    let (goals, mut program) = (vec![network.objective(AtomId(0)).clone()], Program::default());
    program.literal(0, true);
    (network, Task { region: vec![Interval::new(-1.0, 1.0); 2], axes: vec![0, 1], goals, program })
}

/// Both ReLUs lie between 0 and `z / 2 + 1`. So `b - a - 2` is below the example, and
/// `-(a + b) / 2 - 1` below its negation. Here they are from the corner (-1, -1), in steps of 2.
const PLANES: [[f64; 3]; 2] = [[-2.0, -2.0, 2.0], [0.0, -1.0, -1.0]];

pub(super) fn run(gpu: &Arc<Gpu>) -> Result<(), String> {
    test_arithmetic(gpu)?;
    gpu.pipeline(Kernel::Products)?;
    let (network, task) = example();
    for kernel in [Kernel::Fused, Kernel::Staged] {
        let mut search =
            BoxSearch::with_kernel(gpu.clone(), (Layout::of(&network)?, kernel), [2, 1], 1 << 20)?;
        let found = search
            .planes(&task, std::slice::from_ref(&task.region))
            .map_err(|why| format!("{why:?}"))?;
        let found = found.into_iter().flatten().flatten().flatten();
        let close =
            found.zip(PLANES.as_flattened()).filter(|(own, known)| (own - *known).abs() < 1e-3);
        if close.count() != PLANES.as_flattened().len() {
            return Err("the bounds of a small network came out wrong".to_owned());
        }
    }
    Ok(())
}

fn test_arithmetic(gpu: &Gpu) -> Result<(), String> {
    let (context, pipeline) = (&gpu.context, gpu.pipeline(Kernel::Probe)?);
    let buffers = [0, 2 * PAIRS, 0, 0, 8 * PAIRS, 0].map(|words| context.buffer(words));
    let buffers = buffers.into_iter().collect::<Result<Vec<_>, _>>()?;
    context.write(&buffers[1], &pairs().flatten().map(f32::to_bits).collect::<Vec<_>>());
    let bindings = context.bind(std::array::from_fn(|i| &buffers[i]));
    let script = [(Params::default(), [PAIRS as u32 / 64, 1])];
    let pending =
        context.submit((pipeline, &bindings), (&script, 1), &[(&buffers[4], 0..8 * PAIRS)])?;
    judge(&context.wait(pending)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_that_drops_bits_is_refused() {
        let right: Vec<u32> =
            pairs().flat_map(expected).map(|own| (own.1 as f32).to_bits()).collect();
        assert_eq!(judge(&right), Ok(()));
        for (operation, name) in ["sum", "product", "quotient", "sigmoid"].into_iter().enumerate() {
            let mut wrong = right.clone();
            wrong.iter_mut().skip(operation).step_by(8).for_each(|bits| *bits &= !0x7f);
            assert!(judge(&wrong).is_err_and(|fault| fault.contains(name)), "{name}");
        }
    }
}
