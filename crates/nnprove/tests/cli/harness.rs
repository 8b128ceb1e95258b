//! Runs processes in a scratch folder, and never waits for one for ever.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

pub const NNPROVE: &str = env!("CARGO_BIN_EXE_nnprove");

/// Only a hang takes this long.
pub const HANG: Duration = Duration::from_secs(120);

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < HANG, "it hangs");
        thread::sleep(Duration::from_millis(2));
    }
}

/// The working directory of a test's processes.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json_lines(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn make_fifo(&self, name: &str) {
        assert!(Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }

    /// Returns once a process has begun to read the FIFO, which tells how far it has got.
    pub fn open_fifo(&self, name: &str) -> File {
        let (path, (sender, receiver)) = (self.path(name), mpsc::channel());
        thread::spawn(move || sender.send(File::options().write(true).open(path).unwrap()));
        receiver.recv_timeout(HANG).expect("nothing reads the FIFO")
    }

    pub fn command(&self, program: impl AsRef<Path>, words: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn start(&self, words: &str) -> Process {
        Process::start(&mut self.command(NNPROVE, words), None)
    }

    pub fn run(&self, words: &str) -> Output {
        self.start(words).finish()
    }
}

/// A running process. Dropping it sends SIGKILL.
pub struct Process {
    child: Child,
    streams: [File; 2],
}

impl Process {
    pub fn start(command: &mut Command, stdout: Option<Stdio>) -> Self {
        let streams = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [out, err] = streams.each_ref().map(|file| Stdio::from(file.try_clone().unwrap()));
        command.stdin(Stdio::null()).stdout(stdout.unwrap_or(out)).stderr(err);
        Self { child: command.spawn().unwrap(), streams }
    }

    /// Returns once this is near the start of stderr, which tells how far it has got.
    pub fn after_saying(self, text: &str) -> Self {
        let mut start = [0; 1024];
        wait_until(|| {
            let length = self.streams[1].read_at(&mut start, 0).unwrap();
            String::from_utf8_lossy(&start[..length]).contains(text)
        });
        self
    }

    pub fn signal(self, name: &str) -> Self {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self
    }

    pub fn finish(mut self) -> Output {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        let [stdout, stderr] = self.streams.each_mut().map(|file| {
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
            text
        });
        Output { status: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Output {
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// The status is 0, and this is the first line of stdout.
    #[track_caller]
    pub fn answers(self, line: &str) -> Self {
        assert_eq!(self.stdout.lines().next(), Some(line), "{self:#?}");
        self.exits(0)
    }

    /// The status is 2, and there is no answer.
    #[track_caller]
    pub fn refuses(self) -> Self {
        assert_eq!(self.stdout, "", "{self:#?}");
        self.exits(2)
    }

    /// This is somewhere in stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is missing from {self:#?}");
        self
    }

    /// This is somewhere in stdout.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is missing from {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.exits(0).stdout).unwrap()
    }
}
