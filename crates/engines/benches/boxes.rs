//! Boxes per second of the whole search, on a random network shaped like ACAS Xu.

use std::time::{Duration, Instant};

use nnprove_core::{Budget, Interval, Relation};
use nnprove_engines::{Engine, Search};
use nnprove_testing::random::{self, Draft, real};

fn main() {
    let graph = random::chain(&mut fastrand::Rng::with_seed(1), &[5, 50, 50, 50, 50, 50, 50, 5]);
    let mut draft = Draft::new(graph, &[Interval::new(-1.0, 1.0); 5]);
    // The band is too thin to hit and too real to refute, so the search runs to its deadline.
    let level = draft.values(&[0.0; 5]).swap_remove(5) + real(1e-9);
    for sign in [1.0, -1.0] {
        let atom =
            draft.atom(&[(5, real(sign))], real(1e-7) - real(sign) * &level, Relation::AtMost);
        draft.formula.root.atoms.push(atom);
    }
    let problem = draft.problem();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("| Threads | Boxes per second |\n|---|---|");
    for threads in std::iter::successors(Some(1), |&n| (n < cores).then(|| cores.min(2 * n))) {
        let start = Instant::now();
        let budget =
            Budget { threads, deadline: Some(start + Duration::from_secs(3)), ..Budget::default() };
        let boxes = Search::InputSplit.solve(&problem, &budget, None).statistics.subproblems;
        println!("| {threads} | {:.0} |", boxes as f64 / start.elapsed().as_secs_f64());
    }
}
