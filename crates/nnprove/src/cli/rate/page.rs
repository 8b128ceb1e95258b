//! The report of `nnprove rate`, and the files that only it reads.

use std::path::Path;

use nnprove_core::exact;
use nnprove_formats::samples::{self, Expected, Samples};
use nnprove_formats::{File, InputError};

use super::Arguments;
use super::table::Table;
use crate::report::map::{self, Territory};
use crate::report::{Figure, Page, in_words, rate};
use crate::wording::{count, list};
use crate::{Error, Problem};

/// What a page needs beside the rates.
pub(super) struct Material {
    words: String,
    territory: Result<Territory, &'static str>,
    states: Vec<Vec<f64>>,
    rewards: Option<Vec<f64>>,
}

impl Material {
    /// `problem` is the last, whose regions are kept.
    pub fn read(arguments: &Arguments, networks: usize, problem: &Problem) -> Result<Self, Error> {
        let territory = match () {
            () if networks > 1 => Err("a map is of one network, and there are several"),
            () if arguments.certificate.is_some() => {
                Err("a run with --certificate keeps no regions")
            }
            () if arguments.scheduler.is_given() => Err("a run on a cluster keeps no regions"),
            () if arguments.processor.demands_gpu() => Err("a run on a GPU keeps no regions"),
            () => Territory::of(problem),
        };
        if let (Some(path), Err(why)) = (&arguments.states, &territory) {
            let cause = format!("there is no map to draw these states on: {why}");
            return Err(InputError::new(path, cause, "leave out --states").into());
        }
        let states =
            arguments.states.as_ref().map(|path| read_states(path, problem)).transpose()?;
        let rewards =
            arguments.rewards.as_ref().map(|path| read_rewards(path, networks)).transpose()?;
        Ok(Self {
            words: in_words(problem),
            territory,
            states: states.unwrap_or_default(),
            rewards,
        })
    }

    pub fn has_map(&self) -> bool {
        self.territory.is_ok()
    }

    fn figures(&self, table: &Table) -> Vec<Figure> {
        let Table { names, rates } = table;
        let groups = || names.networks.iter().zip(rates.chunks(names.rows_per_network()));
        let networks: Vec<_> =
            groups().map(|(name, own)| (&name[..], &own[own.len() - 1])).collect();
        let mut figures = Vec::new();
        if networks.len() == 1 {
            figures.push(match (&self.territory, networks[0].1.guard()) {
                (Ok(territory), Some(guard)) => territory.figure(guard, &self.states),
                (Ok(_), None) => {
                    Figure::missing(map::TITLE, "the run was stopped before its regions were ready")
                }
                (Err(why), _) => Figure::missing(map::TITLE, why),
            });
        }
        if networks.len() > 1 || self.rewards.is_some() {
            figures.push(rate::across_checkpoints(&networks, self.rewards.as_deref()));
        }
        let named = groups().flat_map(|(network, own)| {
            let rows = own.iter().enumerate().rev();
            rows.map(move |(row, rate)| (format!("{network} {}", table.property(row)), rate))
        });
        figures.extend(rate::over_time(&named.collect::<Vec<_>>()));
        figures
    }
}

/// There is no material if the run ended while it read its files.
pub(super) fn page(material: Option<&Material>, table: &Table, summary: &[String]) -> Page {
    let [networks, properties] =
        [&table.names.networks, &table.names.properties].map(|names| list(names.iter().cloned()));
    let question = match (material, table.names.properties.len()) {
        (None, _) => "How often does the property fail?".to_owned(),
        (Some(own), 0) => {
            format!("How often does {networks} give another class in the ball?\n{}", own.words)
        }
        (Some(own), _) => format!("How often does {networks} violate {properties}?\n{}", own.words),
    };
    Page {
        title: "Violation rate",
        question,
        answer: table.to_string(),
        guarantee: summary.join("\n") + "\nAn estimate comes from random points, and is no proof.",
        figures: material.map(|own| own.figures(table)).unwrap_or_default(),
    }
}

fn rows(samples: &Samples) -> Result<Vec<Vec<f64>>, Error> {
    let row = |sample| Ok(samples.values(sample)?.iter().map(exact::nearest).collect());
    (0..samples.count).map(row).collect()
}

fn read_states(path: &Path, problem: &Problem) -> Result<Vec<Vec<f64>>, Error> {
    let graph = problem.inner.graph();
    let (inputs, outputs) = (graph.input_count(), graph.elements(graph.outputs()).count());
    let samples = samples::read(&File::read(path)?, Expected { inputs, classes: outputs.max(1) })?;
    if samples.shape.iter().product::<usize>() != inputs {
        let cause = format!(
            "it has the shape {:?}, but a state has {}",
            samples.shape,
            count(inputs, "input")
        );
        return Err(InputError::new(
            path,
            cause,
            "give a row for each state, and a column for each input",
        )
        .into());
    }
    rows(&samples)
}

fn read_rewards(path: &Path, networks: usize) -> Result<Vec<f64>, Error> {
    let samples = samples::read(&File::read(path)?, Expected { inputs: networks, classes: 1 })?;
    let rewards = rows(&samples)?.concat();
    if rewards.len() != networks {
        let cause =
            format!("it has {} for {}", count(rewards.len(), "value"), count(networks, "network"));
        return Err(InputError::new(
            path,
            cause,
            "give one reward for each network, in their order",
        )
        .into());
    }
    Ok(rewards)
}
