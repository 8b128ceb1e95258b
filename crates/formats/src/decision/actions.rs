//! Which actions are forbidden: by `never` and `policy`, or by ProVe's conditions and mode.

use std::collections::BTreeMap;

use super::{Rule, check_output};
use crate::yaml::{Fields, Node, Parsed};

/// The best forbidden action must be strictly worse than the best of its rivals.
pub(super) struct Contest {
    pub rule: Rule,
    /// `None` stands for all other outputs.
    pub rivals: Option<Vec<usize>>,
}

pub(super) fn contest(
    fields: &Fields,
    outputs: Option<usize>,
    warnings: &mut Vec<String>,
) -> Parsed<Option<Contest>> {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| fields.get(key).and(fields.key(key)));
    let ours = first_of(&["never", "policy"]).or(fields.key("never"));
    let proves = first_of(&["condition_a", "condition_b", "property_mode"]);
    match (ours, proves) {
        (Some(ours), Some(proves)) => Err(ours.fault(
            format!("{} cannot be combined with {}", ours.shown(), proves.shown()),
            "use either `never` and `policy`, or `condition_a`, `condition_b` and `property_mode`",
        )),
        (Some(_), None) => never(fields, outputs).map(Some),
        (None, None) if fields.key("condition_a").or(fields.key("condition_b")).is_none() => {
            Ok(None)
        }
        (None, _) => conditions(fields, outputs, warnings).map(Some),
    }
}

fn never(fields: &Fields, outputs: Option<usize>) -> Parsed<Contest> {
    let forbidden: Vec<usize> = actions(fields, "never", outputs)?.into_keys().collect();
    if let Some(list) = fields.get("never").filter(|_| Some(forbidden.len()) == outputs) {
        let remedy = "leave at least one action out of `never`";
        return Err(list.fault("every action is forbidden, so every input violates", remedy));
    }
    // An empty `policy` is an unfinished one, and the wrong default would turn the property over.
    let prefers_lowest = fields.key("policy").is_some()
        && fields.require("policy", "argmax")?.one_of("`policy`", &["argmax", "argmin"])?
            == "argmin";
    Ok(Contest { rule: Rule { forbidden, prefers_lowest }, rivals: None })
}

fn conditions(
    fields: &Fields,
    outputs: Option<usize>,
    warnings: &mut Vec<String>,
) -> Parsed<Contest> {
    let a = actions(fields, "condition_a", outputs)?;
    let b = actions(fields, "condition_b", outputs)?;
    if let Some((action, node)) = b.iter().find(|(action, _)| a.contains_key(action)) {
        let cause = format!("output {action} is in both `condition_a` and `condition_b`");
        return Err(node.fault(cause, "remove it from one of them"));
    }
    let prefers_lowest = is_mode_one(fields, warnings)?;
    let mut unnamed =
        (0..outputs.unwrap_or(0)).filter(|i| !a.contains_key(i) && !b.contains_key(i));
    if let Some(first) = unnamed.next() {
        let subject = match unnamed.count() {
            0 => format!("output {first} is"),
            more => format!("output {first} and {more} more are"),
        };
        warnings.push(format!(
            "{subject} in neither `condition_a` nor `condition_b`, and so not compared"
        ));
    }
    let (forbidden, rivals) = if prefers_lowest { (b, a) } else { (a, b) };
    let rule = Rule { forbidden: forbidden.into_keys().collect(), prefers_lowest };
    Ok(Contest { rule, rivals: Some(rivals.into_keys().collect()) })
}

fn is_mode_one(fields: &Fields, warnings: &mut Vec<String>) -> Parsed<bool> {
    let Some(node) = fields.get("property_mode") else {
        warnings.push(
            "`property_mode` is not set, so it is 1, as in ProVe's code, although ProVe's comments \
             call 0 the default: write `property_mode: 0` for an argmax policy"
                .to_owned(),
        );
        return Ok(true);
    };
    match node.whole("`property_mode`") {
        Ok(mode @ (0 | 1)) => Ok(mode == 1),
        _ => Err(node.mismatch(
            "`property_mode`",
            "0 or 1",
            "write 0 if `condition_a` must never be highest, or 1 if `condition_b` must never be \
             lowest, without quotes",
        )),
    }
}

/// The distinct outputs that a key lists, each with its place.
fn actions<'a>(
    fields: &Fields<'a>,
    key: &str,
    outputs: Option<usize>,
) -> Parsed<BTreeMap<usize, &'a Node>> {
    let list = fields.require(key, "[0, 2]")?;
    let items = list.list(&format!("`{key}`"), "[0] or [0, 2]")?;
    if items.is_empty() {
        return Err(list.fault(format!("`{key}` is empty"), "list at least one output, as in [0]"));
    }
    let what = format!("an action of `{key}`");
    let action = |node: &'a Node| {
        let action = node.whole(&what)?;
        check_output(node, action, outputs).map(|()| (action, node))
    };
    items.iter().map(action).collect()
}
