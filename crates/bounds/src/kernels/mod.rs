//! The inner loops, written once and compiled for each instruction set.
//!
//! A kernel may sum in any order, with or without fused multiply-add: the error bounds allow it.

mod blocks;
mod exponential;
mod matrix;
mod product;
mod substitute;

use pulp::{Arch, Simd, WithSimd};

pub use blocks::BATCH;
pub(crate) use blocks::{Block, Tap, carry_blocks};
pub(crate) use exponential::rough_exp;
pub use matrix::{Float, Matrix};
pub use product::{accumulate, accumulate_absolute};
pub use substitute::LANES;
pub(crate) use substitute::{Rows, Triangle};

/// An instruction set that this machine has.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Arch);

impl Isa {
    /// The fastest one.
    pub fn best() -> Self {
        Self(Arch::new())
    }

    /// All of them, the portable one first.
    pub fn available() -> Vec<Self> {
        let mut all = vec![Arch::Scalar];
        #[cfg(target_arch = "x86_64")]
        all.extend(pulp::x86::V3::try_new().map(Arch::V3));
        #[cfg(target_arch = "x86_64")]
        all.extend(pulp::x86::V4::try_new().map(Arch::V4));
        #[cfg(target_arch = "aarch64")]
        all.extend(pulp::aarch64::Neon::try_new().map(Arch::Neon));
        all.into_iter().map(Self).collect()
    }

    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) => "AVX-512",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => "NEON",
            _ => "portable",
        }
    }

    /// Runs a kernel that is generic over the vector type.
    #[inline(always)]
    pub fn dispatch<K: WithSimd>(self, kernel: K) -> K::Output {
        self.0.dispatch(kernel)
    }

    /// Runs plain loops, which the compiler may vectorise. Mark the closure `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorise<R>(self, loops: impl FnOnce() -> R) -> R {
        struct Loops<F>(F);
        impl<R, F: FnOnce() -> R> WithSimd for Loops<F> {
            type Output = R;
            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> R {
                self.0()
            }
        }
        self.dispatch(Loops(loops))
    }
}
