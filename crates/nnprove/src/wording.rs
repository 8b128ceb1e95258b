//! Reasons, warnings and lists in plain words.

use nnprove_core::{Atom, Conjunction, Formula, Rational, Reason, Stop, Warning, exact};

/// A list in a sentence shows this many items.
const SHOWN: usize = 8;

pub(crate) fn reason(reason: &Reason) -> String {
    match reason {
        Reason::Stopped(Stop::Deadline) => {
            "the time ran out; allow more with --timeout, or narrow the region".to_owned()
        }
        Reason::Stopped(Stop::Cancelled) => "the run was interrupted; let it run longer".to_owned(),
        Reason::Stopped(Stop::Memory) => {
            "the memory limit was reached; allow more with --memory, or use fewer --threads"
                .to_owned()
        }
        Reason::Unbounded(inputs) => format!(
            "no witness was found, and a proof needs a lower and an upper bound on {}; \
             assert them in the property",
            list(inputs.iter().map(|input| format!("X_{input}")))
        ),
        Reason::RealOnly(at) => format!(
            "only real arithmetic violates the property, at {}: no input was found that also does \
             in the model's floats; check the model's rounding there",
            point(at)
        ),
        Reason::Tie(at) => format!(
            "near {} the unsafe condition is within rounding error of holding, but no witness \
             replays; give the property a small margin",
            point(at)
        ),
        Reason::Overflow => "the network's values exceed 1e100 in the region, too large to bound; \
             narrow the region or rescale the network"
            .to_owned(),
        Reason::FloatOverflow => {
            "intervals cannot show that the model's floats stay finite and in \
             every function's domain; narrow the region, or ask for --arithmetic real"
                .to_owned()
        }
        Reason::Domain(function) => format!(
            "{} in the region, where the network would be undefined; narrow the region, or guard \
             that value in the model",
            domain_fault(function)
        ),
        Reason::Loose => "the bounds are too loose, and no neuron is left to split; try --engine \
             input-split, or narrow the region"
            .to_owned(),
        Reason::OffGrid => {
            "no witness was found on the grid, but the property may fail between its \
             points; try --engine input-split"
                .to_owned()
        }
        Reason::Outside(sentence) | Reason::Cluster(sentence) => sentence.clone(),
        Reason::NoWitnessFound => {
            "the attack found no witness, and it cannot prove; try --engine auto".to_owned()
        }
    }
}

/// In the model's own terms: a Div is analysed as a Reciprocal, which the user may not have.
fn domain_fault(function: &str) -> String {
    match function {
        "Reciprocal" => "a divisor (of a Div, a Reciprocal or a normalisation) may be zero".into(),
        "Log" => "the argument of a Log may be zero or negative".into(),
        "Sqrt" => "the argument of a Sqrt may be negative".into(),
        "Power" => "the base of a Pow may leave its domain".into(),
        other => format!("the argument of a {other} may leave its domain"),
    }
}

pub(crate) fn warning(warning: &Warning) -> String {
    match warning {
        Warning::Vacuous => "the proof is vacuous: the region is empty or holds no point of a \
             --grid, or the assertions contradict each other whatever the network computes"
            .to_owned(),
        Warning::FloatOnly(at) => format!(
            "the model's floats violate the property at {}, although real arithmetic does not",
            point(at)
        ),
        Warning::FragileWitness => "the witness is within rounding error of the boundary or of a \
             step's threshold, so a runtime that sums in another order may miss it"
            .to_owned(),
    }
}

pub(crate) fn point(values: &[f64]) -> String {
    format!("X = ({})", list(values.iter().map(|value| format!("{value:?}"))))
}

/// The file of a centre, and which of its samples it is.
#[cfg(feature = "cli")]
pub(crate) fn centre_in_words(path: &std::path::Path, sample: Option<usize>) -> String {
    let file = path.display();
    sample.map_or(file.to_string(), |sample| format!("sample {sample} of {file}"))
}

/// The first few items, and how many more there are.
pub(crate) fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// A number with its noun, such as `1 input` or `3 boxes`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('x') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// The atom with its negative terms moved to the right.
pub(crate) fn comparison<V: Copy>(atom: &Atom<V>, name: impl Fn(V) -> String) -> String {
    let side = |sign: f64| {
        let terms = atom.terms.iter().filter_map(|(variable, factor)| {
            let name = name(*variable);
            match sign * exact::nearest(factor) {
                1.0 => Some(name),
                factor => (factor > 0.0).then(|| format!("{factor:?} {name}")),
            }
        });
        join(terms, " + ")
    };
    let (left, right, constant) = (side(1.0), side(-1.0), exact::nearest(&atom.constant));
    let equal = if atom.relation.is_strict() { "" } else { "=" };
    match (left.is_empty(), right.is_empty()) {
        (true, true) => format!("{constant:?} <{equal} 0"),
        (true, false) => format!("{right} >{equal} {constant:?}"),
        (false, true) => format!("{left} <{equal} {:?}", 0.0 - constant),
        _ if atom.constant == Rational::ZERO => format!("{left} <{equal} {right}"),
        _ if constant > 0.0 => format!("{left} + {constant:?} <{equal} {right}"),
        _ => format!("{left} <{equal} {right} + {:?}", -constant),
    }
}

/// Choices below a `depth` of two are left out.
pub(crate) fn condition<V: Copy>(
    formula: &Formula<V>,
    conjunction: &Conjunction,
    name: &dyn Fn(V) -> String,
    depth: usize,
) -> String {
    let atoms = conjunction.atoms.iter().map(|&id| comparison(formula.atom(id), name));
    let choices = conjunction.choices.iter().map(|choice| match depth {
        0 | 1 => format!(
            "({})",
            join(choice.iter().map(|b| condition(formula, b, name, depth + 1)), " or ")
        ),
        _ => "(...)".to_owned(),
    });
    let text = join(atoms.chain(choices), " and ");
    if text.is_empty() { "it exists: nothing more is asserted".to_owned() } else { text }
}

/// Fifteen digits undo the outward rounding of any decimal that a person wrote.
pub(crate) fn as_written(end: f64) -> f64 {
    format!("{end:.14e}").parse().unwrap_or(end)
}

/// The first few parts, and an ellipsis for the rest.
pub(crate) fn join(parts: impl Iterator<Item = String>, joint: &str) -> String {
    let mut parts: Vec<String> = parts.take(SHOWN + 1).collect();
    parts.iter_mut().skip(SHOWN).for_each(|part| *part = "...".to_owned());
    parts.join(joint)
}
