//! `nnprove guard`.

use std::path::PathBuf;

use clap::Args;
use nnprove_core::eval::Native;
use nnprove_formats::InputError;
use serde_json::json;

use super::arguments::{Model, Reading};
use super::output::{OutputFile, note, print};
use super::{ANSWERED, states};
use crate::wording::count;
use crate::{Arithmetic, Error, Guard, JSON_VERSION, Network, Problem, Status};

#[derive(Debug, Args)]
pub(super) struct Arguments {
    /// The network that the regions were proved for
    network: PathBuf,
    /// A file from `nnprove rate --regions`
    regions: PathBuf,
    /// Also check that the regions were proved for this property; repeat it for a union
    #[arg(long, value_name = "FILE")]
    property: Vec<PathBuf>,
    /// Look up this state, and for a decision property, give the best action that is allowed
    #[arg(long, value_name = "X,X,...", value_delimiter = ',', allow_hyphen_values = true)]
    state: Option<Vec<f64>>,
    /// Look up each row of a CSV or .npy file in the same way, and print a line for each
    #[arg(long, value_name = "FILE", conflicts_with = "state")]
    states: Option<PathBuf>,
    /// Write the guard as one C file with no dependencies
    #[arg(long = "c", value_name = "GUARD.c")]
    source: Option<PathBuf>,
    /// The start of every name in that file
    #[arg(long, value_name = "NAME", default_value = "guard", requires = "source")]
    prefix: String,
    /// Print the answer as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    model: Model,
    #[command(flatten)]
    names: super::bindings::Names,
}

pub(super) fn run(arguments: &Arguments) -> Result<u8, Error> {
    let network = arguments.model.read(&arguments.network)?.in_arithmetic(Some(Arithmetic::Real));
    let network = arguments.names.bind(arguments.model, network)?;
    let read = |path| Problem::read(&network, path, arguments.reading.asserts);
    let problems = arguments.property.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let network = problems.first().and_then(|own| own.origin.composed.clone()).unwrap_or(network);
    let guard = Guard::read(&arguments.regions, &network)?;
    if !problems.is_empty() && !guard.is_for(&Problem::union(&problems)?) {
        let remedy =
            "name the unchanged files that they were proved for, or run `rate --regions` again";
        return Err(InputError::new(
            &arguments.regions,
            "these regions belong to another property",
            remedy,
        )
        .into());
    }
    let (mut text, mut object) =
        (String::new(), json!({ "version": JSON_VERSION, "boxes": guard.leaves() }));
    if let Some(state) = &arguments.state {
        let action = guard.best_action(state, &scores(&network, state)?);
        (object["status"], object["action"]) =
            (guard.status(state).to_string().into(), action.into());
        text = format!("{}\n", guard.status(state))
            + &action.map_or(String::new(), |action| format!("action {action}\n"));
    }
    let mut tally = None;
    if let Some(path) = &arguments.states {
        let (mut statuses, mut rows) = (Vec::new(), Vec::new());
        for state in states::read(path, network.graph())? {
            let (status, action) =
                (guard.status(&state), guard.best_action(&state, &scores(&network, &state)?));
            text += &action.map_or(format!("{status}\n"), |own| format!("{status} action {own}\n"));
            rows.push(json!({ "status": status.to_string(), "action": action }));
            statuses.push(status);
        }
        object["states"] = rows.into();
        let counts = [Status::Safe, Status::Violating, Status::Undecided, Status::Outside]
            .map(|kind| format!("{} {kind}", statuses.iter().filter(|&&own| own == kind).count()));
        tally = Some(format!("Of {}: {}.", count(statuses.len(), "state"), counts.join(", ")));
    }
    if let Some(path) = &arguments.source {
        let inputs =
            [&arguments.network, &arguments.regions].into_iter().chain(&arguments.property);
        let inputs: Vec<_> = inputs.chain(&arguments.states).map(PathBuf::as_path).collect();
        OutputFile::prepare(path, &inputs)?.write(guard.to_c(&arguments.prefix))?;
    }
    print(&if arguments.json { format!("{object}\n") } else { text })?;
    note(&format!(
        "The regions belong to this network, and have {}.",
        count(guard.leaves(), "box")
    ));
    tally.iter().for_each(|tally| note(tally));
    arguments.source.iter().for_each(|path| note(&format!("Wrote {}.", path.display())));
    Ok(ANSWERED)
}

/// The network's outputs, in its own floats.
fn scores(network: &Network, state: &[f64]) -> Result<Vec<f64>, Error> {
    let graph = network.graph();
    if state.len() != graph.input_count() || !state.iter().all(|value| value.is_finite()) {
        let cause = format!(
            "--state needs {}, one for each input",
            count(graph.input_count(), "finite number")
        );
        return Err(Error::request(&cause, "separate them with commas"));
    }
    let inputs: Vec<_> =
        state.iter().zip(graph.input_types()).map(|(&value, of)| of.round(value)).collect();
    let targets: Vec<_> = graph.outputs().iter().map(|port| port.node).collect();
    let values = graph.evaluate(&mut Native::Documented, &inputs, &targets);
    Ok(graph.elements(graph.outputs()).map(|output| *values.get(output)).collect())
}
