//! Bounds at the corners of a box, which are tighter and quicker where they apply.

use nnprove_bounds::{CornerBounds, Outline};

use super::{Cell, Literal, Piece, Processor, Reach};

impl Processor<'_> {
    /// Adds the planes of the atoms in `asked`, and leaves there those that need another method.
    pub(super) fn bound_at_corners(&mut self, cell: &Cell, piece: &mut Piece) {
        let network = &*self.question.network;
        if !CornerBounds::suits(network, cell.axes.len()) {
            return;
        }
        self.corners.take_if(|corners| corners.axes() != cell.axes);
        let corners = self.corners.get_or_insert_with(|| CornerBounds::new(network, &cell.axes));
        if !corners.propagate(&self.region) {
            return;
        }
        // An atom that is far from zero is likely to be decided, which may make the others needless.
        let objective = |atom: usize| network.objective(cell.atoms[atom].0);
        self.order.clear();
        self.order.extend(self.asked.drain(..).map(|atom| (corners.centre(objective(atom)), atom)));
        self.order.sort_unstable_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        'atoms: for &(centre, atom) in &self.order {
            if self.open.binary_search(&atom).is_err() {
                continue;
            }
            if !corners.load(objective(atom)) {
                self.asked.push(atom);
                continue;
            }
            let mut undecided = 1.0;
            for value in [centre < 0.0, centre >= 0.0] {
                let literal = Literal::new(atom, value);
                let reach = match corners.outline(!value, &mut self.row) {
                    Outline::Everywhere => Reach::Everywhere,
                    Outline::Nowhere => Reach::Share(0.0),
                    Outline::Planes => self.planes.add(literal, &self.row, true),
                };
                match reach {
                    Reach::Share(share) => undecided -= share,
                    Reach::Everywhere => {
                        piece.truths.set(literal);
                        cell.list_open(&piece.truths, &mut self.open);
                        continue 'atoms;
                    }
                }
            }
            corners.charge(undecided.max(0.0));
        }
        if !self.open.is_empty() {
            corners.blame_axes(&mut self.blame);
        }
    }
}
