//! The file of a certificate: a header, then records, each after its length. The last is `End`.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::binary::Lemma;
use crate::{Sink, Step, TreeNode};

const MAGIC: [u8; 12] = *b"nnprove cert";
const VERSION: u32 = 1;

/// One entry of a certificate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// Nothing follows.
    End,
    /// The scalar inputs of a witness.
    Witness(Vec<f64>),
    /// A step of a proof, and its node.
    Step(TreeNode, Step),
    /// A witness on binary inputs: whether each is high, and then the region's auxiliary variables.
    Member(Vec<bool>),
    /// Lemmas follow, which show that the clauses of a question about binary inputs have no model.
    Refutation {
        /// The version of those clauses.
        encoding: u32,
        /// Their number.
        clauses: u64,
    },
    /// A step of a refutation.
    Lemma(Lemma),
}

/// Writes records from any thread. After a failure it writes nothing more.
#[derive(Debug)]
pub struct Writer<W>(Mutex<io::Result<W>>);

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn new(mut output: W) -> Self {
        let header =
            output.write_all(&MAGIC).and_then(|()| output.write_all(&VERSION.to_le_bytes()));
        Self(Mutex::new(header.map(|()| output)))
    }

    /// Adds one record.
    pub fn write(&self, record: &Record) {
        let mut bytes = Vec::with_capacity(2048);
        bytes.extend([0; 4]);
        let mut bytes = postcard::to_extend(record, bytes).expect("a record is plain data");
        let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other);
        let mut output = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Ok(own) = &mut *output else { return };
        let written = length.and_then(|length| {
            bytes[..4].copy_from_slice(&length.to_le_bytes());
            own.write_all(&bytes)
        });
        if let Err(error) = written {
            *output = Err(error);
        }
    }

    /// Ends the file, or gives the first failure.
    pub fn finish(self) -> io::Result<W> {
        self.write(&Record::End);
        let mut output = self.0.into_inner().unwrap_or_else(PoisonError::into_inner)?;
        output.flush().map(|()| output)
    }
}

impl<W: Write + Send> Sink for Writer<W> {
    fn record(&self, node: TreeNode, step: Step) {
        self.write(&Record::Step(node, step));
    }
}

/// Reads records one by one. An `Err` says in plain words what is wrong with the file.
#[derive(Debug)]
pub struct Reader<R> {
    input: R,
    position: u64,
    bytes: Vec<u8>,
}

impl<R: BufRead> Reader<R> {
    /// Reads the header.
    pub fn new(input: R) -> Result<Self, String> {
        let mut reader = Self { input, position: 0, bytes: Vec::new() };
        if !reader.take(MAGIC.len() as u32).is_ok_and(|own| own == MAGIC) {
            return Err("it is no certificate of nnprove".to_owned());
        }
        match reader.number()? {
            VERSION => Ok(reader),
            other => Err(format!(
                "it has version {other} of the format, and this release knows {VERSION}"
            )),
        }
    }

    /// Memory grows only with the bytes that are really there.
    fn take(&mut self, count: u32) -> Result<&[u8], String> {
        self.bytes.clear();
        let read = (&mut self.input).take(count.into()).read_to_end(&mut self.bytes);
        self.position += read.map_err(|error| format!("it cannot be read: {error}"))? as u64;
        if self.bytes.len() < count as usize {
            return Err(format!("it breaks off after {} bytes", self.position));
        }
        Ok(&self.bytes)
    }

    fn number(&mut self) -> Result<u32, String> {
        Ok(u32::from_le_bytes(self.take(4)?.try_into().expect("four bytes were read")))
    }

    /// The next record. `End` comes only where the file ends too.
    pub fn read(&mut self) -> Result<Record, String> {
        let (start, length) = (self.position, self.number()?);
        let record = match postcard::take_from_bytes(self.take(length)?) {
            Ok((record, [])) => record,
            _ => {
                return Err(format!(
                    "the record at byte {start} is damaged, or of a later release"
                ));
            }
        };
        if record == Record::End && self.take(1).is_ok() {
            return Err(format!("it goes on after its end at byte {start}"));
        }
        Ok(record)
    }
}
