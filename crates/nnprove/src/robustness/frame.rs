//! What all centres of one file share: the scores, the clip range and the normalisation.

use nnprove_core::eval::Native;
use nnprove_core::{ElementType, Port, Rational, Variable, exact, grid};
use nnprove_formats::samples::{Expected, Samples, parse_number};
use serde_json::{Value, json};

use super::Robustness;
use super::layout::InputShape;
use super::quantity::{Quantity, Sign};
use crate::{Error, Grid, Network};

#[derive(Debug)]
pub(super) struct Frame {
    pub network: Network,
    pub settings: Robustness,
    pub shape: InputShape,
    pub clip: Option<[Rational; 2]>,
    pub classes: usize,
    /// That of the grid, in the units of the file.
    pub step: Option<Rational>,
    scores: Port,
    pub mean: Quantity,
    pub std: Quantity,
}

/// The first float output with at least two elements, and their number.
pub(crate) fn scores(network: &Network) -> Result<(Port, usize), Error> {
    let graph = network.graph();
    let holds_scores = |port: &&Port| {
        let node = graph.node(port.node);
        node.element_type != ElementType::Int && node.size() >= 2
    };
    let port = graph.outputs().iter().find(holds_scores).ok_or_else(|| {
        Error::request(
            "the network has no float output with a score for each of two or more classes",
            "export it with its scores, or state the condition in a VNN-LIB property",
        )
    })?;
    Ok((port.clone(), graph.node(port.node).size()))
}

pub(super) fn expected(network: &Network) -> Result<Expected, Error> {
    Ok(Expected { inputs: network.input_count(), classes: scores(network)?.1 })
}

fn clip_range([lower, upper]: &[String; 2]) -> Result<[Rational; 2], Error> {
    let refuse =
        |cause: String| Error::request(&format!("--clip: {cause}"), "write LO,HI, like 0,1");
    let range = [parse_number(lower).map_err(refuse)?, parse_number(upper).map_err(refuse)?];
    if range[0] > range[1] {
        return Err(refuse(format!("{lower} is above {upper}")));
    }
    Ok(range)
}

impl Frame {
    pub fn new(network: &Network, settings: &Robustness, shape: InputShape) -> Result<Self, Error> {
        network.refuse_normalisation("a centre", "give them to `Robustness` instead")?;
        let (scores, classes) = scores(network)?;
        for (option, class) in [("--label", settings.label), ("--target", settings.target)] {
            if let Some(class) = class.filter(|&class| class >= classes) {
                return Err(Error::request(
                    &format!(
                        "{option}: {class} is out of range: `{}` has {classes} scores",
                        scores.name
                    ),
                    &format!("name a class from 0 to {}", classes - 1),
                ));
            }
        }
        let mut frame = Self {
            mean: Quantity::read(
                "--mean",
                settings.mean.as_deref().unwrap_or("0"),
                Sign::Any,
                &shape,
            )?,
            std: Quantity::read(
                "--std",
                settings.std.as_deref().unwrap_or("1"),
                Sign::Positive,
                &shape,
            )?,
            clip: settings.clip.as_ref().map(clip_range).transpose()?,
            network: network.clone(),
            settings: settings.clone(),
            shape,
            classes,
            scores,
            step: network.grid.as_ref().map(|grid| grid.step.clone()),
        };
        let normalised = network
            .grid
            .as_ref()
            .map(|grid| grid.normalised(&frame.mean.values, &frame.std.values));
        frame.network.grid = normalised.transpose()?;
        Ok(frame)
    }

    /// On a grid, a value that a file could only round, such as 1/255, becomes exact again.
    pub fn intended(&self, value: &Rational) -> Rational {
        self.step.as_ref().map_or_else(|| value.clone(), |step| grid::intended(step, value))
    }

    /// What a ball is made of.
    pub fn point_noun(&self) -> &str {
        match self.network.arithmetic {
            _ if self.step.is_some() => "grid point",
            Some(crate::Arithmetic::Float) => "float input",
            _ => "real input",
        }
    }

    pub fn is_normalised(&self) -> bool {
        self.settings.mean.is_some() || self.settings.std.is_some()
    }

    /// From the units of the file to those of the network.
    pub fn normalise(&self, input: usize, raw: &Rational) -> Rational {
        (raw - &self.mean.values[input]) / &self.std.values[input]
    }

    pub fn restore(&self, input: usize, normalised: &Rational) -> Rational {
        normalised * &self.std.values[input] + &self.mean.values[input]
    }

    pub fn score(&self, class: usize) -> Variable {
        Variable { node: self.scores.node, element: class as u32 }
    }

    /// The scores that the model's floats give at the input nearest to `raw`.
    pub fn scores_at(&self, raw: &[Rational]) -> Vec<f64> {
        let graph = self.network.graph();
        let typed = graph.input_types().zip(raw).enumerate();
        let inputs: Vec<f64> =
            typed.map(|(i, (of, x))| of.round_exact(&self.normalise(i, x))).collect();
        let node = self.scores.node;
        graph.evaluate(&mut Native::Documented, &inputs, &[node]).tensor(node).to_vec()
    }

    /// The first value that lies outside the clip range, with the cause and the remedy.
    pub fn stray(&self, raw: &[Rational]) -> Option<(usize, String, &'static str)> {
        let ([lower, upper], text) = (self.clip.as_ref()?, self.settings.clip.as_ref()?);
        let position = raw.iter().position(|x| !(lower..=upper).contains(&&self.intended(x)))?;
        let value = exact::nearest(&raw[position]);
        let cause = format!("the value {value:?} lies outside --clip {}", text.join(","));
        Some((position, cause, "give --clip in the units of the centre, before --mean and --std"))
    }

    /// The values of one sample in the file's order, checked against the clip range.
    pub fn checked_values(&self, samples: &Samples, sample: usize) -> Result<Vec<Rational>, Error> {
        let values = samples.values(sample)?;
        match self.stray(&values) {
            Some((at, cause, remedy)) => Err(samples.error_at(sample, at, &cause, remedy).into()),
            None => Ok(values),
        }
    }

    /// Sentences on the clip range, the units and the scores.
    pub fn describe(&self) -> Vec<String> {
        let clip = match &self.settings.clip {
            Some([lower, upper]) => format!("Every input is clipped to [{lower}, {upper}]."),
            None => "The inputs are not clipped.".to_owned(),
        };
        let units = match self.is_normalised() {
            true => format!(
                "The network receives (x - mean) / std, with mean {} and std {}. Distances are in the \
                 units of x, and a witness is in those of the network.",
                self.mean.words, self.std.words
            ),
            false => "The network receives them as they are.".to_owned(),
        };
        let scores = format!("The scores are the output `{}`, and a tie fails.", self.scores.name);
        [format!("{clip} {units}"), scores]
            .into_iter()
            .chain(self.network.units.as_deref().map(str::to_owned))
            .chain(self.network.grid.as_ref().map(Grid::sentence))
            .collect()
    }

    pub fn json(&self) -> Value {
        let Robustness { target, clip, mean, std, .. } = &self.settings;
        let mut json = json!({ "scores": self.scores.name, "target": target, "clip": clip, "mean": mean, "std": std });
        self.network.grid.iter().for_each(|grid| json["grid"] = grid.to_string().into());
        json
    }
}
