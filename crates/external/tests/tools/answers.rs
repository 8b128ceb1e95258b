//! Each tool's command line, and what its documented output is taken to mean.

use std::time::{Duration, Instant};

use nnprove_core::{Budget, Stop};
use nnprove_external::{Claim, Failure};

use crate::stand_in::{ALL, StandIn, saying};

const UNSAT: [(&str, &str); 11] = [
    ("marabou", "Network: n\nProperty: p\n\nunsat"),
    ("nnenum", "Result: network is SAFE@@holds"),
    ("neuralsat", "unsat,1.25@@unsat"),
    ("abcrown", "Result: unsat\nTime: 1.0@@unsat"),
    ("reluplex", "Can't solve!\nNumber of explored states: 1"),
    ("planet", "Starting the SAT solver\nUNSAT"),
    ("eran", "This network has 3 neurons.\nsafe"),
    ("neurify", "Proved.\ntime: 0.1"),
    ("mipverify", "Presolve done\nINFEASIBLE"),
    ("vnncomp", "sat@@unsat"),
    ("vnnlib2", "unsat"),
];

fn answer(name: &str, text: &str) -> Result<Claim, Failure> {
    StandIn::new(name, &saying(text)).run()
}

fn expect(cases: &[(&str, &str)], claim: Claim) {
    for (name, text) in cases {
        assert_eq!(answer(name, text).unwrap(), claim, "{name}: {text}");
    }
}

#[test]
fn unsat() {
    expect(&UNSAT, Claim::Unsat);
    let more = [
        ("eran", "img 0 Verified 7\nanalysis precision  1 /  1"),
        ("vnncomp", "@@holds\r"),
        ("neuralsat", "unsat,0.5@@unsat,0.5"),
    ];
    expect(&more, Claim::Unsat);
}

#[test]
fn sat_with_a_witness() {
    let cases = [
        (
            "marabou",
            "sat\nInput assignment:\n\tx0 = 0.250000\n\tx1 = -1.500000\n\nOutput:\n\ty0 = 3.0",
        ),
        (
            "nnenum",
            "Result: network is UNSAFE with confirmed counterexample\nInput: [0.25, -1.5]@@violated",
        ),
        ("nnenum", "Input: [np.float32(0.25), np.float32(-1.5)]@@violated"),
        ("nnenum", "Result: network is SAFE@@sat\n((X_0 0.25)\n(X_1 -1.5)\n(Y_0 3))"),
        ("neuralsat", "sat,1.25@@sat\n((X_0 0.25)\n (X_1 -1.5)\n (Y_0 3))"),
        ("abcrown", "Result: sat@@sat\n((X_0  0.25)\n(X_1  -1.5)\n(Y_0  3))"),
        (
            "reluplex",
            "Solution found!\n\ninput[0] = 9.0. Normalized: 0.250000.\ninput[1] = 9.0. Normalized: -1.500000.",
        ),
        ("planet", "SAT\n\nValuation:\n- x1: -1.5 / -1.5\n- x0: 0.25 / 0.25\n- xor: 3 / 3\nSAT"),
        ("neurify", "Solution:\nadv is:[0.250000 -1.500000 ]\nFalsified.\ntime: 0.1"),
        ("mipverify", "Witness: 0.25,-1.5\nOPTIMAL"),
        ("mipverify", "Witness: 0.25,-1.5\nTIME_LIMIT"),
        ("vnncomp", "@@sat\n((X_0 2.5e-1)(X_1 -1.5)(Y_0 3))"),
        ("vnnlib2", "sat\nX float32 [1,2]\n0.25\n-1.5\nY float32 [1]\n3.5"),
    ];
    expect(&cases, Claim::Sat(Some(vec![0.25, -1.5])));
}

#[test]
fn sat_at_the_centre() {
    let cases =
        [("eran", "unsafe"), ("neurify", "Falsified.\ntime: 0.1"), ("mipverify", "TRIVIAL")];
    expect(&cases, Claim::Sat(Some(vec![0.5, -1.0])));
}

#[test]
fn sat_without_a_usable_witness() {
    let cases = [
        ("eran", "img 0 Verified unsafe against label 3\nanalysis precision 0 / 1"),
        ("marabou", "sat\n\tx0 = 0.25"),
        ("marabou", "sat\n\tx0 = 0.25\n\tx1 = nan"),
        ("nnenum", "Result: network seems UNSAFE, but not confirmed@@violated"),
        ("vnncomp", "@@sat\n((X_0 1)(X_1 1)(X_2 1))"),
        ("vnncomp", "@@sat\n((X_0 1)(X_0 2)(X_1 1))"),
        ("vnnlib2", "sat\nX real [2]\n1.0\ninf"),
    ];
    expect(&cases, Claim::Sat(None));
}

#[test]
fn unknown() {
    for (name, text) in [
        ("marabou", "UNKNOWN"),
        ("nnenum", "Result: network is SAFE@@timeout"),
        ("neuralsat", "unknown,1.0@@unknown"),
        ("abcrown", "Result: timeout@@timeout"),
        ("reluplex", "Reluplex not done (quit called?)"),
        ("eran", "unknown"),
        ("eran", "img 0 Failed"),
        ("neurify", "Unknown.\ntime: 0.1"),
        ("mipverify", "LOCALLY_INFEASIBLE"),
        ("vnncomp", "@@unknown"),
        ("vnnlib2", "unknown"),
    ] {
        assert!(matches!(answer(name, text), Ok(Claim::Unknown(_))), "{name}: {text}");
    }
}

#[test]
fn a_tools_own_timeout_is_the_deadline() {
    let deadline = Some(Instant::now() + Duration::from_secs(600));
    for (name, text) in [("marabou", "Timeout"), ("vnncomp", "@@timeout"), ("vnnlib2", "timed-out")]
    {
        let claim =
            StandIn::new(name, &saying(text)).run_within(&Budget { deadline, ..Budget::default() });
        assert_eq!(claim.unwrap(), Claim::Stopped(Stop::Deadline));
    }
}

#[test]
fn doubt_is_a_failure() {
    for (name, text) in [
        ("marabou", "unsat\nsat"),
        ("marabou", "Error\nunsat"),
        ("nnenum", "Result: network is SAFE"),
        ("nnenum", "Result: network is UNSAFE@@holds"),
        ("neuralsat", "sat,1.0@@unsat"),
        ("abcrown", "Result: timeout@@unsat"),
        ("reluplex", "Can't solve!\nReluplex error!"),
        ("planet", "UNSAT\nSAT"),
        ("planet", "Error: no\nUNSAT"),
        ("eran", "img 0 Verified 7\nimg 1 Failed"),
        ("eran", "img 0 Verified 7\nanalysis precision 1 / 2"),
        ("eran", "img 0 Verified nothing"),
        ("neurify", "Unknown.\nProved."),
        ("mipverify", "Witness: 0,0\nINFEASIBLE"),
        ("mipverify", "INFEASIBLE\nand then"),
        ("vnncomp", "unsat"),
        ("vnncomp", "@@unsat\n((X_0 1)(X_1 1))"),
        ("vnncomp", "@@error"),
        ("vnnlib2", "warning\nunsat"),
        ("vnnlib2", "sat\nunsat"),
    ] {
        assert!(answer(name, text).is_err(), "{name}: {text}");
    }
}

#[test]
fn nonsense_is_a_failure_that_shows_it_safely() {
    for name in ALL {
        let nonsense = "not unsat, UNSAT, safe, Proved. or INFEASIBLE \x1b[2J";
        let message = answer(name, &format!("{nonsense}@@unsatisfied")).unwrap_err().to_string();
        assert!(message.contains("INFEASIBLE \\u{1b}[2J"), "{message}");
        assert!(StandIn::new(name, "").run().is_err(), "{name}");
    }
}

#[test]
fn a_crash_voids_unsat() {
    for (name, text) in UNSAT {
        for (ending, cause) in [("exit 3", "status 3"), ("kill -KILL $$", "crashed")] {
            let script = format!("{}\necho last words >&2\n{ending}", saying(text));
            let message = StandIn::new(name, &script).run().unwrap_err().to_string();
            assert!(message.contains(cause) && message.contains("last words"), "{message}");
        }
    }
}

#[test]
fn the_standard_allows_any_status_with_sat() {
    assert_eq!(StandIn::new("vnnlib2", "echo sat; exit 1").run().unwrap(), Claim::Sat(None));
}

#[test]
fn a_stale_result_is_not_read() {
    for name in ALL {
        let silent = StandIn::new(name, "");
        silent.folder.write("result.txt", "unsat").unwrap();
        assert!(silent.run().is_err(), "{name}");
    }
    let silent = StandIn::new("vnncomp", "");
    silent.home.write("prepare_instance.sh", "echo unsat > result.txt").unwrap();
    assert!(silent.run().is_err());
}

#[test]
fn failed_preparation_ends_the_run() {
    let tool = StandIn::new("vnncomp", &saying("@@unsat"));
    tool.home.write("prepare_instance.sh", "exit 1").unwrap();
    assert!(tool.run().unwrap_err().cause().contains("prepare_instance.sh"));
}

#[test]
fn command_lines() {
    let lines = [
        "network.onnx property.vnnlib --no-merge-ws-layers --verbosity 0 \
         --timeout 2000000 --num-workers 3",
        "network.onnx property.vnnlib 2000000 result.txt 3",
        "--net network.onnx --spec property.vnnlib --timeout 2000000 --device cpu \
         --result_file result.txt --export_cex",
        "--config config.yaml --onnx_path network.onnx --vnnlib_path property.vnnlib \
         --timeout 2000000 --device cpu --results_file result.txt --save_adv_example",
        "network.nnet",
        "query.rlv",
        "network.onnx box.npy --domain deeppoly",
        "-n network.nnet -x centre.csv -I box.csv -sl 1e-12 -v --max_thread=3",
        "query.jl",
        "v1 test network.onnx property.vnnlib result.txt 2000000",
        "verify property.vnnlib --network N=network.onnx --timeout 2000000",
    ];
    for (name, line) in ALL.into_iter().zip(lines) {
        let tool = StandIn::with(name, "printf %s \"$*\" > seen", "arguments = ['$(more); *']");
        tool.run_within(&Budget { threads: 3, ..Budget::default() }).unwrap_err();
        assert_eq!(tool.read("seen"), format!("{line} $(more); *"));
        match name {
            "neurify" => assert_eq!(
                [tool.read("box.csv"), tool.read("centre.csv")],
                ["0.0,-2.0\n1.0,0.0", "0.5,-1.0"]
            ),
            "vnncomp" => assert_eq!(tool.read("prepared"), "v1 test network.onnx property.vnnlib"),
            _ => {}
        }
    }
}
