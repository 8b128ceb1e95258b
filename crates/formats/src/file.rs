//! Loads a file, unpacks it, tells its kind from its content, and decodes text.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use nnprove_core::Fingerprint;

use crate::{InputError, decision, load};

const HDF5_MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

/// What a file appears to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An ONNX or Keras model.
    Network,
    /// A VNN-LIB or YAML property.
    Property,
    /// Neither.
    Other,
}

/// The unpacked content of a file, and the path to blame in errors.
#[derive(Clone, Debug)]
pub struct File {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Vec<u8>,
}

impl File {
    /// Reads a file, and unpacks it if it is gzip-compressed.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::from_bytes(path, load::read(path)?)
    }

    /// Takes content that is already in memory.
    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self, InputError> {
        let file = Self { path: path.to_owned(), bytes: load::unpack(path, bytes)? };
        if is_undecodable(&file.bytes) {
            let cause = "this text is in UTF-32, or in UTF-16 without a byte-order mark";
            return Err(file.error(cause, "save it as UTF-8"));
        }
        Ok(file)
    }

    /// The path that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// A checksum that tells whether the content has changed.
    pub fn checksum(&self) -> u32 {
        let mut crc = flate2::Crc::new();
        crc.update(&self.bytes);
        crc.sum()
    }

    /// A hash of the unpacked content. Users' files store it, so it must never change.
    pub fn fingerprint(&self) -> u64 {
        with_bytes(Fingerprint::default(), &self.bytes).0
    }

    /// Guesses the kind from the content.
    pub fn kind(&self) -> Kind {
        if self.opens_like_onnx() || self.is_keras() {
            Kind::Network
        } else if self.opens_like_vnnlib() || self.is_yaml() {
            Kind::Property
        } else {
            Kind::Other
        }
    }

    /// Whether it is an HDF5 file, which is how Keras stores a model.
    pub fn is_keras(&self) -> bool {
        self.bytes.starts_with(HDF5_MAGIC)
    }

    /// Whether it seems meant as a YAML property, well formed or not.
    pub fn is_yaml(&self) -> bool {
        let is_binary = self.opens_like_onnx() || self.is_keras() || self.head().contains('\0');
        !is_binary && !self.opens_like_vnnlib() && decision::resembles(&self.text())
    }

    /// A model opens with the tag of `ir_version`, which no text does.
    fn opens_like_onnx(&self) -> bool {
        self.bytes.first() == Some(&0x08)
    }

    fn opens_like_vnnlib(&self) -> bool {
        self.head().trim_start().starts_with(['(', ';'])
    }

    fn head(&self) -> Cow<'_, str> {
        self.head_of(4096)
    }

    /// The first bytes, as text.
    pub fn head_of(&self, bytes: usize) -> Cow<'_, str> {
        decode(&self.bytes[..self.bytes.len().min(bytes)])
    }

    /// The content as text, from UTF-8 or marked UTF-16.
    pub fn text(&self) -> Cow<'_, str> {
        decode(&self.bytes)
    }

    pub(crate) fn error(&self, cause: impl Into<String>, remedy: impl Into<String>) -> InputError {
        InputError::new(&self.path, cause, remedy)
    }
}

/// Mixes in the length, then the bytes as little-endian words, the last padded with zeros.
pub(crate) fn with_bytes(mut hash: Fingerprint, bytes: &[u8]) -> Fingerprint {
    hash.add(bytes.len() as u64);
    let (words, rest) = bytes.as_chunks();
    words.iter().for_each(|&word| hash.add(u64::from_le_bytes(word)));
    if !rest.is_empty() {
        hash.add(rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
    hash
}

/// Whether it opens with eight characters of ASCII in two or four bytes each, and no mark of UTF-16.
fn is_undecodable(bytes: &[u8]) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let is_wide = |(width, place): (usize, usize)| {
        let fits = |(at, &byte)| if at % width == place { is_letter(byte) } else { byte == 0 };
        bytes.get(..8 * width).is_some_and(|head| head.iter().enumerate().all(fits))
    };
    matches!(bytes, [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..])
        || [(2, 0), (2, 1), (4, 0), (4, 3)].into_iter().any(is_wide)
}

/// Bytes of another encoding become U+FFFD, which is harmless in a comment and refused elsewhere.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match std::str::from_utf8(rest) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => String::from_utf8_lossy(rest),
        },
    }
}
