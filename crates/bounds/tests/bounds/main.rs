//! Bounds against the true values, on every instruction set that the machine has.

mod backward;
mod containment;
mod corners;
mod differences;
mod floats;
mod forward;
mod gpu;
mod points;
mod remainders;
mod rounding;
mod trial;
