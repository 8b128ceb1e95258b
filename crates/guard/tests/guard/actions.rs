//! The choice of an allowed action.

use nnprove_guard::{Guard, Rule, Tree};

fn rule(side: [f64; 2], forbidden: &[u32], prefers_lowest: bool) -> Rule {
    Rule { sides: vec![side], forbidden: forbidden.to_vec(), prefers_lowest }
}

fn guard(rules: &[Rule]) -> Guard {
    let rules = rules.to_vec();
    Guard::new(&Tree { network: 0, property: 0, inputs: 1, outputs: 3, parts: Vec::new(), rules })
}

#[test]
fn every_rule_that_contains_the_state_applies() {
    let guard = guard(&[rule([0.0, 2.0], &[2], false), rule([1.0, f64::INFINITY], &[1], false)]);
    let states = [-1.0, 0.0, 2.0, 3.0, f64::NAN];
    let actions = states.map(|value| guard.best_action(&[value], &[1.0, 2.0, 3.0]));
    assert_eq!(actions, [2, 1, 0, 2, 0].map(Some));
    assert_eq!(guard.best_action(&[f64::INFINITY], &[1.0, 3.0, 2.0]), Some(2));
}

#[test]
fn the_first_of_equal_scores_wins_and_nan_never_does() {
    for (prefers_lowest, worst) in [(false, f64::NEG_INFINITY), (true, f64::INFINITY)] {
        let guard = guard(&[rule([0.0, 1.0], &[], prefers_lowest)]);
        assert_eq!(guard.best_action(&[0.0], &[worst, -0.0, 0.0]), Some(1));
        assert_eq!(guard.best_action(&[0.0], &[f64::NAN, worst, f64::NAN]), Some(1));
        assert_eq!(guard.best_action(&[0.0], &[f64::NAN; 3]), None);
    }
}

#[test]
fn some_questions_have_no_answer() {
    let [highest, lowest] = [false, true].map(|lowest| rule([0.0, 1.0], &[], lowest));
    for rules in [&[][..], &[highest.clone(), lowest], &[rule([0.0, 1.0], &[0, 1, 2], false)]] {
        assert_eq!(guard(rules).best_action(&[0.5], &[0.0; 3]), None);
    }
    let guard = guard(&[highest]);
    assert_eq!(guard.best_action(&[], &[0.0; 3]), None);
    assert_eq!(guard.best_action(&[0.5], &[0.0; 4]), None);
}

#[test]
fn a_malformed_rule_still_forbids() {
    let sideless = Rule { sides: Vec::new(), forbidden: vec![0, 9], prefers_lowest: false };
    let guard = guard(&[sideless, rule([f64::NAN, 1.0], &[1], false)]);
    assert_eq!(guard.best_action(&[-5.0], &[0.0; 3]), Some(2));
    assert_eq!(Guard::from_bytes(&guard.to_bytes()), Ok(guard));
}
