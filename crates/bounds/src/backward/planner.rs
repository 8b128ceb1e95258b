//! Builds a plan, from its seeds down to the inputs.

use nnprove_core::{Interval, Piece};

use super::plan::{Curved, Factor, Inlined, Leaf, NO_ROW, Plan, Product, Smooth, Stage};
use crate::intervals::lines_on;
use crate::kernels::Tap;
use crate::network::{ConvMap, Kind, LinearMap};
use crate::{Element, IntervalBounds, Network};

impl Plan {
    /// Plans the way back from the *arguments* of `seeds`. With `ranges`, neurons that are off are
    /// left out and stable ones are inlined; without, every activation is curved.
    /// Seeds with an activation must all be in one layer.
    pub fn build(&mut self, seeds: impl Iterator<Item = Element>, ranges: Option<&IntervalBounds>) {
        self.clear();
        for Element { layer, index } in seeds {
            if self.touch(layer as usize, index) as usize == self.seed_magnitudes.len() {
                let magnitude = ranges.map(|r| r.layers[layer as usize].magnitudes[index as usize]);
                self.seed_magnitudes.push(magnitude.unwrap_or(0.0));
            }
        }
        let network = self.network.clone();
        let mut planner = Planner {
            network: &network,
            plan: self,
            ranges,
            expanded: Vec::new(),
            by_cell: Vec::new(),
            cells: Vec::new(),
            slots: Vec::new(),
        };
        for number in (0..planner.plan.support.len()).rev() {
            if !planner.plan.support[number].is_empty() {
                planner.sort_neurons(number);
                planner.follow_terms(number);
            }
        }
    }

    fn clear(&mut self) {
        for (rows, support) in self.rows.iter_mut().zip(&mut self.support) {
            support.drain(..).for_each(|index| rows[index as usize] = NO_ROW);
        }
        self.row_count = 0;
        self.stages.clear();
        self.inlined.clear();
        self.curved.clear();
        self.products.clear();
        self.fixed_curved.clear();
        self.fixed_products.clear();
        self.factors.clear();
        self.leaves.clear();
        self.blocks.clear();
        self.taps.clear();
        self.links.clear();
        self.seed_magnitudes.clear();
    }

    /// A neuron's row, which it gets now if it has none.
    #[inline]
    fn touch(&mut self, layer: usize, index: u32) -> u32 {
        let row = &mut self.rows[layer][index as usize];
        if *row == NO_ROW {
            *row = self.row_count;
            self.row_count += 1;
            self.support[layer].push(index);
        }
        *row
    }

    /// Ends a block whose later run begins at tap `later` and whose earlier run at `earlier`.
    fn end_block(&mut self, later: usize, earlier: usize) {
        if later < earlier && earlier < self.taps.len() {
            self.blocks
                .push([earlier as u32..self.taps.len() as u32, later as u32..earlier as u32]);
        } else {
            self.taps.truncate(later);
        }
    }
}

struct Planner<'p> {
    network: &'p Network,
    plan: &'p mut Plan,
    ranges: Option<&'p IntervalBounds<'p>>,
    /// The indices and rows of the current layer's neurons whose arguments are followed.
    expanded: Vec<(u32, u32)>,
    /// For a convolution: those neurons sorted by image, group and position, and where each such
    /// cell begins.
    by_cell: Vec<Tap>,
    cells: Vec<u32>,
    /// By row, a factor's position in the plan's list of them.
    slots: Vec<u32>,
}

impl Planner<'_> {
    #[inline]
    fn is_live(&self, layer: usize, index: usize) -> bool {
        self.ranges.is_none_or(|ranges| ranges.layers[layer].outputs[index] != Interval::ZERO)
    }

    fn sort_neurons(&mut self, number: usize) {
        let (plan, ranges) = (&mut *self.plan, self.ranges);
        let (layer, known) =
            (&self.network.layers[number], ranges.map(|ranges| &ranges.layers[number]));
        let starts = [plan.inlined.len(), plan.curved.len(), plan.products.len()];
        let fixed_starts = [plan.fixed_curved.len(), plan.fixed_products.len()];
        let smooth = if layer.kind.is_smooth() { plan.smooth } else { Smooth::Tuned };
        let is_cut = smooth == Smooth::Ranges && layer.kind.function().is_some();
        self.expanded.clear();
        for position in 0..plan.support[number].len() {
            let index = plan.support[number][position];
            let (i, row) = (index as usize, plan.rows[number][index as usize]);
            let is_seed = (row as usize) < plan.seed_magnitudes.len();
            if number == 0 || !is_seed && known.is_some_and(|known| is_cut || known.is_settled(i)) {
                let range = known.map_or(Interval::ALL, |known| known.outputs[i]);
                plan.leaves.push(Leaf {
                    row,
                    element: Element { layer: number as u32, index },
                    range,
                });
                continue;
            }
            let (bias, magnitude) = (layer.bias[i], known.map_or(0.0, |known| known.magnitudes[i]));
            let range = known.map_or(Interval::ALL, |known| known.arguments[i]);
            match &layer.kind {
                Kind::Product { factors, pairs } => {
                    let range = |side: usize| {
                        ranges.map_or(Interval::ALL, |r| {
                            r.layers[factors[side]].outputs[pairs[i][side] as usize]
                        })
                    };
                    let rows = [0, 1].map(|side| plan.touch(factors[side], pairs[i][side]));
                    let (element, ranges) =
                        (Element { layer: number as u32, index }, [0, 1].map(range));
                    let product =
                        Product { row, element, factors: rows, slots: [NO_ROW; 2], ranges };
                    if smooth != Smooth::Tuned {
                        plan.fixed_products.push(product);
                        continue;
                    }
                    self.slots.resize(plan.row_count as usize, NO_ROW);
                    let slots = [0, 1].map(|side| {
                        let slot = &mut self.slots[rows[side] as usize];
                        if *slot == NO_ROW {
                            *slot = plan.factors.len() as u32;
                            let element =
                                Element { layer: factors[side] as u32, index: pairs[i][side] };
                            plan.factors.push(Factor {
                                row: rows[side],
                                element,
                                range: range(side),
                            });
                        }
                        *slot
                    });
                    plan.products.push(Product { slots, ..product });
                    continue;
                }
                &Kind::Activation(function)
                    if !is_seed && function.piece(range) != Piece::Identity =>
                {
                    let fitted = known.and_then(|known| known.lines.get(i).copied());
                    let lines = fitted.unwrap_or_else(|| lines_on(function, range));
                    let list = if smooth == Smooth::Tuned {
                        &mut plan.curved
                    } else {
                        &mut plan.fixed_curved
                    };
                    list.push(Curved {
                        row,
                        element: Element { layer: number as u32, index },
                        bias,
                        magnitude,
                        function,
                        range,
                        lines,
                    });
                }
                Kind::Activation(_) | Kind::Linear { .. } => {
                    plan.inlined.push(Inlined { row, bias, magnitude })
                }
            }
            self.expanded.push((index, row));
        }
        plan.stages.push(Stage::Inlined(starts[0]..plan.inlined.len()));
        plan.stages.push(Stage::Curved(starts[1]..plan.curved.len()));
        plan.stages.push(Stage::Products(starts[2]..plan.products.len()));
        if smooth != Smooth::Tuned {
            plan.stages.push(Stage::FixedCurved(fixed_starts[0]..plan.fixed_curved.len()));
            plan.stages.push(Stage::FixedProducts(fixed_starts[1]..plan.fixed_products.len()));
        }
    }

    fn follow_terms(&mut self, number: usize) {
        let network = self.network;
        for (position, term) in network.layers[number].terms.iter().enumerate() {
            let (blocks, links) = (self.plan.blocks.len(), self.plan.links.len());
            match &term.map {
                _ if self.expanded.is_empty() => {}
                LinearMap::Dense(weights) => {
                    let later = self.plan.taps.len();
                    self.plan
                        .taps
                        .extend(self.expanded.iter().map(|&(weight, row)| Tap { row, weight }));
                    let earlier = self.plan.taps.len();
                    self.push_live(
                        term.from,
                        (0..weights.rows()).map(|i| (i, i * weights.stride())),
                    );
                    self.plan.end_block(later, earlier);
                }
                LinearMap::Conv(map) => self.follow_conv(term.from, map),
                LinearMap::Sparse { by_output, .. } => {
                    for &(index, later) in &self.expanded {
                        for &(input, weight) in by_output.row(index as usize) {
                            if self.is_live(term.from, input as usize) {
                                let earlier = self.plan.touch(term.from, input);
                                self.plan.links.push((weight, [earlier, later]));
                            }
                        }
                    }
                }
            }
            self.plan.stages.push(match term.map {
                LinearMap::Sparse { .. } => Stage::Links(links..self.plan.links.len()),
                _ => Stage::Blocks(blocks..self.plan.blocks.len(), [number, position]),
            });
        }
    }

    /// Adds a tap for each of these neurons and shares of a weight's position, unless it is off.
    #[inline]
    fn push_live(&mut self, layer: usize, neurons: impl Iterator<Item = (usize, usize)>) {
        for (index, weight) in neurons {
            if self.is_live(layer, index) {
                let row = self.plan.touch(layer, index as u32);
                self.plan.taps.push(Tap { row, weight: weight as u32 });
            }
        }
    }

    /// One block for each input position and group that feeds an expanded neuron.
    fn follow_conv(&mut self, from: usize, map: &ConvMap) {
        let (conv, [inputs, outputs]) = (&map.conv, map.conv.group_channels());
        let (in_area, out_area) = (conv.input_area(), conv.output_area() as u32);
        // An image's groups are consecutive runs of planes, so the two count as one "sheet".
        let cell =
            |index: u32| (index / out_area / outputs as u32 * out_area + index % out_area) as usize;
        let sheets = conv.batch * conv.groups;
        self.cells.clear();
        self.cells.resize(sheets * out_area as usize + 2, 0);
        self.expanded.iter().for_each(|&(index, _)| self.cells[cell(index) + 2] += 1);
        let mut is_fed = vec![false; sheets * in_area];
        for cell in 0..sheets * out_area as usize {
            if self.cells[cell + 2] > 0 {
                let (sheet, position) = (cell / out_area as usize, cell % out_area as usize);
                conv.sources(position)
                    .for_each(|(_, source)| is_fed[sheet * in_area + source] = true);
            }
            self.cells[cell + 2] += self.cells[cell + 1];
        }
        self.by_cell.resize(self.expanded.len(), Tap { row: 0, weight: 0 });
        for &(index, row) in &self.expanded {
            let next = &mut self.cells[cell(index) + 1];
            self.by_cell[*next as usize] = Tap { row, weight: index / out_area % outputs as u32 };
            *next += 1;
        }
        for fed in (0..is_fed.len()).filter(|&fed| is_fed[fed]) {
            let (sheet, position, later) = (fed / in_area, fed % in_area, self.plan.taps.len());
            for &(tap, to) in map.fan_out(position) {
                let cell = sheet * out_area as usize + to as usize;
                let run = &self.by_cell[self.cells[cell] as usize..self.cells[cell + 1] as usize];
                let shift = tap * outputs as u32;
                self.plan
                    .taps
                    .extend(run.iter().map(|tap| Tap { weight: tap.weight + shift, ..*tap }));
            }
            let (earlier, first) = (self.plan.taps.len(), sheet % conv.groups * inputs);
            let channel = |i| {
                (
                    (sheet * inputs + i) * in_area + position,
                    (first + i) * conv.tap_count() * outputs,
                )
            };
            self.push_live(from, (0..inputs).map(channel));
            self.plan.end_block(later, earlier);
        }
    }
}
