//! Slopes for the attack to follow through functions whose derivative is zero.

use nnprove_core::Activation;

use crate::backward::Lanes;
use crate::kernels::BATCH;

/// The widths of a jump's bump, as shares of the mean size of its argument. No one width suits
/// every network, so the lanes differ. Their number is prime to the attack's other patterns.
const WIDTHS: [f32; 5] = [0.12, 0.25, 0.5, 1.0, 2.0];

/// The slope of a staircase where it has saturated, so that the attack can find its way back.
const LEAK: f32 = 0.01;

/// Replaces `arguments` by the values of a step function, and sets `slopes` if they are wanted.
#[inline(always)]
pub(crate) fn apply(function: Activation, arguments: &mut Lanes, slopes: Option<&mut Lanes>) {
    match (function, slopes) {
        (Activation::Jump([below, at, above]), Some(slopes)) => {
            let size = arguments.iter().map(|z| z.abs()).sum::<f32>() / BATCH as f32;
            let size = if size > 1e-15 { size } else { 1.0 };
            for (lane, (slope, &z)) in slopes.iter_mut().zip(&*arguments).enumerate() {
                // A jump between equal sides is a spike, which rises towards zero from both.
                let rise = if above == below { (below - at) * z.signum() } else { above - below };
                let width = size * WIDTHS[lane % WIDTHS.len()];
                *slope = 0.5 * rise * width / (width * width + z * z);
            }
        }
        (Activation::Round([least, greatest]), Some(slopes)) => {
            *slopes =
                arguments.map(|z| if least - 0.5 <= z && z <= greatest + 0.5 { 1.0 } else { LEAK });
        }
        (_, Some(slopes)) => slopes.fill(1.0),
        (_, None) => {}
    }
    for z in arguments {
        *z = match function {
            Activation::Jump([below, _, _]) if *z < 0.0 => below,
            Activation::Jump([_, _, above]) if *z > 0.0 => above,
            _ => function.value((*z).into()) as f32,
        };
    }
}
