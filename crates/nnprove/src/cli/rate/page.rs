//! The report of `nnprove rate`.

use nnprove_formats::InputError;

use super::table::Table;
use super::{Arguments, rewards};
use crate::cli::states;
use crate::report::map::{self, Territory};
use crate::report::{Figure, Page, in_words, rate};
use crate::wording::list;
use crate::{Error, Problem, Rating};

pub(super) const NOT_READY: &str = "the run was stopped before its regions were ready";

/// What a page needs beside the rates.
pub(super) struct Material {
    words: String,
    territory: Result<Territory, &'static str>,
    states: Vec<Vec<f64>>,
    rewards: Option<Vec<f64>>,
}

impl Material {
    /// `problem` is the last, whose regions are kept.
    pub fn read(
        arguments: &Arguments,
        rating: &Rating,
        networks: &[String],
        problem: &Problem,
    ) -> Result<Self, Error> {
        let territory = match () {
            () if networks.len() > 1 => Err("a map is of one network, and there are several"),
            () if arguments.certificate.is_some() => {
                Err("a run with --certificate keeps no regions")
            }
            () if arguments.scheduler.is_given() => Err("a run on a cluster keeps no regions"),
            () if arguments.processor.demands_gpu() => Err("a run on a GPU keeps no regions"),
            () => Territory::of(problem, &rating.supports()),
        };
        if let (Some(path), Err(why)) = (&arguments.states, &territory) {
            let cause = format!("there is no map to draw these states on: {why}");
            let remedy = match networks.len() {
                1 => "leave out --states",
                _ => "rate one network alone with --states, or rank them without it",
            };
            return Err(InputError::new(path, cause, remedy).into());
        }
        let states = arguments
            .states
            .as_ref()
            .map(|path| states::read(path, problem.inner.graph()))
            .transpose()?;
        let rewards =
            arguments.rewards.as_ref().map(|path| rewards::read(path, networks)).transpose()?;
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
                (Ok(_), None) => Figure::missing(map::TITLE, NOT_READY),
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
    let networks =
        if table.names.networks.len() > 1 { format!("each of {networks}") } else { networks };
    let question = match (material, table.names.properties.len()) {
        (None, _) => "How often does the property fail?".to_owned(),
        (Some(own), 0) => {
            format!("How often does {networks} give another class in the ball?\n{}", own.words)
        }
        (Some(own), _) => format!("How often does {networks} violate {properties}?\n{}", own.words),
    };
    Page {
        title: "Violation rate",
        meaning: None,
        question,
        answer: table.to_string(),
        guarantee: summary.join("\n") + "\nAn estimate comes from random points, and is no proof.",
        figures: material.map(|own| own.figures(table)).unwrap_or_default(),
    }
}
