//! Runs the lines of the manual as a reader would: in a shell, beside a copy of `examples/`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::pages::{files_under, repository};

pub const NNPROVE: &str = env!("CARGO_BIN_EXE_nnprove");

/// The only reasons, after `# needs`, for which a command is parsed and not run.
const NEEDS: [&str; 4] = ["Marabou", "a cluster", "a GPU", "the Python package"];

pub struct Shell {
    home: tempfile::TempDir,
    /// The working directory, from `home`.
    pub folder: PathBuf,
}

impl Shell {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        for file in files_under("examples".as_ref()) {
            let copy = home.path().join(&file);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(repository().join(file), copy).unwrap();
        }
        Self { home, folder: PathBuf::new() }
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.home.path().join(name), text).unwrap();
    }

    /// What is wrong with a command, or with the output that is `shown` for it.
    pub fn fault(&self, line: &str, shown: &str) -> Option<String> {
        let comment = line.split_once(" # ").map_or("", |(_, comment)| comment);
        let fault = match comment.strip_prefix("needs ") {
            Some(need) if NEEDS.contains(&need) => self.fault_in_parsing(line),
            Some(need) => Some(format!("{need:?} is none of {NEEDS:?}")),
            None => {
                let status = comment.strip_prefix("exits with ").map_or(Ok(0), str::parse);
                self.fault_in_running(line, status.expect("a status is a number"), shown)
            }
        };
        fault.map(|fault| format!("$ {line}\n{fault}"))
    }

    fn fault_in_running(&self, line: &str, status: i32, shown: &str) -> Option<String> {
        let output = self.run(line);
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.code() != Some(status) {
            return Some(format!("ends with {}, not {status}:\n{printed}", output.status));
        }
        (!begins_with(&printed, shown)).then(|| format!("prints\n{printed}and not\n{shown}"))
    }

    fn fault_in_parsing(&self, line: &str) -> Option<String> {
        // The shell splits the words, and this function takes the place of the program.
        let echo = self.run(&format!("nnprove() {{ printf '%s\\n' nnprove \"$@\"; }}; {line}"));
        let words = String::from_utf8(echo.stdout).unwrap();
        nnprove::cli::parse(words.lines().map(OsString::from)).err().map(|error| error.to_string())
    }

    fn run(&self, line: &str) -> Output {
        let built = Path::new(NNPROVE).parent().unwrap().to_owned();
        let usual = std::env::var_os("PATH").unwrap_or_default();
        let path = [built].into_iter().chain(std::env::split_paths(&usual));
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.home.path().join(&self.folder));
        command.env("PATH", std::env::join_paths(path).unwrap()).env("HOME", self.home.path());
        command.env_remove("NNPROVE_ENGINES").env_remove("XDG_CONFIG_HOME").output().unwrap()
    }
}

/// Whether `printed` starts with `shown`, in which `...` stands for any text.
fn begins_with(printed: &str, shown: &str) -> bool {
    let mut pieces = shown.split("...");
    let rest = printed.strip_prefix(pieces.next().unwrap_or_default());
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

#[test]
fn a_false_example_is_found_out() {
    let shell = Shell::new();
    let holds = "nnprove verify examples/cruise.onnx examples/brakes_when_close.vnnlib";
    for (ending, shown, is_true) in [
        ("", "unsat\n", true),
        ("", "un...t\n", true),
        ("", "sat\n", false),
        ("", "un\n", false),
        ("", "unsat\n...no such words\n", false),
        (" --expect sat", "", false),
        (" --expect sat  # exits with 3", "", true),
        (" --device gpu  # needs a GPU", "", true),
        (" --devise gpu  # needs a GPU", "", false),
        ("  # needs luck", "", false),
    ] {
        let fault = shell.fault(&format!("{holds}{ending}"), shown);
        assert_eq!(fault.is_none(), is_true, "{ending:?} showing {shown:?}: {fault:?}");
    }
}
