//! An array of binary numbers, as `.npy` stores one. Elements are decoded when they are asked for.

use nnprove_core::{Rational, exact};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const HEADER_LIMIT: usize = 10_000;

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Float,
    Signed,
    Unsigned,
    /// Unsigned, with all bits set meaning 1.
    Intensity,
}

#[derive(Debug)]
pub(super) struct Array {
    pub shape: Vec<usize>,
    bytes: Vec<u8>,
    encoding: Encoding,
    /// The bytes in one element.
    width: usize,
    is_big_endian: bool,
    is_column_major: bool,
}

impl Array {
    pub fn from_npy(mut bytes: Vec<u8>) -> Result<Self, String> {
        screen_header(&bytes)?;
        let mut data = &bytes[..];
        let header = NpyHeader::from_reader(&mut data)
            .map_err(|error| format!("the .npy header is damaged or truncated: {error}"))?;
        let unsupported = || format!("the dtype {} is unsupported", header.dtype().descr());
        let DType::Plain(dtype) = header.dtype() else { return Err(unsupported()) };
        let (encoding, width) = match (dtype.type_char(), dtype.num_bytes()) {
            (TypeChar::Float, Some(width @ (2 | 4 | 8))) => (Encoding::Float, width),
            (TypeChar::Int, Some(width @ 1..=8)) => (Encoding::Signed, width),
            (TypeChar::Uint | TypeChar::Bool, Some(width @ 1..=8)) => (Encoding::Unsigned, width),
            _ => return Err(unsupported()),
        };
        let shape: Vec<usize> = header.shape().iter().map(|&axis| axis as usize).collect();
        match shape.iter().try_fold(width, |size, &axis| size.checked_mul(axis)) {
            Some(0) => return Err(format!("the array of shape {shape:?} is empty")),
            Some(size) if size == data.len() => {}
            Some(size) if size < data.len() => {
                return Err(format!("more data follows the array of shape {shape:?}"));
            }
            _ => return Err(format!("the array of shape {shape:?} is truncated")),
        }
        bytes.drain(..bytes.len() - data.len());
        let is_big_endian = dtype.endianness() == Endianness::Big;
        let is_column_major = header.order() == Order::Fortran;
        Ok(Self { shape, bytes, encoding, width, is_big_endian, is_column_major })
    }

    /// Takes big-endian intensities of `width` bytes each.
    pub fn from_pixels(shape: Vec<usize>, bytes: Vec<u8>, width: usize) -> Self {
        let encoding = Encoding::Intensity;
        Self { shape, bytes, encoding, width, is_big_endian: true, is_column_major: false }
    }

    /// The index along each axis of a row-major position.
    pub fn index_of(&self, mut position: usize) -> Vec<usize> {
        let mut index = self.shape.clone();
        for axis in index.iter_mut().rev() {
            (*axis, position) = (position % *axis, position / *axis);
        }
        index
    }

    /// The element at a row-major position, whatever the order in the file.
    pub fn get(&self, mut position: usize) -> Result<Rational, String> {
        if self.is_column_major {
            let axes = self.index_of(position).into_iter().zip(&self.shape);
            position = axes.rev().fold(0, |flat, (index, length)| flat * length + index);
        }
        let bytes = self.bytes[position * self.width..][..self.width].iter();
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = if self.is_big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) };
        let spare = 64 - 8 * self.width;
        let float = match (self.encoding, self.width) {
            (Encoding::Unsigned, _) => return Ok(bits.into()),
            (Encoding::Signed, _) => return Ok(((bits << spare) as i64 >> spare).into()),
            (Encoding::Intensity, _) => {
                return Ok(Rational::from_parts(bits.into(), (u64::MAX >> spare).into()));
            }
            (Encoding::Float, 2) => half_precision(bits as u16),
            (Encoding::Float, 4) => f32::from_bits(bits as u32).into(),
            (Encoding::Float, _) => f64::from_bits(bits),
        };
        exact::from_float(float).ok_or_else(|| format!("`{float}` is not a finite number"))
    }
}

/// Refuses a header on which the library would take exponential time, or overflow.
fn screen_header(bytes: &[u8]) -> Result<(), String> {
    let (length, rest) = match bytes[MAGIC.len().min(bytes.len())..] {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]) as usize, rest),
        [_, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        _ => return Ok(()),
    };
    if length > HEADER_LIMIT {
        return Err(format!("the .npy header is over the limit of {HEADER_LIMIT} bytes"));
    }
    let header = String::from_utf8_lossy(&rest[..length.min(rest.len())]);
    if header.matches(['{', '[', '(']).count() > 6 {
        return Err("its dtype has fields, which is unsupported, or it is damaged".to_owned());
    }
    let numbers = header.split(|c: char| !c.is_ascii_digit()).filter(|own| !own.is_empty());
    let mut factors = numbers.map(|own| own.parse::<u64>().ok());
    match factors.try_fold(1u64, |size, factor| size.checked_mul(factor?.max(1))) {
        Some(_) => Ok(()),
        None => Err("the array is truncated: its header states over 2^64 bytes".to_owned()),
    }
}

fn half_precision(bits: u16) -> f64 {
    let (exponent, fraction) = (bits >> 10 & 0x1f, u64::from(bits & 0x3ff));
    let in_smallest_steps = match (exponent, fraction) {
        (0, _) => fraction as f64,
        (31, 0) => f64::INFINITY,
        (31, _) => f64::NAN,
        _ => ((0x400 + fraction) << (exponent - 1)) as f64,
    };
    in_smallest_steps / f64::from(if bits >> 15 == 0 { 1 << 24 } else { -1 << 24 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_that_would_take_long_or_overflow_is_refused() {
        let read = |shape: &str| {
            let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}\n");
            let length = (header.len() as u32).to_le_bytes();
            Array::from_npy([MAGIC, &[2, 0], &length, header.as_bytes(), &[7; 6]].concat())
        };
        assert_eq!(read("(2, 3)").unwrap().shape, [2, 3]);
        for (shape, cause) in [
            ("{".repeat(60), "damaged"),
            (format!("({},)", "9".repeat(20_000)), "over the limit"),
            ("(0, 4294967296, 4294967296)".to_owned(), "over 2^64"),
        ] {
            assert!(read(&shape).unwrap_err().contains(cause), "{cause}");
        }
    }
}
