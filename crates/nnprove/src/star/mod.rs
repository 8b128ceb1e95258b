//! Star sets, for programs that do their own reachability.

mod file;
mod image;

use nnprove_core::{Budget, Interval};
use nnprove_star::{HUGE, Predicate, Row, Sum};

pub use file::StarSets;
pub use image::ImageStar;

use crate::Error;

/// The points `center + Σ α[j] * generator(j)`, for all `α` in a polytope.
///
/// Each coordinate and each constraint carries the error of its own rounding. So a star always
/// holds the set that exact arithmetic would give, and it is that set while nothing was rounded.
/// A method that takes the index of a coordinate panics if there is none.
///
/// Every star is an affine image of a box that was cut by half-spaces:
///
/// ```
/// use nnprove::Star;
///
/// let square = Star::from_box(&[-1.0, -1.0], &[1.0, 1.0])?;
/// let triangle = square.intersect(&[1.0, 1.0], 0.0)?;
/// let turned = triangle.affine(&[[1.0, 1.0], [1.0, -1.0]], &[0.0, 3.0])?;
/// assert_eq!(turned.center(), [0.0, 3.0]);
/// assert_eq!(turned.generator(1), [1.0, -1.0]);
///
/// // The estimate sees only the box, and the LP sees the cut too.
/// assert_eq!(turned.estimate(0), (-2.0, 2.0));
/// assert_eq!(turned.range(0), Some((-2.0, 0.0)));
/// assert!(turned.contains(&[-1.0, 3.5])? && !turned.contains(&[0.5, 3.0])?);
///
/// // Its long side belongs to it, but nothing beyond.
/// assert!(!turned.intersect(&[-1.0, 0.0], 0.0)?.is_empty());
/// assert!(turned.intersect_strictly(&[-1.0, 0.0], 0.0)?.is_empty());
/// # Ok::<(), nnprove::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Star(pub(crate) nnprove_star::Star);

/// Refuses anything but `count` finite numbers.
fn check(name: &str, values: &[f64], count: usize) -> Result<(), Error> {
    if values.len() != count {
        let cause = format!("the length of {name} is {}", values.len());
        return Err(Error::request(&cause, &format!("give {count} numbers")));
    }
    match values.iter().find(|value| !value.is_finite() || value.abs() > HUGE) {
        Some(value) => Err(Error::request(
            &format!("{name} holds {value:e}"),
            &format!("give finite numbers within ±{HUGE:e}"),
        )),
        None => Ok(()),
    }
}

impl Star {
    /// The box between two corners. Its variables are its coordinates.
    pub fn from_box(lower: &[f64], upper: &[f64]) -> Result<Self, Error> {
        check("the lower corner", lower, lower.len())?;
        check("the upper corner", upper, lower.len())?;
        if let Some(index) = (0..lower.len()).find(|&index| lower[index] > upper[index]) {
            let cause = format!("the lower corner exceeds the upper one in coordinate {index}");
            return Err(Error::request(&cause, "swap the two values"));
        }
        let bounds = lower.iter().zip(upper).map(|(&l, &u)| Interval::new(l, u)).collect();
        Ok(Self(nnprove_star::Star::of(Predicate { bounds, rows: Vec::new() })))
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.0.coordinates.len()
    }

    /// The number of variables, each with one generator.
    pub fn variable_count(&self) -> usize {
        self.0.predicate.bounds.len()
    }

    /// The point at which all variables are zero.
    pub fn center(&self) -> Vec<f64> {
        self.0.coordinates.iter().map(|form| form.offset.middle()).collect()
    }

    /// How the coordinates move with one variable. The star itself stores no zeros.
    pub fn generator(&self, variable: usize) -> Vec<f64> {
        let entry = |terms: &[(u32, f64)]| {
            terms
                .binary_search_by_key(&variable, |term| term.0 as usize)
                .map_or(0.0, |at| terms[at].1)
        };
        self.0.coordinates.iter().map(|form| entry(form.terms())).collect()
    }

    /// How far rounding may have moved a coordinate. It is infinite after an overflow.
    pub fn error(&self, index: usize) -> f64 {
        let offset = self.0.coordinates[index].offset;
        if offset.is_bounded() { offset.radius_about(offset.middle()).abs() } else { f64::INFINITY }
    }

    /// The image under `x ↦ matrix x + offset`, for a matrix given by rows.
    pub fn affine(&self, matrix: &[impl AsRef<[f64]>], offset: &[f64]) -> Result<Self, Error> {
        check("the offset", offset, matrix.len())?;
        let mut sum = Sum::default();
        let coordinates = matrix.iter().zip(offset).map(|(row, &shift)| {
            check("a row of the matrix", row.as_ref(), self.dimension())?;
            Ok(self.0.combine(row.as_ref().iter().copied().enumerate(), shift, &mut sum))
        });
        Ok(self.with(coordinates.collect::<Result<_, Error>>()?))
    }

    /// The part where `normal · x <= limit`.
    pub fn intersect(&self, normal: &[f64], limit: f64) -> Result<Self, Error> {
        self.cut(normal, limit, false)
    }

    /// The part where `normal · x < limit`.
    pub fn intersect_strictly(&self, normal: &[f64], limit: f64) -> Result<Self, Error> {
        self.cut(normal, limit, true)
    }

    /// Whether it is proved to hold no point. Exact rationals decide where it is a close call.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The ends of a coordinate, by LP and rounded outwards. `None` if the star is empty.
    pub fn range(&self, index: usize) -> Option<(f64, f64)> {
        let form = &self.0.coordinates[index..=index];
        let range = self.0.predicate.ranges(form, &Budget::default()).next()??;
        (!self.is_empty()).then_some((range.lower + 0.0, range.upper + 0.0))
    }

    /// Ends that hold a coordinate, from the box of the variables alone. It needs no LP.
    pub fn estimate(&self, index: usize) -> (f64, f64) {
        let range = self.0.coordinates[index].range(&self.0.predicate.bounds);
        (range.lower + 0.0, range.upper + 0.0)
    }

    /// False only if the point is proved to lie outside.
    pub fn contains(&self, point: &[f64]) -> Result<bool, Error> {
        check("the point", point, self.dimension())?;
        Ok(self.0.contains(point))
    }

    /// Points of the star, up to rounding, from a random walk. An empty star gives none.
    pub fn sample(&self, count: usize, seed: u64) -> Vec<Vec<f64>> {
        let budget = Budget { seed, ..Budget::default() };
        let samples =
            self.0.predicate.samples(&budget).take(if self.is_empty() { 0 } else { count });
        samples.map(|at| self.0.coordinates.iter().map(|form| form.at(&at)).collect()).collect()
    }

    /// The exact Sign step: the part where a coordinate is below zero, with -1 in its place, and
    /// the rest, with 1. An empty part is left out.
    ///
    /// ```
    /// let square = nnprove::Star::from_box(&[-1.0, -1.0], &[1.0, 1.0])?;
    /// // In this half of the square, the two coordinates are never both below zero.
    /// let half = square.intersect(&[-1.0, -1.0], 0.0)?;
    /// let parts: Vec<_> = half.sign(0).iter().flat_map(|part| part.sign(1)).collect();
    /// let corners: Vec<_> = parts.iter().map(|part| part.center()).collect();
    /// assert_eq!(corners, [[-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]]);
    /// # Ok::<(), nnprove::Error>(())
    /// ```
    pub fn sign(&self, index: usize) -> Vec<Self> {
        self.0.step_sign(index).into_iter().map(Self).collect()
    }

    /// The approximate Sign step: one star that holds both parts of [`Self::sign`]. If the sign is
    /// open, a new variable stands for it, within the convex hull of the step.
    ///
    /// ```
    /// let line = nnprove::Star::from_box(&[-1.0], &[2.0])?.affine(&[[1.0], [1.0]], &[0.0, 0.0])?;
    /// // The points (x, sign x), and what lies between them.
    /// let hull = line.sign_approx(1);
    /// assert_eq!(hull.variable_count(), 2);
    /// assert!(hull.contains(&[-0.5, -1.0])? && hull.contains(&[0.0, 1.0])?);
    /// assert!(hull.contains(&[0.5, 0.0])?);
    /// // A plain box would hold these too.
    /// assert!(!hull.contains(&[-0.5, 1.0])? && !hull.contains(&[1.5, 0.0])?);
    /// # Ok::<(), nnprove::Error>(())
    /// ```
    pub fn sign_approx(&self, index: usize) -> Self {
        Self(self.0.relax_sign(index))
    }

    fn with(&self, coordinates: Vec<nnprove_star::Form>) -> Self {
        Self(nnprove_star::Star { coordinates, predicate: self.0.predicate.clone() })
    }

    fn cut(&self, normal: &[f64], limit: f64, is_strict: bool) -> Result<Self, Error> {
        check("the normal", normal, self.dimension())?;
        check("the limit", &[limit], 1)?;
        let side = self.0.combine(normal.iter().copied().enumerate(), -limit, &mut Sum::default());
        let mut part = self.clone();
        part.0.predicate.rows.push(Row::new(side, is_strict));
        Ok(part)
    }
}
