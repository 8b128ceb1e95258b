//! Brings a file's bytes into memory, within the limits on its size.

use std::io::{self, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{InputError, unpacked_size};

/// The most bytes in a file, or in one array of an archive.
pub(crate) const SIZE_LIMIT: u64 = 1 << 32;

/// The most bytes that a gzip file may unpack to: protobuf's own limit.
const UNPACKED_LIMIT: u64 = 1 << 31;

/// No deflated data grows more than this many times.
const BEST_RATIO: u64 = 1032;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(crate) const TOO_LARGE: &str = "check that it is the right file, or split a data set";

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, InputError> {
    let unreadable = |error| {
        let packed = path.with_added_extension("gz");
        let remedy = match packed.exists() {
            true => format!("did you mean {}?", packed.display()),
            false => "check the path and its permissions".to_owned(),
        };
        InputError::new(path, format!("cannot be read: {error}"), remedy)
    };
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let (size, mut bytes) = (file.metadata().map_err(unreadable)?.len(), Vec::new());
    if size <= SIZE_LIMIT {
        // A pipe states no size.
        bytes.try_reserve_exact(size as usize).map_err(|error| unreadable(error.into()))?;
        file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    }
    match size.max(bytes.len() as u64) {
        ..=SIZE_LIMIT => Ok(bytes),
        _ => Err(InputError::new(path, "it is over the limit of 4 GiB", TOO_LARGE)),
    }
}

/// The bytes themselves, unless they are gzip-compressed.
pub(crate) fn unpack(path: &Path, bytes: Vec<u8>) -> Result<Vec<u8>, InputError> {
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    match gunzip(&bytes, UNPACKED_LIMIT) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(InputError::new(
            path,
            "it unpacks to over the limit of 2 GiB, or it is truncated",
            "check that it is the right file, and copy it again",
        )),
        Err(error) => {
            let cause = format!("the gzip data is damaged or truncated: {error}");
            Err(InputError::new(path, cause, "copy or compress the file again"))
        }
    }
}

/// `None` above the limit.
fn gunzip(packed: &[u8], limit: u64) -> io::Result<Option<Vec<u8>>> {
    // The trailer states the size of the last member, modulo 4 GiB.
    let stated = packed.last_chunk().map(|&size| u64::from(u32::from_le_bytes(size)));
    let stated = stated.filter(|&size| size / BEST_RATIO <= packed.len() as u64).unwrap_or(0);
    if stated > limit {
        return Ok(None);
    }
    let (size, mut bytes) = (packed.len() as u64, Vec::with_capacity(stated.min(1 << 29) as usize));
    // What may be unpacked on trust. Weights hardly pack, and are slow to measure.
    let trusted = match size.saturating_mul(BEST_RATIO) <= limit {
        true => limit,
        false => stated.min(2 * size).max(limit / 16),
    };
    let mut decoder = MultiGzDecoder::new(packed).take(limit + 1);
    if decoder.by_ref().take(trusted + 1).read_to_end(&mut bytes)? as u64 > trusted {
        if unpacked_size::of(packed, limit) > limit {
            return Ok(None);
        }
        decoder.read_to_end(&mut bytes)?;
    }
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_limit_is_exact_however_the_members_are_cut() {
        let member = |part: &[u8]| {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(part).and_then(|()| encoder.finish()).unwrap()
        };
        for (size, cut) in [99, 100, 101, 1599, 1600, 1601].map(|n| [(n, 7), (n, n)]).concat() {
            let content: Vec<u8> = (0..size).map(|position| position as u8).collect();
            let packed: Vec<u8> = content.chunks(cut).flat_map(member).collect();
            let expected = (size <= 1600).then_some(content);
            assert_eq!(gunzip(&packed, 1600).unwrap(), expected, "{size} in parts of {cut}");
        }
    }
}
