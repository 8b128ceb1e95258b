//! Carries the forms through the layers, and tightens each neuron whose phase is still open.

use nnprove_core::{Activation, Budget, Interval, Piece, Stop};

use super::{Failure, LayerForms, LinearBounds, Relaxed};
use crate::kernels::LANES;
use crate::network::Kind;
use crate::{HUGE, NeuronRange, TINY, compound};

/// Magnitudes ignore cancellation, so they outgrow the values layer by layer. At this ratio a
/// whole layer enters the basis, which resets them.
const MOST_EXCESS: f64 = 1e6;

/// An uncertainty up to this many times a neuron's rounding error is treated as more of that error,
/// which spares the neuron a column.
const ABSORBED: f64 = 1000.0;

/// The model's own rounding is far larger, so there a layer is reset once its error reaches this
/// share of how much its forms vary.
const MOST_FLOAT_NOISE: f64 = 0.003;

/// Up to this many columns, a layer is too quick to be worth a look at the budget.
const QUICK_COLUMNS: usize = 400;

/// Hears each range that was tightened.
pub type Observer<'o> = &'o mut dyn FnMut(NeuronRange);

impl LinearBounds<'_> {
    /// Computes all forms on `region`. `ranges` must hold on it, and are tightened and thinned out.
    /// After a failure they still hold.
    pub fn propagate(
        &mut self,
        region: &[Interval],
        ranges: &mut Vec<NeuronRange>,
        budget: &Budget,
        mut observer: Option<Observer>,
    ) -> Result<(), Failure> {
        self.load_inputs(region)?;
        let (mut read, mut kept, mut cells) = (0, 0, 0);
        let mut layers = self.network.layers.iter().enumerate().skip(1);
        let result = layers.try_for_each(|(number, layer)| {
            let columns = self.triangle.ranges.len();
            cells += columns * layer.size();
            let count = ranges[read..].partition_point(|r| r.neuron.layer as usize == number);
            let bytes = size_of::<f64>() * (cells + (columns + count).pow(2));
            if bytes > budget.memory / budget.threads {
                return Err(Failure::Stopped(Stop::Memory));
            }
            if let Kind::Product { factors, pairs } = &layer.kind {
                return self.multiply_pairs(number, *factors, pairs);
            }
            let largest = self.multiply(number)?;
            let own = &mut ranges[read..][..count];
            let Some(function) = layer.kind.function() else {
                let inlined = &mut self.layers[number].inlined;
                inlined.extend(inlined.len() as u32..layer.size() as u32);
                if count > 0 {
                    self.tighten(number, None, true, own, budget, &mut observer)?;
                    ranges.copy_within(read..read + count, kept);
                    (read, kept) = (read + count, kept + count);
                }
                return Ok(());
            };
            let resets = self.magnitudes_outgrow_values(number, largest);
            self.tighten(number, Some(function), resets, own, budget, &mut observer)?;
            ranges.copy_within(read..read + count, kept);
            kept += self.sort_neurons(number, function, &mut ranges[kept..][..count]);
            read += count;
            Ok(())
        });
        ranges.drain(kept..read);
        result
    }

    /// How many times its rounding error a neuron may absorb.
    pub(super) fn absorbed(&self) -> f64 {
        if self.network.is_float { 1.0 } else { ABSORBED }
    }

    fn load_inputs(&mut self, region: &[Interval]) -> Result<(), Failure> {
        let inputs = &mut self.layers[0];
        inputs.inlined.clear();
        inputs.columns.clear();
        inputs.first_column = 1;
        for (input, range) in region.iter().enumerate() {
            if !range.is_bounded() || range.magnitude() > HUGE {
                return Err(Failure::Overflow);
            }
            inputs.magnitudes.row_mut(0)[input] = range.magnitude() + TINY;
            inputs.forms.row_mut(0)[input] = range.lower;
            // A pinned decimal is one ulp wide, which the error of layer 0 covers.
            let is_pinned = range.upper <= range.lower.next_up();
            if is_pinned { &mut inputs.inlined } else { &mut inputs.columns }.push(input as u32);
        }
        self.triangle.reset(inputs.columns.iter().map(|&input| region[input as usize]));
        self.remainders.iter_mut().for_each(|own| own.reset(&self.triangle));
        self.relaxed.clear();
        self.influence.clear();
        Ok(())
    }

    /// Computes one layer's forms and magnitudes. Returns the largest magnitude.
    fn multiply(&mut self, number: usize) -> Result<f64, Failure> {
        let (isa, layer) = (self.network.isa, &self.network.layers[number]);
        let (earlier, rest) = self.layers.split_at_mut(number);
        let LayerForms { forms, magnitudes, error, .. } = &mut rest[0];
        // A column of the basis is the neuron itself, and brings no error along.
        let sources = layer.terms.iter().map(|term| &earlier[term.from]);
        let inherited = sources.filter(|from| !from.inlined.is_empty()).map(|from| from.error);
        *error = compound(inherited.fold(0.0, f64::max), layer.error);
        forms.reset(self.triangle.ranges.len());
        forms.row_mut(0).copy_from_slice(&layer.bias);
        magnitudes.row_mut(0).copy_from_slice(&layer.bias_magnitude);
        for term in &layer.terms {
            let from = &earlier[term.from];
            term.map.accumulate::<false>(isa, &from.forms, &from.inlined, forms);
            for picks in [&from.inlined, &from.columns] {
                term.map.accumulate::<true>(isa, &from.magnitudes, picks, magnitudes);
            }
        }
        let largest = isa.vectorise(
            #[inline(always)]
            || {
                for term in &layer.terms {
                    let from = &earlier[term.from];
                    for (&input, column) in from.columns.iter().zip(from.first_column..) {
                        term.map.add_row(input as usize, forms.row_mut(column));
                    }
                    for &[input, column] in &from.borrowed {
                        term.map.add_row(input, forms.row_mut(column));
                    }
                }
                largest_absolute(magnitudes.row(0))
            },
        );
        if largest <= HUGE { Ok(largest) } else { Err(Failure::Overflow) }
    }

    fn magnitudes_outgrow_values(&self, number: usize, largest: f64) -> bool {
        let LayerForms { forms, error, .. } = &self.layers[number];
        let is_negligible = |(column, range): (usize, &Interval)| {
            let row = forms.row(column);
            let value = self.network.isa.vectorise(
                #[inline(always)]
                || largest_absolute(row),
            );
            match self.network.is_float {
                true => MOST_FLOAT_NOISE * value * range.width() < error * largest,
                false => MOST_EXCESS * value * range.magnitude() < largest,
            }
        };
        largest > MOST_EXCESS * TINY && self.triangle.ranges.iter().enumerate().all(is_negligible)
    }

    /// Tightens the ranges of the neurons that are curved, or with `resets` of all. Those that
    /// remain so enter the basis. Without a `function` they are factors, which only need ranges.
    fn tighten(
        &mut self,
        number: usize,
        function: Option<Activation>,
        resets: bool,
        ranges: &mut [NeuronRange],
        budget: &Budget,
        observer: &mut Option<Observer>,
    ) -> Result<(), Failure> {
        let absorbed = self.absorbed();
        let Self { layers, triangle, relaxed, influence, rows, undecided, differences, .. } = self;
        let (before, rest) = layers.split_at_mut(number);
        let (layer, twin) =
            (&mut rest[0], self.network.layers[number].twin.map(|twin| &before[twin]));
        let mut differences = differences.as_mut().zip(twin);
        let columns = triangle.ranges.len();
        layer.columns.clear();
        layer.borrowed.clear();
        layer.first_column = columns;
        layer.ranges.clear();
        layer.influence.clear();
        let free = triangle.first - 1;
        if function.is_none() {
            layer.ranges.extend(ranges.iter().map(|entry| entry.range));
            layer.influence.resize(ranges.len() * free, 0.0);
        }
        let is_open = |entry: &NeuronRange| match function {
            Some(function) => resets | (function.piece(entry.range) == Piece::Curved),
            // Pinned inputs leave many factors constant, up to rounding.
            None => {
                let magnitude = layer.magnitudes.row(0)[entry.neuron.index as usize];
                entry.range.width() > 8.0 * layer.error * magnitude
            }
        };
        // Phases are unpredictable, so this list and those below are filled without branches.
        undecided.resize(ranges.len(), 0);
        let mut count = 0;
        for (position, entry) in (0..).zip(&*ranges) {
            undecided[count] = position;
            count += usize::from(is_open(entry));
        }
        undecided.truncate(count);
        for batch in undecided.chunks(LANES) {
            if columns > QUICK_COLUMNS {
                budget.check().map_err(Failure::Stopped)?;
            }
            let mut indices = [0; LANES];
            for (index, &position) in indices.iter_mut().zip(batch) {
                *index = ranges[position as usize].neuron.index as usize;
            }
            rows.load(&layer.forms, indices);
            rows.substitute::<2>(self.network.isa, triangle, columns, batch.len());
            if let Some((differences, twin)) = &mut differences {
                differences.substitute(
                    self.network.isa,
                    triangle,
                    [layer, twin],
                    (indices, batch.len()),
                );
            }

            for (lane, (&position, index)) in batch.iter().zip(indices).enumerate() {
                let magnitude = &mut layer.magnitudes.row_mut(0)[index];
                let slack = (layer.error + self.substitution_error) * *magnitude;
                let entry = &mut ranges[position as usize];
                entry.range = entry.range.intersect(rows.range(lane, slack));
                if let Some(observer) = observer {
                    observer(*entry);
                }
                let NeuronRange { neuron, range } = *entry;
                let [low, high] = rows.coefficients.each_ref().map(|side| side.column(lane));
                let steepness =
                    low.zip(high).take(triangle.first).skip(1).map(|(a, b)| a.abs().max(b.abs()));
                let Some(function) = function else {
                    layer.ranges[index] = range;
                    layer.influence[index * free..]
                        .iter_mut()
                        .zip(steepness)
                        .for_each(|(own, new)| *own = new);
                    continue;
                };
                if !function.in_domain(range) {
                    return Err(Failure::Domain(function));
                }
                let output = function.interval(range);
                let (mut neuron, magnitude_after) = (
                    Relaxed {
                        neuron,
                        range,
                        argument: 0.0,
                        function: Some(function),
                        gap: 0.0,
                        slack,
                        twin: None,
                        is_joined: false,
                    },
                    self.network.charged(Some(function), range, output.magnitude()) + TINY,
                );
                match function.piece(range) {
                    _ if magnitude_after > HUGE => return Err(Failure::Overflow),
                    Piece::Curved
                        if function != Activation::Relu
                            && output.width() <= absorbed * layer.error * magnitude_after =>
                    {
                        *magnitude = magnitude_after
                            + 2.0 * output.radius_about(output.middle()) / layer.error;
                        (0..columns).for_each(|column| layer.forms.row_mut(column)[index] = 0.0);
                        layer.forms.row_mut(0)[index] = output.middle();
                        continue;
                    }
                    Piece::Curved => {}
                    Piece::Identity if resets => neuron.function = None,
                    Piece::Identity | Piece::Zero => continue,
                }
                let [below, above] = neuron.lines(None, self.substitution_error);
                if neuron.function.is_some() {
                    let at = if function == Activation::Relu { 0.0 } else { range.middle() };
                    neuron.gap =
                        (above.slope - below.slope) * at + above.intercept - below.intercept;
                }
                influence.extend(steepness);
                layer.columns.push(index as u32);
                *magnitude = magnitude_after;
                if let Some((differences, _)) = &differences
                    && let Some(difference @ Relaxed { twin: Some(twin), .. }) =
                        differences.instead_of(lane, &neuron, relaxed)
                {
                    let (column, output) =
                        (triangle.first + twin.relaxed, twin.slopes * difference.range);
                    *magnitude = triangle.ranges[column].magnitude() + output.magnitude() + TINY;
                    layer.borrowed.push([index, column]);
                    let lines = difference.lines(None, self.substitution_error);
                    triangle.push(&differences.rows, lane, lines, output);
                    relaxed.push(difference);
                } else {
                    triangle.push(rows, lane, [below, above], output);
                    relaxed.push(neuron);
                }
            }
        }
        Ok(())
    }

    /// Moves the neurons that are not zero to the front and returns their number.
    /// Those that are not in the basis are inlined.
    fn sort_neurons(
        &mut self,
        number: usize,
        function: Activation,
        ranges: &mut [NeuronRange],
    ) -> usize {
        let LayerForms { inlined, columns, .. } = &mut self.layers[number];
        let (mut kept, mut in_basis) = (0, 0);
        inlined.resize(ranges.len(), 0);
        for position in 0..ranges.len() {
            let entry = ranges[position];
            ranges[kept] = entry;
            inlined[kept - in_basis] = entry.neuron.index;
            kept += usize::from(function.piece(entry.range) != Piece::Zero);
            in_basis += usize::from(columns.get(in_basis) == Some(&entry.neuron.index));
        }
        inlined.truncate(kept - in_basis);
        kept
    }
}

/// The largest absolute value, or a NaN. The bits of such floats order like integers.
#[inline(always)]
fn largest_absolute(values: &[f64]) -> f64 {
    f64::from_bits(values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())))
}
