//! Reads the bytes of a tensor that lies in a file beside the model.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path};

use nnprove_core::Fingerprint;
use onnx_rs::ast::TensorProto;

use super::node::{Fault, Lowered};
use crate::file::{File, with_bytes};

/// The files of one model, and a hash of all that has been read from them.
pub(super) struct Storage<'a> {
    model: &'a Path,
    hash: Cell<Fingerprint>,
}

impl<'a> Storage<'a> {
    pub fn of(model: &'a File) -> Self {
        Self { model: model.path(), hash: Cell::new(Fingerprint(model.fingerprint())) }
    }

    pub fn bytes(&self, proto: &TensorProto, length: usize) -> Lowered<Vec<u8>> {
        let bytes = fetch(proto, self.model, length)?;
        self.hash.update(|hash| with_bytes(hash, &bytes));
        Ok(bytes)
    }

    pub fn fingerprint(&self) -> u64 {
        self.hash.get().0
    }
}

fn fetch(proto: &TensorProto, model: &Path, length: usize) -> Lowered<Vec<u8>> {
    let entry = |key| proto.external_data().iter().find(|e| e.key == key).map(|e| e.value);
    let number = |key| {
        let parse = |text: &str| text.parse::<u64>().map_err(|_| format!("the {key} is `{text}`"));
        entry(key).map(parse).transpose()
    };
    let location = Path::new(entry("location").ok_or("the external data has no location")?);
    let outside = || Fault {
        cause: format!("the data path {} leaves the model's folder", location.display()),
        remedy: "keep the data file itself beside the model, and not a link to it",
    };
    if !location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    if number("length")?.is_some_and(|stated| stated != length as u64) {
        return Err(
            format!("the external data is not the {length} bytes that its shape needs").into()
        );
    }
    let (path, offset) = (model.with_file_name(location), number("offset")?.unwrap_or(0));
    let unreadable = |error| Fault {
        cause: format!("the data file {} cannot be read: {error}", path.display()),
        remedy: "keep the whole data file beside the model, under the name it was exported with",
    };
    let real = path.canonicalize().map_err(unreadable)?;
    // A download cache links the model and its data to one other folder, which is the model's too.
    let folders = [
        model.with_file_name(".").canonicalize(),
        model.canonicalize().map(|model| model.with_file_name("")),
    ];
    if !folders.iter().flatten().any(|folder| real.starts_with(folder)) {
        return Err(outside());
    }
    read(&real, offset, length).map_err(unreadable)
}

fn read(path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    if path.metadata()?.len().saturating_sub(offset) < length as u64 {
        return Err(io::Error::other("it is truncated"));
    }
    let (mut file, mut bytes) = (std::fs::File::open(path)?, vec![0; length]);
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
