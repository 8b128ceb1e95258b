//! Problems, read from property files.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use nnprove_core::{Fingerprint, Formula};
use nnprove_formats::plain::{Format, eran, marabou};
use nnprove_formats::vnnlib::v2;
use nnprove_formats::{File, InputError, decision, dnnp, vnnlib};

use crate::origin::{Hints, Origin, Rule};
use crate::robustness::Ball;
use crate::{Arithmetic, Error, Grid, Heuristic, Network, limits};

/// The cause and the remedy for `--asserts safe` on any format but VNN-LIB.
const SELF_EVIDENT: [&str; 2] =
    ["this format says by itself what is unsafe", "leave out `--asserts safe`"];

/// What a property's assertions about the outputs describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Asserts {
    /// A counterexample, as in VNN-COMP.
    #[default]
    Unsafe,
    /// What must hold, as in the examples of the 2022 VNN-LIB standard. Assertions about inputs
    /// alone give the region, and the others are negated as a whole.
    Safe,
}

impl fmt::Display for Asserts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Safe { "safe" } else { "unsafe" })
    }
}

/// A network, a region of its inputs, and an unsafe condition.
pub struct Problem {
    pub(crate) inner: nnprove_core::Problem,
    pub(crate) arithmetic: Arithmetic,
    pub(crate) asserts: Asserts,
    pub(crate) ball: Option<Arc<Ball>>,
    pub(crate) grid: Option<Grid>,
    /// What may surprise in the way that it was read.
    pub(crate) warnings: Vec<String>,
    pub(crate) origin: Origin,
}

impl Problem {
    /// Reads a VNN-LIB, YAML or Marabou property of `network` from a file, which may be
    /// gzip-compressed. A VNN-LIB 2.0 query about several networks needs [`Network::named`].
    /// An RLV file is the property of its own network. ERAN's input box and its
    /// output constraints are read from one file that holds both.
    pub fn read(
        network: &Network,
        path: impl AsRef<Path>,
        asserts: Asserts,
    ) -> Result<Self, Error> {
        Self::from_file(network, &File::read(path.as_ref())?, asserts)
    }

    /// Reads a property of `network` from its text.
    ///
    /// ```
    /// # use nnprove::{Asserts, Network, Problem};
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    /// # let network = Network::read("examples/cruise.onnx")?;
    /// let text = "input_area: [[0, 1], [0, 1], [0, 1]]\noutput_range: {0: [-3, 2]}";
    /// let stays_in_range = Problem::parse(&network, text, Asserts::Unsafe)?;
    /// # Ok::<(), nnprove::Error>(())
    /// ```
    pub fn parse(network: &Network, text: &str, asserts: Asserts) -> Result<Self, Error> {
        Self::from_file(network, &File::from_bytes(Path::new("<property>"), text.into())?, asserts)
    }

    pub(crate) fn from_file(
        network: &Network,
        file: &File,
        asserts: Asserts,
    ) -> Result<Self, Error> {
        Self::from_files(network, &[file], asserts)
    }

    pub(crate) fn from_paths(
        network: &Network,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        asserts: Asserts,
    ) -> Result<Self, Error> {
        let files = paths.into_iter().map(|path| File::read(path.as_ref()));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        Self::from_files(network, &files.iter().collect::<Vec<_>>(), asserts)
    }

    /// A property is one file, or ERAN's two, or none for an RLV network.
    pub(crate) fn from_files(
        network: &Network,
        files: &[&File],
        asserts: Asserts,
    ) -> Result<Self, Error> {
        if let Some(file) = files.iter().find(|file| dnnp::is_named(file) || dnnp::resembles(file))
        {
            return Self::of_dnnp(network, file, files.len() == 1 && asserts == Asserts::Unsafe);
        }
        #[cfg(feature = "cli")]
        network.bindings.iter().try_for_each(|own| own.refuse_unused())?;
        let mut problem = match files {
            [file] if v2::resembles(file) => Self::of_version_2(network, file, asserts)?,
            [] => Self::of_query(network, asserts)?,
            _ => Self::of_files(network, files, asserts)?,
        };
        if problem.origin.declared.is_none() {
            network.demand_single()?;
        }
        let mut hashes = files.iter().map(|file| file.fingerprint());
        let mut hash = Fingerprint(hashes.next().unwrap_or(network.fingerprint));
        hashes.for_each(|next| hash.add(next));
        problem.origin.property = Some(hash.0 ^ u64::from(asserts == Asserts::Safe));
        let path = files.first().map(|file| file.path()).or(network.path.as_deref());
        problem.origin.path = path.map(Path::to_owned);
        network.normalisation.iter().for_each(|own| own.convert(&mut problem.origin));
        if let Some(input) = problem.origin.doubtful {
            let cause = format!(
                "only some of very many branches bound X_{input}, so it is not clear where the NNET's limits hold"
            );
            return Err(problem.refuse(&cause, "assert both of its bounds outside any `or`"));
        }
        Ok(problem)
    }

    #[cfg_attr(not(feature = "cli"), expect(unused_variables))]
    fn of_dnnp(network: &Network, file: &File, is_alone: bool) -> Result<Self, Error> {
        let refuse =
            |cause: &str, remedy: &str| Err(InputError::new(file.path(), cause, remedy).into());
        if !dnnp::is_named(file) {
            return refuse(
                "this looks like DNNP, which is a program",
                "if you trust it to run, end its name in .py or .dnnp",
            );
        }
        if !is_alone {
            return refuse(
                "a DNNP file is the whole property, and says by itself what must hold",
                "leave out the other file, or `--asserts safe`",
            );
        }
        #[cfg(feature = "cli")]
        if let Some(bindings) = &network.bindings {
            return bindings.read(network, file.path());
        }
        refuse(
            "a DNNP file is a program, which this library does not run",
            "use the command line or the Python package",
        )
    }

    fn of_query(network: &Network, asserts: Asserts) -> Result<Self, Error> {
        match (&network.query, asserts) {
            (Some(query), Asserts::Unsafe) => Self::stated(network, Formula::clone(query), asserts),
            (Some(_), Asserts::Safe) => Err(Error::request(SELF_EVIDENT[0], SELF_EVIDENT[1])),
            (None, _) => Err(Error::request(
                "<PROPERTY> is missing",
                "name a property after the network, or give --center; only an RLV file holds both",
            )),
        }
    }

    fn of_files(network: &Network, files: &[&File], asserts: Asserts) -> Result<Self, Error> {
        let is_stray =
            |file: &&&File| files.len() > 1 && Format::of(file) != Some(Format::EranProperty);
        let stray = files.iter().find(is_stray);
        let file = *stray.unwrap_or(&files[0]);
        let refuse =
            |cause: &str, remedy: &str| Err(InputError::new(file.path(), cause, remedy).into());
        match (Format::of(file), asserts) {
            (Some(Format::Nnet | Format::Eran), _) => refuse(
                "this is a network, not a property",
                "are the arguments swapped? The network comes first",
            ),
            _ if files.iter().any(|own| v2::resembles(own)) => refuse(
                "a VNN-LIB 2.0 query takes no second property, and no network beside --network",
                "name the query alone, and give each of its networks as --network NAME=FILE",
            ),
            _ if stray.is_some() => refuse(
                "two property files must be ERAN's box and constraints, and this is neither",
                "name one property; ERAN's box opens with `[low, high]`, and its constraints with the number of outputs",
            ),
            (format, Asserts::Safe) if format.is_some() || file.is_yaml() => {
                refuse(SELF_EVIDENT[0], SELF_EVIDENT[1])
            }
            (Some(Format::Rlv), _) if file.fingerprint() != network.fingerprint => {
                refuse("an RLV query is about the network in its own file", "name this file alone")
            }
            (Some(Format::Rlv), _) => Self::of_query(network, asserts),
            (Some(Format::Marabou), _) => {
                Self::stated(network, marabou::read(file, &network.graph)?, asserts)
            }
            (Some(Format::EranProperty), _) => {
                let (formula, has_condition) = eran::property::read(files, &network.graph)?;
                let mut problem = Self::stated(network, formula, Asserts::Safe)?;
                problem.origin.bare_region = (!has_condition).then(|| file.path().to_owned());
                Ok(problem)
            }
            (None, _) if file.is_yaml() => Self::of_decision(network, file),
            (None, _) => Self::of_vnnlib(network, file, asserts),
        }
    }

    fn of_vnnlib(network: &Network, file: &File, asserts: Asserts) -> Result<Self, Error> {
        let reading = match asserts {
            Asserts::Unsafe => vnnlib::Asserts::Unsafe,
            Asserts::Safe => vnnlib::Asserts::Safe,
        };
        let (formula, premise) = vnnlib::read_with_premise(file, &network.graph, reading)?;
        let mut problem = Self::stated(network, formula, asserts)?;
        problem.origin.premise = premise;
        problem
            .origin
            .premise
            .iter_mut()
            .for_each(|premise| premise.atoms.extend(&problem.origin.limits));
        Ok(problem)
    }

    fn of_decision(network: &Network, file: &File) -> Result<Self, Error> {
        let decision::Property {
            formula,
            region,
            rule,
            heuristic,
            precision,
            ranges,
            warnings,
            ..
        } = decision::read(file, &network.graph)?;
        let mut problem = Self::stated(network, formula, Asserts::Unsafe)?;
        problem.warnings.extend(warnings);
        let rule = rule.map(|decision::Rule { forbidden, prefers_lowest }| Rule {
            region,
            forbidden,
            prefers_lowest,
        });
        problem.origin.rules.extend(rule);
        problem.origin.hints = Hints {
            heuristic: heuristic.as_deref().and_then(Heuristic::named),
            precision: precision.unwrap_or_default(),
            ranges: ranges.unwrap_or_default(),
        };
        Ok(problem)
    }

    /// `formula` is in the units of a property file.
    pub(crate) fn stated(
        network: &Network,
        mut formula: Formula,
        asserts: Asserts,
    ) -> Result<Self, Error> {
        let (network, warning) = network.convert(&mut formula)?;
        let mut problem = Self::new(&network, formula, asserts);
        problem.warnings.extend(warning);
        Ok(problem)
    }

    /// `formula` is in the units of the graph.
    pub(crate) fn new(network: &Network, formula: Formula, asserts: Asserts) -> Self {
        let (graph, grid) = (network.graph.clone(), network.grid.clone());
        let warning = grid.as_ref().and_then(|grid| grid.near_miss(&graph, &formula));
        let step = grid.as_ref().map(|grid| grid.step.clone());
        let arithmetic = network.arithmetic.unwrap_or_default();
        let (mut inner, mut origin) = (
            match (arithmetic, step) {
                (Arithmetic::Float, None) => nnprove_core::Problem::in_floats(graph, formula),
                (_, step) => nnprove_core::Problem::on_grid(graph, formula, step),
            },
            Origin {
                network: network.fingerprint,
                network_path: network.path.clone(),
                declared: network.declared.clone(),
                ..Origin::default()
            },
        );
        origin.units = network.units.as_deref().map(str::to_owned);
        if let Some(limits::Limited { formula, common, doubtful }) =
            limits::apply(&inner, &network.limits)
        {
            (inner, origin.limits, origin.doubtful) =
                (inner.with_formula(formula), common, doubtful);
            origin.units.iter_mut().for_each(|units| {
                *units +=
                    " The NNET's minima and maxima bound the inputs that the property does not."
            });
        }
        Self {
            inner,
            arithmetic,
            asserts,
            ball: None,
            grid,
            warnings: Vec::from_iter(warning),
            origin,
        }
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Problem({} boxes, asserts {})", self.inner.cases().len(), self.asserts)
    }
}
