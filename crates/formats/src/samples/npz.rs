//! Finds the inputs and the labels among the arrays of an `.npz` archive.

use std::io::{Cursor, Read};

use nnprove_core::{Rational, exact};
use zip::ZipArchive;

use super::array::Array;
use super::{Expected, Samples, Source, class, label_remedy, size};
use crate::load::{SIZE_LIMIT, TOO_LARGE};
use crate::{File, InputError};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

/// In order of preference, and in any case.
const INPUT_NAMES: [&str; 8] =
    ["x_test", "test_images", "x", "images", "inputs", "features", "data", "arr_0"];
const LABEL_NAMES: [&str; 8] =
    ["y_test", "test_labels", "labels", "label", "y", "targets", "target", "arr_1"];

const FORM: &str = "save it with numpy.savez(FILE, x=INPUTS, y=LABELS)";

pub(super) fn read(file: &File, expected: Expected) -> Result<Samples, InputError> {
    let damaged = |error: String| file.error(format!("the archive cannot be read: {error}"), FORM);
    let mut archive =
        ZipArchive::new(Cursor::new(&file.bytes)).map_err(|error| damaged(error.to_string()))?;
    let mut names = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(|error| damaged(error.to_string()))?;
        let name = String::from_utf8_lossy(entry.name_raw());
        names.extend(name.strip_suffix(".npy").map(|name| (index, name.to_owned())));
    }
    let mut load = |(index, name): &(usize, String)| {
        let mut bytes = Vec::new();
        let entry = archive.by_index(*index).map_err(|error| damaged(error.to_string()))?;
        let stated = entry.size();
        if stated > SIZE_LIMIT {
            return Err(file.error(format!("`{name}` is over the limit of 4 GiB"), TOO_LARGE));
        }
        // Only a read past the end compares the checksum.
        let unpacked = entry.take(stated + 1).read_to_end(&mut bytes);
        unpacked.map_err(|error| damaged(error.to_string()))?;
        Array::from_npy(bytes).map_err(|cause| file.error(format!("in `{name}`: {cause}"), FORM))
    };
    if let [only] = &names[..] {
        return Ok(Samples::of_array(file, load(only)?, expected));
    }
    let find = |known: &[&str]| {
        known.iter().find_map(|known| names.iter().find(|name| name.1.eq_ignore_ascii_case(known)))
    };
    let (Some(inputs), Some(labels)) = (find(&INPUT_NAMES), find(&LABEL_NAMES)) else {
        let names: Vec<_> = names.iter().map(|name| &name.1).collect();
        let cause = format!("the names {names:?} do not tell the inputs and the labels");
        return Err(file.error(cause, FORM));
    };
    let notes = vec![format!("The inputs are `{}`, and the labels `{}`.", inputs.1, labels.1)];
    let classes = classes(&load(labels)?, expected.classes).map_err(|cause| {
        file.error(format!("in `{}`: {cause}", labels.1), label_remedy(expected.classes))
    })?;
    let (array, count) = (load(inputs)?, classes.len());
    let shape = match array.shape.split_first() {
        Some((&first, rest)) if first == count => rest.to_vec(),
        _ if count == 1 && size(&array.shape) == expected.inputs => array.shape.clone(),
        _ => {
            let cause = format!("there are {count} labels for inputs of shape {:?}", array.shape);
            return Err(file.error(cause, "give one label for each step along the first axis"));
        }
    };
    let samples = Samples::single(file, shape, Source::Array(array));
    Ok(Samples { count, labels: Some(classes), notes, ..samples })
}

/// Reads a list of classes, or rows that are one-hot.
fn classes(labels: &Array, classes: usize) -> Result<Vec<usize>, String> {
    let get = |position: usize| {
        labels.get(position).map_err(|cause| format!("at {:?}, {cause}", labels.index_of(position)))
    };
    let one_hot = |row: usize| {
        let values = (0..classes).map(|i| get(row * classes + i)).collect::<Result<Vec<_>, _>>()?;
        let is_alone = values.iter().filter(|value| !value.is_zero()).count() == 1;
        let hot = values.iter().position(Rational::is_one).filter(|_| is_alone);
        hot.ok_or_else(|| format!("row {row} is neither one label nor one-hot"))
    };
    let plain = |row: usize| {
        let value = get(row)?;
        class(&value, classes).ok_or_else(|| {
            format!("the label {} of sample {row} is out of range", exact::nearest(&value))
        })
    };
    match labels.shape[..] {
        [] | [_] | [_, 1] => (0..size(&labels.shape)).map(plain).collect(),
        [rows, columns] if columns == classes => (0..rows).map(one_hot).collect(),
        _ => Err(format!("the shape {:?} is not that of a list of labels", labels.shape)),
    }
}
