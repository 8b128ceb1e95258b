//! The coordination, on a pool in this process that reorders, repeats and loses results.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use nnprove_core::{Interval, Relation};
use nnprove_testing::random::{self, Draft, real};

use super::task::{Claim, Job, Open, Report, Task, encode};
use super::{Blob, Event, Key, Pool, work};
use crate::batch::verify_all;
use crate::{Asserts, Network, Options, Problem, Rating, Verdict, rate, verify};

#[derive(Debug)]
struct State {
    rng: Rng,
    /// The chance that a task is lost.
    loss: f64,
    slots: Option<usize>,
    /// Changes each result.
    tamper: fn(&Task, Vec<u8>) -> Vec<u8>,
    blobs: HashMap<Key, Blob>,
    tasks: BTreeMap<Key, (Vec<u8>, Vec<Key>)>,
    /// A result that comes after its task was reported lost.
    late: Option<Event>,
    shared: usize,
    parts: usize,
}

#[derive(Clone, Debug)]
struct Unreliable(Arc<Mutex<State>>);

impl Unreliable {
    fn new(seed: u64, slots: usize, loss: f64) -> Self {
        let (blobs, tasks, late, shared, parts) = Default::default();
        let (rng, slots, tamper) = (Rng::with_seed(seed), Some(slots), |_: &Task, bytes| bytes);
        let state = State { rng, loss, slots, tamper, blobs, tasks, late, shared, parts };
        Self(Arc::new(Mutex::new(state)))
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn options(&self) -> Options {
        Options::default().threads(1).on(self.clone())
    }
}

impl Pool for Unreliable {
    fn share(&self, key: Key, blob: &[u8]) -> Result<(), String> {
        self.state().shared += 1;
        assert!(self.state().blobs.insert(key, Blob::new(blob.to_vec())).is_none());
        Ok(())
    }

    fn submit(&self, key: Key, task: &[u8], needs: &[Key]) -> Result<(), String> {
        assert!(self.state().tasks.insert(key, (task.to_vec(), needs.to_vec())).is_none());
        Ok(())
    }

    fn release(&self, key: Key) -> Result<(), String> {
        self.state().blobs.remove(&key);
        self.state().tasks.remove(&key);
        Ok(())
    }

    fn wait(&self, limit: Duration) -> Result<Option<Event>, String> {
        let state = &mut *self.state();
        if let Some(event) = state.slots.take().map(Event::Slots).or(state.late.take()) {
            return Ok(Some(event));
        }
        let Some(key) = state.rng.choice(state.tasks.keys().copied()) else {
            std::thread::sleep(limit);
            return Ok(None);
        };
        let (bytes, needs) = state.tasks.remove(&key).unwrap();
        let (_, task): (&str, Task) = postcard::from_bytes(&bytes).unwrap();
        state.parts += usize::from(is_part(&task) || matches!(task.job, Job::Rate { .. }));
        let blobs: Vec<_> = needs.iter().map(|key| &state.blobs[key]).collect();
        let result = work(&bytes, &blobs, &Options::default().threads(1)).unwrap();
        let done = Event::Done(key, (state.tamper)(&task, result));
        if state.rng.f64() >= state.loss {
            return Ok(Some(done));
        }
        state.late = Some(done);
        Ok(Some(Event::Failed(key, "lost".to_owned())))
    }
}

fn is_part(task: &Task) -> bool {
    matches!(task.job, Job::Verify { open: Open::Part(_), .. })
}

/// Whether the output of a random network reaches its sampled maximum plus `margin`.
fn reaching(seed: u64, widths: &[usize], margin: f64) -> Problem {
    let (mut rng, region) = (Rng::with_seed(seed), vec![Interval::new(-1.0, 1.0); widths[0]]);
    let mut draft = Draft::new(random::chain(&mut rng, widths), &region);
    let (graph, output) = (draft.graph.clone(), draft.variables[widths[0]]);
    let sample = |_| {
        let point = random::point(&mut rng, &region, nnprove_core::ElementType::F32);
        let mut arithmetic = nnprove_core::eval::Native::Documented;
        *graph.evaluate(&mut arithmetic, &point, &[output.node]).get(output)
    };
    let most = (0..2000).map(sample).fold(f64::MIN, f64::max);
    let atom = draft.atom(&[(widths[0], real(-1.0))], real(most + margin), Relation::AtMost);
    draft.formula.root.atoms.push(atom);
    Problem::new(&Network::of((*graph).clone()), draft.formula, Asserts::Unsafe)
}

const HARD: &[usize] = &[5, 20, 20, 20, 1];

#[test]
fn verdicts_survive_lost_tasks() {
    for engine in ["auto", "input-split", "neuron-split"] {
        let (mut parts, mut verdicts) = (0, Vec::new());
        for seed in 0..8 {
            let widths = if engine == "neuron-split" { &[5, 14, 14, 1] } else { HARD };
            let problem = reaching(seed, widths, [0.002, 0.3][seed as usize % 2]);
            let pool = Unreliable::new(seed, 3, 0.05);
            let here = verify(&problem, &Options::default().threads(1)).unwrap().verdict();
            let there = verify(&problem, &pool.options().engine(engine)).unwrap();
            assert_eq!(there.verdict(), here, "{engine}, seed {seed}: {:?}", there.reason());
            assert!(pool.state().tasks.is_empty() && pool.state().blobs.is_empty());
            parts += pool.state().parts;
            verdicts.push(here);
        }
        assert!(parts > 0, "{engine} was never parted");
        assert!(verdicts.contains(&Verdict::Sat) && verdicts.contains(&Verdict::Unsat));
    }
}

#[test]
fn a_part_without_a_result_is_not_proved() {
    let pool = Unreliable::new(0, 3, 0.0);
    pool.state().tamper = |task, bytes| if is_part(task) { Vec::new() } else { bytes };
    let problem = reaching(1, &[5, 30, 30, 30, 1], 0.3);
    let answer = verify(&problem, &pool.options().engine("input-split")).unwrap();
    assert_eq!(answer.verdict(), Verdict::Unknown);
    assert!(answer.reason().unwrap().contains("failed 4 times"));
}

#[test]
fn a_point_that_does_not_replay_decides_nothing() {
    let pool = Unreliable::new(0, 2, 0.0);
    pool.state().tamper = |_, bytes| {
        let report: Report = postcard::from_bytes(&bytes).unwrap();
        encode(&Report { claim: Claim::Sat(vec![0.0; 2]), left: None, ..report })
    };
    let answer = verify(&reaching(0, &[2, 4, 1], 1.0), &pool.options()).unwrap();
    assert_eq!(answer.verdict(), Verdict::Unknown);
    assert!(answer.reason().unwrap().contains("does not replay"));
}

#[test]
fn without_workers_the_timeout_holds() {
    let options = || Unreliable::new(0, 0, 0.0).options().timeout(Duration::from_millis(200));
    let problem = reaching(0, HARD, -0.5);
    let answer = verify(&problem, &options()).unwrap();
    assert_eq!(answer.verdict(), Verdict::TimedOut);
    assert_eq!(answer.warnings(), ["the cluster has no workers"]);
    assert!(rate(&problem, &Rating::default(), &options()).unwrap().reason().is_some());
}

#[test]
fn rates_agree_whatever_is_lost() {
    let mut parts = [0, 0];
    for seed in 0..6 {
        let problem = reaching(seed, &[3, 12, 12, 1], -0.4);
        let local = Options::default().threads(1).width(1e-5);
        let here = rate(&problem, &Rating::default(), &local).unwrap();
        // The last ones lose so much that they give up half-way.
        let pool = Unreliable::new(seed, 3, if seed < 4 { 0.02 } else { 0.6 });
        let there = rate(&problem, &Rating::default(), &pool.options().width(1e-4)).unwrap();
        assert!(there.lower() <= here.upper() && here.lower() <= there.upper(), "seed {seed}");
        parts[usize::from(seed >= 4)] += pool.state().parts;
        match there.reason() {
            None => assert!(there.upper() - there.lower() <= 1.001e-4),
            Some(reason) => assert!(seed >= 4 && reason.contains("failed 4 times"), "{reason}"),
        }
    }
    // An easy rate may end before any of it is sent.
    assert!(parts.iter().all(|&sent| sent > 0), "{parts:?}");
}

#[test]
fn rows_keep_their_order_and_share_their_network() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let network = Network::read(format!("{examples}/cruise.onnx")).unwrap();
    let kinds = [("brakes_when_close", Verdict::Unsat), ("never_brakes_hard", Verdict::Sat)];
    let row = |number: usize| {
        let path = format!("{examples}/{}.vnnlib", kinds[number % 2].0);
        (Arc::new(Problem::read(&network, path, Asserts::Unsafe).unwrap()), None)
    };
    let pool = Unreliable::new(0, 2, 0.2);
    let answers = verify_all((0..12).map(row).collect(), &pool.options()).unwrap();
    for (number, answer) in answers.into_iter().enumerate() {
        assert_eq!(answer.unwrap().verdict(), kinds[number % 2].1);
    }
    assert_eq!(pool.state().shared, 1);
}

#[test]
fn a_worker_refuses_another_release() {
    let refusal = work(&encode(&("0.0.0", 7)), &[], &Options::default()).unwrap_err();
    assert!(refusal.to_string().contains("and the client 0.0.0"));
}
