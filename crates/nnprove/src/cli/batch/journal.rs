//! The results file of a batch: one JSON object on each line, only ever appended to.
//!
//! A row is done once its line is whole. A kill can tear only the last line, which the next run
//! cuts off. Rows are recognised by their text, so the list may be extended or reordered.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nnprove_formats::competition::Row;
use nnprove_formats::{File, InputError, listed};
use serde::{Deserialize, Serialize};

use crate::cli::output::note;
use crate::comparison::Entry;
use crate::{Answer, Asserts, Error, Grid, JSON_VERSION, answer};

/// Each line reaches the system at once, which is enough for a kill. It reaches the disk after at
/// most this long.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// How every line begins.
const OPENING: &[u8] = b"{\"line\":";

/// Of the network's file and of the property's.
pub(super) type Checksums = [u32; 2];

/// The checksum of a row's networks, with one more. That of a single one is its file's.
pub(super) fn with_network(checksum: u32, file: &File) -> u32 {
    checksum.rotate_left(1) ^ file.checksum()
}

/// The checksum of a file or of a list of networks, if all can be read.
fn checksum_of(path: &Path) -> Option<u32> {
    let listed = listed::parse(path).ok()?.unwrap_or_else(|| vec![(String::new(), path.into())]);
    listed.iter().try_fold(0, |sum, own| Some(with_network(sum, &File::read(&own.1).ok()?)))
}

#[derive(Serialize)]
struct Line<'a> {
    line: usize,
    onnx: &'a str,
    vnnlib: &'a str,
    timeout: Option<f64>,
    checksums: Option<Checksums>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit_options: Option<&'a str>,
    #[serde(flatten)]
    result: RowResult<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum RowResult<'a> {
    Answered(Box<answer::Json<'a>>),
    Refused {
        version: u32,
        verdict: &'a str,
        asserts: String,
        error: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        grid: Option<String>,
    },
}

/// What resuming needs of a line.
#[derive(Deserialize)]
struct Stored {
    version: u32,
    onnx: String,
    vnnlib: String,
    timeout: Option<f64>,
    checksums: Option<Checksums>,
    verdict: String,
    asserts: String,
    grid: Option<String>,
    unit_options: Option<String>,
    engine: Option<String>,
    seconds: Option<f64>,
    #[serde(default)]
    engines: Vec<Entry>,
}

/// The options that a resumed run must share with the stored results.
pub(super) struct Settings {
    pub asserts: Asserts,
    pub grid: Option<Grid>,
    pub unit_options: Option<String>,
    pub engines: Vec<String>,
}

/// A row's verdict, and each engine's result if several ran.
pub(super) struct Done {
    pub verdict: String,
    /// Who gave it and how soon, unless the row was refused.
    pub answered: Option<(String, f64)>,
    pub engines: Vec<Entry>,
}

pub(super) struct Journal {
    path: PathBuf,
    file: std::fs::File,
    settings: Settings,
    synced: Instant,
}

fn timeout(row: &Row) -> Option<f64> {
    row.instance.as_ref().ok()?.timeout
}

impl Journal {
    /// Opens or creates the file. Returns it with the verdict of each row that it already holds.
    pub fn open(
        path: &Path,
        rows: &[Row],
        settings: Settings,
    ) -> Result<(Self, Vec<Option<Done>>), Error> {
        let failed = |error: io::Error| Error::cannot_write(path, &error);
        if path.exists() && !path.is_file() {
            return Err(failed(io::Error::other("it is not a regular file")));
        }
        let mut file = std::fs::File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(failed)?;
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            let remedy = "wait for it to end, or name another results file";
            return Err(
                InputError::new(path, "another batch is writing to this file", remedy).into()
            );
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        let (stored, whole) = read_lines(path, &bytes)?;
        let verdicts = match_rows(path, rows, &stored, &settings)?;
        file.set_len(whole as u64).map_err(failed)?;
        if bytes[..whole].last().is_some_and(|&byte| byte != b'\n') {
            file.write_all(b"\n").map_err(failed)?;
        }
        Ok((Self { path: path.to_owned(), file, settings, synced: Instant::now() }, verdicts))
    }

    /// Records a row, and returns its verdict.
    pub fn append(
        &mut self,
        row: &Row,
        answer: &Result<Answer, Error>,
        checksums: Option<Checksums>,
    ) -> Result<Done, Error> {
        let verdict =
            answer.as_ref().map_or("error".to_owned(), |answer| answer.verdict().to_string());
        let result = match answer {
            Ok(answer) => RowResult::Answered(Box::new(answer.json())),
            Err(error) => RowResult::Refused {
                version: JSON_VERSION,
                verdict: &verdict,
                asserts: self.settings.asserts.to_string(),
                error: error.to_string(),
                grid: self.settings.grid.as_ref().map(Grid::to_string),
            },
        };
        let (onnx, vnnlib) = (&row.onnx[..], &row.vnnlib[..]);
        let unit_options = self.settings.unit_options.as_deref();
        let line = Line {
            line: row.line,
            onnx,
            vnnlib,
            timeout: timeout(row),
            checksums,
            unit_options,
            result,
        };
        let text = serde_json::to_string(&line).expect("the keys are strings") + "\n";
        if let Err(error) = self.write_whole(&text) {
            note(&format!(
                "Earlier rows are kept, and the same command resumes. This result was not recorded:\n{}",
                text.trim_end()
            ));
            return Err(Error::cannot_write(&self.path, &error));
        }
        if self.synced.elapsed() > SYNC_INTERVAL {
            self.sync()?;
        }
        let compared = answer.as_ref().ok().and_then(|answer| answer.compared.clone());
        let answered =
            answer.as_ref().ok().map(|own| (own.engine.clone(), own.elapsed.as_secs_f64()));
        Ok(Done { verdict, answered, engines: compared.map(|own| own.engines).unwrap_or_default() })
    }

    /// Takes back a line that does not fit on the disk.
    fn write_whole(&mut self, text: &str) -> io::Result<()> {
        let before = self.file.metadata()?.len();
        self.file.write_all(text.as_bytes()).inspect_err(|_| drop(self.file.set_len(before)))
    }

    pub fn sync(&mut self) -> Result<(), Error> {
        self.synced = Instant::now();
        self.file.sync_data().map_err(|error| Error::cannot_write(&self.path, &error))
    }
}

/// The whole lines with their numbers, and how many bytes they take.
fn read_lines(path: &Path, bytes: &[u8]) -> Result<(Vec<(usize, Stored)>, usize), InputError> {
    let (mut stored, mut whole) = (Vec::new(), 0);
    if matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        let cause = "results cannot be appended to a file in UTF-16";
        return Err(InputError::new(path, cause, "save it as UTF-8"));
    }
    // After a power cut, zeros may stand for the last writes.
    let written = bytes.iter().rposition(|&byte| byte != 0).map_or(bytes.len(), |last| last + 1);
    let is_in_line = |&byte: &u8, &next: &u8| byte != b'\n' && (byte != b'\r' || next == b'\n');
    for (number, line) in (1..).zip(bytes[..written].chunk_by(is_in_line)) {
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let refuse =
            |cause: &str, remedy: &str| Err(InputError::new(path, cause, remedy).at_line(number));
        match serde_json::from_slice::<Stored>(text) {
            Ok(line) if line.version <= JSON_VERSION => stored.push((number, line)),
            Ok(_) => {
                return refuse("a later version of nnprove wrote this", "resume with that version");
            }
            Err(_) if text.is_empty() => {}
            Err(_) if !matches!(line.last(), Some(b'\n' | b'\r')) && is_torn(text) => break,
            Err(_) => {
                let remedy =
                    "name another results file, or delete the line if it is a damaged result";
                return refuse(
                    "this is not a result of `nnprove batch`, so the file is left alone",
                    remedy,
                );
            }
        }
        whole += line.len();
    }
    Ok((stored, whole))
}

/// Whether it is the start of one result, and holds no finished one.
fn is_torn(text: &[u8]) -> bool {
    let is_ours = text.starts_with(OPENING) || OPENING.starts_with(text);
    // A tear inside a number counts as a syntax error, not as an early end.
    let first = serde_json::Deserializer::from_slice(text).into_iter::<Stored>().next();
    is_ours && first.is_some_and(|first| first.is_err_and(|error| !error.is_data()))
}

/// Pairs rows with stored lines, and refuses lines that answered a different question.
fn match_rows(
    path: &Path,
    rows: &[Row],
    stored: &[(usize, Stored)],
    settings: &Settings,
) -> Result<Vec<Option<Done>>, InputError> {
    let Settings { asserts, grid, unit_options, engines } = settings;
    let mut unclaimed: HashMap<_, VecDeque<_>> = HashMap::new();
    for (number, line) in stored {
        let key = (&line.onnx, &line.vnnlib, line.timeout.map(f64::to_bits));
        unclaimed.entry(key).or_default().push_back((*number, line));
    }
    let mut known = HashMap::new();
    let mut checksum =
        |file: &PathBuf| *known.entry(file.clone()).or_insert_with(|| checksum_of(file));
    let verdicts = rows.iter().map(|row| {
        let key = (&row.onnx, &row.vnnlib, timeout(row).map(f64::to_bits));
        let Some((number, line)) = unclaimed.get_mut(&key).and_then(VecDeque::pop_front) else {
            return Ok(None);
        };
        let refuse = |cause: String| {
            let remedy = "name another results file, or delete the line to have its row run again";
            Err(InputError::new(path, cause, remedy).at_line(number))
        };
        if line.asserts != asserts.to_string() {
            return refuse(format!("this result was made with `--asserts {}`", line.asserts));
        }
        let step = line.grid.as_ref().map(|text| text.parse().ok().map(|grid: Grid| grid.step));
        if step != grid.as_ref().map(|grid| Some(grid.step.clone())) {
            let option = line
                .grid
                .as_ref()
                .map_or("no --grid".to_owned(), |step| format!("`--grid {step}`"));
            return refuse(format!("this result was made with {option}"));
        }
        if line.unit_options != *unit_options {
            let options = line.unit_options.as_ref().map(|options| format!("`{options}`"));
            let options = options
                .as_deref()
                .unwrap_or("no --prop or --arithmetic, and no --mean, --std or `--units raw`");
            return refuse(format!("this result was made with {options}"));
        }
        // Our own engines prove the same things, but another verifier's word is no proof.
        let mut asked: Vec<_> = line.engines.iter().map(|entry| entry.engine.clone()).collect();
        asked.extend(line.engine.clone().filter(|_| asked.is_empty()));
        let is_ours = |names: &[String]| matches!(names, [only] if crate::engines::is_own(only));
        let was_cut_short =
            line.engines.is_empty() && engines.len() > 1 && line.checksums.is_none();
        let is_alike =
            asked.len() == engines.len() && asked.iter().all(|name| engines.contains(name));
        if !(asked.is_empty() || was_cut_short || is_alike || is_ours(&asked) && is_ours(engines)) {
            return refuse(format!("this result was made with `--engine {}`", asked.join(",")));
        }
        if let (Ok(instance), Some(then), true) =
            (&row.instance, line.checksums, line.verdict != "error")
        {
            for (file, then) in [&instance.network, &instance.property].into_iter().zip(then) {
                if checksum(file).is_some_and(|now| now != then) {
                    return refuse(format!(
                        "{} has changed since this result was made",
                        file.display()
                    ));
                }
            }
        }
        Ok(Some(Done {
            verdict: line.verdict.clone(),
            answered: line.engine.clone().zip(line.seconds),
            engines: line.engines.clone(),
        }))
    });
    verdicts.collect()
}
