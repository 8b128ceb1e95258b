//! Answers that come with a certificate.

pub(crate) mod binary;
mod checking;
mod draft;

use std::io;
use std::path::Path;
use std::time::Instant;

use nnprove_check::file::Record;
use nnprove_core::Outcome;

pub use self::checking::{Checked, check};
pub(crate) use self::draft::Draft;
use crate::{Answer, Error, Options, Problem, Verdict, cluster, engines};

/// Like [`crate::verify`], and writes to `path` a certificate of `sat` or `unsat` that [`check`]
/// confirms. For any other answer it writes nothing. It refuses a problem whose proof could not be
/// checked before the search starts. If the file fails later, the answer has a warning, and
/// [`Answer::is_certified`] is false.
///
/// ```
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("brakes.cert");
/// use nnprove::{Asserts, Network, Options, Problem, Verdict, certify, check};
/// let network = Network::read("examples/cruise.onnx")?;
/// let problem = Problem::read(&network, "examples/brakes_when_close.vnnlib", Asserts::Unsafe)?;
/// assert!(certify(&problem, &path, &Options::default())?.is_certified());
/// assert_eq!(check(&problem, &path, &Options::default())?.verdict(), Some(Verdict::Unsat));
/// # Ok::<(), nnprove::Error>(())
/// ```
pub fn certify(
    problem: &Problem,
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Answer, Error> {
    let (start, path) = (Instant::now(), path.as_ref());
    demand_one_machine(options)?;
    let (engine, budget) = (engines::accepting(problem, options)?, options.budget(start));
    if !engine.can_record_proof(&problem.inner) {
        demand_coverage(problem)?;
        let cause = format!("the engine {} writes no certificate", engine.name());
        return Err(Error::inexpressible(
            &cause,
            "choose --engine auto, input-split, neuron-split or star-exact",
        ));
    }
    let draft = Draft::create(path)?;
    let outcome = match problem.inner.cases() {
        [] => Outcome::from(nnprove_core::Verdict::Unsat),
        _ => engine.solve(&problem.inner, &budget, Some(draft.writer())),
    };
    let mut answer = engines::answer(problem, outcome, engine.name(), &budget);
    if let Some(witness) = answer.witness() {
        let inputs = witness.replayed.inputs().iter().map(|input| input.0).collect();
        note_saving(&mut answer, draft.finish_with_only(&Record::Witness(inputs)));
    } else if answer.verdict() == Verdict::Unsat {
        note_saving(&mut answer, draft.finish());
    }
    answer.elapsed = start.elapsed();
    Ok(answer)
}

pub(crate) fn note_saving(answer: &mut Answer, saved: io::Result<()>) {
    answer.is_certified = saved.is_ok();
    answer.warnings.extend(saved.err().map(not_saved));
}

pub(crate) fn not_saved(cause: impl std::fmt::Display) -> String {
    format!("the certificate was not saved: {cause}")
}

pub(crate) fn demand_one_machine(options: &Options) -> Result<(), Error> {
    options.exclude_gpu("a search with a certificate")?;
    options
        .cluster
        .as_ref()
        .map_or(Ok(()), |_| Err(cluster::refusal("a search with a certificate")))
}

pub(crate) fn demand_coverage(problem: &Problem) -> Result<(), Error> {
    nnprove_check::obstacle(&problem.inner).map_or(Ok(()), |obstacle| {
        Err(Error::inexpressible(
            &format!("no certificate covers {obstacle}"),
            "ask without one; certificates cover piecewise-linear functions, steps, Sigmoid, Tanh, Exp, Sin, Cos, whole powers and products, on bounded regions over the reals",
        ))
    })
}
