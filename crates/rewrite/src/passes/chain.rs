//! A graph with branches becomes a chain: values that later layers need pass through ReLUs unchanged.
//!
//! Only the stretches with a branch are rewritten, so convolutions before and after them stay.

use std::collections::HashMap;

use nnprove_core::Activation;

use crate::{Affine, Layer, Layers, Refusal, Row};

/// The activations of a stretch, over variables that are its source's elements and then each neuron.
struct Stretch {
    /// For each depth from 1, the neurons' functions, variables and arguments.
    levels: Vec<Vec<(Activation, usize, Row)>>,
    result: Affine,
}

impl Layers {
    /// It needs one input and one output, and only affine layers and activations inside a branch.
    /// With `floors`, the result is right only for inputs at or above them.
    pub(crate) fn flatten_branches(&mut self, floors: Option<&[f64]>) -> Result<(), Refusal> {
        // A node that no edge passes lies on every path.
        let mut is_cut = vec![true; self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            node.operands.iter().for_each(|&operand| is_cut[operand + 1..id].fill(false));
        }
        let (mut is_cut, mut start, mut refusal) = (is_cut.into_iter(), 0, None);
        self.rewrite("branches made a chain", |layers, id| {
            is_cut.next().filter(|&is_cut| is_cut)?;
            let source = std::mem::replace(&mut start, id);
            (id > source + 1).then_some(())?;
            let known =
                floors.filter(|_| source == 0).map(|all| all.iter().map(|x| Some(x.floor())));
            let size = layers.nodes[source].size();
            let floors = known.map_or(vec![layers.floor(source); size], Iterator::collect);
            let built =
                stretch(layers, source, id).and_then(|own| own.build(layers, source, floors));
            let Some(end) = built else {
                let cause = "branches meet here that differ in their activations, or pass one by";
                refusal = refusal.take().or(Some(layers.refuse(id, cause.to_owned())));
                return None;
            };
            start = end;
            Some(end)
        });
        refusal.map_or(Ok(()), Err)
    }
}

fn stretch(layers: &Layers, source: usize, end: usize) -> Option<Stretch> {
    let (size, nodes) = (layers.nodes[source].size(), &layers.nodes[source + 1..=end]);
    let activations = nodes.iter().filter(|node| matches!(node.layer, Layer::Activation(_)));
    let inputs = size + activations.map(|node| node.size()).sum::<usize>();
    let (mut forms, mut depths) = (vec![Affine::picking(inputs, 0..size)], vec![0]);
    let (mut levels, mut variables) = (Vec::new(), size..);
    for (id, node) in (source + 1..).zip(nodes) {
        let rows = node.operands.iter().flat_map(|x| forms[x - source].rows.clone()).collect();
        let mut depth = node.operands.iter().map(|x| depths[x - source]).max()?;
        forms.push(if let Layer::Activation(function) = node.layer {
            levels.resize(levels.len().max(depth + 1), Vec::new());
            let neurons = Vec::into_iter(rows).zip(&mut variables);
            let before = levels[depth].len();
            levels[depth].extend(neurons.map(|(row, variable)| (function, variable, row)));
            depth += 1;
            Affine::picking(inputs, levels[depth - 1][before..].iter().map(|neuron| neuron.1))
        } else {
            layers.affine(id)?.after(&Affine { inputs, rows })
        });
        depths.push(depth);
    }
    Some(Stretch { levels, result: forms.pop()? })
}

/// The neurons of one layer of the chain. Equal ones are merged.
#[derive(Default)]
struct Neurons {
    rows: Vec<Row>,
    known: HashMap<Vec<(usize, u64)>, usize>,
}

impl Neurons {
    fn add(&mut self, row: Row) -> usize {
        let key =
            row.terms.iter().chain([&(0, row.bias)]).map(|&(i, w)| (i, w.to_bits())).collect();
        *self.known.entry(key).or_insert_with(|| {
            self.rows.push(row);
            self.rows.len() - 1
        })
    }

    /// An output of the layer before, in terms of this one's.
    fn carry(&mut self, earlier: usize, floor: Option<f64>) -> Row {
        let mut part = |sign: f64, shift: f64| (self.add(Row::of([(earlier, sign)], shift)), sign);
        match floor {
            Some(floor) => Row::of([part(1.0, 0.0 - floor)], floor),
            None => Row::of([part(1.0, 0.0), part(-1.0, 0.0)], 0.0),
        }
    }
}

impl Stretch {
    fn build(
        self,
        layers: &mut Layers,
        source: usize,
        mut floors: Vec<Option<f64>>,
    ) -> Option<usize> {
        let (like, variables) = (layers.nodes.len() - 1, self.result.inputs);
        let mut last_read = vec![0; variables];
        let arguments = self
            .levels
            .iter()
            .enumerate()
            .flat_map(|(depth, level)| level.iter().map(move |neuron| (depth, &neuron.2)));
        for (depth, row) in arguments.chain(self.result.rows.iter().map(|row| (usize::MAX, row))) {
            row.terms.iter().for_each(|term| last_read[term.0] = depth);
        }
        // Each variable that is still needed, in terms of the outputs of the node `last`.
        let (mut values, mut last) = (Affine::identity(floors.len()), source);
        values.rows.resize(variables, Row::default());
        for (depth, level) in self.levels.into_iter().enumerate() {
            let Some(&(function, ..)) = level.first() else { continue };
            level.iter().all(|neuron| neuron.0 == function).then_some(())?;
            let (made, rows): (Vec<_>, _) = level.into_iter().map(|(_, v, row)| (v, row)).unzip();
            let mut neurons = Neurons::default();
            let arguments = Affine { inputs: variables, rows }.after(&values).rows;
            let places: Vec<_> = arguments.into_iter().map(|row| neurons.add(row)).collect();
            let mut carried = vec![Row::default(); values.inputs];
            for (value, &last_read) in values.rows.iter_mut().zip(&last_read) {
                if last_read <= depth {
                    *value = Row::default();
                }
                for &(earlier, _) in &value.terms {
                    (function == Activation::Relu).then_some(())?;
                    carried[earlier] = neurons.carry(earlier, floors[earlier]);
                }
            }
            let (inputs, size) = (values.inputs, neurons.rows.len());
            values = values.after(&Affine { inputs: size, rows: carried });
            made.into_iter().zip(places).for_each(|(v, place)| values.rows[v] = Row::pick(place));
            let dense = layers.push_dense(like, Affine { inputs, rows: neurons.rows }, last);
            last = layers.push_activation(function, dense);
            floors = vec![layers.floor(last); size];
        }
        Some(layers.push_dense(like, self.result.after(&values), last))
    }
}
