//! `--network NAME=FILE` and `--prop.NAME VALUE`, which give a property what it names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use super::arguments::Model;
use super::output::typed_option;
use crate::dnnp::file::Bindings;
use crate::{Error, Network};

const HEADING: &str = "Names in a property (VNN-LIB 2.0, DNNP)";

/// The commands whose first argument is the network of a property.
const COMMANDS: [&str; 6] = ["verify", "reach", "convert", "bound", "rate", "guard"];

#[derive(Clone, Debug, Args)]
pub(super) struct Names {
    /// The network that the property calls NAME; the first takes the place of <NETWORK>
    #[arg(long = "network", value_name = "NAME=FILE", value_parser = named_file, help_heading = HEADING)]
    pub networks: Vec<(String, PathBuf)>,
    /// Sets a Parameter; usually written --prop.NAME VALUE
    #[arg(long = "prop", value_name = "NAME=VALUE", value_parser = named_value, help_heading = HEADING)]
    pub parameters: Vec<(String, String)>,
}

impl Names {
    /// All the networks for a sentence, given the first.
    pub fn in_words(&self, first: &Path) -> String {
        let others = self.networks.iter().skip(1).map(|own| format!(" with {}", own.1.display()));
        others.fold(first.display().to_string(), |all, next| all + &next)
    }

    /// Gives `network` its name and the other networks, and lets DNNP files about it run.
    pub fn bind(&self, model: Model, mut network: Network) -> Result<Network, Error> {
        if let Some(((name, _), others)) = self.networks.split_first() {
            let others = others.iter().map(|(name, path)| Ok((name, model.read(path)?)));
            let all = [Ok((name, network))].into_iter().chain(others);
            network = Network::named(all.collect::<Result<Vec<_>, Error>>()?)?;
        }
        let (parameters, Model { duelling, is_raw }) = (self.parameters.clone(), model);
        let bindings = Bindings { parameters, duelling, is_raw };
        Ok(Network { bindings: Some(bindings.into()), ..network })
    }
}

/// Turns `--prop.NAME VALUE` into `--prop NAME=VALUE`, and puts the file of the first `--network`
/// where a command expects its network. It also gives a report the command as it was typed.
pub(super) fn respell(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let words: Vec<_> = words.into_iter().collect();
    let mut typed = typed_option(&words);
    let (mut words, mut spelled, mut first) = (words.into_iter(), Vec::new(), None);
    while let Some(word) = words.next() {
        let text = word.to_str().unwrap_or_default();
        if text == "--" {
            spelled.extend(typed.take().into_iter().chain([word]).chain(words.by_ref()));
        } else if let Some(name) = text.strip_prefix("--prop.") {
            let mut pair = OsString::from(format!("--prop={name}"));
            if !name.contains('=')
                && let Some(value) = words.next()
            {
                pair.extend(["=".into(), value]);
            }
            spelled.push(pair);
        } else {
            let follows = spelled.last().is_some_and(|last| last == "--network");
            let pair = text.strip_prefix("--network=").or(follows.then_some(text));
            first = first.or(pair.and_then(|pair| named_file(pair).ok()));
            spelled.push(word);
        }
    }
    spelled.extend(typed);
    let takes_network = spelled.get(1).is_some_and(|word| COMMANDS.iter().any(|own| word == own));
    if let Some((_, path)) = first.filter(|_| takes_network) {
        let is_like_option = path.to_string_lossy().starts_with('-');
        spelled.insert(2, if is_like_option { Path::new(".").join(path) } else { path }.into());
    }
    spelled
}

fn named_value(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("write --prop.NAME VALUE"),
    }
}

fn named_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let pair = named_value(text).ok().filter(|pair| !pair.1.is_empty());
    pair.map(|(name, path)| (name, path.into())).ok_or("write NAME=FILE, like N=model.onnx")
}
