//! Properties in DNNV's language, which the Python package runs and lowers.

#[cfg(feature = "cli")]
pub(crate) mod file;

use std::path::Path;

use nnprove_core::Fingerprint;
use nnprove_formats::InputError;
use nnprove_formats::dnnp::{self, Composed, Program};

use crate::{Asserts, Error, Network, Problem};

impl Problem {
    /// `find` gives the network of each name in the program. `path` is for messages.
    pub(crate) fn of_program(
        text: &[u8],
        path: &Path,
        find: impl FnMut(&String) -> Result<Network, Error>,
    ) -> Result<Self, Error> {
        let refuse =
            |cause: String, remedy: &str| Error::from(InputError::new(path, cause, remedy));
        let program = Program::parse(text).map_err(|cause| {
            refuse(cause, "install the same release of the command and the package")
        })?;
        let networks: Vec<_> = program.networks.iter().map(find).collect::<Result<_, _>>()?;
        let first = networks.first().ok_or_else(|| {
            refuse("it applies no network to a symbol".to_owned(), "compare N(x) with something")
        })?;
        let sources: Vec<_> = networks.iter().map(Network::source).collect();
        let Composed { graph, formula, premise } = dnnp::compose(&program, &sources)
            .map_err(|cause| refuse(cause, "check the arguments and slices of its networks"))?;
        let is_composed = graph.is_some();
        let network = graph.map_or(first.clone(), |graph| {
            let mut hash = Fingerprint::default();
            networks.iter().for_each(|own| hash.add(own.fingerprint));
            hash.add_text(format_args!("{}", String::from_utf8_lossy(text)));
            let composed = Network { fingerprint: hash.0, ..Network::of(graph) };
            composed.on_grid(first.grid.clone()).in_arithmetic(first.arithmetic)
        });
        if is_composed {
            first.refuse_normalisation(
                "a property that computes with its networks",
                "write the normalisation into the property",
            )?;
        }
        let asserts = if program.exists { Asserts::Unsafe } else { Asserts::Safe };
        let mut problem = Self::stated(&network, formula, asserts)?;
        if let Some(input) =
            problem.inner.cases().iter().find_map(|case| case.unbounded_inputs().next())
        {
            let cause = format!(
                "the property is unbounded: {} lacks a lower or an upper bound",
                program.element(input)
            );
            return Err(refuse(
                cause,
                "bound every symbol on both sides, as in Implies(0 <= x <= 1, ...)",
            ));
        }
        let mut premise = premise.keeping(&|id| problem.inner.is_about_inputs(id));
        premise.atoms.extend(&problem.origin.limits);
        // With no `Implies`, the region is whatever is said of the symbols alone.
        problem.origin.premise = Some(premise).filter(|own| *own != Default::default());
        let mut hash = Fingerprint::default();
        hash.add_text(format_args!("{}", String::from_utf8_lossy(text)));
        (problem.origin.property, problem.origin.path) = (Some(hash.0), Some(path.to_owned()));
        network.normalisation.iter().for_each(|own| own.convert(&mut problem.origin));
        (problem.origin.is_existential, problem.origin.composed) =
            (program.exists, is_composed.then_some(network));
        Ok(problem)
    }
}
