//! Changes one field of a protobuf message, and keeps the lengths around it right.
//!
//! A change of bytes alone can hardly ever make a number negative or drop an operand.

use fastrand::Rng;

const EXTREMES: [i64; 8] =
    [i64::MIN, i64::MAX, i64::MAX / 2, 1 << 32, i32::MAX as i64, -1 << 14, 1 << 14, 1000];

/// Its key, and its value without a length.
type Field = (u64, Vec<u8>);

pub fn mutated(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let number = if rng.bool() { rng.i64(-3..9) } else { rng.choice(EXTREMES).unwrap() };
    let Some(mut fields) = fields(bytes).filter(|fields| !fields.is_empty()) else {
        // Perhaps it is the raw data of a tensor.
        let (mut bytes, start) = (bytes.to_vec(), rng.usize(..=bytes.len() / 8) * 8);
        bytes.splice(start..bytes.len().min(start + 8), number.to_le_bytes());
        return bytes;
    };
    // The longer of two, since the graph is one field among several short ones.
    let picks = [(); 2].map(|()| rng.usize(..fields.len()));
    let chosen = picks.into_iter().max_by_key(|&own| fields[own].1.len().min(40)).unwrap();
    match (rng.u8(..16), &mut fields[chosen]) {
        (0, _) => drop(fields.remove(chosen)),
        (1, _) => fields.insert(chosen, fields[chosen].clone()),
        (_, (key, value)) if *key & 7 == 0 => *value = varint(number as u64),
        (_, (key, value)) if *key & 7 == 2 => *value = mutated(value, rng),
        (_, (_, value)) => value[..4].copy_from_slice(&(number as f32).to_le_bytes()),
    }
    let encoded = fields.into_iter().flat_map(|(key, value)| {
        [varint(key), if key & 7 == 2 { varint(value.len() as u64) } else { Vec::new() }, value]
    });
    encoded.flatten().collect()
}

fn fields(mut bytes: &[u8]) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let key = take_varint(&mut bytes).filter(|&key| key >= 8)?;
        let value = match key & 7 {
            0 => varint(take_varint(&mut bytes)?),
            1 => bytes.split_off(..8)?.to_vec(),
            2 => take_varint(&mut bytes).and_then(|n| bytes.split_off(..n as usize))?.to_vec(),
            5 => bytes.split_off(..4)?.to_vec(),
            _ => return None,
        };
        fields.push((key, value));
    }
    Some(fields)
}

fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let own = bytes.split_off(..=bytes.iter().position(|&byte| byte < 128)?)?;
    Some(own.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 127)))
}

fn varint(value: u64) -> Vec<u8> {
    match value {
        ..128 => vec![value as u8],
        _ => [vec![value as u8 | 128], varint(value >> 7)].concat(),
    }
}
