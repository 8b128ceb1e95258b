//! Reads inputs of a network, exactly: `.npy`, `.npz`, CSV and PNG, told apart by content.

mod array;
mod columns;
mod image;
mod npz;
mod rewards;
mod table;

use std::path::{Path, PathBuf};

use nnprove_core::Rational;
use nnprove_core::exact::{self, DECIMAL_LIMIT, DecimalError};

use self::array::Array;
pub use self::rewards::{Reward, read_rewards};
use self::table::Table;
use crate::{File, InputError, Kind};

/// What the network expects. It tells a table of samples from one sample in several rows.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    /// The number of scalar inputs.
    pub inputs: usize,
    /// The number of classes.
    pub classes: usize,
}

/// One or more arrays of one shape, perhaps with a label for each.
#[derive(Debug)]
pub struct Samples {
    path: PathBuf,
    source: Source,
    /// How many there are.
    pub count: usize,
    /// The shape of each. That of an image is its height, width and channels.
    pub shape: Vec<usize>,
    /// The class of each, if the file gives them.
    pub labels: Option<Vec<usize>>,
    /// Whether the file is an image, whose channels may have to be moved.
    pub is_image: bool,
    /// Each choice that was made in reading the file, as a sentence.
    pub notes: Vec<String>,
}

#[derive(Debug)]
enum Source {
    Array(Array),
    /// The values are in these columns of the table.
    Table(Table, Vec<usize>),
}

/// Whether the file may hold several samples. It takes little time to tell.
pub fn may_be_data_set(file: &File) -> bool {
    let is_single = [array::MAGIC, image::MAGIC].iter().any(|magic| file.bytes.starts_with(magic));
    file.bytes.starts_with(npz::MAGIC) || !is_single && file.text().trim().contains(['\n', '\r'])
}

/// Reads a file. A sample's values are checked only when they are asked for.
pub fn read(file: &File, expected: Expected) -> Result<Samples, InputError> {
    let bytes = &file.bytes[..];
    if bytes.starts_with(array::MAGIC) {
        let array = Array::from_npy(bytes.to_vec()).map_err(|cause| {
            file.error(cause, "save an array of floats or integers with numpy.save")
        })?;
        Ok(Samples::of_array(file, array, expected))
    } else if bytes.starts_with(npz::MAGIC) {
        npz::read(file, expected)
    } else if bytes.starts_with(image::MAGIC) {
        image::read(file, expected)
    } else if file.kind() == Kind::Network || file.text().contains('\0') {
        let remedy = "name a .npy, .npz, CSV or PNG file; convert other images to PNG";
        Err(file.error("this is not an array, a table or a PNG image", remedy))
    } else {
        columns::read(file, expected)
    }
}

/// Reads a decimal, or a fraction of two such as `8/255`, with no rounding.
pub fn parse_number(text: &str) -> Result<Rational, String> {
    let shown = || text.chars().take(40).flat_map(char::escape_debug).collect::<String>();
    let decimal = |part: &str| {
        exact::parse_decimal(part.trim()).map_err(|error| match error {
            DecimalError::TooLarge => {
                format!("`{}` has over {DECIMAL_LIMIT} digits, or such an exponent", shown())
            }
            DecimalError::Malformed if text.is_empty() => "a value is missing".to_owned(),
            DecimalError::Malformed => format!("`{}` is not a finite number", shown()),
        })
    };
    let Some((numerator, denominator)) = text.split_once('/') else { return decimal(text) };
    match (decimal(numerator)?, decimal(denominator)?) {
        (_, zero) if zero.is_zero() => Err(format!("`{}` divides by zero", shown())),
        (numerator, denominator) => Ok(numerator / denominator),
    }
}

/// The class that a value names, if it is one of `classes`.
fn class(value: &Rational, classes: usize) -> Option<usize> {
    let index = usize::try_from(value.numerator()).ok()?;
    (value.denominator().is_one() && index < classes).then_some(index)
}

fn label_remedy(classes: usize) -> String {
    format!("a label is the position of a score, a whole number from 0 to {}", classes - 1)
}

impl Samples {
    fn single(file: &File, shape: Vec<usize>, source: Source) -> Self {
        let path = file.path.clone();
        Self { path, source, count: 1, shape, labels: None, is_image: false, notes: Vec::new() }
    }

    /// The first axis counts samples if the others make up one input.
    fn of_array(file: &File, array: Array, expected: Expected) -> Self {
        let (count, shape) = match array.shape.split_first() {
            Some((&count @ 2.., rest @ [_, ..])) if size(rest) == expected.inputs => (count, rest),
            _ => (1, &array.shape[..]),
        };
        Self { count, ..Self::single(file, shape.to_vec(), Source::Array(array)) }
    }

    /// The file that they were read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The values of one sample, in row-major order.
    pub fn values(&self, sample: usize) -> Result<Vec<Rational>, InputError> {
        let elements = size(&self.shape);
        let refuse = |element: usize, cause: String| {
            self.error_at(sample, element, &cause, "write a finite number there, like 0.25")
        };
        match &self.source {
            Source::Array(array) => (0..elements)
                .map(|i| array.get(sample * elements + i).map_err(|cause| refuse(i, cause)))
                .collect(),
            Source::Table(table, columns) => {
                let (rows, mut values) = (elements / columns.len(), Vec::with_capacity(elements));
                for row in sample * rows..(sample + 1) * rows {
                    let fields = table.fields(row);
                    for &column in columns {
                        let value = table.number(&fields[column]);
                        values.push(value.map_err(|cause| refuse(values.len(), cause))?);
                    }
                }
                Ok(values)
            }
        }
    }

    /// An error that points at one value of one sample.
    pub fn error_at(&self, sample: usize, element: usize, cause: &str, remedy: &str) -> InputError {
        let position = sample * size(&self.shape) + element;
        let error =
            |place: String| InputError::new(&self.path, format!("{place}: {cause}"), remedy);
        match &self.source {
            Source::Array(array) => error(format!("at index {:?}", array.index_of(position))),
            Source::Table(table, columns) => {
                let (row, column) = (position / columns.len(), columns[position % columns.len()]);
                error(format!("in field {}", column + 1)).at_line(table.line(row))
            }
        }
    }
}

fn size(shape: &[usize]) -> usize {
    shape.iter().product()
}
