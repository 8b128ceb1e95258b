//! Says what a property asks, in plain sentences.

use nnprove_core::exact;

use super::Statement;
use super::actions::Contest;
use super::limits::OutputRange;

pub(super) fn sentences(statement: &Statement) -> Vec<String> {
    let Statement { region, contest, output_ranges, settings, warnings } = statement;
    let name = settings.name.as_ref().map_or(String::new(), |name| format!(" named {name:?}"));
    let free = region.iter().filter(|[low, high]| low < high).count();
    let (count, fixed) = (region.len(), region.len() - free);
    let inputs = if count == 1 { "input" } else { "inputs" };
    let mut sentences = vec![format!(
        "A YAML property{name} over a box of {count} {inputs}: {free} free and {fixed} fixed."
    )];
    sentences.extend(contest.iter().map(forbids));
    sentences.extend(output_ranges.iter().map(limits));
    sentences.extend(warnings.iter().map(|warning| format!("Warning: {warning}.")));
    sentences
}

fn forbids(Contest { rule, rivals }: &Contest) -> String {
    let good = if rule.prefers_lowest { "low" } else { "high" };
    let forbidden = listed(&rule.forbidden, "or");
    let rivals = match rivals.as_deref() {
        None => "every other output".to_owned(),
        Some([only]) => format!("output {only}"),
        Some(rivals) => format!("each of outputs {}", listed(rivals, "and")),
    };
    format!("It is a violation if output {forbidden} is at least as {good} as {rivals}.")
}

fn listed(outputs: &[usize], conjunction: &str) -> String {
    let numbers: Vec<String> = outputs.iter().map(usize::to_string).collect();
    match &numbers[..] {
        [rest @ .., last] if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => numbers.concat(),
    }
}

fn limits(OutputRange { output, ends }: &OutputRange) -> String {
    let words = ["at least", "at most"].into_iter().zip(ends);
    let limits =
        words.filter_map(|(word, end)| Some(format!("{word} {:?}", exact::nearest(end.as_ref()?))));
    format!("Output {output} must be {}.", limits.collect::<Vec<_>>().join(" and "))
}
