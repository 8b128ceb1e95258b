//! Tries a plug-in on files that are already in its tool's format.
//!
//! `cargo run -p nnprove-external --example run -- ENGINE INPUTS NETWORK.onnx PROPERTY.vnnlib`

use std::time::{Duration, Instant};

use nnprove_core::Budget;
use nnprove_external::{Folder, Job, Tools};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [engine, inputs, network, property] = &arguments[..] else { return Err("usage".into()) };
    let tools = Tools::load(None)?;
    let folder = Folder::new()?;
    folder.write("network.onnx", std::fs::read(network)?)?;
    folder.write("property.vnnlib", std::fs::read(property)?)?;
    let job = Job { folder: &folder, region: &vec![[-1.0, 1.0]; inputs.parse()?] };
    let deadline = Some(Instant::now() + Duration::from_secs(60));
    let budget = Budget { deadline, memory: 4 << 30, ..Budget::default() };
    match tools.get(engine).ok_or("no such engine")?.run(&job, &budget) {
        Ok(claim) => println!("{claim:?}"),
        Err(failure) => println!("{failure}"),
    }
    Ok(())
}
