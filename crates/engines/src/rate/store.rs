//! The undecided boxes, packed, and sorted roughly by the mass that splitting them may decide.

use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use super::piece::{Layout, Piece};

/// A bucket spans a quarter of an octave: two bits of an `f32`'s fraction.
const BUCKET_SHIFT: u32 = 21;

/// Totals are not counted finely enough to gain from a box with less.
pub(super) const LEAST_PRIORITY: f32 = 1e-17;

const CHUNK_WORDS: usize = 4096;

/// The bytes that the searches which share it may still take.
#[derive(Debug)]
pub struct Allowance(AtomicIsize);

impl Allowance {
    /// More boxes than fit in this gain little, since a search can also go on without storing any.
    const MOST_BYTES: usize = 600 << 20;

    /// For a run that may hold `memory` bytes in all.
    pub fn new(memory: usize) -> Self {
        Self(AtomicIsize::new((memory / 2).min(Self::MOST_BYTES) as isize))
    }
}

pub(super) struct Store<'a> {
    layout: Layout,
    /// Each is a stack of chunks, none of them empty. The last bucket is not empty either.
    buckets: Vec<Vec<Vec<u64>>>,
    spares: Vec<Vec<u64>>,
    allowance: &'a Allowance,
    bytes: isize,
    count: usize,
}

impl<'a> Store<'a> {
    pub fn new(layout: Layout, allowance: &'a Allowance) -> Self {
        Self { layout, buckets: Vec::new(), spares: Vec::new(), allowance, bytes: 0, count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn is_full(&self) -> bool {
        self.allowance.0.load(Relaxed) <= 0
    }

    /// Keeps a piece, unless splitting it is of no use.
    pub fn push(&mut self, piece: &Piece) {
        let bucket = |priority: f32| (priority.to_bits() >> BUCKET_SHIFT) as usize;
        let Some(rank) = bucket(piece.priority).checked_sub(bucket(LEAST_PRIORITY)) else { return };
        if self.buckets.len() <= rank {
            self.buckets.resize_with(rank + 1, Vec::new);
        }
        let (chunks, words) = (&mut self.buckets[rank], self.layout.words());
        if chunks.last().is_none_or(|chunk| chunk.len() + words > chunk.capacity()) {
            chunks.push(self.spares.pop().unwrap_or_else(|| {
                let chunk = Vec::with_capacity((CHUNK_WORDS / words).max(1) * words);
                let bytes = (chunk.capacity() * size_of::<u64>()) as isize;
                self.allowance.0.fetch_sub(bytes, Relaxed);
                self.bytes += bytes;
                chunk
            }));
        }
        piece.pack(self.layout, chunks.last_mut().expect("there is a chunk"));
        self.count += 1;
    }

    /// Moves one of the most undecided pieces into `piece`, if there is any.
    pub fn pop(&mut self, piece: &mut Piece, axes: impl Fn(u32) -> usize) -> Option<()> {
        let chunks = self.buckets.last_mut()?;
        let chunk = chunks.last_mut()?;
        let start = chunk.len() - self.layout.words();
        piece.unpack(self.layout, &chunk[start..], axes);
        chunk.truncate(start);
        self.spares.extend(chunks.pop_if(|chunk| chunk.is_empty()));
        while self.buckets.pop_if(|chunks| chunks.is_empty()).is_some() {}
        self.count -= 1;
        Some(())
    }
}

impl Drop for Store<'_> {
    fn drop(&mut self) {
        self.allowance.0.fetch_add(self.bytes, Relaxed);
    }
}
