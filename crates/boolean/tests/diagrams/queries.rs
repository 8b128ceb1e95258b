//! Every query, on the diagrams of both compilers.

use dashu_int::UBig;
use nnprove_boolean::{Members, Method, Oracle, dddmp};
use nnprove_core::Interval;

use super::*;
use crate::methods::compiled;

fn prepared(seed: u64, classifier: &Classifier, region: &Region) -> Members {
    let method = [Method::Direct, Method::Learn(Oracle::Exact)][seed as usize / 4 % 2];
    Members::new(&compiled(classifier, region, method, None), region, &Budget::default()).unwrap()
}

#[test]
fn lists_samples_shares_and_probabilities() {
    for seed in 0..150 {
        let ((classifier, region, all), rng) = (example(seed, 10), &mut Rng::with_seed(seed));
        let (members, inputs) = (prepared(seed, &classifier, &region), region.centre.len());
        let selected: Vec<_> = classifier.classes.iter().map(|_| rng.bool()).collect();
        let mut expected: Vec<_> =
            all.iter().filter(|member| selected[classifier.class_of(member)]).cloned().collect();
        let selection = members.select(&selected);
        assert_eq!(*selection.count(), UBig::from(expected.len()), "seed {seed}");
        let mut listed: Vec<_> =
            (0..expected.len()).map(|number| selection.get(number.into())).collect();
        listed.sort();
        expected.sort();
        assert_eq!(listed, expected, "seed {seed}");

        let flipping = |input: usize| {
            UBig::from(
                expected.iter().filter(|member| member[input] != region.centre[input]).count(),
            )
        };
        assert_eq!(
            selection.flip_counts(),
            (0..inputs).map(flipping).collect::<Vec<_>>(),
            "seed {seed}"
        );
        let (nearest, away) =
            (members.nearest(&selected), |member: &Vec<bool>| distance(member, &region.centre));
        assert!(
            nearest.iter().all(|member| expected.contains(member))
                && nearest.as_ref().map(away) == expected.iter().map(away).min(),
            "seed {seed}"
        );
        if (1..30).contains(&expected.len()) {
            let mut hits = vec![0; expected.len()];
            (0..400 * expected.len()).for_each(|_| {
                hits[expected.binary_search(&selection.draw(rng).unwrap()).unwrap()] += 1
            });
            assert!(hits.iter().all(|hits| (300..500).contains(hits)), "seed {seed}: {hits:?}");
        }

        // Eighths keep this sum exact.
        let flip: Vec<_> = (0..inputs).map(|_| f64::from(rng.u8(..=8)) / 8.0).collect();
        let chance = |member: &Vec<bool>| {
            (0..inputs)
                .map(|i| if member[i] == region.centre[i] { 1.0 - flip[i] } else { flip[i] })
                .product::<f64>()
        };
        for (class, found) in members
            .probabilities(&flip.iter().map(|&own| Interval::point(own)).collect::<Vec<_>>())
            .into_iter()
            .enumerate()
        {
            let truth: f64 =
                all.iter().filter(|member| classifier.class_of(member) == class).map(chance).sum();
            assert!(
                found.lower <= truth && truth <= found.upper && found.width() < 1e-12,
                "seed {seed}"
            );
        }
        for input in all_inputs(inputs).step_by(7) {
            assert_eq!(
                members.class_of(&input),
                all.contains(&input).then(|| classifier.class_of(&input) as u32),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn an_implicant_is_sufficient_and_prime_and_a_shortest_one_is_shortest() {
    let mut shortened = 0;
    for seed in 0..250 {
        let (classifier, region, all) = example(seed, 9);
        let Some(instance) = all.get(Rng::with_seed(seed).usize(..all.len().max(1))) else {
            continue;
        };
        let (members, inputs, class) =
            (prepared(seed, &classifier, &region), instance.len(), classifier.class_of(instance));
        let others: Vec<_> =
            all.iter().filter(|member| classifier.class_of(member) != class).collect();
        let suffices = |fixed: &[bool]| {
            others.iter().all(|other| (0..inputs).any(|i| fixed[i] && other[i] != instance[i]))
        };
        let size = |fixed: &[bool]| fixed.iter().filter(|&&is_fixed| is_fixed).count();
        let late = Budget { deadline: Some(std::time::Instant::now()), ..Budget::default() };
        let sizes = [(false, &late), (true, &late), (true, &Budget::default())].map(
            |(shortest, budget)| {
                let (fixed, stop) = members.explain(instance, shortest, budget).unwrap();
                assert!(
                    suffices(&fixed) && stop.is_some() == (shortest && budget.deadline.is_some()),
                    "seed {seed}"
                );
                for dropped in (0..inputs).filter(|&input| fixed[input]) {
                    assert!(
                        !suffices(
                            &(0..inputs).map(|i| fixed[i] && i != dropped).collect::<Vec<_>>()
                        ),
                        "seed {seed}"
                    );
                }
                size(&fixed)
            },
        );
        assert_eq!(
            Some(sizes[2]),
            all_inputs(inputs).filter(|fixed| suffices(fixed)).map(|fixed| size(&fixed)).min(),
            "seed {seed}"
        );
        shortened += usize::from(sizes[2] < sizes[0]);
    }
    assert!(shortened > 3, "{shortened}");
}

#[test]
fn dddmp_has_the_members_of_each_class() {
    for seed in 0..24 {
        let (classifier, region, all) = example(seed, 7);
        let diagram = compiled(&classifier, &region, Method::Direct, None);
        let text = dddmp(&diagram, &region, &Budget::default()).unwrap();
        let words = |key: &str| {
            Vec::from_iter(
                text.lines()
                    .find_map(|line| line.strip_prefix(key))
                    .unwrap_or("")
                    .split_whitespace(),
            )
        };
        let lines = text.lines().skip_while(|line| *line != ".nodes").skip(1);
        let nodes: Vec<Vec<_>> = lines.map(|line| line.split_whitespace().collect()).collect();
        let holds = |root: &str, input: &[bool]| {
            let mut node = &nodes[root.parse::<usize>().unwrap() - 1];
            while node[2] != "0" {
                let own: usize = words(".suppvarnames")[node[1].parse::<usize>().unwrap()]
                    ["X_".len()..]
                    .parse()
                    .unwrap();
                node = &nodes[node[if input[own] { 2 } else { 3 }].parse::<usize>().unwrap() - 1];
            }
            node[1] == "T"
        };
        assert_eq!(words(".rootids").len(), classifier.classes.len());
        for input in all_inputs(region.centre.len()) {
            for (class, root) in words(".rootids").into_iter().enumerate() {
                assert_eq!(
                    holds(root, &input),
                    all.contains(&input) && classifier.class_of(&input) == class,
                    "seed {seed}"
                );
            }
        }
    }
}
