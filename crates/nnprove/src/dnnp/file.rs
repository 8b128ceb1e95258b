//! Has the Python package run a DNNP file.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use nnprove_formats::InputError;
use serde_json::json;

use crate::{Error, Network, Problem, python};

/// The exit status with which the package refuses a property.
const REFUSED: i32 = 2;

/// What the command line gives a property. Only a network that has this may run one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bindings {
    pub parameters: Vec<(String, String)>,
    pub duelling: bool,
    pub is_raw: bool,
}

impl Bindings {
    /// For a property in any other language.
    pub fn refuse_unused(&self) -> Result<(), Error> {
        self.parameters.first().map_or(Ok(()), |(name, _)| {
            let cause = format!("--prop.{name} is for a DNNP property, and this is none");
            Err(Error::request(&cause, "leave it out"))
        })
    }

    /// A network without a name takes any.
    pub fn read(&self, network: &Network, path: &Path) -> Result<Problem, Error> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let networks: Vec<_> = network
            .names()
            .iter()
            .map(|(name, own)| (name, own.path.as_deref().map(text)))
            .collect();
        let request = json!({
            "property": text(path),
            "network": network.path.as_deref().filter(|_| networks.is_empty()).map(text),
            "networks": networks,
            "parameters": self.parameters,
            "duelling": self.duelling,
            "raw": self.is_raw,
            "normalised": network.normalisation.is_some(),
        });
        let refuse =
            |cause: String, remedy: &str| Error::from(InputError::new(path, cause, remedy));
        let missing = || {
            refuse(
                "a DNNP property needs nnprove's Python package, which was not found".to_owned(),
                python::HOW_TO_GET,
            )
        };
        let mut child =
            python::start("_dnnp.serve").stdout(Stdio::piped()).spawn().map_err(|_| missing())?;
        // It ends itself once this pipe closes, so it cannot outlive a run that timed out.
        let mut lifeline = child.stdin.take().expect("it was piped");
        let _ = writeln!(lifeline, "{request}");
        let output = child.wait_with_output().map_err(|_| missing())?;
        match (output.status.code(), serde_json::from_slice::<Refusal>(&output.stdout)) {
            (Some(0), _) if !output.stdout.is_empty() => {}
            (Some(REFUSED), Ok(Refusal { message })) => return Err(Error::verbatim(message)),
            (Some(python::MISSING), _) => return Err(missing()),
            _ => {
                return Err(refuse(
                    format!("Python ended before the property did ({})", output.status),
                    "run the file's imports by themselves",
                ));
            }
        }
        Problem::of_program(&output.stdout, path, |name| {
            match network.names().iter().position(|own| own.0 == *name) {
                None | Some(0) => Ok(network.clone()),
                Some(other) => Ok(network.names()[other].1.clone().on_grid(network.grid.clone())),
            }
        })
    }
}

#[derive(serde::Deserialize)]
struct Refusal {
    message: String,
}
