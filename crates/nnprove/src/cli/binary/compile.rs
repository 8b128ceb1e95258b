//! `nnprove compile`.

use std::path::PathBuf;
use std::time::Instant;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args};
use nnprove_core::Stop;

use super::arguments::Subject;
use super::{Clock, Source, read, supervised};
use crate::binary::{stop_words, tie_sentence};
use crate::cli::ANSWERED;
use crate::cli::output::{OutputFile, note, print};
use crate::cli::supervisor::true_stop;
use crate::report::{Page, binary};
use crate::wording::count;
use crate::{Compilation, Compiled, Diagram, Error, Options, Oracle};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("outputs").required(true).multiple(true))]
pub(in crate::cli) struct Arguments {
    /// Build the diagram from the gates, or learn it from queries as the paper does
    #[arg(long, default_value = "direct", value_parser = ["direct", "learn"])]
    method: String,
    /// What answers the learner's equivalence queries [default: exact while it fits in memory, then sat]
    #[arg(long, value_parser = oracle_parser())]
    oracle: Option<Oracle>,
    /// Go on from this diagram of a smaller radius; it may also be the output
    #[arg(long, value_name = "DIAGRAM")]
    from: Option<PathBuf>,
    /// The diagram, with its region
    #[arg(short, long, value_name = "DIAGRAM", group = "outputs")]
    output: Option<PathBuf>,
    /// Write the decisions for Graphviz
    #[arg(long, value_name = "FILE", group = "outputs")]
    dot: Option<PathBuf>,
    /// Write the members of each class as DDDMP
    #[arg(long, value_name = "FILE", group = "outputs")]
    dddmp: Option<PathBuf>,
    /// Write the misclassified members as DIMACS
    #[arg(long, value_name = "FILE", group = "outputs")]
    dimacs: Option<PathBuf>,
    /// Write the region as DIMACS
    #[arg(long, value_name = "FILE", group = "outputs")]
    region_dimacs: Option<PathBuf>,
    #[command(flatten)]
    subject: Subject,
}

fn oracle_parser() -> impl TypedValueParser<Value = Oracle> {
    PossibleValuesParser::new(["exact", "sat"])
        .map(|word| if word == "sat" { Oracle::Sat } else { Oracle::Exact })
}

/// It comes after a timeout too, but it can be long, so Ctrl-C and the memory limit still end it.
fn dddmp_of(diagram: Diagram, options: Options) -> Result<String, Error> {
    let job = move |clock: &Clock| diagram.to_dddmp(&clock.options());
    let (text, why) = supervised(options, (Instant::now(), None), false, job)?;
    let remedy = || stop_words(why.unwrap_or(Stop::Cancelled));
    text.ok_or_else(|| Error::request("the DDDMP export was not finished", &remedy()))
}

pub(in crate::cli) fn run(arguments: Arguments, start: Instant) -> Result<u8, Error> {
    let Arguments { method, oracle, from, output, dot, dddmp, dimacs, region_dimacs, subject } =
        arguments;
    let mut settings = match (method.as_str(), oracle) {
        ("learn", oracle) => Compilation::default().learn(oracle.unwrap_or(Oracle::Auto)),
        (_, None) => Compilation::default(),
        (_, Some(_)) => {
            return Err(Error::request(
                "--oracle is for --method learn",
                "add that option, or leave this one out",
            ));
        }
    };
    let (mut files, mut taken) = (Vec::new(), subject.paths());
    let paths = [output, dot, dddmp, dimacs, region_dimacs];
    for path in &paths {
        files.push(path.as_ref().map(|path| OutputFile::prepare(path, &taken)).transpose()?);
        if let Some(path) = path.as_deref().filter(|path| taken.contains(path)) {
            return Err(Error::request(
                &format!("{} is named twice", path.display()),
                "give each output its own file",
            ));
        }
        taken.extend(path.iter().chain(&from).map(PathBuf::as_path));
    }
    let report = subject.reporting.prepare(&taken)?;
    let question = format!(
        "Which class does {} give to each input of the region?{}",
        subject.file.display(),
        subject.centre_line()
    );
    let (options, timeout, json) = (subject.resources.options(), subject.timeout, subject.json);
    let (result, why) =
        supervised(options.clone(), (start, timeout), true, move |clock| match read(&subject)? {
            (Source::Network(network), region) => {
                if let Some(path) = from {
                    settings = settings.start_from(&Diagram::read(path)?);
                }
                crate::compile(&network, &region, &settings, &clock.options())
            }
            (Source::Diagram(diagram), _) if from.is_some() => Err(diagram.refuse(
                "--from needs the network",
                "name the network first, and the diagram after --from",
            )),
            (Source::Diagram(diagram), region) => Ok(diagram
                .narrowed(&region, &clock.options().budget(Instant::now()))?
                .map_or_else(Compiled::stopped, Compiled::of)),
        })?;
    let mut compiled = result.unwrap_or_else(|| Compiled::stopped(Stop::Cancelled));
    compiled.stop = compiled.stop.map(|stop| true_stop(stop, why));

    let (mut lines, mut written) = (Vec::new(), Ok(()));
    if let Some(diagram) = compiled.diagram() {
        let texts: [&dyn Fn() -> Result<String, Error>; 5] = [
            &|| Ok(diagram.to_json() + "\n"),
            &|| Ok(diagram.to_dot()),
            &|| dddmp_of(diagram.clone(), options.clone()),
            &|| Ok(diagram.to_dimacs()),
            &|| Ok(diagram.region().to_dimacs()),
        ];
        // A file that cannot be written does not cost the others.
        for (file, text) in files.iter().zip(texts) {
            written = written.and(file.as_ref().map_or(Ok(()), |file| file.write(text()?)));
        }
        lines.push(diagram.region().sentence());
        lines.extend(tie_sentence(diagram.header.ties).map(str::to_owned));
        lines.push(format!(
            "Wrote a diagram of {} in {:.3} s.",
            count(diagram.node_count(), "node"),
            start.elapsed().as_secs_f64()
        ));
    }
    lines.extend(compiled.reason().map(|reason| match compiled.diagram() {
        Some(diagram) => format!(
            "The largest radius finished is {}: {reason}. Go on from it with --from.",
            diagram.radius()
        ),
        None => format!("No radius was finished, and nothing was written: {reason}."),
    }));
    let stages = compiled.stages.iter().map(|stage| {
        format!(
            "radius {}: {} after {:.3} s\n",
            stage.radius,
            count(stage.nodes, "node"),
            stage.elapsed.as_secs_f64()
        )
    });
    let (answer, summary): (String, _) = (stages.collect(), lines.join("\n"));
    let printed = print(&if json { compiled.to_json() + "\n" } else { answer.clone() });
    let reported = report.map(|report| {
        let diagram = compiled.diagram().map(binary::diagram);
        let guarantee =
            "A diagram gives each member of its region the network's class, over the reals.";
        report.write(Page {
            title: "Decision diagram",
            meaning: None,
            question,
            answer,
            guarantee: format!("{guarantee}\n{summary}"),
            figures: diagram.into_iter().chain(binary::growth(&compiled)).collect(),
        })
    });
    printed.and(written)?;
    note(&summary);
    reported.transpose()?;
    Ok(ANSWERED)
}
