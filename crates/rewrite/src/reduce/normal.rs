//! Constant propagation, and the two normal forms of a formula.

use nnprove_core::{Atom, AtomId, Conjunction, Formula, Rational, Relation, Variable};

use crate::Refusal;

/// A normal form mentions no more atoms than this.
const MOST_MENTIONS: usize = 1 << 20;

/// The way in which a flat formula combines its atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormalForm {
    /// A disjunction of conjunctions, beside the atoms that all of them share.
    Disjunctive,
    /// A conjunction of disjunctions.
    Conjunctive,
}

type Lists = Vec<Vec<AtomId>>;

/// The atom with known values in place of their variables, or its truth if none is left.
fn substitute(atom: &Atom, known: &impl Fn(Variable) -> Option<Rational>) -> Result<Atom, bool> {
    let mut rest = Atom { terms: Vec::new(), ..atom.clone() };
    for (variable, factor) in &atom.terms {
        match known(*variable) {
            Some(value) => rest.constant += value * factor,
            None => rest.terms.push((*variable, factor.clone())),
        }
    }
    if rest.terms.is_empty() { Err(rest.holds(|_| Rational::ZERO)) } else { Ok(rest) }
}

/// Puts the values that the formula fixes into its other atoms, and folds those that become constant.
pub fn propagate_constants(formula: &Formula) -> Formula {
    let bound = |id: &AtomId| match formula.atom(*id) {
        Atom { terms, constant, relation } if terms.len() == 1 && !relation.is_strict() => {
            Some((terms[0].0, -constant / &terms[0].1, terms[0].1 > Rational::ZERO))
        }
        _ => None,
    };
    let mut bounds: Vec<_> = formula.root.atoms.iter().filter_map(bound).collect();
    bounds.sort_unstable();
    let meets = |pair: &&[(Variable, Rational, bool); 2]| {
        (pair[0].0, &pair[0].1) == (pair[1].0, &pair[1].1) && pair[0].2 != pair[1].2
    };
    let fixed: Vec<_> = bounds.array_windows().filter(meets).map(|pair| &pair[0]).collect();
    let known = |variable| {
        let found = fixed.binary_search_by_key(&variable, |own| own.0).ok()?;
        Some(fixed[found].1.clone())
    };
    // The bounds themselves must stay.
    let reduce = |atom: &Atom| {
        if atom.terms.len() == 1 { Ok(atom.clone()) } else { substitute(atom, &known) }
    };
    let reduced: Vec<_> = formula.atoms.iter().map(reduce).collect();
    let root = fold(&formula.root, &|id| reduced[id.index()].as_ref().err().copied());
    let atoms =
        reduced.into_iter().zip(&formula.atoms).map(|(new, old)| new.unwrap_or(old.clone()));
    Formula { atoms: atoms.collect(), root: root.unwrap_or(Conjunction::any([])) }
}

/// Without the atoms whose truth is known, or `None` if it is false.
fn fold(conjunction: &Conjunction, truth: &impl Fn(AtomId) -> Option<bool>) -> Option<Conjunction> {
    let mut folded = Conjunction::default();
    for &id in &conjunction.atoms {
        match truth(id) {
            None => folded.atoms.push(id),
            Some(holds) => holds.then_some(())?,
        }
    }
    for choice in &conjunction.choices {
        let branches: Vec<_> = choice.iter().filter_map(|branch| fold(branch, truth)).collect();
        branches.first()?;
        if !branches.contains(&Conjunction::default()) {
            folded.and(Conjunction::any(branches));
        }
    }
    Some(folded)
}

/// An equivalent formula in a normal form, over the same atoms.
pub fn normal_form(root: &Conjunction, form: NormalForm) -> Result<Conjunction, Refusal> {
    let rest = Conjunction { atoms: Vec::new(), choices: root.choices.clone() };
    let (mut flat, lists) =
        (Conjunction { choices: Vec::new(), ..root.clone() }, expand(&rest, form)?);
    let all = |atoms| Conjunction { atoms, choices: Vec::new() };
    let any = |atoms: Vec<_>| Conjunction::any(atoms.into_iter().map(Conjunction::of));
    match form {
        NormalForm::Disjunctive => flat.and(Conjunction::any(lists.into_iter().map(all))),
        NormalForm::Conjunctive => lists.into_iter().for_each(|clause| flat.and(any(clause))),
    }
    Ok(flat)
}

/// The conjunctions of which one must hold, given some values. One that is true has an atom without terms.
pub(super) fn disjuncts(
    formula: &Formula,
    root: &Conjunction,
    known: impl Fn(Variable) -> Option<Rational>,
) -> Result<Vec<Vec<Atom>>, Refusal> {
    let truth = Atom { terms: Vec::new(), constant: Rational::NEG_ONE, relation: Relation::AtMost };
    let reduce = |ids: Vec<AtomId>| {
        let atoms = ids.into_iter().map(|id| substitute(formula.atom(id), &known));
        let open: Vec<_> =
            atoms.filter(|atom| *atom != Err(true)).collect::<Result<_, _>>().ok()?;
        Some(if open.is_empty() { vec![truth.clone()] } else { tightest(open) })
    };
    Ok(expand(root, NormalForm::Disjunctive)?.into_iter().filter_map(reduce).collect())
}

/// Without the bounds on one variable that another implies. Marabou keeps only the last.
fn tightest(mut atoms: Vec<Atom>) -> Vec<Atom> {
    let bound = |atom: &Atom| match &atom.terms[..] {
        [(variable, factor)] => {
            let slack = -&atom.constant / factor.clone().max(-factor);
            Some(((*variable, *factor > Rational::ZERO), slack, !atom.relation.is_strict()))
        }
        _ => None,
    };
    atoms.sort_by_cached_key(bound);
    atoms.dedup_by(|next, kept| bound(next).zip(bound(kept)).is_some_and(|(a, b)| a.0 == b.0));
    atoms
}

fn expand(conjunction: &Conjunction, form: NormalForm) -> Result<Lists, Refusal> {
    let [and, or] =
        if form == NormalForm::Disjunctive { [product, union] } else { [union, product] };
    let mut parts: Vec<Lists> = conjunction.atoms.iter().map(|&id| vec![vec![id]]).collect();
    for choice in &conjunction.choices {
        parts.push(or(choice
            .iter()
            .map(|branch| expand(branch, form))
            .collect::<Result<_, _>>()?)?);
    }
    and(parts)
}

fn mentions(lists: &Lists) -> usize {
    lists.iter().map(|list| list.len().max(1)).sum()
}

fn within_limit(mentions: usize) -> Result<(), Refusal> {
    let cause = "the property's `and` and `or` multiply out to over a million comparisons";
    if mentions > MOST_MENTIONS { Err(Refusal::new(cause)) } else { Ok(()) }
}

fn union(parts: Vec<Lists>) -> Result<Lists, Refusal> {
    within_limit(parts.iter().map(mentions).sum())?;
    Ok(parts.concat())
}

/// Every way to join one list of each part.
fn product(parts: Vec<Lists>) -> Result<Lists, Refusal> {
    let mut joined = vec![Vec::new()];
    for part in parts {
        within_limit(mentions(&joined) * part.len() + mentions(&part) * joined.len())?;
        if let [only] = &part[..] {
            joined.iter_mut().for_each(|list| list.extend(only));
            continue;
        }
        let with = |list: &Vec<AtomId>| {
            part.iter().map(|more| [&list[..], more].concat()).collect::<Vec<_>>()
        };
        joined = joined.iter().flat_map(with).collect();
    }
    Ok(joined)
}
