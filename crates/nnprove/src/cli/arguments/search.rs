//! The options that say which engine searches, where, and with what.

use std::num::NonZero;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::{Device, Error, Options, cluster, engines, outside};

#[derive(Debug, Args)]
pub(in crate::cli) struct Search {
    /// The method: auto, input-split, neuron-split, attack, star-exact, star-approx, sat, or
    /// another verifier (see `nnprove engines`). With several, `verify` and `batch` compare them
    #[arg(long, default_value = "auto", value_delimiter = ',')]
    engine: Vec<String>,
    #[command(flatten)]
    config: crate::cli::engines::Config,
    #[command(flatten)]
    resources: Resources,
    #[command(flatten)]
    processor: Processor,
}

impl Search {
    /// For a command that takes one of our own engines.
    pub fn options(&self) -> Result<Options, Error> {
        let (options, engines) = self.any()?;
        if engines.len() > 1 {
            return Err(Error::request(
                "this takes one --engine",
                "compare engines with `verify` on one property, or `batch`",
            ));
        }
        if !engines::is_own(&engines[0]) {
            engines::find(&options)?;
        }
        Ok(options)
    }

    pub fn demand_own(&self) -> Result<(), Error> {
        self.options().map(drop)
    }

    /// The options with the first engine, and the proper names of all, each once.
    pub fn any(&self) -> Result<(Options, Vec<String>), Error> {
        let (options, mut names) =
            (self.config.apply(self.processor.apply(self.resources.options())), Vec::new());
        for name in &self.engine {
            let name = match engines::is_own(name) {
                true => name.clone(),
                false => outside::find(name, &options)?.name().to_owned(),
            };
            names.extend((!names.contains(&name)).then_some(name));
        }
        Ok((options.engine(&names[0]), names))
    }
}

#[derive(Clone, Debug, Args)]
pub(in crate::cli) struct Resources {
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Stop with the answer so far above this much memory, like 500M or 4G [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// Seed of every random choice; with one thread it reproduces a finished run
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Resources {
    pub fn options(&self) -> Options {
        let threads = self.threads.map_or(0, NonZero::get);
        let options = Options::default().threads(threads).seed(self.seed);
        let memory = self.memory.unwrap_or_else(|| options.memory_limit());
        options.memory(memory)
    }
}

#[derive(Clone, Debug, Args)]
pub(in crate::cli) struct Processor {
    /// With auto, a real GPU joins a run that lasts; gpu uses any adapter from the start
    #[arg(long, default_value = "auto")]
    #[arg(value_parser = PossibleValuesParser::new(["auto", "cpu", "gpu"]).try_map(|word| word.parse::<Device>()))]
    device: Device,
}

impl Processor {
    pub fn demands_gpu(&self) -> bool {
        self.device == Device::Gpu
    }

    pub fn apply(&self, options: Options) -> Options {
        options.device(self.device)
    }
}

#[derive(Clone, Debug, Args)]
pub(in crate::cli) struct Scheduler {
    /// Spread the work over the Dask cluster with this scheduler, like tcp://HOST:8786
    #[arg(long, value_name = "ADDRESS")]
    scheduler: Option<String>,
}

impl Scheduler {
    pub fn is_given(&self) -> bool {
        self.scheduler.is_some()
    }

    /// Refuses `what` if there is a scheduler.
    pub fn exclude(&self, what: &str) -> Result<(), Error> {
        self.scheduler.iter().try_for_each(|_| Err(cluster::refusal(what)))
    }

    /// The options on its cluster, if there is one.
    pub fn apply(&self, options: Options, engines: &[String]) -> Result<Options, Error> {
        let Some(address) = &self.scheduler else { return Ok(options) };
        if engines.len() > 1 {
            self.exclude("a comparison of engines")?;
        }
        if let Some(name) = engines.iter().find(|name| !engines::is_own(name)) {
            self.exclude(&format!("another verifier, such as `{name}`,"))?;
        }
        Ok(options.on(cluster::Pipes::start(address)?))
    }
}

/// Reads a size such as `1.5G`, `500MB` or `64 MiB`. All prefixes are powers of 1024.
pub(in crate::cli) fn parse_size(text: &str) -> Result<usize, String> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = text[number.len()..].to_ascii_lowercase();
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as usize)
        }
        _ => Err("write a size above zero, like 500M or 4G".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_the_usual_spellings() {
        for (text, bytes) in [("4096", 4096), ("1.5K", 1536), ("2mb", 2 << 20), ("1 GiB", 1 << 30)]
        {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
        for text in ["", "G", "0", "-1M", "4Q", "1,5G", "inf"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
