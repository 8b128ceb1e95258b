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
use crate::report::{Page, binary};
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
    let report =
        subject.reporting.prepare(&[subject.paths(), Vec::from_iter(input.as_deref())].concat())?;
    let explained =
        input.as_ref().map_or("the centre".to_owned(), |path| path.display().to_string());
    let question = format!(
        "Which inputs decide the class that {} gives to {explained}?{}",
        subject.file.display(),
        subject.centre_line()
    );
    let conclude = |object: String, answer: String, summary: String, figures| {
        let printed = print(&if json { object + "\n" } else { answer.clone() });
        let page = Page {
            title: "Explanation",
            meaning: None,
            question,
            answer,
            guarantee: summary.clone(),
            figures,
        };
        let reported = report.map(|report| report.write(page));
        printed?;
        note(&summary);
        reported.transpose().map(|_| ANSWERED)
    };
    let has_report = subject.reporting.is_wanted();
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
            failures.diagram.clone(),
        )))
    })?;
    let (mut explanation, region, ties, diagram) = match result.unwrap_or(Err(Stop::Cancelled)) {
        Ok(found) => found,
        Err(stop) => {
            let stop = true_stop(stop, why);
            let word = if stop == Stop::Deadline { "timed-out" } else { "unknown" };
            let object = json!({ "version": JSON_VERSION, "class": null, "fixed": null, "values": null, "shortest": false, "reason": stop_words(stop) });
            let summary = format!("Not finished: {}.", stop_words(stop));
            return conclude(object.to_string(), format!("{word}\n"), summary, Vec::new());
        }
    };
    explanation.stop = explanation.stop.map(|stop| true_stop(stop, why));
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
    let figures =
        has_report.then(|| vec![binary::implicant(&explanation), binary::diagram(&diagram)]);
    conclude(
        explanation.to_json(),
        explanation.to_string(),
        lines.join("\n"),
        figures.unwrap_or_default(),
    )
}
