//! Interval bounds: a centre and a radius for each neuron, at the price of three evaluations.
//!
//! A tighter method can narrow a layer's arguments before they are passed on.

use nnprove_core::{Activation, Interval, Line, Piece};

use crate::kernels::Matrix;
use crate::network::{Kind, Layer};
use crate::{Element, HUGE, Network, NeuronRange, Objective, TINY};

/// The ranges of all neurons of one network on one box.
#[derive(Clone, Debug)]
pub struct IntervalBounds<'a> {
    pub(crate) network: &'a Network,
    pub(crate) layers: Vec<LayerIntervals>,
}

#[derive(Clone, Debug)]
pub(crate) struct LayerIntervals {
    /// The whole line where a range is too large to bound.
    pub arguments: Vec<Interval>,
    pub outputs: Vec<Interval>,
    /// For each argument, `|W| m + |b|` with the magnitudes `m` of the outputs that it reads.
    /// NaN where that is too large.
    pub magnitudes: Vec<f64>,
    /// Each neuron's lines, if they were fitted since its range last changed.
    pub lines: Vec<[Line; 2]>,
    centres: Matrix<f64>,
    /// Row 0 has the radii and row 1 the magnitudes.
    sizes: Matrix<f64>,
    non_zero: Vec<u32>,
    may_narrowly_settle: bool,
}

impl<'a> IntervalBounds<'a> {
    /// Allocates the workspace.
    pub fn new(network: &'a Network) -> Self {
        let layers = network.layers.iter().map(|layer| LayerIntervals {
            arguments: vec![Interval::ALL; layer.size()],
            outputs: vec![Interval::ALL; layer.size()],
            magnitudes: vec![f64::NAN; layer.size()],
            lines: Vec::new(),
            centres: Matrix::zeros(1, layer.size()),
            sizes: Matrix::zeros(2, layer.size()),
            non_zero: Vec::with_capacity(layer.size()),
            may_narrowly_settle: !network.is_for_proof,
        });
        Self { network, layers: layers.collect() }
    }

    /// Bounds every neuron on `region`, and tells `found` the range of each activation's argument
    /// and of each factor. It fails with a function that may leave its domain; the ranges then
    /// hold wherever the network is defined.
    pub fn propagate(
        &mut self,
        region: &[Interval],
        mut found: impl FnMut(NeuronRange, Piece),
    ) -> Result<(), Activation> {
        for (ranges, layer) in self.layers.iter_mut().zip(&self.network.layers) {
            ranges.arguments.fill(layer.known);
        }
        self.layers[0].arguments.copy_from_slice(region);
        let mut domain = Ok(());
        for (number, layer) in self.network.layers.iter().enumerate() {
            self.open_layer(number);
            for (index, &range) in
                (0..).zip(&self.layers[number].arguments).filter(|_| layer.kind.is_ranged())
            {
                found(
                    NeuronRange { neuron: Element { layer: number as u32, index }, range },
                    layer.kind.piece(range),
                );
            }
            domain = domain.and(self.close_layer(number));
        }
        domain
    }

    /// Narrows a layer's arguments with the outputs of the layers before it.
    pub fn open_layer(&mut self, number: usize) {
        let (isa, layer) = (self.network.isa, &self.network.layers[number]);
        let (earlier, rest) = self.layers.split_at_mut(number);
        let LayerIntervals { arguments, magnitudes, centres, sizes, .. } = &mut rest[0];
        if let Kind::Product { factors, pairs } = &layer.kind {
            let [left, right] = factors.map(|factor| &earlier[factor].outputs);
            for (argument, &[l, r]) in arguments.iter_mut().zip(pairs) {
                *argument = argument.intersect(left[l as usize] * right[r as usize]);
            }
        }
        if number == 0 || matches!(layer.kind, Kind::Product { .. }) {
            return;
        }
        centres.row_mut(0).copy_from_slice(&layer.bias);
        sizes.row_mut(0).fill(0.0);
        sizes.row_mut(1).copy_from_slice(&layer.bias_magnitude);
        for term in &layer.terms {
            let from = &earlier[term.from];
            term.map.accumulate::<false>(isa, &from.centres, &from.non_zero, centres);
            term.map.accumulate::<true>(isa, &from.sizes, &from.non_zero, sizes);
        }
        for (index, (argument, kept)) in arguments.iter_mut().zip(magnitudes).enumerate() {
            let (centre, magnitude) = (centres.row(0)[index], sizes.row(1)[index]);
            *kept = if magnitude <= HUGE { magnitude } else { f64::NAN };
            if magnitude <= HUGE {
                // The centre and the radius are each one rounded sum.
                let radius = sizes.row(0)[index] + 2.0 * layer.error * magnitude;
                *argument = argument.intersect(Interval::new(centre - radius, centre + radius));
            }
        }
    }

    /// Narrows one argument, or one input, to a range that is known to hold.
    pub fn narrow(&mut self, NeuronRange { neuron, range }: NeuronRange) {
        let argument = &mut self.layers[neuron.layer as usize].arguments[neuron.index as usize];
        *argument = argument.intersect(range);
    }

    /// Derives a layer's outputs from its arguments. It fails if they may be outside the domain.
    pub fn close_layer(&mut self, number: usize) -> Result<(), Activation> {
        let function = self.network.layers[number].kind.function();
        let LayerIntervals { arguments, outputs, lines, centres, sizes, non_zero, .. } =
            &mut self.layers[number];
        lines.clear();
        non_zero.clear();
        for (index, (output, &argument)) in outputs.iter_mut().zip(&*arguments).enumerate() {
            *output = function.map_or(argument, |function| function.interval(argument));
            let (centre, magnitude) =
                (output.middle(), self.network.charged(function, argument, output.magnitude()));
            centres.row_mut(0)[index] = centre;
            sizes.row_mut(0)[index] = output.radius_about(centre);
            sizes.row_mut(1)[index] = if magnitude <= HUGE { magnitude + TINY } else { f64::NAN };
            if *output != Interval::ZERO {
                non_zero.push(index as u32);
            }
        }
        function
            .filter(|function| !arguments.iter().all(|&range| function.in_domain(range)))
            .map_or(Ok(()), Err)
    }

    /// Fits the lines of a closed layer once, for all the plans that will pass through it.
    pub fn fit_lines(&mut self, number: usize) {
        let LayerIntervals { arguments, lines, .. } = &mut self.layers[number];
        if let Some(function) = self.network.layers[number].kind.function()
            && function != Activation::Relu
        {
            lines.extend(arguments.iter().map(|&range| lines_on(function, range)));
        }
    }

    /// The neurons of a layer whose ranges are worth tightening: the curved ones and the factors.
    /// Neighbours in the list have nearly the same receptive field.
    pub fn undecided(&self, number: usize) -> Vec<Element> {
        let (layer, ranges) = (&self.network.layers[number], &self.layers[number]);
        // Intervals are exact on one map of the inputs.
        if !layer.kind.is_ranged() || matches!(&layer.terms[..], [only] if only.from == 0) {
            return Vec::new();
        }
        let is_undecided = |&index: &usize| {
            layer.kind.piece(ranges.arguments[index]) == Piece::Curved && !ranges.is_settled(index)
        };
        let area = self.network.area(number);
        let by_position = (0..area).flat_map(|position| (position..layer.size()).step_by(area));
        by_position
            .filter(is_undecided)
            .map(|index| Element { layer: number as u32, index: index as u32 })
            .collect()
    }

    /// The neurons and products that are neither linear nor as good as constant.
    pub fn relaxed_count(&self) -> usize {
        let count = |(layer, ranges): (&Layer, &LayerIntervals)| {
            let is_relaxed = |&index: &usize| match &layer.kind {
                Kind::Linear { .. } => false,
                Kind::Product { factors, pairs } => (0..2).all(|side| {
                    !self.layers[factors[side]].is_settled(pairs[index][side] as usize)
                }),
                kind => {
                    kind.piece(ranges.arguments[index]) == Piece::Curved
                        && !ranges.is_settled(index)
                }
            };
            (0..layer.size()).filter(is_relaxed).count()
        };
        self.network.layers.iter().zip(&self.layers).map(count).sum()
    }

    /// The range of each activation or factor of a layer, and its lines in a plan if it has any.
    pub fn relaxations(
        &self,
        number: usize,
    ) -> impl Iterator<Item = (NeuronRange, Option<[Line; 2]>)> + '_ {
        let (kind, known) = (&self.network.layers[number].kind, &self.layers[number]);
        (0..).zip(&known.arguments).take_while(|_| kind.is_ranged()).map(move |(index, &range)| {
            let function = kind.function().filter(|own| own.piece(range) == Piece::Curved);
            let lines = function.map(|own| own.relax(range, None));
            (NeuronRange { neuron: Element { layer: number as u32, index }, range }, lines)
        })
    }

    /// A layer's products, and the slopes of their factors in a plan that is not tuned.
    pub fn products(&self, number: usize) -> impl Iterator<Item = (Element, [f64; 2])> + '_ {
        let all = self.network.tangents(number, |layer, index| self.layers[layer].outputs[index]);
        all.map(move |(own, slopes)| {
            (
                own,
                if self.layers[number].is_settled(own.index as usize) { [0.0; 2] } else { slopes },
            )
        })
    }

    /// Whether a neuron's argument is in its function's domain.
    pub fn is_in_domain(&self, Element { layer, index }: Element) -> bool {
        let range = self.layers[layer as usize].arguments[index as usize];
        self.network.layers[layer as usize]
            .kind
            .function()
            .is_none_or(|function| function.in_domain(range))
    }

    /// Holds the objective's exact value on the region last propagated.
    pub fn range(&self, objective: &Objective) -> Interval {
        let about = |rounded: f64| Interval::new(rounded.next_down(), rounded.next_up());
        let pairs = objective.terms.iter().map(|&(Element { layer, index }, factor)| {
            (self.layers[layer as usize].outputs[index as usize], about(factor))
        });
        Interval::dot(pairs) + about(objective.constant)
    }
}

/// A neuron's lines in a plan. Where it has none they are NaN, and so is each bound that uses them.
#[inline]
pub(crate) fn lines_on(function: Activation, range: Interval) -> [Line; 2] {
    match range.is_bounded() && function.in_domain(range) {
        true => function.relax(range, None),
        false => [Line { slope: 0.0, intercept: f64::NAN }; 2],
    }
}

impl LayerIntervals {
    /// Whether a neuron is so nearly constant that its range says all there is to say.
    #[inline]
    pub fn is_settled(&self, index: usize) -> bool {
        let (argument, output) = (self.arguments[index], self.outputs[index]);
        let is_narrow = self.may_narrowly_settle
            && argument.width() <= 1e-11 * self.magnitudes[index]
            && output.width() <= 1e-3 * (1.0 + output.magnitude());
        output.is_bounded() && (is_narrow || output.lower == output.upper)
    }
}
