//! `nnprove explain`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use nnprove_core::Stop;
use serde_json::json;

use super::arguments::Subject;
use super::{read, supervised};
use crate::binary::{stop_words, tie_sentence};
use crate::cli::ANSWERED;
use crate::cli::output::{note, print};
use crate::cli::supervisor::true_stop;
use crate::{BinaryRegion, Error, JSON_VERSION};

#[derive(Debug, Args)]
pub(in crate::cli) struct Arguments {
    /// The member of the region whose class is explained [default: the centre]
    #[arg(long, value_name = "X")]
    input: Option<PathBuf>,
    /// Fix as few inputs as possible; this may take exponential time, so --timeout ends it with the best so far
    #[arg(long)]
    shortest: bool,
    #[command(flatten)]
    subject: Subject,
}

pub(in crate::cli) fn run(arguments: Arguments, start: Instant) -> Result<u8, Error> {
    let Arguments { input, shortest, subject } = arguments;
    let (options, timeout, json) = (subject.resources.options(), subject.timeout, subject.json);
    let (result, why) = supervised(options, (start, timeout), shortest, move |clock| {
        let (source, region) = read(&subject)?;
        let failures = match source.failures(&region, clock)? {
            Ok(failures) => failures,
            Err(stop) => return Ok(Err(stop)),
        };
        let own = input
            .map(|path| BinaryRegion::read_sample(&path, failures.diagram.expected(), None))
            .transpose()?;
        let values = region.coding.decode(&own.as_ref().unwrap_or(&region).inner.centre);
        Ok(Ok((
            failures.explain(&values, shortest, &clock.options())?,
            region.sentence(),
            failures.ties(),
        )))
    })?;
    let (mut explanation, region, ties) = match result.unwrap_or(Err(Stop::Cancelled)) {
        Ok(found) => found,
        Err(stop) => {
            let stop = true_stop(stop, why);
            let word = if stop == Stop::Deadline { "timed-out" } else { "unknown" };
            let object = json!({ "version": JSON_VERSION, "class": null, "fixed": null, "values": null, "shortest": false, "reason": stop_words(stop) });
            print(&if json { format!("{object}\n") } else { format!("{word}\n") })?;
            note(&format!("Not finished: {}.", stop_words(stop)));
            return Ok(ANSWERED);
        }
    };
    explanation.stop = explanation.stop.map(|stop| true_stop(stop, why));
    print(&if json { explanation.to_json() + "\n" } else { explanation.to_string() })?;
    let (fixed, all) = (explanation.values().iter().flatten().count(), explanation.values().len());
    let mut lines = vec![
        region,
        format!(
            "Every member that has these {fixed} of {all} values gets class {}: # is 1, o is the lower value, and . does not matter.",
            explanation.class()
        ),
        match explanation.stop {
            Some(stop) => format!(
                "None of them can be spared, but fewer others may do: {}.",
                stop_words(stop)
            ),
            None if explanation.is_shortest() => "No fewer would do.".to_owned(),
            None => "None of them can be spared. With --shortest, it looks for fewer.".to_owned(),
        },
    ];
    lines.extend(tie_sentence(ties).map(str::to_owned));
    note(&lines.join("\n"));
    Ok(ANSWERED)
}
