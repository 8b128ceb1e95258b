//! A coefficient for each cell. A claim in a convolutional network reaches few of them.

use crate::number::Number;

const PAGE: usize = 32;

pub(crate) struct Coefficients<N> {
    /// A missing page holds zeros, and so does each cell from `count` on.
    pages: Vec<Option<Box<[N; PAGE]>>>,
    count: usize,
}

impl<N: Number> Coefficients<N> {
    pub fn zero(count: usize) -> Self {
        Self { pages: vec![None; count.div_ceil(PAGE)], count }
    }

    /// Only to a cell before those that were taken out.
    #[inline]
    pub fn add(&mut self, cell: usize, amount: &N) -> Option<()> {
        debug_assert!(cell < self.count);
        let page = self.pages[cell / PAGE].get_or_insert_with(|| Box::new([N::ZERO; PAGE]));
        page[cell % PAGE] = page[cell % PAGE].plus(amount)?;
        Some(())
    }

    /// Takes out the last cell whose coefficient is not zero.
    pub fn pop(&mut self) -> Option<(usize, N)> {
        loop {
            self.count = self.count.checked_sub(1)?;
            let (page, slot) = (self.count / PAGE, self.count % PAGE);
            match &mut self.pages[page] {
                None => self.count -= slot,
                Some(all) if all[slot] == N::ZERO => {}
                Some(all) => return Some((self.count, std::mem::replace(&mut all[slot], N::ZERO))),
            }
        }
    }
}
