//! Decides which columns of a table are inputs, and which one holds the labels.

use super::table::{LABEL_HEADINGS, Table, missing_value};
use super::{Expected, Samples, Source, class, label_remedy};
use crate::{File, InputError};

/// The headings of a first column that only numbers the rows.
const INDEX_HEADINGS: [&str; 4] = ["", "id", "index", "unnamed: 0"];

pub(super) fn read(file: &File, expected: Expected) -> Result<Samples, InputError> {
    let table = Table::read(file)?;
    let (height, mut notes) = (table.height(), Vec::new());
    if table.skipped > 0 {
        let line = table.line(0);
        notes
            .push(format!("The numbers begin on line {line}, and the inputs are in column order."));
    }
    let mut columns: Vec<usize> = (0..table.width).collect();
    let first_row = table.fields(0);
    // Only a header or further rows can show that a gap is no missing value.
    let is_spacer = |column: usize| {
        first_row[column].is_empty()
            && table.header.get(column).map_or(column == 0 && height > 1, String::is_empty)
            && (1..height).all(|row| table.fields(row)[column].is_empty())
    };
    columns.retain(|&column| !is_spacer(column));
    let first_heading = columns.first().and_then(|&column| table.header.get(column));
    if columns.len() > 1 && first_heading.is_some_and(|h| INDEX_HEADINGS.contains(&&h[..])) {
        columns.remove(0);
        notes.push("The first column was taken to number the rows.".to_owned());
    }
    let has_spare_column = columns.len() == expected.inputs + 1;
    let headed = |heading: &str| {
        columns
            .iter()
            .copied()
            .find(|&column| table.header.get(column).is_some_and(|own| own == heading))
    };
    // A `y` may as well be a coordinate.
    let mut headings = LABEL_HEADINGS.into_iter().filter(|&name| name != "y" || has_spare_column);
    let label_column = match headings.find_map(headed) {
        None if has_spare_column => Some(unheaded_labels(file, &table, &columns, expected)?),
        named => named.filter(|_| columns.len() > 1),
    };
    let labels = label_column.map(|column| labels(file, &table, column, expected)).transpose()?;
    if let Some(label_column) = label_column {
        columns.retain(|&column| column != label_column);
        notes.push(format!("The labels are in column {}.", label_column + 1));
    }
    let (count, shape) = match labels.is_some() || height == 1 || columns.len() == expected.inputs {
        true => (height, vec![columns.len()]),
        false => (1, vec![height, columns.len()]),
    };
    // Without a header, only the count tells an empty column from a delimiter that ends each row.
    let fits_with_gap =
        [1, height].iter().any(|rows| rows * (columns.len() + 1) == expected.inputs);
    if fits_with_gap && super::size(&shape) != expected.inputs && table.ends_in_gap() {
        return Err(missing_value(file, table.line(0), table.width));
    }
    let samples = Samples::single(file, shape, Source::Table(table, columns));
    Ok(Samples { count, labels, notes, ..samples })
}

fn labels(
    file: &File,
    table: &Table,
    column: usize,
    expected: Expected,
) -> Result<Vec<usize>, InputError> {
    let label = |row: usize| {
        let field = &table.fields(row)[column];
        table.number(field).ok().and_then(|value| class(&value, expected.classes)).ok_or_else(
            || {
                let cause = format!("in field {}: the label `{field}` is out of range", column + 1);
                file.error(cause, label_remedy(expected.classes)).at_line(table.line(row))
            },
        )
    };
    (0..table.height()).map(label).collect()
}

/// The first column or the last, where the values leave no doubt.
fn unheaded_labels(
    file: &File,
    table: &Table,
    columns: &[usize],
    expected: Expected,
) -> Result<usize, InputError> {
    let remedy = "if one column holds the labels, call it `label` in a header";
    if table.height() == 1 {
        let (values, inputs) = (columns.len(), expected.inputs);
        let cause = format!("the row has {values} values, but the network has {inputs} inputs");
        return Err(file.error(cause, remedy).at_line(table.line(0)));
    }
    let (first, last) = (columns[0], columns[columns.len() - 1]);
    let varies = |labels: &[usize]| labels.iter().any(|&label| label != labels[0]);
    match [first, last].map(|column| labels(file, table, column, expected)) {
        // The last pixel of an image is often 0 throughout, which is no list of labels.
        [Ok(ahead), Ok(behind)] if varies(&ahead) && !varies(&behind) => Ok(first),
        [Ok(_), Ok(_)] => {
            Err(file.error("both the first and the last column could hold the labels", remedy))
        }
        [Ok(_), Err(_)] => Ok(first),
        [Err(_), Ok(behind)] if varies(&behind) => Ok(last),
        [Err(error), _] => {
            Err(InputError { remedy: format!("{}; {remedy}", error.remedy), ..error })
        }
    }
}
