//! The rates of one or more networks on one or more properties, as text, CSV and JSON.

use std::fmt;

use serde_json::{Value, json};

use crate::rate::outwards;
use crate::{JSON_VERSION, Rate};

const UNION: &str = "(union)";

/// What was asked.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    pub networks: Vec<String>,
    pub properties: Vec<String>,
    /// In words, if it stands in for the properties.
    /// Sentences on the ball or the units.
    pub words: Option<String>,
    pub is_probability: bool,
}

impl Names {
    /// One for each property, and one for their union if there are several.
    pub fn rows_per_network(&self) -> usize {
        if self.properties.len() > 1 { self.properties.len() + 1 } else { 1 }
    }
}

pub(super) struct Table<'a> {
    pub names: &'a Names,
    pub rates: &'a [Rate],
}

/// One network, with its rates. The last of them decides its rank.
struct Entry<'a> {
    network: &'a str,
    rates: &'a [Rate],
    /// One more than the number of networks that are proved better.
    rank: usize,
    /// Whether its interval meets another's, so that their order is not proved.
    overlaps: bool,
}

impl Table<'_> {
    /// The safest first.
    fn entries(&self) -> Vec<Entry<'_>> {
        let groups = || self.rates.chunks(self.names.rows_per_network());
        let last = |rates: &[Rate]| rates[rates.len() - 1].interval;
        let entries = groups().enumerate().map(|(position, rates)| {
            let (own, network) =
                (last(rates), self.names.networks.get(position).map_or("", String::as_str));
            let better = groups().filter(|other| last(other).upper < own.lower).count();
            let worse = groups().filter(|other| last(other).lower > own.upper).count();
            Entry {
                network,
                rates,
                rank: better + 1,
                overlaps: better + worse + 1 < groups().count(),
            }
        });
        let mut entries: Vec<_> = entries.collect();
        let estimate = |entry: &Entry| entry.rates[entry.rates.len() - 1].estimate();
        entries.sort_by(|a, b| a.rank.cmp(&b.rank).then(estimate(a).total_cmp(&estimate(b))));
        entries
    }

    pub fn property(&self, row: usize) -> &str {
        self.names.properties.get(row).map_or(if row == 0 { "" } else { UNION }, String::as_str)
    }

    pub fn to_json(&self) -> String {
        let named = |rate: &Rate, key: &str, name: &str| {
            let mut object = rate.json();
            object[key] = name.into();
            object
        };
        let objects = self.entries().into_iter().map(|Entry { network, rates, rank, overlaps }| {
            let (last, others) = rates.split_last().expect("a network has a rate");
            let mut object = named(last, "network", network);
            if !others.is_empty() {
                let each = others
                    .iter()
                    .enumerate()
                    .map(|(row, rate)| named(rate, "property", self.property(row)));
                object["properties"] = each.collect();
            }
            if self.names.networks.len() > 1 {
                (object["rank"], object["overlaps"]) = (rank.into(), overlaps.into());
            }
            object
        });
        match <[Value; 1]>::try_from(objects.collect::<Vec<_>>()) {
            Ok([only]) => only.to_string(),
            Err(ranking) => json!({ "version": JSON_VERSION, "ranking": ranking }).to_string(),
        }
    }

    pub fn to_csv(&self) -> String {
        let mut text = "rank,network,property,lower,upper,estimate,confidence_lower,confidence_upper,overlaps\n".to_owned();
        for Entry { network, rates, rank, overlaps } in self.entries() {
            for (row, rate) in rates.iter().enumerate() {
                let (low, high) = rate.confidence_interval();
                let numbers = [rate.lower(), rate.upper(), rate.estimate(), low, high]
                    .map(crate::bracket::decimal);
                text += &format!(
                    "{rank},{},{},{},{overlaps}\n",
                    cell(network),
                    cell(self.property(row)),
                    numbers.join(",")
                );
            }
        }
        text
    }
}

/// A name as a field of CSV. An apostrophe keeps a spreadsheet from running it as a formula.
fn cell(name: &str) -> String {
    // In some locales a cell also begins after a semicolon, whatever the quotes say.
    let parts = name.split_inclusive([';', '\t', '\n', '\r']).flat_map(|part| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        [if is_formula { "'" } else { "" }, part]
    });
    let text: String = parts.collect();
    match text.contains([',', '"', '\n', '\r']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.rates {
            return only.fmt(f);
        }
        let mut rows =
            vec![["rank", "network", "property", "lower", "upper", "estimate"].map(str::to_owned)];
        let entries = self.entries();
        for Entry { network, rates, rank, overlaps } in &entries {
            for (row, rate) in rates.iter().enumerate() {
                let [lower, upper] = outwards((rate.lower(), rate.upper()));
                let rank = format!("{rank}{}", if *overlaps { "*" } else { "" });
                let [rank, network] =
                    if row == 0 { [rank, network.to_string()] } else { Default::default() };
                rows.push([
                    rank,
                    network,
                    self.property(row).to_owned(),
                    lower,
                    upper,
                    rate.estimate_text(),
                ]);
            }
        }
        let (is_ranking, is_set) = (entries.len() > 1, self.names.properties.len() > 1);
        let shown =
            (0..6).filter(|&column| [is_ranking, is_ranking, is_set, true, true, true][column]);
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for row in &rows {
            let cells = shown.clone().map(|column| format!("{:1$}", row[column], width(column)));
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        if entries.iter().any(|entry| entry.overlaps) {
            writeln!(
                f,
                "* Its interval overlaps another, so their order is not proved; try a smaller --width."
            )?;
        }
        Ok(())
    }
}
