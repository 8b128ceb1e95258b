//! Rewrites a formula into an exactly equivalent one that compares logits.
//!
//! Softmax and increasing functions keep the order of their arguments, and ArgMax only reports it.
//! Comparing the arguments needs no relaxation, and stays decidable where the results saturate.

mod order;
mod origin;
mod winners;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::origin::Origins;
use self::winners::{Condition, Winners};
use crate::{Atom, AtomId, Choice, Conjunction, Formula, Graph, Op, Rational, Relation, Variable};

/// The rewritten root of a formula with normalised atoms, or `None` if nothing changes. It mentions
/// no result of an ArgMax. Its new atoms are appended to the formula's. Rounding makes ties, so
/// `in_floats` nothing but an ArgMax is looked through.
pub(crate) fn rewrite(
    graph: &Graph,
    formula: &mut Formula,
    in_floats: bool,
) -> Option<Conjunction> {
    let origins = Origins::new(graph, in_floats);
    if !formula.atoms.iter().any(|atom| origins.may_rewrite(atom)) {
        return None;
    }
    let mut rewriter = Rewriter {
        graph,
        in_floats,
        origins,
        parsed: vec![None; formula.atoms.len()],
        atoms: &mut formula.atoms,
        derived: FxHashMap::default(),
        choices: FxHashMap::default(),
        expansions: FxHashMap::default(),
    };
    let root = rewriter.conjunction(&formula.root)?;
    Some(rewriter.expand(root))
}

/// Whether [`rewrite`] may not hold in floats.
pub(crate) fn may_round_labels(graph: &Graph) -> bool {
    Origins::new(graph, true).may_round_labels()
}

type AtomKey = (Vec<(Variable, Rational)>, Rational, Relation);

/// Each table remembers a result, since a formula may mention one part millions of times.
/// A result of `None` means that the part stays as it is.
struct Rewriter<'a> {
    graph: &'a Graph,
    in_floats: bool,
    origins: Origins<'a>,
    atoms: &'a mut Vec<Atom>,
    parsed: Vec<Option<Option<Arc<Condition>>>>,
    derived: FxHashMap<AtomKey, Condition>,
    choices: FxHashMap<*const Conjunction, Option<Condition>>,
    expansions: FxHashMap<Winners, Conjunction>,
}

impl Rewriter<'_> {
    fn conjunction(&mut self, conjunction: &Conjunction) -> Option<Condition> {
        let (mut all, mut has_changed) = (Condition::default(), false);
        for &id in &conjunction.atoms {
            match self.parsed_atom(id) {
                Some(condition) => {
                    all.and(&condition);
                    has_changed = true;
                }
                None => all.rest.atoms.push(id),
            }
        }
        for choice in &conjunction.choices {
            match self.choice(choice) {
                Some(condition) => {
                    all.and(&condition);
                    has_changed = true;
                }
                None => all.rest.choices.push(choice.clone()),
            }
        }
        has_changed.then_some(all)
    }

    fn choice(&mut self, choice: &Choice) -> Option<Condition> {
        let is_shared = Arc::strong_count(choice) > 1;
        if is_shared && let Some(known) = self.choices.get(&choice.as_ptr()) {
            return known.clone();
        }
        let branches: Vec<_> = choice.iter().map(|branch| self.conjunction(branch)).collect();
        let result = branches.iter().any(Option::is_some).then(|| {
            let pairs = branches.into_iter().zip(choice.iter());
            self.any(pairs.map(|(new, old)| new.unwrap_or_else(|| old.clone().into())).collect())
        });
        if is_shared {
            self.choices.insert(choice.as_ptr(), result.clone());
        }
        result
    }

    /// Branches that only name winners of one row merge, so "not this label" is one set.
    fn any(&mut self, branches: Vec<Condition>) -> Condition {
        let (mut sets, mut others) = (Vec::<Winners>::new(), Vec::new());
        for branch in branches {
            match branch.only_winners() {
                Some(winners) => winners.merge_into(&mut sets, |a, b| a || b),
                None => others.push(self.expand(branch)),
            }
        }
        if others.is_empty() && sets.len() == 1 {
            return Condition { winners: sets, rest: Conjunction::default() };
        }
        others.extend(sets.into_iter().map(|winners| self.expand_winners(winners)));
        disjunction(others).into()
    }

    fn parsed_atom(&mut self, id: AtomId) -> Option<Arc<Condition>> {
        if let Some(known) = &self.parsed[id.index()] {
            return known.clone();
        }
        let parsed = &self.atoms[id.index()];
        let result = match self.origins.resolve(parsed) {
            Some(atom) if self.origins.must_rewrite(parsed) => Some(self.derived_atom(atom)),
            resolved => resolved.and_then(|atom| self.resolved_atom(atom)),
        };
        let result = result.map(Arc::new);
        self.parsed[id.index()] = Some(result.clone());
        result
    }

    /// The condition for an atom that is not in the formula, rewritten as far as it goes.
    fn derived_atom(&mut self, mut atom: Atom) -> Condition {
        atom.normalise();
        let key = (atom.terms.clone(), atom.constant.clone(), atom.relation);
        if let Some(known) = self.derived.get(&key) {
            return known.clone();
        }
        let resolved =
            self.origins.resolve(&atom).or_else(|| atom.terms.is_empty().then(|| atom.clone()));
        let result = resolved.and_then(|atom| self.resolved_atom(atom)).unwrap_or_else(|| {
            self.atoms.push(atom);
            Conjunction::of(AtomId(self.atoms.len() as u32 - 1)).into()
        });
        self.derived.insert(key, result.clone());
        result
    }

    fn resolved_atom(&mut self, mut atom: Atom) -> Option<Condition> {
        if atom.terms.is_empty() {
            let truth = atom.holds(|_| Rational::ZERO).then(Conjunction::default);
            return Some(disjunction(truth.into_iter().collect()).into());
        }
        let graph = self.graph;
        let labelled = atom.terms.iter().enumerate().find_map(|(position, (variable, _))| {
            let Op::ArgMax { labels, .. } = &graph.node(variable.node).op else { return None };
            Some((position, labels))
        });
        let Some((position, labels)) = labelled else {
            let ordered = order::on_arguments(graph, &atom).filter(|_| !self.in_floats);
            return ordered.map(|atom| self.derived_atom(atom));
        };
        let (row, factor) = atom.terms.remove(position);
        let given = |label: i64| Atom {
            constant: &atom.constant + &factor * Rational::from(label),
            ..atom.clone()
        };
        if atom.terms.is_empty() {
            let allowed = labels.iter().map(|&label| given(label).holds(|_| Rational::ZERO));
            return Some(Winners { row, allowed: allowed.collect() }.into());
        }
        let branches = labels.iter().enumerate().map(|(position, &label)| {
            let allowed = (0..labels.len()).map(|other| other == position).collect();
            let mut branch = Condition::from(Winners { row, allowed });
            branch.and(&self.derived_atom(given(label)));
            branch
        });
        let branches = branches.collect();
        Some(self.any(branches))
    }

    fn expand(&mut self, Condition { winners, mut rest }: Condition) -> Conjunction {
        winners.into_iter().for_each(|winners| rest.and(self.expand_winners(winners)));
        rest
    }

    /// With ties broken the order is total, so the winner is allowed exactly if some allowed
    /// position beats every forbidden one.
    fn expand_winners(&mut self, winners: Winners) -> Conjunction {
        if let Some(known) = self.expansions.get(&winners) {
            return known.clone();
        }
        let branches = winners.positions(true).map(|champion| {
            let mut beats_all = Conjunction::default();
            for rival in winners.positions(false) {
                let beats = self.derived_atom(winners.beats(self.graph, champion, rival));
                beats_all.and(self.expand(beats));
            }
            beats_all
        });
        let result = disjunction(branches.collect());
        self.expansions.insert(winners, result.clone());
        result
    }
}

fn disjunction(mut branches: Vec<Conjunction>) -> Conjunction {
    if branches.contains(&Conjunction::default()) {
        return Conjunction::default();
    }
    branches.retain(|branch| branch.choices.iter().all(|choice| !choice.is_empty()));
    Conjunction::any(branches)
}
