//! The checker rejects proofs that were tampered with, so its approval means something.

use fastrand::Rng;
use nnprove_check::{Linear, Relaxed, Slopes, Step, TreeNode, check};
use nnprove_core::{AtomId, Interval, Problem, Relation, Verdict};
use nnprove_engines::Search;
use nnprove_testing::random::Draft;

use crate::build::{atom, network, reaching};
use crate::differential::Drawn;
use crate::{rounds, solve_with_proof};

type Steps = Vec<(TreeNode, Step)>;

/// Makes a step claim more than it should, or returns false if it is of another kind.
type Tampering = fn(&mut Step) -> bool;

const TAMPERINGS: [(&str, Tampering); 13] = [
    ("the bound does not follow", |step| {
        let Step::Relax { neurons } = step else { return false };
        neurons.first_mut().map(|own| own.range.lower = own.range.upper + 1.0).is_some()
    }),
    ("there is no such neuron", |step| {
        let Step::Relax { neurons } = step else { return false };
        neurons.first_mut().map(|own| own.neuron = u32::MAX).is_some()
    }),
    ("the cut does not follow", |step| {
        let Step::Cut { claim, .. } = step else { return false };
        // A cut without terms comes from intervals, and may be far from tight.
        let is_tight = !claim.terms.is_empty();
        claim.constant += f64::from(is_tight) * 1e-6 * (1.0 + claim.constant.abs());
        is_tight
    }),
    ("a multiplier is negative", |step| {
        let Step::Cut { atoms, .. } = step else { return false };
        atoms[0].1 = -1.0;
        true
    }),
    ("there is no such atom", |step| {
        let Step::Cut { atoms, .. } = step else { return false };
        atoms[0].0 = AtomId(u32::MAX);
        true
    }),
    ("a number is not finite", |step| {
        let Step::Cut { claim, .. } = step else { return false };
        claim.constant = f64::NAN;
        true
    }),
    ("the cut does not follow", |step| {
        let Step::Combine { claim, .. } = step else { return false };
        claim.constant += 1e-6 * (1.0 + claim.constant.abs());
        true
    }),
    ("a multiplier is negative", |step| {
        let Step::Combine { cuts, .. } = step else { return false };
        cuts[0].1 = -cuts[0].1;
        true
    }),
    ("the cuts leave room for the disjunct", |step| {
        let Step::Close { cuts, .. } = step else { return false };
        cuts.clear();
        true
    }),
    ("there is no such cut", |step| {
        let Step::Close { cuts, .. } = step else { return false };
        cuts.push(u64::MAX);
        true
    }),
    ("the new box loses points", |step| {
        let Step::Shrink { sides, .. } = step else { return false };
        sides.iter_mut().for_each(|(_, side)| *side = Interval::point(side.middle()));
        true
    }),
    ("the new box is not within the old one", |step| {
        let Step::Shrink { sides, .. } = step else { return false };
        sides[0].1.upper = 1e30;
        true
    }),
    ("the split is outside the box", |step| {
        let Step::Split { at, .. } = step else { return false };
        *at = 1e9;
        true
    }),
];

pub fn cause(problem: &Problem, steps: &[(TreeNode, Step)]) -> Option<&'static str> {
    check(problem, steps.to_vec(), 2).err().map(|rejection| rejection.cause)
}

#[test]
fn each_rule_rejects_a_false_claim() {
    // For each: how often it was missed, and caught. A loose claim may survive a small change.
    let mut counts = [[0; 2]; TAMPERINGS.len()];
    for seed in 0..120 {
        let problem = Drawn::new(&mut Rng::with_seed(seed)).draft.problem();
        let (outcome, steps) = solve_with_proof(&Search::InputSplit, &problem, 1);
        if outcome.verdict != Verdict::Unsat || steps.is_empty() || steps.len() > 400 {
            continue;
        }
        assert_eq!(cause(&problem, &steps[..steps.len() - 1]), Some("a leaf is left open"));
        assert_eq!(cause(&problem, &[]), Some("a case is not covered"));
        for (count, (expected, tamper)) in counts.iter_mut().zip(TAMPERINGS) {
            let mut steps = steps.clone();
            if let Some(position) = steps.iter_mut().position(|step| tamper(&mut step.1)) {
                let found = check(&problem, steps, 2).err().map(|own| (own.step, own.cause));
                count[usize::from(found == Some((position, expected)))] += 1;
            }
        }
    }
    assert!(counts.iter().all(|&[missed, caught]| caught > 3 * missed), "{counts:?}");
}

/// Whether `relu(x) + weight * relu(-x)` comes below `-room` between -1 and 1.
pub fn below(weight: f32, room: &str, relation: Relation) -> Problem {
    let graph = network(&[vec![vec![1.0, 0.0], vec![-1.0, 0.0]], vec![vec![1.0, weight, 0.0]]]);
    let mut draft = Draft::new(graph, &[Interval::new(-1.0, 1.0)]);
    let condition = atom(&mut draft, &[(1, 1.0)], room, relation);
    draft.formula.root.and(condition);
    draft.problem()
}

/// The left side is at least `least`, with these slopes below the two neurons.
fn by_one_cut(node: TreeNode, least: f64, slopes: [f64; 2]) -> Steps {
    let slopes = (0..).zip(slopes.map(|slope| Slopes::Given([slope, 0.5]))).collect();
    let claim = Linear { constant: least, terms: Vec::new() };
    let cut = Step::Cut { id: 0, atoms: vec![(AtomId(2), 1.0)], slopes, claim };
    vec![(node, cut), (node, Step::Close { disjunct: 0, cuts: vec![0] })]
}

#[test]
fn a_proof_holds_for_its_own_slopes_weights_and_property_alone() {
    let proof =
        |least, slopes| [vec![(0, Step::Enter { case: 0 })], by_one_cut(0, least, slopes)].concat();
    let (problem, wrong) = (below(1.0, "0.25", Relation::AtMost), Some("the cut does not follow"));
    assert_eq!(cause(&problem, &proof(0.25, [0.5; 2])), None);
    assert_eq!(cause(&problem, &proof(0.25f64.next_up(), [0.5; 2])), wrong);
    // `x + 0.25` is below it too, but only a slope of 1 shows that.
    let tilted = |slope| {
        let mut steps = proof(0.25, [slope, 0.0]);
        let Step::Cut { claim, .. } = &mut steps[1].1 else { unreachable!() };
        claim.terms.push((0, 1.0));
        cause(&problem, &steps[..2])
    };
    assert_eq!([tilted(1.0), tilted(1f64.next_down())], [Some("a leaf is left open"), wrong]);
    assert_eq!(cause(&below(-0.5, "0.25", Relation::AtMost), &proof(0.25, [0.5; 2])), wrong);
    assert_eq!(
        cause(
            &below(1.0, "0.2499999999999999999999999999999999", Relation::AtMost),
            &proof(0.25, [0.5; 2])
        ),
        wrong
    );
    // The least value is exactly zero, which this comparison admits.
    let tie = cause(&below(1.0, "0", Relation::AtMost), &proof(0.0, [0.5; 2]));
    assert_eq!(tie, Some("the cuts leave room for the disjunct"));
}

#[test]
fn no_part_of_the_tree_can_be_dropped() {
    let problem = below(1.0, "0.25", Relation::AtMost);
    let tree = |children, closed: &[TreeNode]| {
        let start = [(0, Step::Enter { case: 0 }), (0, Step::Split { axis: 0, at: 0.5, children })];
        let leaves = closed.iter().flat_map(|&node| by_one_cut(node, 0.25, [0.0; 2]));
        cause(&problem, &start.into_iter().chain(leaves).collect::<Vec<_>>())
    };
    assert_eq!(tree([1, 2], &[2, 1]), None);
    assert_eq!(tree([1, 2], &[1]), Some("a leaf is left open"));
    assert_eq!(tree([1, 1], &[1]), Some("the node's name is taken"));
    assert_eq!(tree([1, 2], &[1, 1]), Some("the node is not an open leaf of the tree"));
    assert_eq!(tree([1, 2], &[0]), Some("the node is not an open leaf of the tree"));
}

#[test]
fn a_split_neuron_is_confined_only_in_its_own_half() {
    let problem = below(1.0, "0.25", Relation::AtMost);
    // The atom plus `multiplier * x` is at least 0.25, with `x` on one side of zero.
    let half = |node, multiplier: f32| {
        let (atoms, claim) = (vec![(AtomId(2), 1.0)], Linear { constant: 0.25, terms: Vec::new() });
        let below = vec![f32::from(multiplier < 0.0), f32::from(multiplier > 0.0)];
        let cut = Step::Lagrangian { id: 0, atoms, below, ends: vec![(0, multiplier)], claim };
        [(node, cut), (node, Step::Close { disjunct: 0, cuts: vec![0] })]
    };
    let proof = |halves: &[(TreeNode, f32)], focus: TreeNode| {
        let range = Interval::new(-1.0, 1.0);
        let neurons = (0..2).map(|neuron| Relaxed { neuron, range, slopes: Slopes::ZeroAndChord });
        let start = [
            (0, Step::Enter { case: 0 }),
            (0, Step::Narrow { neurons: neurons.collect() }),
            (0, Step::Focus { disjunct: 0, tuned: vec![0, 1], child: 1 }),
            (1, Step::SplitNeuron { neuron: 0, at: 0.0, children: [2, 3] }),
            (focus, Step::Focus { disjunct: 0, tuned: Vec::new(), child: 4 }),
        ];
        let leaves = halves.iter().flat_map(|&(node, multiplier)| half(node, multiplier));
        cause(&problem, &start.into_iter().chain(leaves).collect::<Vec<_>>())
    };
    // The second tree is abandoned, which does no harm.
    assert_eq!(proof(&[(2, 1.0), (3, -1.0)], 0), None);
    assert_eq!(proof(&[(2, -1.0), (3, 1.0)], 0), Some("the cut does not follow"));
    assert_eq!(proof(&[(2, 1.0), (3, -1.5)], 0), Some("the cut does not follow"));
    assert_eq!(proof(&[(2, 1.0)], 0), Some("a leaf is left open"));
    assert_eq!(proof(&[(4, 1.0)], 2), Some("the node is no root"));
}

#[test]
fn tuned_proofs_of_neuron_splitting_are_confirmed() {
    let (mut splits, mut tampered) = (0, 0);
    for seed in 0..rounds(6) {
        let problem = reaching(seed, &[6, 12, 12, 12, 1], 0.6).0;
        let (outcome, mut steps) = solve_with_proof(&Search::NeuronSplit, &problem, 2);
        if outcome.verdict != Verdict::Unsat {
            continue;
        }
        assert_eq!(cause(&problem, &steps), None, "seed {seed}");
        splits += steps.iter().filter(|step| matches!(step.1, Step::SplitNeuron { .. })).count();
        let overstate = |(_, step): &mut (TreeNode, Step)| {
            let Step::Tighten { ends, .. } = step else { return false };
            ends[0].value += 100.0;
            true
        };
        if steps.iter_mut().any(overstate) {
            assert_eq!(cause(&problem, &steps), Some("the bound does not follow"));
            tampered += 1;
        }
    }
    assert!(splits > 10 && tampered > 0, "{splits} {tampered}");
}
