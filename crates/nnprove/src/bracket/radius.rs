//! The distance from a centre to the nearest failure.

use std::time::Instant;

use nnprove_core::exact;
use serde_json::json;

use super::Bracket;
use super::search::{self, Family, exactly};
use crate::{Center, Error, Options, Problem, Witness};

/// The first radius above zero, and the last without a clip range, in units of the inputs' size.
const FIRST_RADIUS: f64 = 1.0 / 256.0;
const LAST_RADIUS: f64 = 1e12;

/// Brackets the L-infinity distance from `center` to the nearest input at which its label loses or
/// ties. No real input nearer than the lower end fails, and the witness is within the upper end.
pub fn radius(center: &Center, options: &Options) -> Result<Bracket, Error> {
    let (start, center) = (Instant::now(), &center.as_read());
    let covering = center.covering_radius().map(|radius| exact::enclose(&radius).1);
    let balls = Balls { center, covering: covering.filter(|radius| radius.is_finite()) };
    let question = json!({ "ball": center.json(), "arithmetic": center.arithmetic().name() });
    search::narrow(Bracket { proved: 0.0, question, ..Bracket::open() }, &balls, options, start)
}

struct Balls<'a> {
    center: &'a Center,
    covering: Option<f64>,
}

impl Family for Balls<'_> {
    fn opening(&self) -> f64 {
        0.0
    }

    fn ascent(&self) -> (f64, f64) {
        let size = Some(self.center.magnitude()).filter(|size| size.is_normal()).unwrap_or(1.0);
        let last = self.covering.unwrap_or((size.max(1.0) * LAST_RADIUS).min(f64::MAX));
        (size * FIRST_RADIUS, last)
    }

    fn covers_all(&self, radius: f64) -> bool {
        self.covering.is_some_and(|covering| radius >= covering)
    }

    fn problem(&self, radius: f64) -> Problem {
        let radius = exactly(radius);
        self.center.problem(|_| &radius)
    }

    fn least_beyond(&self, radius: f64) -> f64 {
        self.center.next_radius(&exactly(radius)).map_or(radius, |next| exact::enclose(&next).0)
    }

    /// Both the printed witness and the real point behind it are within the distance, unless the
    /// centre itself fails. On a grid, the grid point alone counts.
    fn value(&self, radius: f64, witness: &Witness) -> f64 {
        if radius == 0.0 {
            return 0.0;
        }
        let distance = |point: Vec<_>| exact::enclose(&self.center.distance_to(&point)).1;
        let real = distance(witness.replayed.real_inputs());
        if self.center.is_on_grid() {
            return real;
        }
        real.max(distance(witness.inputs().iter().map(|&x| exactly(x)).collect()))
    }
}
