//! Reads a formula in DIMACS CNF whose first variables are a network's inputs.

use crate::{File, InputError, Place};

const HEADER: &str = "start with `p cnf VARIABLES CLAUSES`; comment lines start with `c`";

/// The clauses. Variable `i + 1` is input `i`. The further variables that occur keep their order,
/// and are numbered from `inputs + 1` without gaps.
pub fn read(file: &File, inputs: usize) -> Result<Vec<Vec<i32>>, InputError> {
    let text = file.text();
    // `part` is a slice of the text.
    let refuse = |part: &str, cause: String, remedy: &str| InputError {
        place: Some(Place::of(&text, part.as_ptr().addr() - text.as_ptr().addr())),
        ..file.error(cause, remedy)
    };
    // SATLIB's files end with a line `%` and a stray 0.
    let mut lines = (text.split(['\n', '\r']).map(str::trim))
        .filter(|line| !line.is_empty() && !line.starts_with(['c', 'C']))
        .take_while(|&line| line != "%");

    let header = lines.next().ok_or_else(|| file.error("has no DIMACS header", HEADER))?;
    let (variables, count) = parse_header(header).ok_or_else(|| {
        refuse(header, format!("`{}` is not a DIMACS CNF header", excerpt(header)), HEADER)
    })?;

    let (mut clauses, mut clause, mut last) = (Vec::new(), Vec::new(), header);
    for word in lines.flat_map(str::split_whitespace) {
        let Ok(literal) = word.parse::<i128>() else {
            let (cause, remedy) = match word {
                "p" => ("a second header".to_owned(), "keep one, which counts all clauses"),
                _ => (
                    format!("`{}` is not a literal", excerpt(word)),
                    "write whole numbers with spaces between them, and comments on lines of their \
                     own that start with `c`",
                ),
            };
            return Err(refuse(word, cause, remedy));
        };
        let variable = literal.unsigned_abs();
        if clauses.len() == count {
            let cause =
                format!("clause {} is beyond the {count} that the header states", count + 1);
            return Err(refuse(word, cause, "correct the header's second number"));
        } else if variable > variables.into() {
            let cause =
                format!("variable {variable} is beyond the {variables} that the header states");
            return Err(refuse(word, cause, "correct the literal, or the header's first number"));
        } else if literal == 0 {
            clauses.push(std::mem::take(&mut clause));
        } else {
            clause.push(literal as i32);
        }
        last = word;
    }
    if !clause.is_empty() {
        let remedy = "add the 0, or copy the file again if it was cut off";
        return Err(refuse(last, "the last clause does not end with 0".to_owned(), remedy));
    } else if clauses.len() < count {
        let cause = format!("the header states {count} clauses, but there are {}", clauses.len());
        let remedy = "end each clause with 0 and correct the header's second number, or copy the \
                      file again if it was cut off";
        return Err(refuse(header, cause, remedy));
    }
    close_gaps(&mut clauses, inputs);
    Ok(clauses)
}

/// The numbers of variables and of clauses.
fn parse_header(line: &str) -> Option<(u32, usize)> {
    let line = line.to_ascii_lowercase();
    let ["p", "cnf", variables, clauses] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some((variables.parse::<i32>().ok()?.try_into().ok()?, clauses.parse().ok()?))
}

/// Enough of a text to recognise it, without control characters.
fn excerpt(text: &str) -> String {
    text.chars().take(40).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// A solver takes memory for every number below the highest, and a model counter doubles for each.
fn close_gaps(clauses: &mut [Vec<i32>], inputs: usize) {
    let variables = clauses.iter().flatten().map(|literal| literal.abs());
    let mut auxiliary: Vec<_> = variables.filter(|&variable| variable as usize > inputs).collect();
    auxiliary.sort_unstable();
    auxiliary.dedup();
    for literal in clauses.iter_mut().flatten() {
        if let Ok(rank) = auxiliary.binary_search(&literal.abs()) {
            *literal = literal.signum() * (inputs + 1 + rank) as i32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<Vec<i32>>, InputError> {
        read(&File::from_bytes("region.cnf".as_ref(), text.into())?, 3)
    }

    #[test]
    fn letter_case_does_not_count() {
        assert_eq!(parse("C a comment\nP CNF 3 1\n1 -3 0"), Ok(vec![vec![1, -3]]));
    }

    #[test]
    fn layout_does_not_matter() {
        for text in [
            "p cnf 3 2\n1 -2 0\n3 0\n",
            "\u{feff}c a region\r\n\r\np  cnf\t3 2 \r\n 1 -2 0\r\nc between\r\n+3 0",
            "p cnf 3 2\r1\r-2\r0 3\r0\r",
            "p cnf 3 2\n1 -2 0\n3 0\n%\n0\n\n",
        ] {
            assert_eq!(parse(text).unwrap(), [vec![1, -2], vec![3]], "{text}");
        }
        assert!(parse("p cnf 0 0").unwrap().is_empty());
        assert_eq!(parse("p cnf 1 1\n0").unwrap(), [Vec::<i32>::new()]);
    }

    #[test]
    fn auxiliary_variables_follow_the_inputs_without_gaps() {
        let clauses = parse("p cnf 2147483647 2\n-2147483647 2 9 0\n-9 3 0").unwrap();
        assert_eq!(clauses, [vec![-5, 2, 4], vec![-4, 3]]);
    }

    #[test]
    fn a_malformed_file_is_refused_at_its_fault() {
        for (text, message) in [
            ("c nothing\n", ": has no DIMACS header"),
            ("c\n1 2 0\n", ":2:1: `1 2 0` is not a DIMACS CNF header"),
            ("p wcnf 3 1\n1 0", ":1:1: `p wcnf 3 1` is not"),
            ("p cnf 3\n1 0", ":1:1: `p cnf 3` is not"),
            ("p cnf -3 1\n1 0", ":1:1: `p cnf -3 1` is not"),
            ("p cnf 3 2\n1 0\np cnf 3 1\n2 0", ":3:1: a second header"),
            ("p cnf 3 2\n1 2\n3 0", ":1:1: the header states 2 clauses, but there are 1"),
            ("p cnf 3 1\r\n1 0\r\n2 0", ":3:1: clause 2 is beyond the 1"),
            ("p cnf 3 1\n1 -4 0", ":2:3: variable 4 is beyond the 3"),
            ("p cnf 3 1\n4294967297 0", ":2:1: variable 4294967297 is beyond"),
            ("p cnf 3 2\n1 0\n2 3\n", ":3:3: the last clause does not end with 0"),
            ("p cnf 3 1\n1,2,0", ":2:1: `1,2,0` is not a literal"),
            ("p cnf 3 1\n1 \u{2212}2 0", ":2:3: `\u{2212}2` is not a literal"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.starts_with(&format!("region.cnf{message}")), "{error}");
        }
    }
}
