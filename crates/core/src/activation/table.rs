//! The table of nonlinearities: each one's variant, its name, and the [`Function`](super::Function)
//! that describes it.

use serde::{Deserialize, Serialize};

/// `$d` is a dollar sign, for the macro within.
macro_rules! activations {
    (@plain $variant:ident) => { Some(Self::$variant) };
    (@plain $variant:ident $parameter:ident) => { None };
    ($d:tt $($(#[$doc:meta])+ $variant:ident $(($parameter:ident: $of:ty))? $name:literal => $function:expr;)+) => {
        /// An element-wise nonlinearity.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Activation {
            /// `max(z, 0)`.
            Relu,
            $($(#[$doc])+ $variant $(($of))?,)+
        }

        impl Activation {
            /// Its name, for messages and for ONNX.
            pub fn name(self) -> &'static str {
                match self {
                    Self::Relu => "Relu",
                    $(Self::$variant { .. } => $name,)+
                }
            }

            /// Those without a parameter.
            pub fn plain() -> impl Iterator<Item = Self> {
                [Some(Self::Relu), $(activations!(@plain $variant $($parameter)?)),+].into_iter().flatten()
            }
        }

        /// Applies a closure-like body to the function of an activation other than Relu.
        macro_rules! dispatch {
            ($d activation:expr, |$d f:ident| $d body:expr) => {
                match $d activation {
                    Activation::Relu => unreachable!("Relu is handled in line"),
                    $(Activation::$variant $(($parameter))? => {
                        let $d f = $function;
                        $d body
                    })+
                }
            };
        }
        pub(super) use dispatch;
    };
}

// The importer reads each one without a parameter as the ONNX operator of its name.
activations! { $
    /// `1 / (1 + exp(-z))`.
    Sigmoid "Sigmoid" => sigmoid::Sigmoid;
    /// The hyperbolic tangent.
    Tanh "Tanh" => sigmoid::Tanh;
    /// `z` above zero, and `alpha * (exp(z) - 1)` below, for this `alpha`, which is positive.
    Elu(alpha: f64) "Elu" => exponential::Elu { alpha };
    /// `z` times the standard normal distribution function.
    Gelu "Gelu" => gaussian::Gelu;
    /// The error function.
    Erf "Erf" => gaussian::Erf;
    /// `log(1 + exp(z))`.
    Softplus "Softplus" => exponential::Softplus;
    /// The exponential.
    Exp "Exp" => exponential::Exp;
    /// The natural logarithm, above zero.
    Log "Log" => exponential::Log;
    /// The square root, from zero on.
    Sqrt "Sqrt" => Power { exponent: 0.5 };
    /// `1 / z`, away from zero.
    Reciprocal "Reciprocal" => Power { exponent: -1.0 };
    /// `z` to this constant power. Its domain is that of the real power function.
    Power(exponent: f64) "Power" => Power { exponent };
    /// The sine.
    Sin "Sin" => trigonometric::Wave::Sin;
    /// The cosine.
    Cos "Cos" => trigonometric::Wave::Cos;
    /// The arc tangent.
    Atan "Atan" => trigonometric::Atan;
    /// These values below zero, at zero and above zero.
    Jump(levels: [f32; 3]) "Sign" => jump::Jump(levels);
    /// The largest integer at or below `z`.
    Floor "Floor" => stairs::Floor;
    /// The nearest integer, with ties to even, kept between these two. They are whole or infinite.
    Round(limits: [f32; 2]) "Round" => round::Round(limits);
    /// The inverse hyperbolic sine.
    Asinh "Asinh" => asinh::Asinh;
}
