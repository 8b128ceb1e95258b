//! Sets of binary inputs around a centre.

use std::path::Path;

use nnprove_boolean::Region;
use nnprove_core::exact;
use nnprove_formats::samples::{self, Expected};
use nnprove_formats::{File, InputError, dimacs};

use crate::wording::count;
use crate::{Error, Network};

/// The two values that a network's inputs take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coding {
    /// -1 and +1.
    Signs,
    /// 0 and 1.
    Bits,
}

impl Coding {
    /// The lower and the higher value.
    pub(crate) fn values(self) -> [f64; 2] {
        [if self == Self::Signs { -1.0 } else { 0.0 }, 1.0]
    }

    pub(crate) fn decode(self, bits: &[bool]) -> Vec<f64> {
        bits.iter().map(|&bit| self.values()[usize::from(bit)]).collect()
    }
}

/// The binary inputs that meet some conditions, and the class that they should have.
///
/// It starts as the whole space. [`Self::radius`] and [`Self::fix_all_but`] replace what was set
/// before, and the other conditions add up.
#[derive(Clone, Debug)]
#[must_use]
pub struct BinaryRegion {
    pub(crate) inner: Region,
    pub(crate) coding: Coding,
    pub(crate) label: Option<usize>,
}

const VALUES_REMEDY: &str =
    "a binary input holds only -1 and 1, or only 0 and 1; for other values, use --epsilon";

/// The bits of some values and the coding that they show, or the position of the first that is wrong.
pub(super) fn bits(values: &[f64]) -> Result<(Vec<bool>, Option<Coding>), usize> {
    let low = values.iter().copied().find(|&value| value != 1.0);
    let is_wrong =
        |&value: &f64| value != 1.0 && (Some(value) != low || value != 0.0 && value != -1.0);
    let coding = low.map(|low| if low == 0.0 { Coding::Bits } else { Coding::Signs });
    values
        .iter()
        .position(is_wrong)
        .map_or_else(|| Ok((values.iter().map(|&value| value == 1.0).collect(), coding)), Err)
}

impl BinaryRegion {
    fn of(centre: Vec<bool>, coding: Option<Coding>) -> Self {
        let radius = centre.len();
        Self {
            inner: Region::ball(centre, radius),
            coding: coding.unwrap_or(Coding::Signs),
            label: None,
        }
    }

    /// The whole space, with distances measured from `center`. Its values tell the coding; if they are
    /// all 1, that is [`Coding::Signs`].
    pub fn around(center: &[f64]) -> Result<Self, Error> {
        let refuse = |at: usize| {
            Error::request(&format!("X_{at} is {}, which is not binary", center[at]), VALUES_REMEDY)
        };
        bits(center).map(|(centre, coding)| Self::of(centre, coding)).map_err(refuse)
    }

    /// The same around the input in a `.npy`, CSV or grey PNG file.
    pub fn read(network: &Network, center: impl AsRef<Path>) -> Result<Self, Error> {
        let classes = super::find_scores(network)?.1;
        Self::read_sample(
            center.as_ref(),
            Expected { inputs: network.input_count(), classes },
            None,
        )
    }

    pub(crate) fn read_sample(
        path: &Path,
        expected: Expected,
        sample: Option<usize>,
    ) -> Result<Self, Error> {
        let samples = samples::read(&File::read(path)?, expected)?;
        let refuse = |cause: String, remedy: &str| Err(InputError::new(path, cause, remedy).into());
        let Some(sample) =
            sample.or((samples.count == 1).then_some(0)).filter(|&sample| sample < samples.count)
        else {
            return refuse(
                format!("it holds {}", count(samples.count, "sample")),
                "choose one of them with --sample, counting from 0",
            );
        };
        let exact_values = samples.values(sample)?;
        if exact_values.len() != expected.inputs
            || samples.is_image && samples.shape.get(2).is_some_and(|&channels| channels > 1)
        {
            let cause = format!(
                "it has the shape {:?}, but the network takes {}",
                samples.shape,
                count(expected.inputs, "input")
            );
            return refuse(
                cause,
                "give one value for each input, in the network's order, or a grey image of its size",
            );
        }
        // A value that only rounds to 1 is not 1.
        let values: Vec<_> = exact_values
            .iter()
            .map(|value| if value.is_int() { exact::nearest(value) } else { f64::NAN })
            .collect();
        let wrong = |at: usize| {
            samples.error_at(
                sample,
                at,
                &format!(
                    "the value {:?} does not fit a binary input",
                    exact::nearest(&exact_values[at])
                ),
                VALUES_REMEDY,
            )
        };
        let (centre, coding) = bits(&values).map_err(wrong)?;
        Ok(Self {
            label: samples.labels.as_ref().map(|labels| labels[sample]),
            ..Self::of(centre, coding)
        })
    }

    /// What the network receives, whatever the centre was written in.
    pub fn coding(self, coding: Coding) -> Self {
        Self { coding, ..self }
    }

    /// The class that should win. By default it is the centre's.
    pub fn label(self, class: usize) -> Self {
        Self { label: Some(class), ..self }
    }

    /// At most this many inputs differ from the centre. More than there are means the whole space.
    pub fn radius(mut self, flips: usize) -> Self {
        self.inner.radius = flips.min(self.inner.centre.len());
        self
    }

    /// These inputs keep the centre's values.
    pub fn fix(mut self, inputs: &[usize]) -> Result<Self, Error> {
        self.check_inputs(inputs)?;
        inputs.iter().for_each(|&input| self.inner.free[input] = false);
        Ok(self)
    }

    /// All inputs but these keep the centre's values.
    pub fn fix_all_but(mut self, inputs: &[usize]) -> Result<Self, Error> {
        self.check_inputs(inputs)?;
        self.inner.free.fill(false);
        inputs.iter().for_each(|&input| self.inner.free[input] = true);
        Ok(self)
    }

    /// The clauses of a DIMACS file hold. Its variable `i + 1` is true where input `i` has the higher
    /// value. Further variables are auxiliary: some values of them must satisfy the clauses.
    pub fn clauses(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let inputs = self.inner.centre.len() as i32;
        let used =
            self.inner.clauses.iter().flatten().map(|literal| literal.abs()).fold(inputs, i32::max)
                - inputs;
        for mut clause in dimacs::read(&File::read(path.as_ref())?, inputs as usize)? {
            clause
                .iter_mut()
                .filter(|literal| literal.abs() > inputs)
                .for_each(|literal| *literal += literal.signum() * used);
            self.inner.clauses.push(clause);
        }
        Ok(self)
    }

    /// The region as DIMACS text, which [`Self::clauses`] reads.
    pub fn to_dimacs(&self) -> String {
        nnprove_boolean::sat::region_dimacs(&self.inner)
    }

    fn check_inputs(&self, inputs: &[usize]) -> Result<(), Error> {
        let count = self.inner.centre.len();
        inputs.iter().find(|&&input| input >= count).map_or(Ok(()), |input| {
            Err(Error::request(
                &format!("there is no input {input}: there are {count}"),
                "inputs are counted from 0",
            ))
        })
    }

    pub(crate) fn check_label(&self, classes: usize) -> Result<(), Error> {
        self.label.filter(|&label| label >= classes).map_or(Ok(()), |label| {
            Err(Error::request(
                &format!("--label: {label} is out of range: there are {classes} classes"),
                "classes are counted from 0",
            ))
        })
    }

    /// Why `other` is not known to lie within it, if it is not.
    pub(super) fn excess(&self, other: &Self) -> Option<String> {
        let (own, new, inputs) = (&self.inner, &other.inner, self.inner.centre.len());
        if new.centre.len() != inputs || other.coding != self.coding {
            return Some("it has other inputs, or another coding".to_owned());
        }
        let moved = |input: &usize| own.centre[*input] != new.centre[*input];
        let farthest = (0..inputs).filter(moved).count()
            + new.radius.min(new.free_inputs().filter(|input| !moved(input)).count());
        match (0..inputs)
            .find(|input| !own.free[*input] && (moved(input) || new.free[*input] && new.radius > 0))
        {
            Some(input) => Some(format!("X_{input} is fixed there")),
            None if farthest > own.radius => Some(format!(
                "it reaches {} from the centre, and the radius is {}",
                count(farthest, "flip"),
                own.radius
            )),
            None => (!new.clauses.starts_with(&own.clauses))
                .then(|| "it lacks the diagram's clauses".to_owned()),
        }
    }

    /// In plain words.
    pub(crate) fn sentence(&self) -> String {
        let (Region { centre, radius, clauses, .. }, free) =
            (&self.inner, self.inner.free_inputs().count());
        let mut conditions = Vec::from_iter(
            (*radius < free).then(|| format!("within {} of the centre", count(*radius, "flip"))),
        );
        conditions.extend(
            (free < centre.len())
                .then(|| format!("with {} fixed", count(centre.len() - free, "input"))),
        );
        conditions.extend(
            (!clauses.is_empty())
                .then(|| format!("that satisfies {}", count(clauses.len(), "clause"))),
        );
        let low = self.coding.values()[0];
        format!("The region is every input of {low} and 1 {}", conditions.join(", "))
            .trim_end()
            .to_owned()
            + "."
    }
}
