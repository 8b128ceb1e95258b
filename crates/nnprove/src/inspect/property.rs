//! The description of a property. With no network at hand, its names tell which are the inputs.

use nnprove_core::{Atom, Case, ElementType, Formula, cases};
use nnprove_formats::vnnlib::Query;
use serde_json::json;

use super::Description;
use crate::wording::{as_written, condition, count, list};

/// How many boxes, ranges in a box, and alternatives are spelled out.
const SHOWN: usize = 8;

pub(super) fn describe(mut query: Query) -> Description {
    query.formula.atoms.iter_mut().for_each(Atom::normalise);
    let names: Vec<&str> = query.declarations.iter().map(|declared| &declared.name[..]).collect();
    let input_stem = if names.iter().any(|name| stem(name) == "X") {
        Some("X")
    } else {
        names.first().map(|n| stem(n))
    };
    let (inputs, outputs): (Vec<u32>, Vec<u32>) =
        (0..names.len() as u32).partition(|&own| Some(stem(names[own as usize])) == input_stem);
    let lines = vec![format!(
        "A VNN-LIB property over {} and {}.",
        count(inputs.len(), "input"),
        count(outputs.len(), "output")
    )];
    let json = json!({ "kind": "property", "inputs": inputs.len(), "outputs": outputs.len() });
    let name = &|variable: u32| names[variable as usize].to_owned();
    Speaker { formula: &query.formula, name, inputs: &inputs }.extend(Description { lines, json })
}

fn stem(name: &str) -> &str {
    let generic = name.split_once('_').filter(|parts| matches!(parts.0, "X" | "Y"));
    generic.or(name.rsplit_once('_')).map_or(name, |parts| parts.0)
}

fn more(total: usize, indent: &str, noun: &str) -> Option<String> {
    (total > SHOWN)
        .then(|| format!("{indent}... and {}", count(total - SHOWN, &format!("more {noun}"))))
}

/// Puts a normalised formula into words.
pub(super) struct Speaker<'a> {
    pub formula: &'a Formula<u32>,
    pub name: &'a dyn Fn(u32) -> String,
    /// In ascending order.
    pub inputs: &'a [u32],
}

impl Speaker<'_> {
    /// Adds the region and the condition.
    pub fn extend(&self, Description { mut lines, mut json }: Description) -> Description {
        let position = |variable: u32| self.inputs.binary_search(&variable).ok();
        let cases =
            cases::split(self.formula, &vec![ElementType::F64; self.inputs.len()], position);
        lines.push(match cases.len() {
            0 => "Its region is empty or its assertions contradict each other: a proof is vacuous."
                .to_owned(),
            boxes => format!("Its region is {}.", count(boxes, "box")),
        });
        for (number, case) in (1..).zip(&cases).take(SHOWN) {
            self.describe_case(number, case, &mut lines);
        }
        lines.extend(more(cases.len(), "", "box"));
        lines.push(
            "The condition is read as the unsafe one, unless `--asserts safe` is given.".to_owned(),
        );
        json["boxes"] = cases.len().into();
        json["disjuncts"] = cases.iter().map(|case| case.disjuncts.len()).sum::<usize>().into();
        Description { lines, json }
    }

    fn describe_case(&self, number: usize, case: &Case, lines: &mut Vec<String>) {
        let name = |input: usize| (self.name)(self.inputs[input]);
        let (fixed, free): (Vec<usize>, Vec<usize>) = (0..self.inputs.len())
            .partition(|&input| case.region[input].upper <= case.region[input].lower.next_up());
        let ranging = count(free.len(), "free input");
        lines.push(match fixed.len() {
            0 => format!("Box {number} has {ranging}:"),
            fixed => format!("Box {number} has {ranging} and {}:", count(fixed, "fixed input")),
        });
        for &input in free.iter().chain(&fixed).take(SHOWN) {
            let [lower, upper] =
                [case.region[input].lower, case.region[input].upper].map(as_written);
            lines.push(match (lower.is_finite(), upper.is_finite()) {
                _ if lower == upper => format!("    {} is {lower:?}", name(input)),
                (true, true) => format!("    {} from {lower:?} to {upper:?}", name(input)),
                (true, false) => format!("    {} from {lower:?}, with no upper bound", name(input)),
                (false, true) => {
                    format!("    {} up to {upper:?}, with no lower bound", name(input))
                }
                (false, false) => format!("    {} has no bounds", name(input)),
            });
        }
        lines.extend(more(self.inputs.len(), "    ", "input"));
        let unbounded: Vec<_> = case.unbounded_inputs().collect();
        if !unbounded.is_empty() {
            lines.push(format!(
                "  A proof may need bounds on {}.",
                list(unbounded.into_iter().map(name))
            ));
        }
        lines.push("  An input in it is unsafe if".to_owned());
        for (position, disjunct) in case.disjuncts.iter().enumerate().take(SHOWN) {
            let joint = if position == 0 { "" } else { "or " };
            lines.push(format!("    {joint}{}", condition(self.formula, disjunct, self.name, 0)));
        }
        lines.extend(more(case.disjuncts.len(), "    ", "alternative"));
    }
}
