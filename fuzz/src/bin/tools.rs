//! A tool's name on one line and its answer, as `PRINTED@@RESULT FILE`. Or else `engines.toml`.

#![no_main]

use std::sync::LazyLock;

use nnprove_core::Budget;
use nnprove_external::{Claim, Job, Tools};
use nnprove_fuzz::{SCRATCH, saved};

/// Each is a script that repeats the answer. No fuzzed configuration is ever run.
static STAND_INS: LazyLock<Tools> = LazyLock::new(|| {
    saved("prepare_instance.sh", "");
    saved("run_instance.sh", "cat printed; [ ! -s written ] || exec cp written result.txt");
    let command = "command = ['sh', './run_instance.sh']";
    let mut config = format!(
        "[vnncomp]\nprotocol = 'vnncomp'\nscripts = '.'\ncommand = 'sh'\n\
         [vnnlib2]\nprotocol = 'vnnlib2'\n{command}\n"
    );
    for tool in Tools::load(Some(&saved("engines.toml", ""))).unwrap().iter() {
        config += &format!("[{}]\n{command}\n", tool.name());
    }
    Tools::load(Some(&saved("engines.toml", config))).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let named = text.split_once('\n').and_then(|(name, rest)| Some((STAND_INS.get(name)?, rest)));
    let Some((tool, answer)) = named else {
        _ = Tools::load(Some(&saved("fuzzed.toml", bytes)));
        return;
    };
    let (printed, written) = answer.split_once("@@").unwrap_or((answer, ""));
    saved("printed", printed);
    saved("written", written);
    let job = Job { folder: &SCRATCH, region: &[[0.0, 1.0], [-2.0, 0.0]] };
    if let Ok(Claim::Sat(Some(point))) = tool.run(&job, &Budget::default()) {
        assert!(point.len() == 2 && point.iter().all(|value| value.is_finite()));
    }
});
