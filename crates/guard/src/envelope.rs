//! What surrounds the body of a region file: magic, version, length and checksum.

use std::fmt;

/// The high bit and the line end expose a transfer in text mode.
const MAGIC: &[u8; 8] = b"\x89NNPRG\r\n";
const VERSION: u32 = 1;
const HEADER: usize = 20;
const CHECKSUM: usize = 8;

const RESTORE: &str = "copy it again, or make it anew with `nnprove rate --regions`";

/// Why some bytes are not a usable region file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub remedy: String,
}

impl Damage {
    fn new(cause: impl Into<String>, remedy: &str) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }

    pub(crate) fn corrupt(detail: &str) -> Self {
        Self::new(format!("the region file is damaged: {detail}"), RESTORE)
    }

    fn cut_short(detail: &str) -> Self {
        Self::new(format!("the region file is cut short: {detail}"), RESTORE)
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}; {}", self.cause, self.remedy)
    }
}

impl std::error::Error for Damage {}

/// A whole file, around the body that `write_body` appends.
pub(crate) fn seal(write_body: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes(), &[0; 8]].concat();
    write_body(&mut bytes);
    let length = (bytes.len() + CHECKSUM) as u64;
    bytes[HEADER - 8..HEADER].copy_from_slice(&length.to_le_bytes());
    bytes.extend(checksum(&bytes).to_le_bytes());
    bytes
}

/// The body of an intact file.
pub(crate) fn open(bytes: &[u8]) -> Result<&[u8], Damage> {
    if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(bytes) {
        let remedy = "give a file that `nnprove rate --regions` wrote";
        return Err(Damage::new("this is not a region file", remedy));
    }
    let size = bytes.len() as u64;
    if bytes.len() < HEADER + CHECKSUM {
        return Err(Damage::cut_short(&format!("it has only {size} bytes")));
    }
    let version = little_endian(&bytes[MAGIC.len()..HEADER - 8]);
    if version > VERSION.into() {
        return Err(Damage::new(
            format!("the region file has format version {version}, which is newer than {VERSION}"),
            "upgrade nnprove, or make the file anew with `nnprove rate --regions`",
        ));
    }
    let length = little_endian(&bytes[HEADER - 8..HEADER]);
    if size < length {
        return Err(Damage::cut_short(&format!("it has {size} of {length} bytes")));
    }
    if size > length {
        return Err(Damage::corrupt(&format!("it has {size} bytes instead of {length}")));
    }
    let (covered, stored) = bytes.split_at(bytes.len() - CHECKSUM);
    if checksum(covered) != little_endian(stored) {
        return Err(Damage::corrupt("its checksum does not match"));
    }
    if version == 0 {
        return Err(Damage::corrupt("its format version is 0"));
    }
    Ok(&covered[HEADER..])
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// 64-bit FNV-1a. Each step is a bijection, so a change to one byte always shows.
fn checksum(bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}
