//! Random image networks in ONNX, made of the layers that exporters write.

use fastrand::Rng;

use crate::onnx::{Model, int, ints};
use crate::random::number;

type Name = &'static str;

/// A piecewise-linear network with three outputs, in the element type of `model`.
pub fn network(rng: &mut Rng, mut model: Model, layers: usize) -> Model {
    let shape = [rng.i64(1..3), rng.i64(3..6), rng.i64(3..6)];
    let shape = if rng.bool() { shape } else { [shape[0], shape[1], shape[1]] };
    let last = if rng.u8(..4) == 0 {
        let input = model.input("x", &[1, shape[1], shape[2], shape[0]]);
        model.node("Transpose", &[input], &[ints("perm", &[0, 3, 1, 2])])
    } else {
        model.input("x", &[1, shape[0], shape[1], shape[2]])
    };
    let mut maps = Maps { rng, model, last, shape };
    (0..layers).for_each(|_| maps.layer());
    if maps.rng.u8(..3) == 0 {
        maps.apply("Transpose", &[], &[ints("perm", &[0, 2, 3, 1])]);
    }
    maps.apply("Flatten", &[], &[]);
    let parameters = [maps.weights(&[3, maps.shape.iter().product()]), maps.weights(&[3])];
    maps.apply("Gemm", &parameters, &[int("transB", 1)]);
    maps.model.output(maps.last);
    maps.model
}

struct Maps<'a> {
    rng: &'a mut Rng,
    model: Model,
    last: Name,
    /// Channels, height and width.
    shape: [i64; 3],
}

impl Maps<'_> {
    fn weights(&mut self, shape: &[i64]) -> Name {
        let values: Vec<_> = (0..shape.iter().product()).map(|_| number(self.rng, 0)).collect();
        self.model.weights(shape, &values)
    }

    fn apply(
        &mut self,
        operator: &str,
        more: &[Name],
        attributes: &[crate::onnx::ast::Attribute<'static>],
    ) {
        self.last = self.model.node(operator, &[&[self.last], more].concat(), attributes);
    }

    fn slide(
        &mut self,
        operator: &str,
        more: &[Name],
        kernel: i64,
        stride: i64,
        [before, after]: [i64; 2],
    ) {
        let pads = ints("pads", &[before, before, after, after]);
        self.apply(
            operator,
            more,
            &[ints("kernel_shape", &[kernel; 2]), ints("strides", &[stride; 2]), pads],
        );
        for length in &mut self.shape[1..] {
            *length = (*length + before + after - kernel) / stride + 1;
        }
    }

    fn convolve(&mut self, channels: i64, kernel: i64, stride: i64, pads: [i64; 2]) {
        let parameters =
            [self.weights(&[channels, self.shape[0], kernel, kernel]), self.weights(&[channels])];
        self.slide("Conv", &parameters, kernel, stride, pads);
        self.shape[0] = channels;
    }

    fn layer(&mut self) {
        let [channels, height, width] = self.shape;
        let (kernel, stride) = (self.rng.i64(1..=height.min(width).min(3)), self.rng.i64(1..3));
        let pads = [self.rng.i64(0..kernel), self.rng.i64(0..kernel)]
            .map(|pad| pad * i64::from(self.rng.bool()));
        match self.rng.u8(..11) {
            0..3 => {
                let channels = self.rng.i64(1..4);
                self.convolve(channels, kernel, stride, pads);
            }
            3 | 4 => return self.slide("MaxPool", &[], kernel, stride, pads),
            5 => self.slide("AveragePool", &[], kernel, stride, [0; 2]),
            6 | 7 => {
                let [scale, bias, mean] = [(); 3].map(|()| self.weights(&[channels]));
                let variance =
                    self.model.weights(&[channels], &vec![0.5 + self.rng.f64(); channels as usize]);
                self.apply("BatchNormalization", &[scale, bias, mean, variance], &[]);
            }
            8 => {
                let amounts = self.model.integers(&[0, 0, 1, pads[0], 0, 0, pads[1], 1]);
                self.shape = [channels, height + 1 + pads[1], width + 1 + pads[0]];
                return self.apply("Pad", &[amounts], &[]);
            }
            9 => {
                let skipped = self.last;
                self.convolve(channels, 3, 1, [1; 2]);
                self.apply("Relu", &[], &[]);
                self.apply("Add", &[skipped], &[]);
            }
            _ => return self.apply("LeakyRelu", &[], &[]),
        }
        if self.rng.u8(..3) > 0 {
            self.apply("Relu", &[], &[]);
        }
    }
}
