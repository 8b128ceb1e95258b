//! A table of numbers in text: its delimiter, its header, and its decimal mark.

use std::borrow::Cow;

use nnprove_core::Rational;

use super::parse_number;
use crate::{File, InputError};

/// Semicolons and tabs come first: files that use them may have decimal commas.
const DELIMITERS: [char; 4] = [';', '\t', '|', ','];

/// The headings of a column of labels.
pub(super) const LABEL_HEADINGS: [&str; 5] = ["label", "labels", "class", "target", "y"];

/// Rows stay text until they are needed, since rationals take twenty times the memory.
#[derive(Debug)]
pub(super) struct Table {
    /// The line number and the text of each row of numbers.
    rows: Vec<(usize, String)>,
    /// The headings in lower case, one for each column, or none.
    pub header: Vec<String>,
    pub width: usize,
    /// How many lines of text before the numbers were passed over.
    pub skipped: usize,
    delimiter: char,
    /// The decimal mark, if some value shows it beyond doubt.
    mark: Option<char>,
}

impl Table {
    pub fn read(file: &File) -> Result<Self, InputError> {
        let text = file.text().replace("\r\n", "\n");
        let is_filler =
            |c: char| c.is_whitespace() || DELIMITERS.contains(&c) || "\"\x1a".contains(c);
        let lines = (1..).zip(text.split(['\n', '\r']));
        let (comments, lines): (Vec<_>, Vec<_>) = lines
            .filter(|(_, line)| !line.chars().all(is_filler) && !line.starts_with("sep="))
            .partition(|(_, line)| is_comment(line));
        let is_fence = |line: &str| ["```", "~~~"].iter().any(|m| line.trim_start().starts_with(m));
        if let Some(&(number, _)) = lines.iter().find(|line| is_fence(line.1)) {
            let remedy = "delete the lines that open and close the block";
            return Err(file.error("this line is a Markdown code fence", remedy).at_line(number));
        }
        let last = lines.last().map_or("", |line| line.1);
        let unquoted: String = last.trim().split('"').step_by(2).collect();
        let delimiter = DELIMITERS.into_iter().find(|&c| unquoted.contains(c)).unwrap_or(' ');

        let is_heading = |field: &Cow<str>| LABEL_HEADINGS.contains(&&*field.to_lowercase());
        let is_text = |line: &str| {
            let fields = split(line, delimiter);
            // pandas heads unnamed columns with their positions, and its index with nothing.
            let is_numbered = fields.len() > 1
                && fields[0].is_empty()
                && fields[1..].iter().enumerate().all(|(i, field)| *field == i.to_string());
            is_numbered
                || !fields.iter().any(|field| looks_numeric(field))
                || fields.iter().any(is_heading)
        };
        // A title may have a year among its words, but a row with one bad value is no title.
        let is_title = |line: &str| {
            line.trim().starts_with(char::is_alphabetic)
                && split(line, delimiter).len() != split(last, delimiter).len()
                && line.contains(' ')
                && !line.split([' ', delimiter]).next().is_some_and(looks_numeric)
        };
        let skipped = lines.iter().take_while(|(_, line)| is_text(line) || is_title(line)).count();
        let Some(&(first_line, first)) = lines.get(skipped) else {
            let remedy = "write the inputs as numbers with commas between them";
            return Err(file.error("it holds no row of numbers", remedy));
        };
        let width = split(first, delimiter).len();
        // A heading above the gap shows that the delimiter at the end is not just a habit.
        if let Some(&(_, line)) = lines[..skipped].last()
            && (width + 1..=written_width(first, delimiter)).contains(&split(line, delimiter).len())
        {
            return Err(missing_value(file, first_line, width));
        }
        // Without its header, a column of labels could pass for an input.
        if let Some(&(number, line)) = lines[..skipped].last()
            && let headings = split(line, delimiter)
            && headings.len() != width
            && headings.iter().any(is_heading)
        {
            let cause = format!(
                "the header has {} fields, but line {first_line} has {width}",
                headings.len()
            );
            return Err(file.error(cause, "give every column a value").at_line(number));
        }
        // numpy.savetxt writes its header as a comment.
        let comment = comments.iter().rfind(|comment| comment.0 < first_line);
        let header = (lines[..skipped].last().or(comment))
            .map(|(_, line)| split(line.trim_start_matches(['#', ' ']), delimiter))
            .filter(|header| header.len() == width)
            .map_or(Vec::new(), |header| header.iter().map(|name| name.to_lowercase()).collect());

        let mut mark = None;
        for &(number, line) in &lines[skipped..] {
            let fields = split(line, delimiter);
            let (short_line, short, least) = if fields.len() < width {
                (number, line, fields.len())
            } else {
                (first_line, first, width)
            };
            if fields.len() != width && written_width(short, delimiter) >= fields.len().max(width) {
                return Err(missing_value(file, short_line, least));
            }
            if fields.len() != width {
                let cause = format!(
                    "this row has {} fields, but line {first_line} has {width}",
                    fields.len()
                );
                return Err(file.error(cause, "give every row the same columns").at_line(number));
            }
            mark = mark.or_else(|| {
                fields.iter().filter(|field| !could_be_grouped(field)).find_map(|f| mark_in(f))
            });
        }
        let rows = lines[skipped..].iter().map(|&(number, line)| (number, line.to_owned()));
        Ok(Self { rows: rows.collect(), header, width, skipped, delimiter, mark })
    }

    pub fn height(&self) -> usize {
        self.rows.len()
    }

    /// Whether the first row has empty fields after its values.
    pub fn ends_in_gap(&self) -> bool {
        written_width(&self.rows[0].1, self.delimiter) > self.width
    }

    pub fn line(&self, row: usize) -> usize {
        self.rows[row].0
    }

    pub fn fields(&self, row: usize) -> Vec<Cow<'_, str>> {
        split(&self.rows[row].1, self.delimiter)
    }

    pub fn number(&self, field: &str) -> Result<Rational, String> {
        let is_plain = |mark| mark == '.' && self.delimiter != ';';
        match (mark_in(field), self.mark) {
            (Some(own), Some(mark)) if own != mark => {
                Err(format!("`{field}` has a `{own}`, but the file's decimal mark is `{mark}`"))
            }
            (Some(own), None) if !is_plain(own) => Err(format!(
                "the `{own}` in `{field}` may group thousands: drop it, or append a 0 to a fraction"
            )),
            _ if field.contains([',', '\u{2212}']) => {
                parse_number(&field.replace(',', ".").replace('\u{2212}', "-"))
            }
            _ => parse_number(field),
        }
    }
}

/// A spreadsheet's errors, such as `#N/A`, open with the same sign.
fn is_comment(line: &str) -> bool {
    const ERRORS: [&str; 7] = ["N/A", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!"];
    let rest = line.trim_start().strip_prefix('#');
    rest.is_some_and(|rest| !ERRORS.iter().any(|error| rest.starts_with(error)))
}

/// The error for a row that has only empty fields after its first `count`.
pub(super) fn missing_value(file: &File, line: usize, count: usize) -> InputError {
    let cause = format!("in field {}: a value is missing", count + 1);
    file.error(cause, "fill in the last column, or delete it from every line").at_line(line)
}

/// The fields of one line, without empty ones at the end.
fn split(line: &str, delimiter: char) -> Vec<Cow<'_, str>> {
    let mut fields = written_fields(line, delimiter);
    while fields.last().is_some_and(|field| field.is_empty()) {
        fields.pop();
    }
    fields
}

fn written_width(line: &str, delimiter: char) -> usize {
    written_fields(line, delimiter).len()
}

fn written_fields(line: &str, delimiter: char) -> Vec<Cow<'_, str>> {
    if delimiter == ' ' {
        line.split_whitespace().map(|field| field.trim_matches('"').into()).collect()
    } else if line.contains('"') {
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader.has_headers(false).delimiter(delimiter as u8);
        let record = reader.from_reader(line.as_bytes()).into_records().flatten().next();
        let unquoted = |field: &str| field.trim().trim_matches('"').to_owned().into();
        record.unwrap_or_default().iter().map(unquoted).collect()
    } else {
        line.split(delimiter).map(|field| field.trim().into()).collect()
    }
}

/// NaN and the infinities count, so that a row of them is refused and not taken for a header.
pub(super) fn looks_numeric(field: &str) -> bool {
    let unsigned = field.trim_start_matches(['-', '+', '\u{2212}', '.']);
    unsigned.starts_with(|c: char| c.is_ascii_digit()) || field.parse::<f64>().is_ok()
}

fn mark_in(field: &str) -> Option<char> {
    field.chars().rfind(|c| matches!(c, '.' | ','))
}

/// Whether it reads as well with a separator of thousands, like `1,250`.
fn could_be_grouped(field: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    field.trim_start_matches(['-', '+', '\u{2212}']).split_once(['.', ',']).is_some_and(
        |(whole, rest)| {
            let is_group = (1..=3).contains(&whole.len()) && !whole.starts_with('0');
            is_group && rest.len() == 3 && is_digits(whole) && is_digits(rest)
        },
    )
}
