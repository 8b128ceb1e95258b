//! Sends the large products of a plan's `f32` passes to the device.
//!
//! Those passes tune slopes and guide the attack, and prove nothing. The weights stay on the device.
//! Each product moves its source rows there and its sums back, so only large ones pay.

use std::collections::HashMap;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use nnprove_core::{Budget, DeviceChoice};

use super::driver::Buffer;
use super::{Gpu, Kernel, Params, join};
use crate::kernels::{BATCH, Block, Matrix, Tap};

/// From this many weights on, a product takes a core about half a millisecond: several round trips.
const LEAST_WEIGHTS: usize = 1 << 20;

/// A row costs the bus about as much as this many weights cost a core.
const WEIGHTS_PER_ROW: usize = 64;

/// Unless it was asked for, the device gets no more products once it has lost this many nanoseconds
/// against a core, which takes about half of one for each weight.
const MOST_LOSS: i64 = 200_000_000;

/// The way from one network to the device of one run.
#[derive(Debug)]
pub(crate) struct Products {
    budget: Budget,
    loss: AtomicI64,
    /// By layer and term.
    weights: Mutex<HashMap<[usize; 2], Buffer>>,
    /// For the bindings that the kernel does not use.
    unused: OnceLock<Result<[Buffer; 2], String>>,
}

/// One stage of a plan, as [`crate::kernels::carry_blocks`] takes it.
pub(crate) type Blocks<'a> = (&'a [Block], &'a [Tap], usize);

impl Products {
    pub fn new(budget: &Budget) -> Self {
        Self {
            budget: budget.clone(),
            loss: AtomicI64::new(0),
            weights: Mutex::default(),
            unused: OnceLock::new(),
        }
    }

    /// Does the work of `carry_blocks` if that pays. Otherwise it changes nothing, and returns false.
    pub fn carry(
        &self,
        term: [usize; 2],
        weights: &[f32],
        stage: Blocks,
        rows: &mut Matrix<f32>,
    ) -> bool {
        let products: usize = stage.0.iter().map(|[a, b]| a.len() * b.len()).sum();
        let is_optional = self.budget.device.choice != DeviceChoice::Gpu;
        if products < LEAST_WEIGHTS || is_optional && self.loss.load(Relaxed) > MOST_LOSS {
            return false;
        }
        let Some(gpu) = join(&self.budget) else { return false };
        let start = Instant::now();
        let Some(table) = Table::of(stage, rows.rows()).filter(|own| own.cost() < products) else {
            return false;
        };
        let device = &self.budget.device;
        match self.multiply(&gpu, (term, weights), &table, rows) {
            Ok(sums) => {
                for (&row, sums) in table.targets.iter().zip(sums.chunks(BATCH)) {
                    let lanes = rows.row_mut(row).iter_mut().zip(sums);
                    lanes.for_each(|(lane, &sum)| *lane += f32::from_bits(sum));
                }
                self.loss
                    .fetch_add(start.elapsed().as_nanos() as i64 - products as i64 / 2, Relaxed);
                device.count(&gpu.adapter.name, 0, 1);
                true
            }
            Err(fault) => {
                device.dismiss(&fault);
                false
            }
        }
    }

    fn multiply(
        &self,
        gpu: &Arc<Gpu>,
        (term, weights): ([usize; 2], &[f32]),
        table: &Table,
        rows: &Matrix<f32>,
    ) -> Result<Vec<u32>, String> {
        let context = &gpu.context;
        let filled =
            |words: &[u32]| context.buffer(words.len()).inspect(|own| context.write(own, words));
        let mut resident = self.weights.lock().unwrap_or_else(PoisonError::into_inner);
        let known = resident.get(&term).cloned();
        let own = known.map_or_else(|| filled(bytemuck::cast_slice(weights)), Ok)?;
        resident.insert(term, own.clone());
        drop(resident);
        let unused = self.unused.get_or_init(|| Ok([context.buffer(0)?, context.buffer(0)?]));
        let [a, b] = unused.as_ref().map_err(String::clone)?;
        let sources: Vec<u32> =
            table.sources.iter().flat_map(|&row| rows.row(row)).map(|x| x.to_bits()).collect();
        let length = BATCH * table.targets.len();
        let sums = context.buffer(length)?;
        let bindings =
            context.bind([&own, &filled(&table.words)?, a, b, &filled(&sources)?, &sums]);
        let mut params = Params::default();
        params[3] = table.targets.len() as u32;
        let script = [(params, [table.targets.len().div_ceil(8) as u32, 1])];
        let kernel = (gpu.pipeline(Kernel::Products)?, &bindings);
        context.wait(context.submit(kernel, (&script, 1), &[(&sums, 0..length)])?)
    }
}

/// A stage by target, as `products.wgsl` reads it.
struct Table {
    words: Vec<u32>,
    /// The rows that it reads, and those that it adds to.
    sources: Vec<usize>,
    targets: Vec<usize>,
}

impl Table {
    /// `None` if one dispatch cannot hold it.
    fn of((blocks, taps, into): Blocks, row_count: usize) -> Option<Self> {
        let run = |block: &Block, side: usize| {
            &taps[block[side].start as usize..block[side].end as usize]
        };
        let (mut entries, mut picks) = (Vec::new(), Vec::new());
        let (mut positions, mut sources) = (vec![u32::MAX; row_count], Vec::new());
        for block in blocks {
            let first = picks.len() as u32;
            for tap in run(block, 1 - into) {
                let position = &mut positions[tap.row as usize];
                if *position == u32::MAX {
                    *position = sources.len() as u32;
                    sources.push(tap.row as usize);
                }
                picks.extend([*position, tap.weight]);
            }
            entries.extend(
                run(block, into).iter().map(|tap| [tap.row, tap.weight, first, picks.len() as u32]),
            );
        }
        entries.sort_unstable_by_key(|entry| entry[0]);
        let by_target = || entries.chunk_by(|a, b| a[0] == b[0]);
        let targets: Vec<usize> = by_target().map(|own| own[0][0] as usize).collect();
        let mut words = vec![targets.len() as u32 + 1];
        by_target().for_each(|own| words.push(words[words.len() - 1] + 3 * own.len() as u32));
        let picks_at = words[targets.len()];
        words.extend(
            entries
                .iter()
                .flat_map(|&[_, weight, first, end]| [weight, picks_at + first, picks_at + end]),
        );
        words.extend(picks);
        (targets.len().div_ceil(8) <= usize::from(u16::MAX)).then_some(Self {
            words,
            sources,
            targets,
        })
    }

    /// What sending it costs, in weights.
    fn cost(&self) -> usize {
        WEIGHTS_PER_ROW * (self.sources.len() + self.targets.len() + self.words.len() / BATCH)
    }
}
