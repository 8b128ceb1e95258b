//! Operations on diagrams, by OxiDD: the diagram of a region's clauses, and the export as DDDMP.

use std::collections::{BTreeMap, BTreeSet};

use nnprove_core::{Budget, Stop};
use oxidd::bdd::{BDDFunction, BDDManagerRef};
use oxidd::util::AllocResult;
use oxidd::{BooleanFunction, BooleanFunctionQuant, Function, HasLevel, Manager, ManagerRef};
use oxidd_dump::dddmp::ExportSettings;
use rustc_hash::FxHashMap;

use crate::{Obdd, Reducer, Region};

pub(crate) const NODE_BYTES: usize = 64;
const MOST_NODES: usize = 1 << 25;
const FEW_NODES: usize = 1000;
const CACHE_ENTRIES: usize = 1 << 18;

/// A manager whose first variables are the levels of an order.
struct Algebra {
    manager: BDDManagerRef,
    variables: Vec<BDDFunction>,
    constants: [BDDFunction; 2],
}

fn fits<T>(result: AllocResult<T>) -> Result<T, Stop> {
    result.map_err(|_| Stop::Memory)
}

impl Algebra {
    fn new(order: &[u32], extra: usize, budget: &Budget) -> Result<Self, Stop> {
        let manager = oxidd::bdd::new_manager(
            (budget.memory / NODE_BYTES).clamp(1024, MOST_NODES),
            CACHE_ENTRIES,
            1,
        );
        let (variables, constants) = manager.with_manager_exclusive(|manager| {
            manager
                .add_named_vars(order.iter().map(|input| format!("X_{input}")))
                .expect("the names differ");
            manager.add_vars(extra as u32);
            let variables = (0..(order.len() + extra) as u32)
                .map(|variable| BDDFunction::var(manager, variable));
            (
                variables.collect::<AllocResult<_>>(),
                [BDDFunction::f(manager), BDDFunction::t(manager)],
            )
        });
        Ok(Self { manager, variables: fits(variables)?, constants })
    }

    /// Where a diagram gives one terminal.
    fn import(&self, diagram: &Obdd, terminal: u32, budget: &Budget) -> Result<BDDFunction, Stop> {
        let mut functions: Vec<_> = (0..diagram.terminals)
            .map(|own| self.constants[usize::from(own == terminal)].clone())
            .collect();
        for nodes in diagram.nodes.chunks(4096) {
            budget.check()?;
            for node in nodes {
                let [low, high] = node.children.map(|child| &functions[child as usize]);
                functions.push(fits(self.variables[node.level as usize].ite(high, low))?);
            }
        }
        Ok(functions.swap_remove(diagram.root as usize))
    }

    /// The ball with its fixed inputs: for each number of flips that remain, from the last level up.
    fn ball(&self, region: &Region, order: &[u32]) -> Result<BDDFunction, Stop> {
        let mut within = vec![self.constants[1].clone(); region.reach() + 1];
        for (variable, &input) in self.variables.iter().zip(order).rev() {
            for flips in (0..within.len()).rev() {
                let flipped = if flips > 0 && region.free[input as usize] {
                    &within[flips - 1]
                } else {
                    &self.constants[0]
                };
                within[flips] = fits(match region.centre[input as usize] {
                    true => variable.ite(&within[flips], flipped),
                    false => variable.ite(flipped, &within[flips]),
                })?;
            }
        }
        Ok(within.swap_remove(region.reach()))
    }
}

#[allow(clippy::mutable_key_type, reason = "a function's hash is its node, which stays put")]
fn export(
    function: &BDDFunction,
    reducer: &mut Reducer,
    known: &mut FxHashMap<BDDFunction, u32>,
) -> u32 {
    let Some((high, low)) = function.cofactors() else { return u32::from(function.satisfiable()) };
    if let Some(&id) = known.get(function) {
        return id;
    }
    let level =
        function.with_manager_shared(|manager, edge| manager.get_node(edge).unwrap_inner().level());
    let children = [export(&low, reducer, known), export(&high, reducer, known)];
    *known.entry(function.clone()).or_insert(reducer.node(level as usize, children))
}

/// A diagram with terminal 1 where a region's clauses can be satisfied, and 0 elsewhere. It is right
/// only within the region's radius and fixed inputs.
pub(crate) fn clauses(region: &Region, order: Vec<u32>, budget: &Budget) -> Result<Obdd, Stop> {
    if region.clauses.is_empty() {
        return Ok(Reducer::new(order, 2).finish(1));
    }
    let (inputs, number) = (order.len(), |literal: &i32| literal.unsigned_abs() as usize - 1);
    let count =
        region.clauses.iter().flatten().map(number).max().map_or(0, |last| last + 1).max(inputs);
    let (algebra, mut places) =
        (Algebra::new(&order, count - inputs, budget)?, Vec::from_iter(0..count));
    order.iter().enumerate().for_each(|(level, &input)| places[input as usize] = level);

    // Each auxiliary variable is quantified away as soon as all that mention it are conjoined.
    let mut buckets = BTreeMap::<usize, Vec<(BDDFunction, BTreeSet<usize>)>>::new();
    let bucket = |auxiliary: &BTreeSet<usize>| auxiliary.first().copied().unwrap_or(usize::MAX);
    for clause in &region.clauses {
        let any = clause.iter().try_fold(algebra.constants[0].clone(), |any, literal| {
            let variable = match number(literal) {
                input if input < inputs && !region.free[input] => {
                    &algebra.constants[usize::from(region.centre[input])]
                }
                other => &algebra.variables[places[other]],
            };
            if *literal > 0 { variable.or(&any) } else { variable.imp(&any) }
        });
        let auxiliary = clause.iter().map(number).filter(|&variable| variable >= inputs).collect();
        buckets.entry(bucket(&auxiliary)).or_default().push((fits(any)?, auxiliary));
    }
    // A diagram that outgrows the ball's is cut down to the ball, where it may be far smaller.
    let (free, mut ball) = (region.free_inputs().count(), None);
    let large = (region.radius < free).then(|| free * (region.radius + 1) + FEW_NODES);
    let mut all = algebra.constants[1].clone();
    while let Some((variable, parts)) = buckets.pop_first() {
        let (mut auxiliary, mut uncut) = (BTreeSet::new(), large);
        all = algebra.constants[1].clone();
        for (part, own) in parts {
            budget.check()?;
            all = fits(all.and(&part))?;
            if uncut.take_if(|&mut large| all.node_count() > large).is_some() {
                let ball = match &mut ball {
                    Some(ball) => ball,
                    none => none.insert(algebra.ball(region, &order)?),
                };
                all = fits(all.and(ball))?;
            }
            auxiliary.extend(own);
        }
        if auxiliary.remove(&variable) {
            buckets
                .entry(bucket(&auxiliary))
                .or_default()
                .push((fits(all.exists(&algebra.variables[variable]))?, auxiliary));
        }
    }
    let mut reducer = Reducer::new(order, 2);
    let root = export(&all, &mut reducer, &mut FxHashMap::default());
    Ok(reducer.finish(root))
}

/// DDDMP text with a root for each class: the members of the region that have it.
pub fn dddmp(diagram: &Obdd, region: &Region, budget: &Budget) -> Result<String, Stop> {
    let (inside, algebra) =
        (clauses(region, diagram.order.clone(), budget)?, Algebra::new(&diagram.order, 0, budget)?);
    let members =
        fits(algebra.ball(region, &diagram.order)?.and(&algebra.import(&inside, 1, budget)?))?;
    let classes = (0..diagram.terminals)
        .map(|class| fits(algebra.import(diagram, class, budget)?.and(&members)));
    let (classes, mut text) = (classes.collect::<Result<Vec<_>, _>>()?, Vec::new());
    let named =
        classes.iter().enumerate().map(|(class, function)| (function, format!("class_{class}")));
    let written = algebra.manager.with_manager_shared(|manager| {
        ExportSettings::default().ascii().export_with_names(&mut text, manager, named)
    });
    written.expect("the names are plain, and a vector takes any text");
    Ok(String::from_utf8_lossy(&text).into_owned())
}
