//! Each rule of an LRAT proof, with a proof that breaks it.

use nnprove_check::binary::{Cnf, Lemma, check_refutation};

/// All four clauses on two variables, so they have no model.
const SQUARE: [&[i32]; 4] = [&[1, 2], &[1, -2], &[-1, 2], &[-1, -2]];

type Written<'a> = (&'a [u64], &'a [i32], &'a [u64]);

fn check(clauses: &[&[i32]], lemmas: &[Written]) -> Result<(), &'static str> {
    let mut cnf = Cnf::new(2);
    cnf.clauses = clauses.iter().map(|&clause| clause.into()).collect();
    let lemma = |own: &Written| Lemma {
        forgotten: own.0.to_vec(),
        literals: own.1.to_vec(),
        hints: own.2.to_vec(),
    };
    check_refutation(cnf, lemmas.iter().map(lemma))
}

#[test]
fn right_proofs_pass() {
    assert_eq!(check(&SQUARE, &[(&[], &[1], &[1, 2]), (&[1, 2], &[], &[5, 3, 4])]), Ok(()));
    assert_eq!(check(&[&[1, 1], &[-1]], &[(&[], &[], &[1, 2])]), Ok(()));
    assert_eq!(check(&[&[]], &[(&[], &[], &[1])]), Ok(()));
}

#[test]
fn wrong_proofs_fail() {
    let (first, last): (Written, Written) = ((&[], &[1], &[1, 2]), (&[], &[], &[5, 3, 4]));
    let wrong: [(&[Written], _); 15] = [
        (&[], "without the empty clause"),
        (&[first], "without the empty clause"),
        (&[last], "not there"),
        (&[(&[], &[1], &[1]), last], "without a conflict"),
        (&[(&[], &[1], &[]), last], "without a conflict"),
        (&[(&[], &[-1], &[1, 2]), last], "two literals open"),
        (&[(&[], &[1], &[0, 2]), last], "not there"),
        (&[(&[], &[1], &[5]), last], "not there"),
        (&[(&[], &[1, 3], &[1, 2]), last], "variable is unknown"),
        (&[(&[], &[1, 0], &[1, 2]), last], "variable is unknown"),
        (&[(&[], &[1, i32::MIN], &[1, 2]), last], "variable is unknown"),
        // What the first lemma assumed must be gone.
        (&[first, (&[], &[], &[2])], "two literals open"),
        (&[first, (&[], &[], &[3, 5, 4])], "two literals open"),
        (&[first, (&[3], &[], &[5, 3, 4])], "hint names a clause that is not there"),
        (&[first, (&[1, 1], &[], &[5, 3, 4])], "forgotten that is not there"),
    ];
    for (lemmas, cause) in wrong {
        let result = check(&SQUARE, lemmas);
        assert!(result.is_err_and(|own| own.contains(cause)), "{lemmas:?}: {result:?}");
    }
}

#[test]
fn a_proof_needs_each_of_its_clauses_as_it_is() {
    for (clause, literal) in (0..4).flat_map(|clause| [(clause, 0), (clause, 1)]) {
        let (mut changed, mut clauses) = (SQUARE[clause].to_vec(), SQUARE);
        changed[literal] *= -1;
        clauses[clause] = &changed;
        assert!(check(&clauses, &[(&[], &[1], &[1, 2]), (&[], &[], &[5, 3, 4])]).is_err());
    }
}
