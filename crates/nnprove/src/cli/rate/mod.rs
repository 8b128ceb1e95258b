//! `nnprove rate`.

mod arguments;
mod page;
mod rewards;
mod table;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use nnprove_core::Reason;
use nnprove_formats::plain::Format;
use nnprove_formats::vnnlib::v2;
use nnprove_formats::{File, Kind, dnnp};

pub(super) use self::arguments::Arguments;
use self::page::{Material, NOT_READY, page};
use self::table::{Names, Table};
use super::ANSWERED;
use super::output::{OutputFile, note, print};
use super::progress::Progress;
use super::supervisor::{STILL_READING, Supervisor, Watched, duration, true_stop};
use crate::rate::{Ending, outwards, rate_all};
use crate::wording::count;
use crate::{Arithmetic, DataSet, Distribution, Error, Options, Problem, Rate, Rating};

pub(super) fn run(arguments: Arguments, start: Instant) -> Result<u8, Error> {
    let (rating, timeout, (json, csv)) =
        (arguments.rating()?, arguments.timeout, (arguments.json, arguments.csv));
    let paths = arguments.files.iter().chain(&arguments.center).chain(&arguments.distribution);
    let mut inputs: Vec<&Path> = paths.map(PathBuf::as_path).collect();
    inputs.extend(
        arguments.ball.normalisation.possible_files().chain(&arguments.epsilon).map(Path::new),
    );
    inputs.extend(arguments.names.networks.iter().map(|own| own.1.as_path()));
    inputs.extend(arguments.states.iter().chain(&arguments.rewards).map(PathBuf::as_path));
    let file =
        arguments.regions.as_ref().map(|path| OutputFile::prepare(path, &inputs)).transpose()?;
    let prepare = |path: &PathBuf| OutputFile::prepare(path, &inputs)?.regular_path();
    let certificate = arguments.certificate.as_ref().map(prepare).transpose()?;
    inputs.extend(arguments.regions.iter().chain(&arguments.certificate).map(PathBuf::as_path));
    let report = arguments.reporting.prepare(&inputs)?;
    let rating = certificate.iter().fold(rating, Rating::certificate);
    let options = arguments.processor.apply(arguments.resources.options());
    let options = arguments.width.into_iter().fold(options, Options::width);
    let options = arguments.scheduler.apply(options, &[])?;
    let (mut supervisor, method) =
        (Supervisor::new(options, arguments.reading.asserts), rating.method_name());
    supervisor.has_work_to_save = file.is_some() || certificate.is_some();
    // A map is drawn from the regions, which take a while to put together.
    supervisor.has_work_to_save |=
        report.is_some() && !arguments.scheduler.is_given() && !arguments.processor.demands_gpu();
    let has_width = arguments.width.is_some();

    let (names, material) = (Arc::new(OnceLock::new()), Arc::new(OnceLock::new()));
    let (seen, gathered) = (names.clone(), material.clone());
    let job = move |options: Options| {
        let (mut rating, names, problems) = read(&arguments, rating)?;
        if let Some(last) = problems.last().filter(|_| arguments.reporting.is_wanted()) {
            let material = Material::read(&arguments, &rating, &names.networks, last)?;
            rating = if material.has_map() { rating.keep_regions() } else { rating };
            gathered.get_or_init(|| material);
        }
        let (per_network, is_ranking) = (names.rows_per_network(), names.networks.len() > 1);
        let is_last = |row: usize| row % per_network == per_network - 1;
        seen.get_or_init(|| names);
        let rows: Vec<_> = problems
            .iter()
            .enumerate()
            .map(|(row, problem)| (problem, is_ranking && is_last(row)))
            .collect();
        let options = options.timeout(duration(timeout).saturating_sub(start.elapsed()));
        Ok((rate_all(&rows, &rating, &options)?, problems))
    };
    let mut progress = Progress::new(start, "{elapsed:>4} {wide_msg}");
    let watched = supervisor
        .watch(start, timeout, job, |monitor| progress.show(0, 1, live(&monitor.partial().rates)));
    drop(progress);
    let (mut rates, why) = match watched? {
        Watched::Finished(rates, why) => (rates, why),
        Watched::Abandoned(stop, monitor) => {
            (std::mem::take(&mut monitor.partial().rates), Some(stop))
        }
    };
    let names = names.get().cloned().unwrap_or_default();
    let mut open = Rate::open(method);
    open.warnings.push(STILL_READING.to_owned());
    rates.resize(names.rows_per_network() * names.networks.len().max(1), open);
    for rate in &mut rates {
        if let Ending::Undecided(Reason::Stopped(stop)) = &mut rate.ending {
            *stop = true_stop(*stop, why);
        }
        rate.elapsed = start.elapsed();
    }

    let table = Table { names: &names, rates: &rates };
    // Neither output is lost because the other cannot be written.
    let printed = print(&if json {
        table.to_json() + "\n"
    } else if csv {
        table.to_csv()
    } else {
        table.to_string()
    });
    let mut lines = summary(&rates, &names, has_width);
    if material.get().is_some_and(Material::has_map) && rates.last().and_then(Rate::guard).is_none()
    {
        lines.push(format!(
            "warning: the report has no map: {NOT_READY}; allow more time, or raise --width"
        ));
    }
    let reported = report.map(|report| report.write(page(material.get(), &table, &lines)));
    match (file, rates.last().and_then(Rate::guard)) {
        (Some(file), Some(guard)) => {
            file.write(guard.to_bytes())?;
            lines.push(format!("Saved the regions as a tree of {}.", count(guard.leaves(), "box")));
        }
        (Some(_), None) => lines.push(
            "warning: the regions were not saved: the run was stopped before they were ready"
                .to_owned(),
        ),
        (None, _) => {}
    }
    note(&lines.join("\n"));
    reported.transpose()?;
    if let Some(path) = certificate.filter(|_| !rates[0].is_certified()) {
        return Err(Error::cannot_write(&path, &std::io::Error::other("see the warning above")));
    }
    printed.map(|()| ANSWERED)
}

/// For each network: a problem for each property, and if there are several, their union.
fn read(arguments: &Arguments, mut rating: Rating) -> Result<(Rating, Names, Vec<Problem>), Error> {
    let mut files =
        arguments.files.iter().map(|path| File::read(path)).collect::<Result<Vec<_>, _>>()?;
    // The first is a network and the last a property, whatever they hold, so that their readers can say what is wrong.
    let last = if arguments.center.is_some() { files.len() } else { files.len() - 1 };
    let count = (1..last)
        .find(|&i| {
            files[i].kind() == Kind::Property
                || dnnp::is_named(&files[i])
                || Format::of(&files[i]).is_some_and(|own| !own.is_network())
        })
        .unwrap_or(last)
        .max(1);
    let properties = files.split_off(count);
    if v2::resembles(&files[0]) {
        return Err(v2::Query::parse(&files[0])?.lack_of_models().into());
    }
    if properties.is_empty() != arguments.center.is_some() {
        let remedy = "name the networks, and then either properties or --center with --epsilon";
        return Err(Error::request(
            if properties.is_empty() {
                "there is no property"
            } else {
                "there is both a property and --center"
            },
            remedy,
        ));
    }
    if arguments.center.is_none() {
        arguments.ball.refuse_without_center()?;
    }
    if !arguments.names.networks.is_empty() && files.len() > 1 {
        return Err(Error::request(
            "there is both a network and --network",
            "name the networks to rank without --network",
        ));
    }
    if arguments.regions.is_some() && files.len() > 1 {
        return Err(Error::request(
            "--regions saves the regions of one network",
            "rank the networks first, and then run the best alone",
        ));
    }
    let (mut problems, mut words) = (Vec::new(), None);
    for file in &files {
        let network = arguments.model.load(file)?.in_arithmetic(Some(Arithmetic::Real));
        let mut network = arguments.names.bind(arguments.model, network)?;
        if arguments.center.is_none() {
            network = arguments.ball.normalisation.apply(network)?;
        }
        let first = problems.len();
        for property in &properties {
            problems.push(Problem::from_file(&network, property, arguments.reading.asserts)?);
        }
        if let (Some(center), Some(epsilon)) = (&arguments.center, &arguments.epsilon) {
            let data = DataSet::read(&network, center, &arguments.ball.robustness())?;
            problems.push(arguments.ball.center_in(&data)?.ball(epsilon)?);
        }
        if let (Some(path), 0) = (&arguments.distribution, first) {
            let whole = problems[0].origin.composed.as_ref().unwrap_or(&network);
            rating = rating.distribution(Distribution::read(whole, path)?);
        }
        words = problems[first].words();
        if properties.len() > 1 {
            problems.push(Problem::union(&problems[first..])?);
        }
    }
    let names =
        |files: &[File]| files.iter().map(|file| file.path().display().to_string()).collect();
    let is_probability = arguments.distribution.is_some();
    let names =
        Names { networks: names(&files), properties: names(&properties), words, is_probability };
    Ok((if arguments.regions.is_some() { rating.keep_regions() } else { rating }, names, problems))
}

/// The line that a terminal shows while the search runs.
fn live(rates: &[Rate]) -> String {
    let boxes = count(rates.iter().map(|rate| rate.boxes as usize).sum(), "box");
    match rates.iter().max_by(|a, b| a.interval.width().total_cmp(&b.interval.width())) {
        None => "reading".to_owned(),
        Some(widest) => {
            let (ends, which) = (
                outwards((widest.lower(), widest.upper())),
                if rates.len() > 1 { "widest " } else { "" },
            );
            format!("{which}violation rate [{}], after {boxes}", ends.join(", "))
        }
    }
}

fn summary(rates: &[Rate], names: &Names, has_width: bool) -> Vec<String> {
    let mut lines = Vec::from_iter(names.words.clone());
    let what = if names.is_probability {
        "probability of failure, given that the input is in the region,"
    } else {
        "violating share of the region"
    };
    lines.push(format!(
        "The true {what} lies in {} interval: that is proved, over the reals.",
        if rates.len() > 1 { "each" } else { "the" }
    ));
    let shortfall = if has_width { "It is wider than asked" } else { "It could be narrower" };
    let reasons =
        rates.iter().filter_map(Rate::reason).map(|reason| format!("{shortfall}: {reason}."));
    let boxes = count(rates.iter().map(|rate| rate.boxes as usize).sum(), "box");
    let mut gpu = nnprove_core::DeviceUse::default();
    rates.iter().for_each(|rate| gpu.add(&rate.gpu));
    let effort = format!(
        "Bounded {boxes} in {:.3} s (method: {}).{}",
        rates[0].elapsed.as_secs_f64(),
        rates[0].method,
        crate::device::sentence(&gpu)
    );
    let warnings =
        rates.iter().flat_map(Rate::warnings).map(|warning| format!("warning: {warning}"));
    for line in reasons.chain([effort]).chain(warnings) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}
