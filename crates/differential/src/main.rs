//! Runs the differential tester on a range of seeds.

use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;
use std::{panic, thread};

use clap::Parser;
use nnprove_differential::{Patience, Tally, test};

/// The tallies are printed after each batch of so many seeds.
const BATCH: u64 = 10_000;

/// Compares every engine with the others, with exact enumeration and with the checker.
#[derive(Parser)]
struct Arguments {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// The number of problems.
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// The number of problems to test at once.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    threads: u16,
    /// How long an engine may take on a problem.
    #[arg(long, default_value_t = 800)]
    microseconds: u32,
    /// Lists all disagreements, instead of shrinking the first.
    #[arg(long)]
    keep_going: bool,
}

fn main() -> ExitCode {
    let Arguments { first, count, threads, microseconds, keep_going } = Arguments::parse();
    let time = Duration::from_micros(microseconds.into());
    let patience = Patience { time, steps: microseconds as usize / 8 };
    report_each_panic_once();
    let (end, has_failed) = (first.saturating_add(count), AtomicBool::new(false));
    let (total, goes_on) =
        (Mutex::new(Tally::default()), || keep_going || !has_failed.load(Relaxed));
    for start in (first..end).step_by(BATCH as usize).take_while(|_| goes_on()) {
        let (next, stop) = (AtomicU64::new(start), end.min(start.saturating_add(BATCH)));
        let work = || {
            let mut tally = Tally::default();
            let take = || goes_on().then(|| next.fetch_add(1, Relaxed)).filter(|&seed| seed < stop);
            for seed in std::iter::from_fn(take) {
                let Err(failure) = test(seed, patience, &mut tally) else { continue };
                has_failed.store(true, Relaxed);
                match keep_going {
                    true => println!("seed {seed}: {}", failure.disagreement),
                    false => println!("{}\n", failure.shrunk()),
                }
            }
            total.lock().unwrap().add(tally);
        };
        thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
        let resume = next.into_inner().min(stop);
        println!("{}\nTo go on: --first {resume}\n", total.lock().unwrap());
    }
    ExitCode::from(u8::from(has_failed.into_inner()))
}

/// Shrinking repeats a panic many times.
fn report_each_panic_once() {
    let (report, seen) = (panic::take_hook(), Mutex::new(std::collections::BTreeSet::new()));
    panic::set_hook(Box::new(move |panic| {
        if seen.lock().unwrap().insert(panic.location().map(ToString::to_string)) {
            report(panic);
        }
    }));
}
