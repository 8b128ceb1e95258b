//! Measures how deep a protobuf file nests, since the decoder recurses with no limit of its own.

/// Protobuf's own limit.
const DEPTH_LIMIT: usize = 100;

/// Any field with a length counts as a message, for as far as it reads like one.
pub(super) fn is_too_deep(bytes: &[u8]) -> bool {
    let mut open = vec![bytes];
    while open.len() <= DEPTH_LIMIT {
        let Some(innermost) = open.last_mut() else { return false };
        match next_nested(innermost) {
            Some(nested) => open.push(nested),
            None => drop(open.pop()),
        }
    }
    true
}

fn next_nested<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    loop {
        match varint(bytes).filter(|&key| key >= 8)? & 7 {
            0 => _ = varint(bytes)?,
            1 => _ = bytes.split_off(..8)?,
            2 => return varint(bytes).and_then(|length| bytes.split_off(..length as usize)),
            5 => _ = bytes.split_off(..4)?,
            _ => return None,
        }
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let own = bytes.split_off(..=bytes.iter().take(10).position(|&byte| byte < 128)?)?;
    Some(own.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 127)))
}
