//! Properties in raw units, about a network that receives `(x - mean) / std`.

use std::sync::Arc;

use nnprove_core::{Atom, Fingerprint, Formula, Graph, Problem, Rational, exact};

use crate::origin::Origin;
use crate::robustness::{InputShape, Quantity, Sign};
use crate::{Error, Layout, Network};

#[derive(Debug)]
pub(crate) struct Normalisation {
    mean: Quantity,
    std: Quantity,
}

impl Network {
    /// The network behind `(x - mean) / std`. Its properties, an [`crate::Objective`] and a grid then
    /// speak of `x`, and are converted exactly. Witnesses, stars and guards stay in the units that
    /// the network receives. Both arguments have the forms of [`crate::Robustness::mean`].
    ///
    /// ```
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    /// let network = nnprove::Network::read("examples/cruise.onnx")?.normalised("0", "100,40,40")?;
    /// # Ok::<(), nnprove::Error>(())
    /// ```
    pub fn normalised(self, mean: &str, std: &str) -> Result<Self, Error> {
        self.normalised_in(mean, std, None)
    }

    pub(crate) fn normalised_in(
        mut self,
        mean: &str,
        std: &str,
        layout: Option<Layout>,
    ) -> Result<Self, Error> {
        let shape = InputShape::new(&self.graph, layout);
        self.normalisation = Some(Arc::new(Normalisation {
            mean: Quantity::read("--mean", mean, Sign::Any, &shape)?,
            std: Quantity::read("--std", std, Sign::Positive, &shape)?,
        }));
        Ok(self)
    }

    /// Moves a property into the units that the network receives. Returns the network to pose it
    /// on, whose grid is in those units too, and a warning about that grid.
    pub(crate) fn convert(&self, formula: &mut Formula) -> Result<(Self, Option<String>), Error> {
        let mut own = self.clone();
        let Some(normalisation) = own.normalisation.take() else { return Ok((own, None)) };
        let Normalisation { mean, std } = &*normalisation;
        let mut warning = None;
        if let Some(raw) = &self.grid {
            own.grid = Some(raw.normalised(&mean.values, &std.values)?);
            // A rounded bound stands for a grid point only in the units that it was written in.
            warning = raw.near_miss(&self.graph, formula);
            let table = Formula { atoms: formula.atoms.clone(), root: Default::default() };
            let aligned = Problem::on_grid(self.graph.clone(), table, Some(raw.step.clone()));
            formula.atoms = aligned.formula().atoms[..formula.atoms.len()].to_vec();
        }
        formula.atoms.iter_mut().for_each(|atom| normalisation.substitute(&self.graph, atom));
        let sentence = format!(
            "The property is about x, and the network receives (x - mean) / std, with mean {} and \
             std {}. A witness, and any other input in the answer, is in the units of the network.",
            mean.words, std.words
        );
        let before = self.units.iter().flat_map(|units| [units, " "]);
        own.units = Some(before.chain([&sentence[..]]).collect::<String>().into());
        Ok((own, warning))
    }

    /// For what has no use for a normalisation, and would pass over it in silence.
    pub(crate) fn refuse_normalisation(&self, what: &str, remedy: &str) -> Result<(), Error> {
        let cause = format!("the --mean and --std of a property do not apply to {what}");
        self.normalisation.as_ref().map_or(Ok(()), |_| Err(Error::request(&cause, remedy)))
    }
}

impl Normalisation {
    /// Puts `mean + std * input` in place of each raw input.
    pub fn substitute(&self, graph: &Graph, atom: &mut Atom) {
        for (variable, factor) in &mut atom.terms {
            if let Some(input) = graph.input_position(*variable) {
                atom.constant += &*factor * &self.mean.values[input];
                *factor *= &self.std.values[input];
            }
        }
    }

    /// Converts what a problem keeps beside its formula.
    pub fn convert(&self, origin: &mut Origin) {
        let pairs = || self.mean.values.iter().zip(&self.std.values);
        for rule in &mut origin.rules {
            for (ends, (mean, std)) in rule.region.iter_mut().zip(pairs()) {
                *ends = ends.each_ref().map(|end: &Rational| (end - mean) / std);
            }
        }
        for widths in [&mut origin.hints.precision, &mut origin.hints.ranges] {
            widths.iter_mut().zip(pairs()).for_each(|(own, pair)| *own /= exact::nearest(pair.1));
        }
        // The same file now states another property.
        origin.property = origin.property.map(|own| {
            let mut hash = Fingerprint(own);
            pairs().for_each(|(mean, std)| hash.add_text(format_args!("{mean},{std};")));
            hash.0
        });
    }
}
