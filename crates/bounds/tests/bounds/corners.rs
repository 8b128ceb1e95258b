//! Outlines against exact values. Each objective is exactly zero at one point, which no outline may hold.

use fastrand::Rng;
use nnprove_bounds::{CornerBounds, Isa, Network, Outline};
use nnprove_core::{ElementType, Rational, Relation};
use nnprove_testing::random::{self, Draft, Recipe, real};

#[test]
fn an_outline_holds_only_points_of_its_sign() {
    let (mut claims, mut cuts) = (0, 0);
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let (inputs, depth, spread) =
            (rng.usize(1..9), rng.usize(0..4), [0, 3, 12][seed as usize % 3]);
        let recipe = Recipe { inputs, depth, width: 7, spread, element_type: ElementType::F64 };
        let region = random::region(rng, recipe);
        let mut draft = Draft::new(random::graph(rng, recipe), &region);
        let points: Vec<_> =
            (0..8).map(|_| random::point(rng, &region, ElementType::F64)).collect();
        let values: Vec<_> = points.iter().map(|point| draft.values(point)).collect();
        let atoms = [0, 1, 2].map(|output| {
            let terms = [(inputs + output, Rational::ONE / Rational::from(3))];
            draft.atom(&terms, -(&values[output][inputs + output] * &terms[0].1), Relation::AtMost)
        });
        draft.formula.root.atoms.extend(atoms);
        // A narrow side that is no axis has to count as an error.
        let axes: Vec<_> =
            (0..inputs).filter(|&input| region[input].width() > 1e-3 || rng.bool()).collect();
        for isa in Isa::available() {
            let network = Network::new(&draft.problem(), isa);
            let Some(mut bounds) = CornerBounds::suits(&network, axes.len())
                .then(|| CornerBounds::new(&network, &axes))
            else {
                continue;
            };
            if !bounds.propagate(&region) {
                continue;
            }
            for (atom, is_above) in atoms.into_iter().flat_map(|atom| [(atom, false), (atom, true)])
            {
                let mut planes = Vec::new();
                if !bounds.load(network.objective(atom))
                    || bounds.outline(is_above, &mut planes) == Outline::Nowhere
                {
                    continue;
                }
                cuts += usize::from(planes.len() > axes.len() + 1);
                for (point, values) in points.iter().zip(&values) {
                    let holds = |plane: &[f64]| {
                        let terms = plane[1..]
                            .iter()
                            .zip(&axes)
                            .map(|(&k, &input)| real(k) * real(point[input]));
                        terms.fold(real(plane[0]), |sum, term| sum + term) > Rational::ZERO
                    };
                    if planes.chunks(axes.len() + 1).all(holds) {
                        let left = draft.left_side(atom, values);
                        assert!(
                            !left.is_zero() && (left > Rational::ZERO) == is_above,
                            "seed {seed}, {}",
                            isa.name()
                        );
                        claims += 1;
                    }
                }
            }
        }
    }
    assert!(claims > 2000 && cuts > 200, "{claims} {cuts}");
}
