//! Measures gzip data without unpacking it: the work follows the packed size, however well it packs.
//!
//! It walks the symbols of RFC 1951 and adds up their lengths. It checks little, and only saves time
//! and memory. The real decoder has the last word on data that is not too large.

use flate2::bufread::GzDecoder;

/// The order in which a block lists the lengths of its code for lengths.
const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// The size of all members, as far as they are whole. The count stops soon after `limit`.
pub(crate) fn of(mut packed: &[u8], limit: u64) -> u64 {
    let runs = [(144, 8), (112, 9), (24, 7), (8, 8)].map(|(count, length)| vec![length; count]);
    let fixed = [Code::new(&runs.concat()), Code::new(&[5; 30])];
    let mut size = 0;
    while size <= limit {
        let decoder = GzDecoder::new(packed);
        if decoder.header().is_none() {
            break;
        }
        let mut bits = Bits { bytes: decoder.into_inner(), position: 0 };
        let end = member(&mut bits, &fixed, &mut size, limit);
        let after_trailer = end.and_then(|()| bits.bytes.get(bits.position.div_ceil(8) + 8..));
        packed = after_trailer.unwrap_or_default();
    }
    size
}

fn member(bits: &mut Bits, fixed: &[Code; 2], size: &mut u64, limit: u64) -> Option<()> {
    loop {
        let is_last = bits.take(1)? == 1;
        match bits.take(2)? {
            0 => {
                bits.position = bits.position.next_multiple_of(8);
                let stored = bits.take(16)?;
                bits.position += 16 + 8 * stored;
                *size += stored as u64;
            }
            1 => block(bits, fixed, size, limit)?,
            2 => codes(bits).and_then(|codes| block(bits, &codes, size, limit))?,
            _ => return None,
        }
        if is_last {
            return Some(());
        }
    }
}

fn block(bits: &mut Bits, [main, distances]: &[Code; 2], size: &mut u64, limit: u64) -> Option<()> {
    while *size <= limit {
        let length = match main.read(bits)?.checked_sub(256) {
            None => 1,
            Some(0) => return Some(()),
            Some(short @ 1..=8) => short + 2,
            Some(29) => 258,
            Some(long) => {
                let extra = (long - 5) / 4;
                3 + ((4 + (long - 1) % 4) << extra) + bits.take(extra)?
            }
        };
        if length > 1 {
            bits.position += (distances.read(bits)? / 2).saturating_sub(1);
        }
        *size += length as u64;
    }
    None
}

/// The two codes that a block brings with it.
fn codes(bits: &mut Bits) -> Option<[Code; 2]> {
    let (main, distances, listed) = (bits.take(5)? + 257, bits.take(5)? + 1, bits.take(4)? + 4);
    let mut lengths = [0; 19];
    for &symbol in &ORDER[..listed] {
        lengths[symbol] = bits.take(3)?;
    }
    let (code, mut lengths) = (Code::new(&lengths), Vec::new());
    while lengths.len() < main + distances {
        let (length, count) = match code.read(bits)? {
            16 => (*lengths.last()?, 3 + bits.take(2)?),
            17 => (0, 3 + bits.take(3)?),
            18 => (0, 11 + bits.take(7)?),
            length => (length, 1),
        };
        lengths.resize(lengths.len() + count, length);
    }
    Some([Code::new(&lengths[..main]), Code::new(&lengths[main..][..distances])])
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    /// At least the next 16. A member's trailer keeps this clear of the end.
    fn peek(&self) -> Option<usize> {
        let word = self.bytes.get(self.position / 8..)?.first_chunk()?;
        Some(u32::from_le_bytes(*word) as usize >> (self.position % 8))
    }

    fn take(&mut self, count: usize) -> Option<usize> {
        let value = self.peek()? & ((1 << count) - 1);
        self.position += count;
        Some(value)
    }
}

/// A canonical Huffman code: the symbols with words of one bit, of two, and so on.
struct Code([Vec<usize>; 15]);

impl Code {
    fn new(lengths: &[usize]) -> Self {
        let mut code = Self(Default::default());
        for (symbol, &length) in lengths.iter().enumerate().filter(|own| *own.1 > 0) {
            code.0[length - 1].push(symbol);
        }
        code
    }

    fn read(&self, bits: &mut Bits) -> Option<usize> {
        let (ahead, mut rank) = (bits.peek()?, 0);
        for (place, symbols) in self.0.iter().enumerate() {
            rank = 2 * rank + (ahead >> place & 1);
            if let Some(&symbol) = symbols.get(rank) {
                bits.position += place + 1;
                return Some(symbol);
            }
            rank -= symbols.len();
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, GzBuilder};

    #[test]
    fn it_agrees_with_the_encoder_and_survives_damage() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut packed, mut size) = (Vec::new(), 0);
        for round in 0..40 {
            let mut content = vec![0];
            for _ in 0..rng.usize(..1 << (round % 11)) {
                content.extend((0..rng.u8(..9)).map(|_| rng.u8(..) >> (round % 7)));
                let start = rng.usize(..content.len());
                content.extend_from_within(start..content.len().min(start + rng.usize(..300)));
            }
            let level = Compression::new(round % 10);
            let mut encoder = GzBuilder::new().filename("name").write(&mut packed, level);
            encoder.write_all(&content).and_then(|()| encoder.finish()).unwrap();
            size += content.len() as u64;
            assert_eq!(super::of(&packed, u64::MAX), size, "round {round}");
        }
        for _ in 0..500 {
            let mut damaged = packed[..rng.usize(1..5000)].to_vec();
            let place = rng.usize(..damaged.len());
            damaged[place] = rng.u8(..);
            assert!(super::of(&damaged, 1 << 20) < 1 << 21);
        }
    }
}
