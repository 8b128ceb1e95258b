//! Collects a process's output without ever blocking on it.

use std::io::{self, Read};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

/// The most standard output that a tool may print: room for a witness of two million inputs.
pub(crate) const OUTPUT_LIMIT: usize = 64 << 20;
/// Standard error serves only messages, so its end is enough.
const ERROR_TAIL: usize = 16 << 10;
/// How long a pipe may stay open after the group's end. Only a process that escaped holds it.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Output {
    pub stdout: String,
    pub stderr: String,
}

enum Chunk {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

pub(super) struct Pipes {
    chunks: Receiver<Chunk>,
    closed: bool,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Pipes {
    pub fn open(child: &mut Child) -> io::Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(16);
        forward(child.stdout.take(), Chunk::Stdout, sender.clone())?;
        forward(child.stderr.take(), Chunk::Stderr, sender)?;
        Ok(Self { chunks, closed: false, stdout: Vec::new(), stderr: Vec::new() })
    }

    pub fn is_flooded(&self) -> bool {
        self.stdout.len() > OUTPUT_LIMIT
    }

    /// Takes the next chunk, waiting at most this long for it.
    pub fn read_for(&mut self, wait: Duration) {
        if self.closed {
            // The exit usually follows at once.
            return thread::sleep(wait.min(Duration::from_millis(1)));
        }
        match self.chunks.recv_timeout(wait) {
            Ok(Chunk::Stdout(bytes)) => self.stdout.extend(bytes),
            Ok(Chunk::Stderr(bytes)) => {
                self.stderr.extend(bytes);
                self.stderr.drain(..self.stderr.len().saturating_sub(ERROR_TAIL));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => self.closed = true,
        }
    }

    /// Takes what is left after the group's end.
    pub fn drain(&mut self) {
        let start = Instant::now();
        while !self.closed && !self.is_flooded() {
            let Some(wait) = PATIENCE.checked_sub(start.elapsed()) else { break };
            self.read_for(wait);
        }
    }

    pub fn into_output(self) -> Output {
        let text = |bytes| {
            String::from_utf8(bytes)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
        };
        Output { stdout: text(self.stdout), stderr: text(self.stderr) }
    }
}

/// The thread is never joined: it ends with the pipe, or at its first chunk that nobody wants.
fn forward(
    pipe: Option<impl Read + Send + 'static>,
    wrap: fn(Vec<u8>) -> Chunk,
    sender: SyncSender<Chunk>,
) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let copy = move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(count @ 1..) if sender.send(wrap(buffer[..count].to_vec())).is_ok() => {}
                _ => return,
            }
        }
    };
    thread::Builder::new().name("tool output".into()).spawn(copy).map(drop)
}
