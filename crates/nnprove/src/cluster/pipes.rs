//! The pool of the command line: a Python process that talks to Dask, and ends when its stdin closes.
//!
//! A frame either way is a kind byte, then a number, a count of keys and a length of bytes, each in
//! eight bytes with the lowest first, then those keys and bytes.

use std::io::{self, BufReader, Read, Write};
use std::process::{ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::pool::{Event, Key, Pool};
use crate::{Error, python};

const SHARE: u8 = 0;
const SUBMIT: u8 = 1;
const RELEASE: u8 = 2;

#[derive(Debug)]
pub(crate) struct Pipes {
    commands: ChildStdin,
    events: Mutex<Receiver<Result<Event, String>>>,
}

fn missing() -> Error {
    let cause = "--scheduler needs nnprove's Python package, which was not found";
    Error::request(cause, python::HOW_TO_GET)
}

fn ended() -> String {
    let cause = "the Python process that talks to the scheduler has ended";
    Error::request(cause, "see what it printed above").to_string()
}

fn read_event(from: &mut impl Read) -> io::Result<Result<Event, String>> {
    let (mut kind, mut words, mut bytes) = ([0], [[0; 8]; 3], Vec::new());
    from.read_exact(&mut kind)?;
    from.read_exact(words.as_flattened_mut())?;
    let [number, _, length] = words.map(u64::from_le_bytes);
    if from.take(length).read_to_end(&mut bytes)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Event::decode(kind[0], number, bytes))
}

impl Pipes {
    /// Returns at once. The first event tells whether the scheduler was reached.
    pub fn start(address: &str) -> Result<Self, Error> {
        let mut command = python::start("_cluster_pipes");
        // Ctrl-C is for the command, which may still need to cancel its tasks.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child =
            command.arg(address).stdout(Stdio::piped()).spawn().map_err(|_| missing())?;
        let commands = child.stdin.take().expect("it was piped");
        let mut output = BufReader::new(child.stdout.take().expect("it was piped"));
        let (sender, events) = mpsc::channel();
        let listen = move || {
            while let Ok(event) = read_event(&mut output) {
                _ = sender.send(event);
            }
            if child.wait().is_ok_and(|status| status.code() == Some(python::MISSING)) {
                _ = sender.send(Err(missing().to_string()));
            }
        };
        std::thread::Builder::new().spawn(listen).map_err(Error::no_thread)?;
        Ok(Self { commands, events: Mutex::new(events) })
    }

    fn send(&self, kind: u8, key: Key, needs: &[Key], bytes: &[u8]) -> Result<(), String> {
        let (words, mut head) = ([key, needs.len() as u64, bytes.len() as u64], vec![kind]);
        head.extend(words.iter().chain(needs).flat_map(|word| word.to_le_bytes()));
        [&head, bytes]
            .iter()
            .try_for_each(|part| (&self.commands).write_all(part))
            .map_err(|_| ended())
    }
}

impl Pool for Pipes {
    fn share(&self, key: Key, blob: &[u8]) -> Result<(), String> {
        self.send(SHARE, key, &[], blob)
    }

    fn submit(&self, key: Key, task: &[u8], needs: &[Key]) -> Result<(), String> {
        self.send(SUBMIT, key, needs, task)
    }

    fn release(&self, key: Key) -> Result<(), String> {
        self.send(RELEASE, key, &[], &[])
    }

    fn wait(&self, limit: Duration) -> Result<Option<Event>, String> {
        match self.events.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(limit) {
            Ok(event) => event.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(ended()),
        }
    }
}
