//! Tools that are Python modules: how they are found and started.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use nnprove_external::{Claim, Folder};

use crate::stand_in::{StandIn, load};

/// A virtual environment with these files installed. Its Python is the shell.
fn environment(name: &str, keys: impl Fn(&Folder) -> String, files: &[(&str, &str)]) -> StandIn {
    let home = Folder::new().unwrap();
    fs::create_dir(home.path().join("bin")).unwrap();
    symlink("/bin/sh", home.path().join("bin/python3")).unwrap();
    for (file, text) in files {
        let path = home.path().join("lib/python3.11/site-packages").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let tool = load(&home, &format!("[{name}]\n{}", keys(&home))).get(name).unwrap().clone();
    StandIn { tool, home, folder: Folder::new().unwrap() }
}

fn on_path(home: &Folder) -> String {
    format!("env = {{ PATH = '{}/bin', PYTHONPATH = '' }}", home.path().display())
}

#[test]
fn a_script_is_found_among_the_packages() {
    let files = [("src/main.py", "echo unsat,0.1"), ("src/heuristic/restart_heuristics.py", "")];
    for keys in [on_path, |_: &Folder| "command = 'bin/python3'".to_string()] {
        assert_eq!(environment("neuralsat", keys, &files).run().unwrap(), Claim::Unsat);
        assert!(environment("neuralsat", keys, &files[..1]).tool.locate().is_err());
    }
}

#[test]
fn a_python_alone_is_not_the_tool() {
    for name in ["eran", "nnenum", "neuralsat", "abcrown"] {
        assert!(environment(name, on_path, &[]).tool.locate().is_err(), "{name}");
    }
    let installed = environment("nnenum", on_path, &[("nnenum/nnenum.py", "")]);
    assert!(installed.tool.locate().unwrap().ends_with("nnenum/nnenum.py"));
}

/// Runs one of our scripts in a real Python, over a mock of the tool's modules.
fn drive(python: &Path, name: &str, files: &[(&str, &str)]) -> Claim {
    let keys = |home: &Folder| {
        format!(
            "command = {python:?}\nenv.PYTHONPATH = '{}/lib/python3.11/site-packages'",
            home.path().display()
        )
    };
    environment(name, keys, files).run().unwrap_or_else(|failure| panic!("{failure}"))
}

#[test]
fn the_script_for_eran_reads_the_box_and_judges_the_bounds() {
    let Some(python) = nnprove_testing::python::with("numpy") else { return };
    for (bounds, claim) in [
        ("[1], [2]", Claim::Unsat),
        ("[-1], [0]", Claim::Sat(Some(vec![0.5, -1.0]))),
        ("[0], [1]", Claim::Unknown("it could not decide".into())),
        ("[1], [float('nan')]", Claim::Unknown("it could not decide".into())),
    ] {
        let eran = format!(
            "class ERAN:
    def __init__(self, model, is_onnx): pass
    def analyze_box(self, lower, upper, domain, lp, milp, heuristic):
        assert (list(lower), list(upper), domain) == ([0, -2], [1, 0], 'deeppoly')
        least, most = {bounds}
        return 0, None, [[5, 5], least], [[6, 6], most], [], None"
        );
        let reader = "def read_onnx_net(path): return path, False";
        assert_eq!(
            drive(&python, "eran", &[("eran.py", &eran), ("read_net_file.py", reader)]),
            claim
        );
    }
}

#[test]
fn the_script_for_nnenum_prints_the_witness() {
    let Some(python) = nnprove_testing::python::with("numpy") else { return };
    let nnenum = "import sys, types
def enumerate_network(): return types.SimpleNamespace(result_str='unsafe', cinput=[0.25, -1.5])
def main():
    enumerate_network()
    with open(sys.argv[4], 'w') as file: file.write('violated')";
    let claim = drive(&python, "nnenum", &[("nnenum/nnenum.py", nnenum)]);
    assert_eq!(claim, Claim::Sat(Some(vec![0.25, -1.5])));
}
