//! A chain as the formats of other tools see it: layers, each with its activation.

use nnprove_core::{Activation, Conv};

use crate::{Affine, Layer, Layers};

/// A dense layer, a convolution or a max-pooling, and the function after it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stage {
    /// The layer. A pooling has no function.
    pub layer: Layer,
    /// The geometry of a convolution, or of a pooling that slides.
    pub geometry: Option<Conv>,
    /// The activation.
    pub function: Option<Activation>,
}

impl Stage {
    /// A dense layer.
    pub fn dense(affine: Affine, function: Option<Activation>) -> Self {
        Self { layer: Layer::dense(affine), geometry: None, function }
    }

    /// The map of a dense layer or a convolution.
    pub fn affine(&self) -> Option<Affine> {
        match &self.layer {
            Layer::Dense(affine) => Some(Affine::clone(affine)),
            Layer::Conv(conv) => Some(conv.affine()),
            _ => None,
        }
    }
}

impl Layers {
    /// The stages, if it is a chain of them, as after fitting it to a tool without branches.
    pub fn stages(&self) -> Option<Vec<Stage>> {
        let mut stages: Vec<Stage> = Vec::new();
        for (id, node) in self.nodes.iter().enumerate().skip(1) {
            (node.operands == [id - 1]).then_some(())?;
            let geometry = match (&node.layer, stages.last_mut()) {
                (Layer::Dense(_), _) => None,
                (Layer::Conv(conv), _) => Some(conv.geometry),
                (Layer::MaxPool(pool), _) => pool.geometry(&self.nodes[id - 1].shape),
                (&Layer::Activation(function), last) => {
                    match last.filter(|last| !matches!(last.layer, Layer::MaxPool(_))) {
                        Some(last) if last.function.is_none() => last.function = Some(function),
                        _ => {
                            stages.push(Stage::dense(Affine::identity(node.size()), Some(function)))
                        }
                    }
                    continue;
                }
                _ => return None,
            };
            stages.push(Stage { layer: node.layer.clone(), geometry, function: None });
        }
        Some(stages)
    }

    /// Stages of which all but the last have a function, and the last is dense and has none. Only
    /// the first may be convolutions, as long as `stays` holds for them. It must have no pooling.
    pub fn alternating(&self, stays: impl Fn(&Conv) -> bool) -> Option<Vec<Stage>> {
        let stages = self.stages()?;
        let is_kept = |stage: &&Stage| {
            stage.function.is_some() && stage.geometry.as_ref().is_some_and(&stays)
        };
        let mut result: Vec<_> = stages.iter().take_while(is_kept).cloned().collect();
        let mut open: Option<Affine> = None;
        for stage in &stages[result.len()..] {
            let own = stage.affine()?;
            let affine = open.take().map_or(own.clone(), |earlier| own.after(&earlier));
            match stage.function {
                None => open = Some(affine),
                function => result.push(Stage::dense(affine, function)),
            }
        }
        result.push(Stage::dense(open.unwrap_or(Affine::identity(self.output_count())), None));
        Some(result)
    }
}
