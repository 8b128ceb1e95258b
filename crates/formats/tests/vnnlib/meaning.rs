//! A parsed formula holds exactly where its text does.

use fastrand::Rng;
use nnprove_core::{ElementType, Formula, GraphBuilder, Rational, Variable};
use nnprove_formats::vnnlib::Asserts;

use crate::{DECLARATIONS, graph, read};

const NAMES: [&str; 4] = ["X_0", "X_1", "Y_0", "Y_1"];

/// A value for each of [`NAMES`]. Halves and small factors keep `f64` exact, and make ties common.
type Point = [f64; 4];

fn holds(formula: &Formula, point: &Point) -> bool {
    let value = |v: Variable| point[2 * v.node.index() + v.element as usize];
    formula.root.holds(&mut |id| formula.atom(id).holds(|v| Rational::try_from(value(v)).unwrap()))
}

/// Draws a text together with its value at each point.
struct Draw {
    rng: Rng,
    points: Vec<Point>,
    /// How many of [`NAMES`] may occur.
    names: usize,
    ties: usize,
}

type Drawn<T> = (String, Vec<T>);

impl Draw {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let points = (0..24).map(|_| [(); 4].map(|()| f64::from(rng.i8(-2..=2)) / 2.0)).collect();
        Self { rng, points, names: 4, ties: 0 }
    }

    fn list<T: Copy, R>(&self, op: &str, parts: &[Drawn<T>], rule: impl Fn(&[T]) -> R) -> Drawn<R> {
        let texts: Vec<_> = parts.iter().map(|part| &part.0[..]).collect();
        let at = |point: usize| rule(&parts.iter().map(|part| part.1[point]).collect::<Vec<_>>());
        (format!("({op} {})", texts.join(" ")), (0..self.points.len()).map(at).collect())
    }

    fn number(&mut self, choices: &[f64]) -> Drawn<f64> {
        let x = choices[self.rng.usize(..choices.len())];
        let forms = [format!("{x}"), format!("{x:?}"), format!("{x:e}"), format!("(- {})", -x)];
        (forms[self.rng.usize(..4)].clone(), vec![x; self.points.len()])
    }

    fn term(&mut self, depth: u8) -> Drawn<f64> {
        let form = self.rng.u8(..if depth == 0 { 3 } else { 7 });
        match form {
            0 => self.number(&[-1.0, -0.5, 0.0, 0.5, 1.0]),
            1 | 2 => {
                let name = self.rng.usize(..self.names);
                (NAMES[name].to_owned(), self.points.iter().map(|point| point[name]).collect())
            }
            3 | 4 => {
                let parts: Vec<_> = (0..self.rng.u8(1..=3)).map(|_| self.term(depth - 1)).collect();
                match (form, parts.len()) {
                    (3, _) => self.list("+", &parts, |v| v.iter().sum()),
                    (_, 1) => self.list("-", &parts, |v| -v[0]),
                    _ => self.list("-", &parts, |v| v[0] - v[1..].iter().sum::<f64>()),
                }
            }
            _ => {
                let mut parts = vec![self.term(depth - 1)];
                let factors = &[-2.0, -1.0, 0.5, 2.0, 0.0, 3.0][..if form == 5 { 6 } else { 4 }];
                (0..self.rng.u8(1..=2)).for_each(|_| parts.push(self.number(factors)));
                if form == 6 {
                    return self.list("/", &parts, |v| v[0] / v[1..].iter().product::<f64>());
                }
                self.rng.shuffle(&mut parts);
                self.list("*", &parts, |v| v.iter().product())
            }
        }
    }

    fn comparison(&mut self) -> Drawn<bool> {
        let (depth, count) = (self.rng.u8(..3), [2, 2, 2, 3, 4][self.rng.usize(..5)]);
        let parts: Vec<_> = (0..count).map(|_| self.term(depth)).collect();
        self.ties += parts[0].1.iter().zip(&parts[1].1).filter(|(a, b)| a == b).count();
        let which = self.rng.usize(..5);
        let test = [f64::lt, f64::le, f64::eq, f64::ge, f64::gt][which];
        let op = ["<", "<=", "=", ">=", ">"][which];
        self.list(op, &parts, |v| v.windows(2).all(|pair| test(&pair[0], &pair[1])))
    }

    fn formula(&mut self, depth: u8) -> Drawn<bool> {
        if self.rng.u8(..20) == 0 {
            let truth = self.rng.bool();
            return (truth.to_string(), vec![truth; self.points.len()]);
        }
        if depth == 0 || self.rng.u8(..5) == 0 {
            return self.comparison();
        }
        let parts: Vec<_> = (0..self.rng.u8(1..=3)).map(|_| self.formula(depth - 1)).collect();
        match (self.rng.u8(..3), parts.len()) {
            (0, _) => self.list("and", &parts, |v| !v.contains(&false)),
            (1, _) => self.list("or", &parts, |v| v.contains(&true)),
            (_, 1) => self.list("not", &parts, |v| !v[0]),
            (_, n) => self.list("=>", &parts, |v| v[..n - 1].contains(&false) || v[n - 1]),
        }
    }

    /// Checks assertions at every point, and returns at how many they hold.
    fn check(&self, parts: &[Drawn<bool>], asserts: Asserts, rule: fn(&[bool]) -> bool) -> usize {
        let text: String = parts.iter().map(|part| format!("(assert {})\n", part.0)).collect();
        let formula = read(format!("{DECLARATIONS}{text}"), &graph(), asserts).unwrap();
        let expected = self.list("", parts, rule).1;
        for (point, &expected) in self.points.iter().zip(&expected) {
            assert_eq!(holds(&formula, point), expected, "at {point:?}:\n{text}");
        }
        expected.iter().filter(|&&truth| truth).count()
    }
}

#[test]
fn random_formulas_hold_where_their_text_does() {
    let (mut satisfied, mut ties) = (0, 0);
    for seed in 0..1500 {
        let mut draw = Draw::new(seed);
        let parts: Vec<_> = (0..=seed % 2).map(|_| draw.formula((seed % 5) as u8)).collect();
        satisfied += draw.check(&parts, Asserts::Unsafe, |v| !v.contains(&false));
        ties += draw.ties;
    }
    assert!((5_000..30_000).contains(&satisfied) && ties > 10_000, "{satisfied} {ties}");
}

#[test]
fn the_safe_reading_keeps_the_premise_and_negates_the_rest_as_one() {
    let mut satisfied = 0;
    for seed in 0..500 {
        let mut draw = Draw::new(seed);
        // The comparison ties the whole of each conclusion to an output.
        let [first, second] = [2, 3].map(|name| {
            let truths = draw.points.iter().map(|point| point[name] > 0.0).collect();
            let parts = [(format!("(> {} 0)", NAMES[name]), truths), draw.formula(2)];
            draw.list("or", &parts, |v| v.contains(&true))
        });
        draw.names = 2;
        let parts = [first, draw.formula(2), second];
        satisfied += draw.check(&parts, Asserts::Safe, |v| v[1] && !(v[0] && v[2]));
    }
    assert!(satisfied > 1000, "{satisfied}");
}

#[test]
fn the_safe_reading_finds_the_premise_inside_one_assertion() {
    for text in ["(and (<= X_0 1) (<= Y_0 2))", "(=> (<= X_0 1) (<= Y_0 2))"] {
        let text = format!("{DECLARATIONS}(assert {text})");
        let formula = read(&text, &graph(), Asserts::Safe).unwrap();
        let truths = [(1., 3.), (1., 2.), (2., 3.)].map(|(x, y)| holds(&formula, &[x, 0., y, 0.]));
        assert_eq!(truths, [true, false, false], "{text}");
    }
    let error = read(format!("{DECLARATIONS}(assert (<= X_0 1))"), &graph(), Asserts::Safe);
    assert!(error.unwrap_err().cause.contains("nothing about the outputs"));
}

#[test]
fn an_output_that_passes_an_input_on_is_no_premise() {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![2], ElementType::F32).unwrap();
    builder.output("y", x);
    let graph = builder.finish();
    let text = format!("{DECLARATIONS}(assert (<= X_0 2))(assert (<= Y_0 1))");
    for text in [text.replace('X', "x").replace('Y', "y"), text] {
        let formula = read(&text, &graph, Asserts::Safe).unwrap();
        assert_eq!([1., 2., 3.].map(|x| holds(&formula, &[x; 4])), [false, true, false]);
    }
}

#[test]
fn decimals_are_exact() {
    for (comparison, truth) in [
        ("(= (+ 0.1 0.2) 0.3)", true),
        ("(= (* 3 (/ 1 3)) 1 +1. 10E-1 .1e+1)", true),
        ("(= X_0 0.1)", false),
        ("(= X_0 0.1000000000000000055511151231257827021181583404541015625)", true),
        ("(< 0 1e-400 1 1.00000000000000000000000000000000000000001 1e400)", true),
    ] {
        let formula =
            read(format!("{DECLARATIONS}(assert {comparison})"), &graph(), Asserts::Unsafe);
        assert_eq!(holds(&formula.unwrap(), &[0.1; 4]), truth, "{comparison}");
    }
}

#[test]
fn deep_nesting_is_read_up_to_the_limit_and_then_refused() {
    for (before, open, inner, after, levels) in [
        ("", "(not ", "(> Y_0 0)", "", 1),
        ("", "(and (< X_0 9) (or (> X_0 9) ", "(> Y_0 0)", "", 2),
        ("(> ", "(- ", "Y_0", " 0)", 1),
    ] {
        let nested = |depth: usize| {
            let (open, close) = (open.repeat(depth / levels), ")".repeat(depth));
            let text = format!("{DECLARATIONS}(assert {before}{open}{inner}{close}{after})");
            read(text, &graph(), Asserts::Safe)
        };
        let formula = nested(498).unwrap();
        assert_eq!([0.0, 1.0].map(|y| holds(&formula, &[y; 4])), [true, false], "{open}");
        assert!(nested(100_000).unwrap_err().cause.contains("nests over 500"), "{open}");
    }
}
