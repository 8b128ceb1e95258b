//! Verifies a list of problems for the Python package, here or on a cluster.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cluster::Rows;
use crate::{Answer, Error, Options, Problem, engines};

/// A problem and its timeout.
pub type Instance = (Arc<Problem>, Option<Duration>);

/// For each instance its answer, or why it is refused. It fails if it is cancelled.
pub fn verify_all(
    instances: Vec<Instance>,
    options: &Options,
) -> Result<Vec<Result<Answer, Error>>, Error> {
    let mut rows = options.cluster.as_ref().map(|own| Rows::new(own, options)).transpose()?;
    let (total, budget) = (instances.len(), options.budget(Instant::now()));
    let (mut waiting, mut answers) = (instances.into_iter().enumerate(), Vec::new());
    while answers.len() < total {
        options.publish(|partial| partial.rows = Some((answers.len(), total)));
        budget.check().map_err(|_| Error::request("the batch was cancelled", "run it again"))?;
        let next = rows.as_ref().is_none_or(Rows::has_room).then(|| waiting.next()).flatten();
        answers.extend(match (&mut rows, next) {
            (Some(rows), Some((number, (problem, timeout)))) => {
                rows.submit(number, problem, timeout)?.map(|refusal| (number, Err(refusal)))
            }
            (Some(rows), None) => rows.wait()?.map(|(number, answer)| (number, Ok(answer))),
            (None, next) => next.map(|(number, (problem, timeout))| {
                let options = timeout.into_iter().fold(options.for_step(), Options::timeout);
                (number, engines::verify(&problem, &options))
            }),
        });
    }
    answers.sort_by_key(|pair| pair.0);
    Ok(answers.into_iter().map(|pair| pair.1).collect())
}
