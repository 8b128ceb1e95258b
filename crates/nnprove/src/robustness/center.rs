//! One input with its label, and the problem of keeping that label in a ball around it.

use std::path::Path;
use std::sync::Arc;

use nnprove_core::{Atom, AtomId, Conjunction, Formula, Rational, Relation, exact};
use serde_json::Value;

use super::frame::Frame;
use super::layout::InputShape;
use super::quantity::Quantity;
use super::{Contest, DataSet, Robustness};
use crate::{Asserts, Error, Network, Problem};

/// An input of a classifier, and the class that must win around it.
#[derive(Clone, Debug)]
pub struct Center {
    frame: Arc<Frame>,
    /// In the units of the file and the order of the network.
    values: Vec<Rational>,
    /// The same as written, if some were read as grid points. A ball around either is covered.
    written: Option<Vec<Rational>>,
    label: usize,
    pub(super) scores: Vec<f64>,
    /// Where it comes from, and how that was read.
    origin: String,
    notes: Vec<String>,
}

/// The highest score, and of several the first.
pub(super) fn winner(scores: &[f64]) -> usize {
    (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}

impl Center {
    /// Reads one input from a `.npy`, CSV or PNG file. A PNG is scaled to the range from 0 to 1.
    pub fn read(
        network: &Network,
        path: impl AsRef<Path>,
        robustness: &Robustness,
    ) -> Result<Self, Error> {
        DataSet::read(network, path, robustness)?.only_center()
    }

    /// Takes the inputs in the network's order, flattened.
    pub fn new(network: &Network, values: &[f64], robustness: &Robustness) -> Result<Self, Error> {
        let frame =
            Frame::new(network, robustness, InputShape::new(network.graph(), robustness.layout))?;
        let exact: Option<Vec<_>> = values.iter().map(|&x| exact::from_float(x)).collect();
        let inputs = network.input_count();
        let Some(values) = exact.filter(|values| values.len() == inputs) else {
            let remedy = "give one for each input of the network";
            return Err(Error::request(
                &format!("the centre is not {inputs} finite numbers"),
                remedy,
            ));
        };
        if let Some((input, cause, remedy)) = frame.stray(&values) {
            return Err(Error::request(&format!("at X_{input}: {cause}"), remedy));
        }
        Self::in_frame(Arc::new(frame), values, None, "the centre".to_owned(), Vec::new())
    }

    pub(super) fn in_frame(
        frame: Arc<Frame>,
        written: Vec<Rational>,
        label_in_file: Option<usize>,
        origin: String,
        mut notes: Vec<String>,
    ) -> Result<Self, Error> {
        let values: Vec<_> = written.iter().map(|x| frame.intended(x)).collect();
        let written = Some(written).filter(|written| *written != values);
        notes.extend(written.as_ref().map(|_| {
            "The centre's values that are grid points up to float32 rounding were read as those."
                .to_owned()
        }));
        if let Some(step) = &frame.step
            && let Some(input) = values.iter().position(|x| !(x / step).is_int())
        {
            notes.push(format!("The centre itself is off the grid, first at X_{input}."));
        }
        let scores = frame.scores_at(&values);
        let label = match frame.settings.label.or(label_in_file) {
            Some(label) => label,
            None if scores.iter().all(|score| score.is_finite()) => winner(&scores),
            None => {
                let cause =
                    format!("{origin} has no class: the network's scores there are not finite");
                return Err(Error::request(
                    &cause,
                    "check its units, or name the class with --label",
                ));
            }
        };
        if frame.settings.target == Some(label) {
            let cause = format!("--target: {label} is the label of {origin} itself");
            return Err(Error::request(&cause, "name another class, or leave --target out"));
        }
        Ok(Self { frame, values, written, label, scores, origin, notes })
    }

    /// The class that must win.
    pub fn label(&self) -> usize {
        self.label
    }

    /// The problem of whether the label can lose or tie within an L-infinity distance of
    /// `epsilon`, which takes the forms of [`Robustness::mean`].
    pub fn ball(&self, epsilon: &str) -> Result<Problem, Error> {
        let epsilon = Quantity::epsilon(epsilon, &self.frame.shape)?;
        let mut json = self.json();
        json["epsilon"] = epsilon.text.into();
        let kind = self.frame.point_noun();
        let ball = format!(
            "The ball is every {kind} within {} of {} (L-infinity, boundary included).",
            epsilon.words, self.origin
        );
        let words = [vec![ball], self.describe()].concat().join("\n");
        let mut problem = self.problem(|input| &epsilon.values[input]);
        problem.origin.center = Some(self.clone());
        let Frame { network, settings, .. } = &*self.frame;
        let contest = Some(Contest::new(network, self.label, settings.target, self.scores.clone()));
        let ball = Ball { words, json, target: settings.target, contest };
        Ok(Problem { ball: Some(Arc::new(ball)), ..problem })
    }

    pub(crate) fn problem<'a>(&self, epsilon: impl Fn(usize) -> &'a Rational) -> Problem {
        let (frame, graph) = (&self.frame, self.frame.network.graph());
        let mut atoms = Vec::new();
        let mut at_most_zero = |terms, constant| {
            atoms.push(Atom { terms, constant, relation: Relation::AtMost });
            Conjunction::of(AtomId(atoms.len() as u32 - 1))
        };
        let mut root = Conjunction::default();
        for (input, (variable, x)) in graph.elements(graph.inputs()).zip(&self.values).enumerate() {
            let written = self.written.as_ref().map_or(x, |all| &all[input]);
            let (mut lower, mut upper) =
                (x.min(written) - epsilon(input), x.max(written) + epsilon(input));
            if let Some([least, greatest]) = &frame.clip {
                (lower, upper) = (lower.max(least.clone()), upper.min(greatest.clone()));
            }
            root.and(at_most_zero(
                vec![(variable, Rational::NEG_ONE)],
                frame.normalise(input, &lower),
            ));
            root.and(at_most_zero(
                vec![(variable, Rational::ONE)],
                -frame.normalise(input, &upper),
            ));
        }
        let is_rival =
            |&class: &usize| frame.settings.target.map_or(class != self.label, |t| t == class);
        root.and(Conjunction::any((0..frame.classes).filter(is_rival).map(|rival| {
            let (own, other) = (frame.score(self.label), frame.score(rival));
            at_most_zero(vec![(own, Rational::ONE), (other, Rational::NEG_ONE)], Rational::ZERO)
        })));
        Problem::new(&frame.network, Formula { atoms, root }, Asserts::Unsafe)
    }

    /// The same centre without its values as written, so that a distance has one origin.
    pub(crate) fn as_read(&self) -> Self {
        Self { written: None, ..self.clone() }
    }

    /// The exact L-infinity distance to an input of the network, in the units of the file.
    pub(crate) fn distance_to(&self, inputs: &[Rational]) -> Rational {
        let offsets =
            inputs.iter().enumerate().map(|(i, x)| self.frame.restore(i, x) - &self.values[i]);
        offsets.map(|offset| (-&offset).max(offset)).max().unwrap_or_default()
    }

    pub(crate) fn arithmetic(&self) -> crate::Arithmetic {
        self.frame.network.arithmetic.unwrap_or_default()
    }

    /// Whether the inputs around it are restricted to a grid.
    pub(crate) fn is_on_grid(&self) -> bool {
        self.frame.step.is_some()
    }

    /// On a grid, the least radius above `radius` at which the ball gains a point.
    pub(crate) fn next_radius(&self, radius: &Rational) -> Option<Rational> {
        let step = self.frame.step.as_ref()?;
        let next = |x: Rational| step * (((&x + radius) / step).floor() + 1) - x;
        self.values.iter().flat_map(|x| [next(x.clone()), next(-x)]).min()
    }

    /// The radius of the smallest ball that covers the clip range.
    pub(crate) fn covering_radius(&self) -> Option<Rational> {
        let [lower, upper] = self.frame.clip.as_ref()?;
        self.values.iter().map(|x| (x - lower).max(upper - x)).max()
    }

    /// The largest absolute value of an input.
    pub(crate) fn magnitude(&self) -> f64 {
        self.values.iter().map(|x| exact::nearest(x).abs()).fold(0.0, f64::max)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn origin(&self) -> &str {
        &self.origin
    }

    /// Sentences on everything but the distance.
    pub(crate) fn describe(&self) -> Vec<String> {
        let (label, class) = (self.label, winner(&self.scores));
        let rivals =
            self.frame.settings.target.map_or("every other".to_owned(), |t| format!("class {t}"));
        let goal =
            format!("Class {label} must score above {rivals}. The centre's class is {class}.");
        [self.frame.describe(), vec![goal], self.notes.clone()].concat()
    }

    pub(crate) fn json(&self) -> Value {
        let mut json = self.frame.json();
        json["center"] = self.origin.clone().into();
        json["label"] = self.label.into();
        json["class"] = winner(&self.scores).into();
        json["notes"] = self.notes.clone().into();
        json
    }
}

/// What a picture of it needs.
#[cfg(feature = "cli")]
impl Center {
    pub(crate) fn shape(&self) -> &InputShape {
        &self.frame.shape
    }

    /// Its values in the units of the network.
    pub(crate) fn received(&self) -> Vec<f64> {
        self.values
            .iter()
            .enumerate()
            .map(|(input, x)| exact::nearest(&self.frame.normalise(input, x)))
            .collect()
    }

    /// For each input the std and the mean, if there are any.
    pub(crate) fn units(&self) -> Option<Vec<[f64; 2]>> {
        let pairs = self.frame.std.values.iter().zip(&self.frame.mean.values);
        self.frame
            .is_normalised()
            .then(|| pairs.map(|(std, mean)| [std, mean].map(exact::nearest)).collect())
    }
}

/// Which ball a problem is about, for the summary and for the JSON.
#[derive(Debug)]
pub(crate) struct Ball {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub words: String,
    pub json: Value,
    /// The only rival, if there is one.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub target: Option<usize>,
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub contest: Option<Contest>,
}
