//! Writes layers as an ONNX model.

mod draft;

use nnprove_core::{Activation, Binary, Conv, ElementType, MatMul};
use nnprove_rewrite::{Affine, Convolution, Layer, Layers, Node, Pool, Refusal};

use self::draft::{Draft, Id, float, int, ints};
use crate::write::check_size;

/// The bytes of a model.
pub fn write(layers: &Layers) -> Result<Vec<u8>, Refusal> {
    check_size(layers)?;
    let (mut draft, mut made) = (Draft::default(), Vec::new());
    for node in layers.nodes() {
        let operands = node.operands.iter().map(|&operand| made[operand]);
        let operands: Vec<Id> = match node.layer {
            Layer::ArgMax { .. } => operands.collect(),
            _ => operands.map(|id| draft.typed(id, node.element_type)).collect(),
        };
        made.push(match node.layer {
            Layer::MaxPool(ref pool) => {
                draft.pool(pool, &layers.nodes()[node.operands[0]].shape, operands[0])
            }
            _ => draft.layer(node, &operands),
        });
    }
    let inputs: Vec<_> = layers.inputs().iter().map(|port| made[port.node]).collect();
    let mut outputs = Vec::new();
    for port in layers.outputs() {
        let typed = draft.typed(made[port.node], port.element_type);
        let id = draft.shaped(typed, &port.shape);
        let is_its_own = draft.is_computed(id) && !outputs.contains(&id);
        outputs.push(if is_its_own { id } else { draft.map("Identity", &[id]) });
    }
    let ports = layers.outputs().iter().zip(&outputs).chain(layers.inputs().iter().zip(&inputs));
    ports.for_each(|(port, &id)| draft.rename(id, &port.name));
    draft
        .encode(&inputs, &outputs)
        .ok_or_else(|| Refusal::new("a folded weight overflows its type"))
}

impl Draft {
    fn size(&self, id: Id) -> usize {
        self.tensors[id].shape.iter().product()
    }

    fn layer(&mut self, node: &Node, operands: &[Id]) -> Id {
        let (shape, of) = (&node.shape[..], node.element_type);
        match &node.layer {
            Layer::Input => self.tensor("input", shape, of),
            Layer::Constant(values) => self.constant(shape, values.to_vec(), of),
            Layer::Reshape => operands[0],
            Layer::Select(indices) => {
                let flat: Vec<_> =
                    operands.iter().map(|&id| self.shaped(id, &[self.size(id)])).collect();
                let total = flat.iter().map(|&id| self.size(id)).sum();
                let all = match flat[..] {
                    [only] => only,
                    _ => self.node("Concat", &flat, vec![int("axis", 0)], &[total]),
                };
                self.gather(all, shape, indices.iter().map(|&index| index as usize))
            }
            Layer::Binary(op) => {
                let names = [
                    (Binary::Add, "Add"),
                    (Binary::Sub, "Sub"),
                    (Binary::Mul, "Mul"),
                    (Binary::Div, "Div"),
                ];
                let name = names.iter().find(|pair| pair.0 == *op).map_or("Max", |pair| pair.1);
                let leader = operands[usize::from(!self.is_computed(operands[0]))];
                let shape = self.tensors[leader].shape.clone();
                let both = [0, 1].map(|side| self.shaped(operands[side], &shape));
                self.map(name, &both)
            }
            Layer::MatMul(product) => self.product(*product, operands),
            Layer::Scale(scale) => {
                let steps = [("Mul", &scale.factors, 1.0), ("Add", &scale.offsets, 0.0)];
                let needed = steps.into_iter().filter(|step| step.1.iter().any(|&x| x != step.2));
                needed.fold(operands[0], |x, (operator, values, _)| {
                    let values = self.beside(x, values);
                    self.map(operator, &[x, values])
                })
            }
            Layer::Dense(affine) => self.dense(affine, operands[0]),
            Layer::Conv(conv) => self.convolution(conv, operands[0]),
            Layer::Activation(function) => self.activation(*function, operands[0]),
            Layer::Softmax { log } => {
                let rows = self.shaped(operands[0], shape);
                self.map(if *log { "LogSoftmax" } else { "Softmax" }, &[rows])
            }
            Layer::ArgMax { labels, last_wins } => {
                let rows = self.shaped(operands[0], &[node.size(), labels.len()]);
                let ties = int("select_last_index", usize::from(*last_wins));
                let attributes = vec![int("axis", 1), int("keepdims", 0), ties];
                let winners = self.node("ArgMax", &[rows], attributes, &[node.size()]);
                self.tensors[winners].of = ElementType::Int;
                if labels.iter().copied().eq(0..labels.len() as i64) {
                    return winners;
                }
                let values = labels.iter().map(|&label| label as f64).collect();
                let table = self.constant(&[labels.len()], values, ElementType::Int);
                self.node("Gather", &[table, winners], Vec::new(), &[node.size()])
            }
            other => unreachable!("the caller writes a {}", other.name()),
        }
    }

    fn gather(
        &mut self,
        flat: Id,
        shape: &[usize],
        indices: impl Iterator<Item = usize> + Clone,
    ) -> Id {
        if indices.clone().eq(0..self.size(flat)) {
            return self.shaped(flat, shape);
        }
        let indices = self.integers(shape, indices);
        self.node("Gather", &[flat, indices], Vec::new(), shape)
    }

    fn product(&mut self, product: MatMul, operands: &[Id]) -> Id {
        let MatMul { batch, rows, inner, columns, right_transposed } = product;
        let left = self.shaped(operands[0], &[batch, rows, inner]);
        let right = if right_transposed {
            let stored = self.shaped(operands[1], &[batch, columns, inner]);
            self.node(
                "Transpose",
                &[stored],
                vec![ints("perm", &[0, 2, 1])],
                &[batch, inner, columns],
            )
        } else {
            self.shaped(operands[1], &[batch, inner, columns])
        };
        self.node("MatMul", &[left, right], Vec::new(), &[batch, rows, columns])
    }

    fn dense(&mut self, Affine { inputs, rows }: &Affine, x: Id) -> Id {
        let (flat, of) = (self.shaped(x, &[1, *inputs]), self.tensors[x].of);
        let weights = rows.iter().flat_map(|row| row.weights(*inputs)).collect();
        let weights = self.constant(&[rows.len(), *inputs], weights, of);
        let bias = self.constant(&[rows.len()], rows.iter().map(|row| row.bias).collect(), of);
        // Some verifiers know no defaults.
        let attributes = vec![float("alpha", 1.0), float("beta", 1.0), int("transB", 1)];
        self.node("Gemm", &[flat, weights, bias], attributes, &[1, rows.len()])
    }

    fn convolution(&mut self, conv: &Convolution, x: Id) -> Id {
        let (own, of) = (conv.geometry, self.tensors[x].of);
        let (operator, channels, pads, extra) = match (Convolution::pads(&own), cropping(&own)) {
            (Some(pads), _) => ("Conv", [own.out_channels, own.group_channels()[0]], pads, None),
            (_, Some((pads, extra))) => {
                ("ConvTranspose", [own.in_channels, own.group_channels()[1]], pads, Some(extra))
            }
            _ => return self.dense(&conv.affine(), x),
        };
        let weights = self.constant(&[channels, own.kernel].concat(), conv.weights.clone(), of);
        let bias = self.constant(&[own.out_channels], conv.bias.clone(), of);
        let mut attributes = vec![ints("dilations", &own.dilation), int("group", own.groups)];
        attributes.extend(extra.map(|extra| ints("output_padding", &extra)));
        self.slide(operator, &own, pads, x, &[weights, bias], attributes)
    }

    fn slide(
        &mut self,
        operator: &'static str,
        own: &Conv,
        [rows, columns]: [[usize; 2]; 2],
        x: Id,
        more: &[Id],
        mut attributes: Vec<onnx_rs::ast::Attribute<'static>>,
    ) -> Id {
        let maps = self.shaped(x, &[[own.batch, own.in_channels], own.input].concat());
        let pads = ints("pads", &[rows[0], columns[0], rows[1], columns[1]]);
        attributes.extend([ints("kernel_shape", &own.kernel), pads, ints("strides", &own.stride)]);
        let shape = [[own.batch, own.out_channels], own.output].concat();
        self.node(operator, &[&[maps], more].concat(), attributes, &shape)
    }

    fn pool(&mut self, pool: &Pool, shape: &[usize], x: Id) -> Id {
        if let Some(own) = pool.geometry(shape)
            && let Some(pads) = Convolution::pads(&own)
        {
            return self.slide("MaxPool", &own, pads, x, &[], Vec::new());
        }
        let (flat, count) = (self.shaped(x, &[self.size(x)]), pool.windows.len());
        let ranks = 0..pool.windows.iter().map(Vec::len).max().unwrap_or(1);
        let nth = |rank: usize| pool.windows.iter().map(move |own| own[rank.min(own.len() - 1)]);
        let columns: Vec<_> = ranks.map(|rank| self.gather(flat, &[count], nth(rank))).collect();
        self.map("Max", &columns)
    }

    fn activation(&mut self, function: Activation, x: Id) -> Id {
        let shape = self.tensors[x].shape.clone();
        match function {
            Activation::Elu(alpha) => self.node("Elu", &[x], vec![float("alpha", alpha)], &shape),
            Activation::Power(exponent) => {
                let exponent = self.beside(x, &[exponent]);
                self.map("Pow", &[x, exponent])
            }
            Activation::Jump(levels) if function != Activation::SIGN => {
                let [below, zero, above] = levels.map(|level| self.beside(x, &[level.into()]));
                let origin = self.beside(x, &[0.0]);
                let [is_below, is_above] =
                    ["Less", "Greater"].map(|test| self.map(test, &[x, origin]));
                let rest = self.map("Where", &[is_below, below, zero]);
                self.map("Where", &[is_above, above, rest])
            }
            Activation::Round(limits) => {
                let rounded = self.map("Round", &[x]);
                let finite =
                    ["Max", "Min"].into_iter().zip(limits).filter(|pair| pair.1.is_finite());
                finite.fold(rounded, |last, (operator, limit)| {
                    let limit = self.beside(x, &[limit.into()]);
                    self.map(operator, &[last, limit])
                })
            }
            // The others have the names of their operators.
            _ => self.map(function.name(), &[x]),
        }
    }
}

/// The `pads` and the `output_padding` of a transposed convolution, if ONNX can state them.
fn cropping(own: &Conv) -> Option<([[usize; 2]; 2], [usize; 2])> {
    let along = |axis: usize| {
        let before = usize::try_from(own.padding[axis]).ok().filter(|_| own.transposed)?;
        let full = (own.input[axis] - 1) * own.stride[axis]
            + (own.kernel[axis] - 1) * own.dilation[axis]
            + 1;
        let extra = (before + own.output[axis]).saturating_sub(full);
        (extra < own.stride[axis])
            .then(|| ([before, full + extra - before - own.output[axis]], extra))
    };
    let (rows, columns) = (along(0)?, along(1)?);
    Some(([rows.0, columns.0], [rows.1, columns.1]))
}
