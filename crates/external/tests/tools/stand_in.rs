//! A shell script in a tool's place.

use std::path::PathBuf;

use nnprove_core::Budget;
use nnprove_external::{Claim, Failure, Folder, Job, Tool, Tools};

pub const ALL: [&str; 11] = [
    "marabou",
    "nnenum",
    "neuralsat",
    "abcrown",
    "reluplex",
    "planet",
    "eran",
    "neurify",
    "mipverify",
    "vnncomp",
    "vnnlib2",
];
pub const REGION: [[f64; 2]; 2] = [[0.0, 1.0], [-2.0, 0.0]];

pub struct StandIn {
    pub tool: Tool,
    /// Holds the script and the configuration. The script knows it as `$HERE`.
    pub home: Folder,
    pub folder: Folder,
}

impl StandIn {
    pub fn new(name: &str, script: &str) -> Self {
        Self::with(name, script, "")
    }

    /// The shell reads the script as data: running a file just written can fail with "text file
    /// busy" while other tests fork.
    pub fn with(name: &str, script: &str, more_keys: &str) -> Self {
        let home = Folder::new().unwrap();
        let script = format!("HERE=$(dirname \"$0\")\n{script}\n");
        home.write("run_instance.sh", script).unwrap();
        home.write("prepare_instance.sh", "echo \"$@\" > prepared").unwrap();
        let command = "command = ['sh', './run_instance.sh']";
        let keys = match name {
            "vnncomp" => "protocol = 'vnncomp'\nscripts = '.'\ncommand = 'sh'".into(),
            "vnnlib2" => format!("protocol = 'vnnlib2'\n{command}"),
            _ => command.into(),
        };
        let tool =
            load(&home, &format!("[{name}]\n{keys}\n{more_keys}")).get(name).unwrap().clone();
        Self { tool, home, folder: Folder::new().unwrap() }
    }

    pub fn run(&self) -> Result<Claim, Failure> {
        self.run_within(&Budget::default())
    }

    pub fn run_within(&self, budget: &Budget) -> Result<Claim, Failure> {
        self.tool.run(&Job { folder: &self.folder, region: &REGION }, budget)
    }

    /// A file that the run left, with the folder's path taken out.
    pub fn read(&self, name: &str) -> String {
        let text = std::fs::read_to_string(self.folder.path().join(name)).unwrap();
        text.replace(&format!("{}/", self.folder.path().display()), "").trim_end().into()
    }
}

pub fn config(home: &Folder, text: &str) -> PathBuf {
    home.write("engines.toml", text).unwrap();
    home.path().join("engines.toml")
}

pub fn load(home: &Folder, text: &str) -> Tools {
    Tools::load(Some(&config(home, text))).unwrap()
}

/// A script that prints the text before `@@` and writes the text after it as the result file.
pub fn saying(text: &str) -> String {
    match text.split_once("@@") {
        Some((printed, written)) => {
            format!("{}\ncat > result.txt <<'END'\n{written}\nEND", saying(printed))
        }
        None => format!("cat <<'END'\n{text}\nEND"),
    }
}
