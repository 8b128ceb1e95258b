//! Every way to count, find and compile.

use dashu_int::UBig;
use nnprove_boolean::sat::{Encoding, Sat};
use nnprove_boolean::{
    Counting, Found, Members, Method, Obdd, Oracle, climb, compile, count, find,
};
use nnprove_core::Stop;

use super::*;

pub fn compiled(
    classifier: &Classifier,
    region: &Region,
    method: Method,
    seed: Option<(&Obdd, usize)>,
) -> Obdd {
    let mut last = None;
    compile(classifier, region, method, seed, &Budget::default(), |_, diagram| {
        last = Some(diagram)
    })
    .unwrap();
    last.unwrap()
}

#[test]
fn all_counts_are_those_of_enumeration() {
    for seed in 0..200 {
        let (classifier, region, members) = example(seed, if seed % 8 < 2 { 16 } else { 11 });
        let mut expected = vec![vec![UBig::ZERO; classifier.classes.len()]; region.reach() + 1];
        members.iter().for_each(|member| {
            expected[distance(member, &region.centre)][classifier.class_of(member)] += UBig::ONE
        });
        let budget = Budget { threads: 1 + seed as usize % 3, ..Budget::default() };
        for method in [Counting::Auto, Counting::Merge, Counting::Enumerate] {
            let mut counts = Vec::new();
            count(&classifier.logic, &classifier.classes, &region, method, &budget, &mut counts)
                .unwrap();
            assert_eq!(counts, expected, "seed {seed}, {method:?}");
        }
        let direct = compiled(&classifier, &region, Method::Direct, None);
        assert_eq!(
            Members::new(&direct, &region, &budget).unwrap().counts(),
            expected,
            "seed {seed}"
        );
    }
}

/// Large enough for tails that are not the whole member, and for several threads.
#[test]
fn enumeration_and_merging_agree_on_millions_of_members() {
    for (seed, inputs, radius) in [(1, 40, 6), (2, 24, 24), (3, 70, 4)] {
        let rng = &mut Rng::with_seed(seed);
        let mut layers = Layers::new(rng, inputs);
        layers.dense(4, |rng| ternary(rng) * if seed == 3 { f32::from(rng.u8(1..9)) } else { 1.0 });
        layers.batch_norm(&[2.0]);
        layers.apply(Activation::SIGN);
        layers.dense(3, |rng| rng.f32() - 0.5);
        let (graph, scores) = layers.finish();
        let budget = Budget { threads: 3, ..Budget::default() };
        let classifier = Classifier::derive(&graph, scores, [-1.0, 1.0], &budget).unwrap();
        let region = Region::ball((0..inputs).map(|_| rng.bool()).collect(), radius);
        let [merged, enumerated] = [Counting::Merge, Counting::Enumerate].map(|method| {
            let mut counts = Vec::new();
            count(&classifier.logic, &classifier.classes, &region, method, &budget, &mut counts)
                .unwrap();
            counts
        });
        assert_eq!(merged, enumerated, "seed {seed}");
        assert!(
            merged[radius.min(6)].iter().filter(|count| !count.is_zero()).count() > 1,
            "seed {seed}"
        );
    }
}

#[test]
fn both_compilers_and_all_oracles_give_each_member_its_class() {
    for seed in 0..120 {
        let (classifier, region, members) = example(seed, if seed % 20 == 1 { 14 } else { 9 });
        let smaller = region.radius / 2;
        let start = compiled(&classifier, &region.within(smaller), Method::Direct, None);
        for method in [Method::Direct, Method::Learn(Oracle::Exact), Method::Learn(Oracle::Sat)] {
            let diagram = compiled(
                &classifier,
                &region,
                method,
                (seed % 2 == 0).then_some((&start, smaller)),
            );
            assert!(diagram.is_valid());
            for member in &members {
                assert_eq!(
                    diagram.evaluate(member) as usize,
                    classifier.class_of(member),
                    "seed {seed}, {method:?}"
                );
            }
        }
    }
}

#[test]
fn every_search_agrees_on_whether_robustness_fails() {
    let (mut failing, mut climbed) = (0, 0);
    for seed in 0..200 {
        let ((mut classifier, region, members), budget) = (example(seed, 12), Budget::default());
        let (label, classes) = (classifier.class_of(&region.centre), classifier.classes.len());
        let fails = classifier.add_failure(label, (0..classes).filter(|&class| class != label));
        let (logic, is_failure) = (&classifier.logic, |input: &Vec<bool>| {
            members.contains(input) && fails.holds(&classifier.logic.evaluate(input))
        });
        let nearest = members
            .iter()
            .filter(|member| fails.holds(&logic.evaluate(member)))
            .map(|member| distance(member, &region.centre))
            .min();
        match find(logic, fails, &region, f64::INFINITY, &budget).unwrap() {
            Found::Nearest(member) => assert!(
                is_failure(&member) && nearest == Some(distance(&member, &region.centre)),
                "seed {seed}"
            ),
            found => assert_eq!((found, nearest), (Found::Nothing, None), "seed {seed}"),
        }
        let solved = Sat::new(logic, &[fails], &region, Encoding::default(), &budget)
            .unwrap()
            .find(&[fails], region.radius, &budget)
            .unwrap();
        assert!(
            solved.is_some() == nearest.is_some() && solved.iter().all(is_failure),
            "seed {seed}"
        );
        let guess = climb(logic, fails, &region, 100_000, &budget);
        assert!(guess.iter().all(is_failure), "seed {seed}");
        (failing, climbed) =
            (failing + usize::from(nearest.is_some()), climbed + usize::from(guess.is_some()));
    }
    assert!(2 * climbed > failing && failing > 50, "{climbed} of {failing}");
}

#[test]
fn too_little_memory_keeps_the_largest_radius_that_fits() {
    let rng = &mut Rng::with_seed(4);
    let mut layers = Layers::new(rng, 40);
    layers.dense(9, |rng| if rng.bool() { 1.0 } else { -1.0 });
    layers.apply(Activation::STEP);
    layers.dense(3, |rng| rng.f32() - 0.5);
    let (graph, scores) = layers.finish();
    let classifier = Classifier::derive(&graph, scores, [-1.0, 1.0], &Budget::default()).unwrap();
    let (region, mut radii) = (Region::ball(vec![false; 40], 40), Vec::new());
    let result = compile(
        &classifier,
        &region,
        Method::Direct,
        None,
        &Budget { memory: 1 << 20, ..Budget::default() },
        |stage, _| radii.push(stage.radius),
    );
    assert!(
        result == Err(Stop::Memory) && (2..20).contains(&radii[radii.len() - 1]),
        "{result:?} {radii:?}"
    );
}
