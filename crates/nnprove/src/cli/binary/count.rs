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
use crate::{Count, Error, Failures};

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
    let (result, why) = supervised(options, (start, timeout), false, move |clock| {
        let Arguments { subject, method, classes, queries } = &arguments;
        let (source, region) = read(subject)?;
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
                Ok(failures) => (
                    failures.count(),
                    queries.answer(&failures, clock.options().budget(start).seed)?,
                ),
                Err(stop) => (Count { stop: Some(stop), ..Count::open() }, Extras::default()),
            },
        };
        Ok((count, extras, Some(region.sentence())))
    })?;
    let (mut count, extras, region) =
        result.unwrap_or_else(|| (Count::open(), Extras::default(), None));
    (count.stop, count.elapsed) = (count.stop.map(|stop| true_stop(stop, why)), start.elapsed());
    let mut object = count.json();
    extras.json.into_iter().for_each(|(key, value)| object[key] = value);
    print(&if json { format!("{object}\n") } else { format!("{count}{}", extras.text) })?;

    let mut lines = Vec::from_iter(region);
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
    note(&lines.join("\n"));
    Ok(ANSWERED)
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
