//! `nnprove count`.

use std::time::Instant;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nnprove_boolean::Counting;
use serde_json::{Map, Value, json};

use super::arguments::Subject;
use super::{Source, read, supervised};
use crate::binary::{count_by, grid, pattern, tie_sentence};
use crate::cli::ANSWERED;
use crate::cli::output::{note, print};
use crate::cli::supervisor::true_stop;
use crate::report::{Figure, Page, binary};
use crate::{BinaryRegion, Count, Error, Failures, Options};

/// The most that a report waits for a diagram.
const DIAGRAM_SECONDS: f64 = 5.0;
const QUERIES: &str = "Questions about the misclassified inputs";

#[derive(Debug, Args)]
pub(in crate::cli) struct Arguments {
    /// For a network: merge equal partial sums, evaluate every input, or whichever is faster
    #[arg(long, value_parser = method_parser(), conflicts_with = "Queries")]
    method: Option<Counting>,
    /// For a network, also count each class; a diagram always does
    #[arg(long)]
    classes: bool,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    queries: Queries,
}

#[derive(Debug, Default, PartialEq, Args)]
#[command(next_help_heading = QUERIES)]
struct Queries {
    /// The chance of failure if each input flips with this chance: one for all, or one for each
    #[arg(long, value_name = "P[,P...]", value_delimiter = ',', allow_hyphen_values = true)]
    flip: Option<Vec<f64>>,
    /// List the first so many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    list: Option<u32>,
    /// Draw so many, each as likely as any other
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    draw: Option<u32>,
    /// Show one that is nearest to the centre
    #[arg(long)]
    nearest: bool,
    /// Show which share of them flips each input, and the values that they all have
    #[arg(long)]
    shared: bool,
}

fn method_parser() -> impl TypedValueParser<Value = Counting> {
    PossibleValuesParser::new(["auto", "merge", "enumerate"]).map(|word| match word.as_str() {
        "merge" => Counting::Merge,
        "enumerate" => Counting::Enumerate,
        _ => Counting::Auto,
    })
}

/// The answers to the queries, in both forms.
#[derive(Default)]
struct Extras {
    text: String,
    json: Map<String, Value>,
}

pub(in crate::cli) fn run(arguments: Arguments, start: Instant) -> Result<u8, Error> {
    let (options, timeout, json) =
        (arguments.subject.resources.options(), arguments.subject.timeout, arguments.subject.json);
    let report = arguments.subject.reporting.prepare(&arguments.subject.paths())?;
    let question = format!(
        "How many inputs of the region does {} misclassify?",
        arguments.subject.file.display()
    ) + &arguments.subject.centre_line();
    let (result, why) = supervised(options.clone(), (start, timeout), false, move |clock| {
        let Arguments { subject, method, classes, queries } = &arguments;
        let (source, region) = read(subject)?;
        let mut compiled = None;
        let (count, extras) = match &source {
            Source::Network(network) if *queries == Queries::default() => (
                count_by(network, &region, method.unwrap_or_default(), *classes, &clock.options())?,
                Extras::default(),
            ),
            Source::Diagram(_) if method.is_some() => {
                return Err(Error::request(
                    "--method is for a network, and this is a diagram",
                    "leave it out",
                ));
            }
            _ => match source.failures(&region, clock)? {
                Ok(failures) => {
                    compiled =
                        Some((Source::Diagram(failures.diagram.clone()), failures.region.clone()));
                    (
                        failures.count(),
                        queries.answer(&failures, clock.options().budget(start).seed)?,
                    )
                }
                Err(stop) => (Count { stop: Some(stop), ..Count::open() }, Extras::default()),
            },
        };
        Ok((count, extras, Some(compiled.unwrap_or((source, region)))))
    })?;
    let (mut count, extras, counted) =
        result.unwrap_or_else(|| (Count::open(), Extras::default(), None));
    (count.stop, count.elapsed) = (count.stop.map(|stop| true_stop(stop, why)), start.elapsed());
    let mut object = count.json();
    extras.json.into_iter().for_each(|(key, value)| object[key] = value);
    let answer = format!("{count}{}", extras.text);
    let printed = print(&if json { format!("{object}\n") } else { answer.clone() });

    let mut lines = Vec::from_iter(counted.as_ref().map(|own| own.1.sentence()));
    lines.extend(count.label.map(|label| {
        format!("An input is misclassified if its class, over the reals, is not {label}.")
    }));
    lines.extend(tie_sentence(count.ties).filter(|_| count.stop.is_none()).map(str::to_owned));
    lines.push(match count.reason() {
        None => format!(
            "Counted exactly in {:.3} s (method: {}).",
            count.elapsed.as_secs_f64(),
            count.method
        ),
        Some(reason) if count.counts.is_empty() => format!("Not finished: {reason}."),
        Some(reason) => format!("Not finished: {reason}. The distances shown are exact."),
    });
    let guarantee = lines.join("\n");
    note(&guarantee);
    if let Some(report) = report {
        let mut figures = Vec::from_iter(binary::by_distance(&count));
        if let Some((source, region)) = counted.filter(|_| count.stop.is_none()) {
            let left = timeout.map_or(f64::INFINITY, |all| all - start.elapsed().as_secs_f64());
            figures.extend(diagram_figures(
                source,
                region,
                options,
                left.clamp(0.0, DIAGRAM_SECONDS),
            ));
        }
        report.write(Page {
            title: "Count of failures",
            meaning: None,
            question,
            answer,
            guarantee,
            figures,
        })?;
    }
    printed.map(|()| ANSWERED)
}

/// They need a diagram, which may cost far more than the count. So they have a run of their own.
fn diagram_figures(
    source: Source,
    region: BinaryRegion,
    options: Options,
    seconds: f64,
) -> Vec<Figure> {
    let drawn = supervised(options, (Instant::now(), Some(seconds)), false, move |clock| {
        let failures = source.failures(&region, clock)?.ok();
        Ok(failures.map(|own| vec![binary::shares(&own), binary::diagram(&own.diagram)]))
    });
    let why = "the diagram was not ready in time; run `nnprove compile`, and count its diagram";
    drawn.ok().and_then(|own| own.0?).unwrap_or_else(|| vec![Figure::missing(binary::SHARES, why)])
}

impl Queries {
    fn answer(&self, failures: &Failures, seed: u64) -> Result<Extras, Error> {
        let (mut extras, row) = (Extras::default(), failures.diagram.header.row);
        if let Some(flip) = &self.flip {
            let (lower, upper) = failures.probability(flip)?;
            extras.text += &format!(
                "chance of failure: {lower:e} within the region, and at most {upper:e} in all\n"
            );
            extras.json.insert("probability".to_owned(), json!({ "lower": lower, "upper": upper }));
        }
        if self.nearest {
            let nearest = extras.describe("nearest", failures, failures.nearest().into_iter());
            extras.json.insert("nearest".to_owned(), nearest.into_iter().next().into());
        }
        if let Some(count) = self.list {
            let listed = extras.describe("listed", failures, failures.list().take(count as usize));
            extras.json.insert("listed".to_owned(), listed.into());
        }
        if let Some(count) = self.draw {
            let drawn =
                extras.describe("drawn", failures, failures.sample(seed).take(count as usize));
            extras.json.insert("drawn".to_owned(), drawn.into());
        }
        if self.shared {
            let (shares, common): (Vec<f64>, Vec<Option<f64>>) =
                failures.shared().into_iter().unzip();
            extras.text += &format!(
                "percent that flip each input:\n{}",
                grid(shares.iter().map(|share| format!("{:3.0}", 100.0 * share)), row)
            );
            extras.text += &format!(
                "common to all (# is 1, o is the lower value):\n{}",
                pattern(&common, row)
            );
            extras.json.extend([
                ("flip_shares".to_owned(), shares.into()),
                ("common".to_owned(), common.into()),
            ]);
        }
        Ok(extras)
    }
}

impl Extras {
    /// Adds a line for each input, and returns their JSON.
    fn describe(
        &mut self,
        heading: &str,
        failures: &Failures,
        inputs: impl Iterator<Item = Vec<f64>>,
    ) -> Vec<Value> {
        let centre = failures.region.coding.decode(&failures.region.inner.centre);
        let describe = |input: Vec<f64>| {
            let (flips, class) = (
                Vec::from_iter((0..input.len()).filter(|&i| input[i] != centre[i])),
                failures.class_of(&input),
            );
            self.text += &format!(
                "{heading}: class {} with the flips {flips:?}\n",
                class.unwrap_or_default()
            );
            json!({ "class": class, "flips": flips })
        };
        inputs.map(describe).collect()
    }
}
