//! The rows of a batch on a cluster. They are read here, and end in any order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use indicatif::ProgressBar;
use nnprove_formats::competition::Row;

use super::journal::Checksums;
use super::{Networks, Solved, reader, row_timeout, unless_faulty};
use crate::Error;
use crate::cli::arguments::Batch;
use crate::cli::supervisor::{Supervisor, Watched, duration};
use crate::cluster::Rows;

pub(super) struct Spread {
    rows: Rows,
    checksums: HashMap<usize, Option<Checksums>>,
}

impl Spread {
    pub fn new(rows: Rows) -> Self {
        Self { rows, checksums: HashMap::new() }
    }

    /// Keeps the workers supplied until a row ends. `None` after the last, or after Ctrl-C.
    pub fn next<'a>(
        &mut self,
        pending: &mut impl ExactSizeIterator<Item = (usize, &'a Row)>,
        arguments: &Batch,
        networks: &mut Networks,
        supervisor: &Supervisor,
        bar: &ProgressBar,
    ) -> Result<Option<(usize, Solved)>, Error> {
        while !(supervisor.is_interrupted() || pending.len() == 0 && self.rows.is_empty()) {
            let Some((position, row)) = self.rows.has_room().then(|| pending.next()).flatten()
            else {
                match self.rows.wait()? {
                    Some((position, answer)) => {
                        let checksums = self.checksums.remove(&position).flatten();
                        return Ok(Some((position, (Ok(answer), checksums))));
                    }
                    None => bar.tick(),
                }
                continue;
            };
            let instance = match &row.instance {
                Ok(instance) => instance,
                Err(error) => return Ok(Some((position, (Err(error.clone().into()), None)))),
            };
            let (start, timeout) = (Instant::now(), row_timeout(arguments, instance));
            let (read, checksums) =
                reader(arguments, instance, networks.take(&instance.network), supervisor);
            let watch = || supervisor.watch(start, timeout, |_| Ok((read()?, ())), |_| bar.tick());
            let ended = match unless_faulty(watch) {
                Ok(Watched::Finished(problem, _)) => {
                    let limit = timeout.map(|_| duration(timeout));
                    self.rows.submit(position, Arc::new(problem), limit)?.map(Err)
                }
                Ok(Watched::Abandoned(stop, monitor)) => {
                    Some(supervisor.given_up(stop, &monitor, None, start))
                }
                Err(error) => Some(Err(error)),
            };
            match ended {
                Some(answer) => return Ok(Some((position, (answer, checksums.get().copied())))),
                None => self.checksums.insert(position, checksums.get().copied()),
            };
        }
        Ok(None)
    }
}
