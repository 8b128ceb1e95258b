//! The pairs of sensor values that no input has together. Convolutions have many.

use nnprove_boolean::Literal;

use super::rows::{Rows, sign};

/// It visits at most this many pairs of weights.
const MOST_VISITS: usize = 30_000_000;

/// Pairs of sparse rows whose sum refutes them, once both are scaled to the same largest weight.
/// Returns the work done too.
pub(super) fn conflicts(rows: &Rows) -> (Vec<[Literal; 2]>, u64) {
    let scales: Vec<f32> = rows
        .rows
        .iter()
        .map(|row| 1.0 / row.weights.iter().fold(1e-20, |most, w| w.abs().max(most)))
        .collect();
    let (mut readers, mut scratch) =
        (vec![Vec::<(u32, f32)>::new(); rows.width], vec![0.0; rows.width]);
    // For each earlier row: how much cancels if the two are added, and if they are subtracted.
    let (mut cancelled, mut met) = (vec![[0f32; 2]; rows.rows.len()], Vec::new());
    let (mut found, mut visits) = (Vec::new(), 0);
    for (own, row) in rows.rows.iter().enumerate() {
        for (&column, weight) in row.columns.iter().zip(&row.weights).filter(|term| *term.1 != 0.0)
        {
            let weight = weight * scales[own];
            for &(other, theirs) in &readers[column as usize] {
                let sums = &mut cancelled[other as usize];
                met.extend((*sums == [0.0; 2]).then_some(other as usize));
                sums[usize::from((weight > 0.0) == (theirs > 0.0))] +=
                    2.0 * weight.abs().min(theirs.abs());
            }
            visits += readers[column as usize].len();
            readers[column as usize].push((own as u32, weight));
        }
        for other in met.drain(..) {
            let sums = std::mem::take(&mut cancelled[other]);
            for values in [[true, true], [true, false], [false, true], [false, false]] {
                let pair = [Literal::new(own, values[0]), Literal::new(other, values[1])];
                let parts = pair.map(|literal| (literal, scales[literal.variable()]));
                let spare: f32 = parts
                    .iter()
                    .map(|&(literal, scale)| scale * (1.0 - rows.demand(literal)))
                    .sum();
                if sums[usize::from(sign(pair[0]) != sign(pair[1]))] > spare
                    && rows.refute(&parts, &mut scratch)
                {
                    found.push(pair);
                }
            }
        }
        if visits > MOST_VISITS {
            break;
        }
    }
    (found, 5 * visits as u64)
}
