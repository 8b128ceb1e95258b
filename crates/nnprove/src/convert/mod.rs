//! Turns a network, with or without a property, into the files of another format.

mod difference;

use std::path::{Path, PathBuf};

use nnprove_core::{Atom, Formula, Graph, NodeId, Rational, Variable, exact};
use nnprove_formats::write::{Target, Written, vnnlib};
use nnprove_rewrite::{
    Accepts, Layers, NormalForm, Query, Refusal, normal_form, propagate_constants,
};

pub(crate) use self::difference::Difference;
use crate::{Network, Problem, wording};

/// A property that needs more sets of files, or more bytes, is refused.
const MOST_QUERIES: usize = 1000;
const MOST_BYTES: usize = 1 << 31;

/// A step that moves a property towards what simpler tools take. They are taken in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Reduction {
    /// One set of files for each box
    Boxes,
    /// One set of files for each conjunction
    Split,
    /// The output condition as extra layers: one output for each conjunction, unsafe at or below 0
    Margins,
    /// The same, posed as the robustness of class 0
    Robustness,
    /// A first layer that maps the inputs from 0 to 1 onto the box
    UnitBall,
}

/// What to write.
pub(crate) struct Plan<'a> {
    pub output: &'a Path,
    pub target: Target,
    /// Whether only the property is written.
    pub is_property: bool,
    /// What the network is fitted to, unless it stays as it is.
    pub accepts: Option<Accepts>,
    pub reductions: &'a [Reduction],
    pub normal_form: Option<NormalForm>,
}

/// The files, and what the user should know of them.
#[derive(Default)]
pub(crate) struct Conversion {
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// The number of sets of files. The property fails if that of any set does.
    pub queries: usize,
    pub steps: Vec<&'static str>,
    pub difference: Difference,
    pub notes: Vec<&'static str>,
}

impl Plan<'_> {
    pub fn convert(
        &self,
        network: &Network,
        problem: Option<&Problem>,
    ) -> Result<Conversion, Refusal> {
        match problem {
            Some(_) if self.is_property => self.as_stated(network, problem),
            Some(own) if self.target.dialect().is_none() || !self.reductions.is_empty() => {
                self.as_queries(own)
            }
            // A final Softmax or a hidden value that the format lacks may not matter once it is reduced.
            Some(own) => {
                self.as_stated(network, problem).or_else(|refusal| match self.normal_form {
                    Some(_) => Err(refusal),
                    None => self.as_queries(own),
                })
            }
            None => self.as_stated(network, None),
        }
    }

    /// The property as it was parsed, and the network with its own inputs and outputs. Whatever else
    /// the property names follows those outputs.
    fn as_stated(
        &self,
        network: &Network,
        problem: Option<&Problem>,
    ) -> Result<Conversion, Refusal> {
        let (mut graph, mut conversion) = (network.graph(), Conversion::default());
        let hidden = problem.filter(|_| !self.is_property).map(hidden_tensors).unwrap_or_default();
        let wider;
        if !hidden.is_empty() {
            wider = graph.with_outputs(&hidden);
            graph = &wider;
            conversion.steps.push("the other values that the property names added as outputs");
        }
        let (mut layers, mut files) = (Layers::of(graph), Vec::new());
        if !self.is_property {
            self.accepts.iter().try_for_each(|accepts| layers.fit(accepts))?;
            self.target.finish(&mut layers);
            files = self.target.network(&layers, &network.limits, &self.name(None))?;
            conversion.measure(graph, &layers, &sampled_box(network, problem), 1);
        }
        if let Some((problem, dialect)) = problem.zip(self.target.dialect()) {
            let formula = self.over_ports(graph, problem.inner.formula())?;
            files.push(("vnnlib", vnnlib::write(&layers, &formula, dialect).into()));
            conversion.queries = 1;
        }
        self.add(&mut conversion, files, None)?;
        Ok(conversion)
    }

    /// The formula over the positions of the inputs and then the outputs.
    fn over_ports(&self, graph: &Graph, formula: &Formula) -> Result<Formula<usize>, Refusal> {
        let Formula { atoms, mut root } = propagate_constants(formula);
        if let Some(form) = self.normal_form {
            root = normal_form(&root, form)?;
        }
        let ports = graph.elements(graph.inputs()).chain(graph.elements(graph.outputs()));
        let mut ports: Vec<_> = ports.zip(0usize..).collect();
        ports.sort_unstable();
        let position = |variable: Variable| {
            ports
                .get(ports.partition_point(|port| port.0 < variable))
                .filter(|port| port.0 == variable)
                .map(|port| port.1)
        };
        let mut hidden = None;
        root.for_each_atom(&mut |id| {
            let atom = &atoms[id.index()];
            hidden =
                hidden.or(atom.terms.iter().any(|term| position(term.0).is_none()).then_some(atom));
        });
        if let Some(atom) = hidden {
            let name = |own: Variable| {
                format!("{}[{}]", graph.name_at(own.node).unwrap_or_default(), own.element)
            };
            let comparison = wording::comparison(atom, name);
            return Err(Refusal::new(format!(
                "`{comparison}` names a hidden value, which needs a network that outputs it"
            )));
        }
        let place = |Atom { terms, constant, relation }| {
            let terms =
                terms.into_iter().filter_map(|(own, factor)| Some((position(own)?, factor)));
            Atom { terms: terms.collect(), constant, relation }
        };
        Ok(Formula { atoms: atoms.into_iter().map(place).collect(), root })
    }

    fn as_queries(&self, problem: &Problem) -> Result<Conversion, Refusal> {
        let mut queries = Vec::new();
        for whole in Query::all(&problem.inner)? {
            let wants = |step| self.reductions.contains(&step);
            let parts =
                if wants(Reduction::Split) { whole.conjunctions().collect() } else { vec![whole] };
            for mut query in parts {
                if wants(Reduction::Robustness) {
                    query = query.with_classes();
                } else if wants(Reduction::Margins) {
                    query = query.with_margins();
                }
                queries.extend(self.target.pose(if wants(Reduction::UnitBall) {
                    query.on_unit_ball()
                } else {
                    query
                }));
            }
            if queries.len() > MOST_QUERIES {
                return Err(Refusal::new(format!(
                    "the property needs over {MOST_QUERIES} sets of files"
                )));
            }
        }
        if queries.is_empty() {
            return Err(Refusal::new(
                "the assertions contradict each other, so there is nothing to ask",
            ));
        }
        let mut conversion = Conversion { queries: queries.len(), ..Conversion::default() };
        for (rank, mut query) in queries.into_iter().enumerate() {
            let (number, posed) = ((conversion.queries > 1).then_some(rank), query.layers.clone());
            query.fit(&self.accepts.unwrap_or(Accepts::ALL))?;
            self.target.finish(&mut query.layers);
            self.add(&mut conversion, self.target.query(&query, &self.name(number))?, number)?;
            if let Some(before) = difference::as_read(&posed) {
                conversion.measure(&before, &query.layers, &query.enclosure(), conversion.queries);
            }
        }
        conversion.notes.push("The written network is meant for its box alone. A strict comparison counts as met at a tie.");
        if self.target == Target::MipVerify || self.reductions.contains(&Reduction::UnitBall) {
            conversion.notes.push(
                "An input u stands for lower + u * (upper - lower) in its box of the property.",
            );
        }
        Ok(conversion)
    }

    /// The output's path, with a number before its ending if there are several sets of files.
    pub fn path(&self, number: Option<usize>) -> PathBuf {
        let Some(number) = number else { return self.output.to_owned() };
        let mut name = self.output.file_stem().unwrap_or_default().to_owned();
        name.push(format!("_{number}"));
        self.output
            .with_file_name(name)
            .with_added_extension(self.output.extension().unwrap_or_default())
    }

    fn name(&self, number: Option<usize>) -> String {
        self.path(number).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn add(
        &self,
        conversion: &mut Conversion,
        files: Vec<Written>,
        number: Option<usize>,
    ) -> Result<(), Refusal> {
        let first = self.path(number);
        for (rank, (ending, bytes)) in files.into_iter().enumerate() {
            let path = if rank == 0 { first.clone() } else { first.with_extension(ending) };
            if rank > 0 && path == first {
                return Err(Refusal::new(format!(
                    "it needs a second file, whose name would also end in .{ending}"
                )));
            }
            conversion.files.push((path, bytes));
        }
        match conversion.files.iter().map(|file| file.1.len()).sum::<usize>() {
            ..=MOST_BYTES => Ok(()),
            _ => Err(Refusal::new("the files would take over 2 GiB")),
        }
    }
}

impl Conversion {
    fn measure(&mut self, before: &Graph, layers: &Layers, region: &[[f64; 2]], share: usize) {
        let fresh: Vec<_> =
            layers.steps().iter().filter(|step| !self.steps.contains(step)).collect();
        self.steps.extend(fresh);
        if let Some(after) = difference::as_read(layers) {
            self.difference.sample([before, &after], region, share);
        }
    }
}

/// The tensors that the property names, and that are neither inputs nor outputs.
fn hidden_tensors(problem: &Problem) -> Vec<NodeId> {
    let (graph, formula, mut nodes) = (problem.inner.graph(), problem.inner.formula(), Vec::new());
    let mut add = |id| nodes.extend(formula.atom(id).terms.iter().map(|term| term.0.node));
    formula.root.for_each_atom(&mut add);
    nodes.sort_unstable();
    nodes.dedup();
    nodes.retain(|&node| graph.inputs().iter().chain(graph.outputs()).all(|own| own.node != node));
    nodes
}

/// The property's first box, or else the network's limits, or else the inputs from -1 to 1.
fn sampled_box(network: &Network, problem: Option<&Problem>) -> Vec<[f64; 2]> {
    let case = problem.and_then(|problem| problem.inner.cases().first());
    let limits = |ends: &[Rational; 2]| ends.each_ref().map(exact::nearest);
    let side = |input: usize| {
        let stated = case.map(|case| [case.region[input].lower, case.region[input].upper]);
        let known = stated.or(network.limits.get(input).map(limits));
        known.filter(|[lower, upper]| upper - lower < 1e30).unwrap_or([-1.0, 1.0])
    };
    (0..network.input_count()).map(side).collect()
}
