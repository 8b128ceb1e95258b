//! Searches with a GPU against the same without, also when the device is lost half-way.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Conjunction, Device, DeviceChoice, Interval, Problem, Verdict};
use nnprove_engines::rate::{self, Allowance, Pause, Question, Settings};
use nnprove_engines::{Engine, Search, gpu};
use nnprove_testing::with_adapter;

use crate::build::reaching;
use crate::{budget, rounds};

fn on(device: &Device) -> Option<Budget> {
    with_adapter(gpu::demand(device))?;
    Some(Budget { device: device.for_run(Instant::now()), ..budget(&Search::Auto, 1) })
}

/// Opening a device and compiling its kernels takes a second, so the tests share one.
fn on_gpu() -> Option<Budget> {
    static SHARED: OnceLock<Device> = OnceLock::new();
    on(SHARED.get_or_init(|| Device::new(DeviceChoice::Gpu)))
}

fn is_sat(problem: &Problem, budget: &Budget) -> bool {
    match Search::InputSplit.solve(problem, budget, None).verdict {
        Verdict::Undecided(reason) => panic!("{reason:?}"),
        verdict => verdict != Verdict::Unsat,
    }
}

fn rate_of((problem, within): &(Problem, Conjunction), budget: &Budget, width: f64) -> Interval {
    let question = Question::new(problem, within, Settings::default(), budget).unwrap();
    let allowance = Allowance::new(budget.memory);
    let mut search = rate::Search::new(&question, &allowance, 0);
    while search.advance(budget, width, 4).unwrap() == Pause::Turn {}
    assert!(search.rate().width() <= width, "{:?}", search.rate());
    search.rate()
}

#[test]
fn verdicts_are_those_of_the_cpu() {
    let (mut sat, mut boxes) = (0, 0);
    for seed in 0..rounds(24) {
        let Some(mut with_gpu) = on_gpu() else { return };
        // Some have so little memory that the device's stack spills.
        with_gpu.memory = [usize::MAX, 400_000][usize::from(seed % 3 == 0)];
        let problem = reaching(seed, &[3, 12, 12, 1], [-0.01, 0.003, 0.1][seed as usize / 2 % 3]).0;
        let expected = is_sat(&problem, &budget(&Search::Auto, 1));
        assert_eq!(is_sat(&problem, &with_gpu), expected, "seed {seed}");
        let used = with_gpu.device.used();
        assert!(used.boxes > 0 && used.warnings.is_empty(), "seed {seed}: {used:?}");
        (sat, boxes) = (sat + u64::from(expected), boxes + used.boxes);
    }
    assert!(sat > 0 && sat < rounds(24) && boxes > 2 * rounds(24), "{sat} {boxes}");
}

#[test]
fn rates_overlap_those_of_the_cpu() {
    for seed in 0..rounds(8) {
        let Some(with_gpu) = on_gpu() else { return };
        let question = reaching(seed, &[3, 8, 8, 1], -0.7);
        let [own, expected] = [(&with_gpu, 3e-3), (&Budget::default(), 1e-5)]
            .map(|(budget, width)| rate_of(&question, budget, width));
        assert!(own.lower <= expected.upper && expected.lower <= own.upper, "seed {seed}");
        assert!(with_gpu.device.used().boxes > 0, "seed {seed}");
    }
}

/// Runs `job` on a device of its own, which is destroyed once it has bounded some boxes.
fn losing_the_device<T: Send>(job: impl FnOnce(&Budget) -> T + Send) -> Option<T> {
    let budget = on(&Device::new(DeviceChoice::Gpu))?;
    let result = std::thread::scope(|scope| {
        let run = scope.spawn(|| job(&budget));
        while budget.device.used().boxes == 0 && !run.is_finished() {
            std::thread::sleep(Duration::from_micros(100));
        }
        gpu::demand(&budget.device).unwrap().destroy();
        run.join().unwrap()
    });
    let used = budget.device.used();
    assert!(used.boxes > 0 && used.warnings.iter().any(|own| own.contains("lost")), "{used:?}");
    Some(result)
}

#[test]
fn a_lost_device_leaves_its_boxes_to_the_cpu() {
    let (problem, question) =
        (reaching(2, &[5, 24, 24, 24, 1], 0.4).0, reaching(0, &[4, 16, 16, 1], -1.0));
    let Some(verdict) = losing_the_device(|budget| is_sat(&problem, budget)) else { return };
    assert_eq!(verdict, is_sat(&problem, &Budget::default()));
    let own = losing_the_device(|budget| rate_of(&question, budget, 4e-3)).unwrap();
    let expected = rate_of(&question, &Budget::default(), 4e-3);
    assert!(own.lower <= expected.upper && expected.lower <= own.upper);
}
