//! The body of a region file, as `docs/guard.md` specifies it.
//!
//! The reader checks all that lookups rely on, and allocates only for bytes that are there.

use crate::lookup::{Lookup, Packed, Step};
use crate::planes::Planes;
use crate::{Damage, Guard, Rule};

/// The largest count or index. It fits the signed 32-bit integers of the C guard.
pub(crate) const COUNT_LIMIT: usize = i32::MAX as usize;

/// A count or index as it is stored.
pub(crate) fn word(count: usize) -> u32 {
    assert!(count <= COUNT_LIMIT, "a table of the guard is too long");
    count as u32
}

pub(crate) fn write(guard: &Guard, bytes: &mut Vec<u8>) {
    bytes.extend([guard.network, guard.property].into_iter().flat_map(u64::to_le_bytes));
    write_counts(&[guard.inputs, guard.outputs, guard.parts.len(), guard.rules.len()], bytes);
    for Lookup { sides, axes, nodes, planes } in &guard.parts {
        write_counts(&[axes.len(), nodes.len(), planes.constants.len()], bytes);
        bytes.extend(sides.as_flattened().iter().flat_map(|end| end.to_le_bytes()));
        bytes.extend(axes.iter().flat_map(|input| input.to_le_bytes()));
        for node in nodes {
            bytes.extend(node.input.to_le_bytes());
            bytes.extend(node.first.to_le_bytes());
            bytes.extend(node.payload.to_le_bytes());
        }
        bytes.extend(planes.constants.iter().flat_map(|value| value.to_le_bytes()));
        bytes.extend(planes.coefficients.iter().flat_map(|value| value.to_le_bytes()));
    }
    for Rule { sides, forbidden, prefers_lowest } in &guard.rules {
        write_counts(&[usize::from(*prefers_lowest), forbidden.len()], bytes);
        bytes.extend(sides.as_flattened().iter().flat_map(|end| end.to_le_bytes()));
        bytes.extend(forbidden.iter().flat_map(|action| action.to_le_bytes()));
    }
}

fn write_counts(counts: &[usize], bytes: &mut Vec<u8>) {
    bytes.extend(counts.iter().flat_map(|&count| word(count).to_le_bytes()));
}

pub(crate) fn read(body: &[u8]) -> Result<Guard, Damage> {
    let mut reader = Reader { rest: body };
    let hashes = reader.table(2, u64::from_le_bytes)?;
    let [inputs, outputs, parts, rules] = reader.counts()?;
    let parts = (0..parts).map(|_| reader.part(inputs)).collect::<Result<_, _>>()?;
    let rules = (0..rules).map(|_| reader.rule(inputs, outputs)).collect::<Result<_, _>>()?;
    require(reader.rest.is_empty(), "bytes follow its last table")?;
    Ok(Guard { network: hashes[0], property: hashes[1], inputs, outputs, parts, rules })
}

struct Reader<'a> {
    rest: &'a [u8],
}

impl Reader<'_> {
    fn part(&mut self, inputs: usize) -> Result<Lookup, Damage> {
        let [axis_count, node_count, plane_count] = self.counts()?;
        let sides = self.sides(inputs)?;
        let axes = self.indices(axis_count, inputs)?;
        let nodes = self.table(node_count, |bytes| {
            let bits = u128::from_le_bytes(bytes);
            Packed { input: bits as u32, first: (bits >> 32) as u32, payload: (bits >> 64) as u64 }
        })?;
        require(!nodes.is_empty(), "a part has no root")?;
        let is_valid = |(index, node): (usize, &Packed)| match node.unpack() {
            Step::Split { input, cut, first } => {
                input < inputs && cut.is_finite() && index < first && first < node_count - 1
            }
            Step::Leaf { first, safe, violating } => {
                [safe, violating].into_iter().flatten().fold(first, usize::saturating_add)
                    <= plane_count
            }
        };
        require(nodes.iter().enumerate().all(is_valid), "a node is out of range")?;
        let constants = self.doubles(plane_count)?;
        let coefficients =
            self.table(plane_count.saturating_mul(axis_count), f32::from_le_bytes)?;
        require(coefficients.iter().all(|value| value.is_finite()), "a number is not finite")?;
        Ok(Lookup { sides, axes, nodes, planes: Planes { constants, coefficients } })
    }

    fn rule(&mut self, inputs: usize, outputs: usize) -> Result<Rule, Damage> {
        let [preference, count] = self.counts()?;
        require(preference <= 1, "a rule prefers neither the highest nor the lowest score")?;
        let sides = self.sides(inputs)?;
        let forbidden = self.indices(count, outputs)?;
        Ok(Rule { sides, forbidden, prefers_lowest: preference == 1 })
    }

    fn sides(&mut self, inputs: usize) -> Result<Vec<[f64; 2]>, Damage> {
        Ok(self.doubles(2 * inputs)?.as_chunks().0.to_vec())
    }

    fn doubles(&mut self, count: usize) -> Result<Vec<f64>, Damage> {
        let values = self.table(count, f64::from_le_bytes)?;
        require(values.iter().all(|value| value.is_finite()), "a number is not finite")?;
        Ok(values)
    }

    fn counts<const N: usize>(&mut self) -> Result<[usize; N], Damage> {
        let counts = self.indices(N, COUNT_LIMIT + 1)?;
        Ok(std::array::from_fn(|index| counts[index] as usize))
    }

    fn indices(&mut self, count: usize, end: usize) -> Result<Vec<u32>, Damage> {
        let indices = self.table(count, u32::from_le_bytes)?;
        let in_range = indices.iter().all(|&index| (index as usize) < end);
        require(in_range, "a count or index is out of range")?;
        Ok(indices)
    }

    fn table<T, const SIZE: usize>(
        &mut self,
        count: usize,
        decode: impl Fn([u8; SIZE]) -> T,
    ) -> Result<Vec<T>, Damage> {
        let table = self.rest.split_off(..count.saturating_mul(SIZE));
        let table = table.ok_or_else(|| Damage::corrupt("a table runs past its end"))?;
        Ok(table.as_chunks().0.iter().map(|&bytes| decode(bytes)).collect())
    }
}

fn require(condition: bool, fault: &str) -> Result<(), Damage> {
    if condition { Ok(()) } else { Err(Damage::corrupt(fault)) }
}
