//! Certificates about binary inputs: a member that fails, or a proof that the checker's clauses
//! have no model.

use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use nnprove_boolean::sat::{self, Encoding};
use nnprove_check::binary::{Cnf, ENCODING, Obstacle, Question, check_refutation};
use nnprove_check::file::Record;
use nnprove_core::{Budget, Stop};

use super::Draft;
use super::checking::{Checked, Shown, is_witness, open, refusal};
use crate::binary::{replayed_problem, rivals, scores, verify_with};
use crate::{Answer, BinaryRegion, Error, Network, Options, Verdict};

/// Like [`crate::verify_binary`], and writes to `path` a certificate that [`check_binary`]
/// confirms. In all else it is as [`crate::certify`].
///
/// ```
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("bar.cert");
/// use nnprove::{BinaryRegion, Network, Options, Verdict, certify_binary, check_binary};
/// let (network, options) = (Network::read("examples/strokes/strokes.onnx")?, Options::default());
/// let region = BinaryRegion::read(&network, "examples/strokes/bar.csv")?.radius(4);
/// assert!(certify_binary(&network, &region, &path, &options)?.is_certified());
/// assert_eq!(check_binary(&network, &region, &path, &options)?.verdict(), Some(Verdict::Unsat));
/// # Ok::<(), nnprove::Error>(())
/// ```
pub fn certify_binary(
    network: &Network,
    region: &BinaryRegion,
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Answer, Error> {
    verify_with(network, region, None, Encoding::default(), Some(path.as_ref()), options)
}

/// Checks a certificate that [`certify_binary`] wrote, without trusting the search. Of the options,
/// only the limits count. It fails if the file is no whole certificate.
pub fn check_binary(
    network: &Network,
    region: &BinaryRegion,
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Checked, Error> {
    check_with(network, region, None, path.as_ref(), options)
}

fn question<'a>(
    network: &'a Network,
    region: &'a BinaryRegion,
    target: Option<usize>,
) -> Result<Question<'a>, Error> {
    Ok(Question {
        graph: network.graph(),
        scores: scores(network, region)?.0,
        values: region.coding.values(),
        centre: &region.inner.centre,
        radius: region.inner.radius,
        free: &region.inner.free,
        clauses: &region.inner.clauses,
        label: region.label,
        target,
    })
}

fn encode(question: &Question, budget: &Budget) -> Result<Result<(usize, Cnf), Stop>, Error> {
    match question.encode(budget) {
        Ok(encoded) => Ok(Ok(encoded)),
        Err(Obstacle::Stopped(stop)) => Ok(Err(stop)),
        Err(Obstacle::Uncovered(what)) if what.contains("maxima") => Err(Error::inexpressible(
            &format!(
                "no certificate about binary inputs covers {what}, such as the Clip (clamp) of a \
                 straight-through sign"
            ),
            "export a plain Sign, as a torch.autograd.Function whose forward is x.sign() does, \
             or verify without a certificate",
        )),
        Err(Obstacle::Uncovered(what)) => Err(Error::inexpressible(
            &format!("no certificate about binary inputs covers {what}"),
            "verify without one; they cover linear layers, batch norms, steps and pooling",
        )),
    }
}

/// A verdict, and how the saving went if there was something to save.
type Saved = (nnprove_core::Verdict, Option<io::Result<()>>);

/// Runs `search` once it is known that its answer can be certified, and then writes the certificate.
pub(crate) fn certified_search(
    (network, region, target): (&Network, &BinaryRegion, Option<usize>),
    path: &Path,
    search: impl FnOnce() -> Result<nnprove_core::Verdict, Stop>,
    budget: &Budget,
) -> Result<Result<Saved, Stop>, Error> {
    let (encoded, draft) =
        (encode(&question(network, region, target)?, budget)?, Draft::create(path)?);
    Ok(encoded.and_then(|(_, cnf)| {
        let verdict = search()?;
        let saved = match &verdict {
            nnprove_core::Verdict::Sat(witness) => {
                let inputs: Vec<_> = witness.inputs().iter().map(|input| input.0 == 1.0).collect();
                let member = sat::with_auxiliaries(&region.inner, &inputs, budget)?;
                Some(draft.finish_with_only(&Record::Member(member)))
            }
            nnprove_core::Verdict::Unsat => Some(prove(&cnf, draft, budget)?.finish()),
            nnprove_core::Verdict::Undecided(_) => None,
        };
        Ok((verdict, saved))
    }))
}

fn prove(cnf: &Cnf, draft: Draft, budget: &Budget) -> Result<Draft, Stop> {
    let clauses = cnf.clauses.len() as u64;
    draft.writer().write(&Record::Refutation { encoding: ENCODING, clauses });
    let draft = Rc::new(draft);
    let shared = Rc::clone(&draft);
    let record = move |lemma| shared.writer().write(&Record::Lemma(lemma));
    assert!(sat::refute(cnf, record, budget)?, "the checker's clauses agree with the search");
    Ok(Rc::into_inner(draft).expect("the solver is gone"))
}

pub(crate) fn check_with(
    network: &Network,
    region: &BinaryRegion,
    target: Option<usize>,
    path: &Path,
    options: &Options,
) -> Result<Checked, Error> {
    let (start, refuse) = (Instant::now(), |cause| refusal(path, cause));
    let (mut reader, question) = (open(path)?, question(network, region, target)?);
    let (first, mut steps) = (reader.read().map_err(refuse)?, 0);
    let (label, cnf) = encode(&question, &options.budget(start))?.map_err(|stop| {
        let remedy =
            if stop == Stop::Memory { "allow it more memory" } else { "let it run longer" };
        Error::request("the check was stopped while it derived the clauses", remedy)
    })?;
    let rivals = rivals(label, scores(network, region)?.1, target)?;
    let result = match first {
        Record::Member(values) if !question.has_member(&values) => {
            Err("the witness is not in the region".to_owned())
        }
        Record::Member(values) => {
            let inputs = region.coding.decode(&values[..question.centre.len()]);
            is_witness(&replayed_problem(network, region, label, &rivals)?, &inputs)
                .then_some(Verdict::Sat)
                .ok_or(format!("class {label} wins at the witness"))
        }
        Record::Refutation { encoding, .. } if encoding != ENCODING => {
            return Err(refuse(format!(
                "it has version {encoding} of the clauses, and this release knows {ENCODING}"
            )));
        }
        Record::Refutation { clauses, .. } if clauses != cnf.clauses.len() as u64 => {
            Err(format!("it is about {clauses} clauses, and they give {}", cnf.clauses.len()))
        }
        Record::Refutation { .. } => {
            let mut damage = None;
            let lemmas = std::iter::from_fn(|| match reader.read() {
                Ok(Record::Lemma(lemma)) => Some(lemma),
                other => {
                    damage = other.err();
                    None
                }
            });
            let result = check_refutation(cnf, lemmas.inspect(|_| steps += 1));
            damage.map_or(Ok(()), |cause| Err(refuse(cause)))?;
            result.map(|()| Verdict::Unsat).map_err(|cause| format!("at step {steps}, {cause}"))
        }
        _ => Err("it is not about binary inputs".to_owned()),
    };
    if result.is_ok() && reader.read().map_err(refuse)? != Record::End {
        return Err(refuse("it goes on after its witness or its empty clause".to_owned()));
    }
    Ok(Checked { result: result.map(Shown::Verdict), steps, elapsed: start.elapsed() })
}
