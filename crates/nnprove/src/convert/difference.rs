//! How far rewriting has moved a network's outputs, as seen on samples.

use std::path::Path;

use nnprove_core::Graph;
use nnprove_core::eval::Native;
use nnprove_formats::{File, onnx};
use nnprove_rewrite::Layers;

/// The samples stop at about this many arithmetic operations, but there are at least four.
const EFFORT: usize = 200_000_000;

const MOST_SAMPLES: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Difference {
    pub largest: f64,
    pub samples: usize,
}

/// The layers as a reader of their file gets them.
pub(super) fn as_read(layers: &Layers) -> Option<Graph> {
    let file = File::from_bytes(Path::new("<converted>"), onnx::write(layers).ok()?).ok()?;
    Some(onnx::read(&file).ok()?.graph)
}

impl Difference {
    /// Evaluates both in their own floats, on points of the box of which half lie on its faces.
    pub(super) fn sample(&mut self, graphs: [&Graph; 2], region: &[[f64; 2]], share: usize) {
        let cost = graphs.iter().map(|graph| graph.operation_count()).sum::<usize>();
        let mut rng = fastrand::Rng::with_seed(0);
        for sample in 0..((EFFORT / cost.max(1)).min(MOST_SAMPLES) / share).max(4) {
            let draw = |([lower, upper], of): (&[f64; 2], nnprove_core::ElementType)| {
                let at =
                    if sample % 2 == 1 && rng.bool() { f64::from(rng.bool()) } else { rng.f64() };
                of.round(lower * (1.0 - at) + upper * at)
            };
            let point: Vec<_> = region.iter().zip(graphs[0].input_types()).map(draw).collect();
            let [before, after] = graphs.map(|graph| {
                let targets: Vec<_> = graph.outputs().iter().map(|port| port.node).collect();
                let values = graph.evaluate(&mut Native::Documented, &point, &targets);
                graph.elements(graph.outputs()).map(|own| *values.get(own)).collect::<Vec<_>>()
            });
            for (before, after) in before.into_iter().zip(after).filter(|pair| pair.0.is_finite()) {
                self.largest = self.largest.max(if after.is_nan() {
                    f64::MAX
                } else {
                    (before - after).abs()
                });
            }
            self.samples += 1;
        }
    }
}
