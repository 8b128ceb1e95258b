//! Reads the rewards of a training run's checkpoints.

use nnprove_core::exact;

use super::table::Table;
use super::{Expected, array};
use crate::{File, InputError};

const NAME_HEADINGS: [&str; 6] = ["checkpoint", "network", "model", "name", "file", "path"];
const STEP_HEADINGS: [&str; 5] = ["step", "steps", "timesteps", "epoch", "episode"];
const REMEDY: &str = "write the header `checkpoint,reward`, and a row for each network's file";

/// One entry of a file of rewards.
#[derive(Debug)]
pub struct Reward {
    /// The checkpoint's name and the line that it is on, if the file has names.
    pub name: Option<(String, usize)>,
    /// The reward.
    pub value: f64,
}

/// Reads a list of numbers, rows of a name and a number, or a table's column `reward`.
pub fn read_rewards(file: &File) -> Result<Vec<Reward>, InputError> {
    if file.bytes.starts_with(array::MAGIC) {
        return of_array(file);
    }
    let table = Table::read(file)?;
    let headed = |names: &[&str]| table.header.iter().position(|own| names.contains(&&own[..]));
    let number = |row: usize, column: usize| {
        table.number(&table.fields(row)[column]).map(|own| exact::nearest(&own)).map_err(|cause| {
            let cause = format!("in field {}: {cause}", column + 1);
            file.error(cause, "write a finite number there, like 0.25").at_line(table.line(row))
        })
    };
    // A name may begin with a digit, as `2000.onnx` does.
    let is_number = |field: &str| table.number(field).is_ok() || field.parse::<f64>().is_ok();
    let names = headed(&NAME_HEADINGS).or_else(|| {
        let is_name = |field: &str| field.chars().any(char::is_alphabetic) && !is_number(field);
        table.fields(0).iter().position(|field| is_name(field))
    });
    let column = match (headed(&["reward", "rewards"]), names, table.width) {
        (Some(column), ..) => column,
        (None, _, 1) => 0,
        (None, Some(names), 2) if table.header.is_empty() => 1 - names,
        (None, None, width) if table.height() == 1 && table.header.is_empty() => {
            let reward = |column| Ok(Reward { name: None, value: number(0, column)? });
            return (0..width).map(reward).collect();
        }
        (None, _, width) => {
            let cause = format!("it has {width} columns, and none is headed `reward`");
            return Err(file.error(cause, REMEDY).at_line(table.line(0)));
        }
    };
    let names = names.filter(|&names| names != column);
    if let (Some(steps), None) = (headed(&STEP_HEADINGS), names) {
        for row in 1..table.height() {
            if number(row, steps)? < number(row - 1, steps)? {
                let cause = "the steps are out of order here, and the rewards have no names";
                return Err(file.error(cause, REMEDY).at_line(table.line(row)));
            }
        }
    }
    let reward = |row: usize| {
        let name = names.map(|names| (table.fields(row)[names].to_string(), table.line(row)));
        Ok(Reward { name, value: number(row, column)? })
    };
    (0..table.height()).map(reward).collect()
}

fn of_array(file: &File) -> Result<Vec<Reward>, InputError> {
    let samples = super::read(file, Expected { inputs: 0, classes: 1 })?;
    if samples.shape.iter().filter(|&&length| length > 1).count() > 1 {
        let cause = format!("it has the shape {:?}, which is no list", samples.shape);
        return Err(file.error(cause, "save only the column of rewards"));
    }
    let reward = |value| Reward { name: None, value: exact::nearest(value) };
    Ok(samples.values(0)?.iter().map(reward).collect())
}
