//! Small Keras models, written here in the layouts of Keras 2 and Keras 3.

use hdf5_pure::{AttrValue, FileBuilder};
use nnprove_core::eval::Exact;
use nnprove_core::{ElementType, Graph, Rational};
use nnprove_formats::{InputError, keras};
use serde_json::{Value, json};

use crate::{assert_refused, evaluate, file};

/// A shape and its elements.
type Tensor = (Vec<u64>, Vec<f64>);

struct Model {
    config: Value,
    weights: Vec<Vec<Tensor>>,
    dtype: &'static str,
}

impl Model {
    /// A Sequential model whose layers are named `l0`, `l1` and so on.
    fn new(inputs: usize, dtype: &'static str) -> Self {
        let config = json!({"class_name": "Sequential", "config": {"layers": []}});
        let model = Self { config, weights: Vec::new(), dtype };
        model.with("InputLayer", json!({"batch_input_shape": [null, inputs]}), Vec::new())
    }

    fn with(mut self, class: &str, mut config: Value, weights: Vec<Tensor>) -> Self {
        config["name"] = format!("l{}", self.weights.len()).into();
        config["dtype"] = self.dtype.into();
        self.layers().push(json!({"class_name": class, "config": config}));
        self.weights.push(weights);
        self
    }

    fn layers(&mut self) -> &mut Vec<Value> {
        self.config["config"]["layers"].as_array_mut().unwrap()
    }

    fn functional(mut self, version: u8) -> Self {
        for (i, layer) in self.layers().iter_mut().enumerate().skip(1) {
            let before = format!("l{}", i - 1);
            let tensor = json!({"config": {"keras_history": [before, 0, 0]}});
            layer["inbound_nodes"] = match version {
                2 => json!([[[before, 0, 0, {}]]]),
                _ => json!([{"args": [tensor], "kwargs": {"training": false}}]),
            };
        }
        self.config["class_name"] = "Functional".into();
        self.config["config"]["input_layers"] = json!([["l0", 0, 0]]);
        self.config["config"]["output_layers"] =
            json!([[format!("l{}", self.weights.len() - 1), 0, 0]]);
        self
    }

    /// Replaces the value at a path within the model's `config`.
    fn set(mut self, path: &str, value: Value) -> Self {
        *self.config["config"].pointer_mut(path).unwrap() = value;
        self
    }

    fn bytes(&self) -> Vec<u8> {
        let mut builder = FileBuilder::new();
        builder.set_attr("model_config", AttrValue::String(self.config.to_string()));
        let mut all = builder.create_group("model_weights");
        for (i, tensors) in self.weights.iter().enumerate().filter(|layer| !layer.1.is_empty()) {
            let mut group = all.create_group(&format!("l{i}"));
            // The names sort against their order, as `kernel` and `bias` do.
            let names: Vec<_> = (0..tensors.len()).rev().map(|k| format!("w{k}:0")).collect();
            for (name, (shape, values)) in names.iter().zip(tensors) {
                let narrow: Vec<f32> = values.iter().map(|&value| value as f32).collect();
                match self.dtype {
                    "float64" => group.create_dataset(name).with_f64_data(values),
                    _ => group.create_dataset(name).with_f32_data(&narrow),
                }
                .with_shape(shape);
            }
            group.set_attr("weight_names", AttrValue::StringArray(names));
            all.add_group(group.finish());
        }
        builder.add_group(all.finish());
        builder.finish().unwrap()
    }

    fn read(&self, duelling: bool) -> Result<Graph, InputError> {
        keras::read(&file(self.bytes()), duelling)
    }
}

/// Takes `[1, 2]` to `[0, 6]`.
fn perceptron() -> Model {
    let first = vec![(vec![2, 3], vec![1., -2., 3., 0., 0.5, 1.]), (vec![3], vec![1., 0., -1.])];
    let second = vec![(vec![3, 2], vec![2., 1., 7., 7., -1., 1.])];
    Model::new(2, "float32")
        .with("Dense", json!({"units": 3, "activation": "relu"}), first)
        .with("Dropout", json!({"rate": 0.5}), vec![])
        .with("Dense", json!({"units": 2, "activation": "linear", "use_bias": false}), second)
}

fn single(class: &str, config: Value) -> Model {
    Model::new(2, "float64").with(class, config, vec![])
}

#[test]
fn every_layout_gives_the_same_network() {
    let policy = json!({"class_name": "DTypePolicy", "config": {"name": "float32"}});
    let input = json!({"name": "l0", "batch_shape": [null, 2]});
    let keras_3 = perceptron().set("/layers/1/config/dtype", policy).set("/layers/0/config", input);
    let mut without_input = perceptron();
    without_input.layers().remove(0);
    without_input.layers()[0]["config"]["batch_input_shape"] = json!([null, 2]);
    for model in [perceptron(), without_input, perceptron().functional(2), keras_3.functional(3)] {
        let graph = model.read(false).unwrap();
        assert_eq!(graph.node(graph.inputs()[0].node).shape, [1, 2]);
        assert_eq!(evaluate(&graph, &[1.0, 2.0]), [0.0, 6.0]);
    }
}

#[test]
fn float64_weights_stay_whole() {
    let config = json!({"units": 1, "activation": "linear", "use_bias": false});
    let model = Model::new(1, "float64").with("Dense", config, vec![(vec![1, 1], vec![0.1])]);
    let graph = model.read(false).unwrap();
    assert_eq!(graph.input_types().next(), Some(ElementType::F64));
    assert_eq!(evaluate(&graph, &[1.0]), [0.1]);
}

#[test]
fn layers_compute_their_definitions() {
    let named = |name| single("Activation", json!({"activation": name}));
    let normalising = |config, rows: &[[f64; 2]]| {
        let weights = rows.iter().map(|row| (vec![2], row.to_vec())).collect();
        Model::new(2, "float64").with("BatchNormalization", config, weights)
    };
    let statistics = [[2., 3.], [10., 20.], [1., 3.], [3., 15.]];
    let (x, exp) = ([-1.0, 7.0], f64::exp);
    let softmax = x.map(|z| exp(z) / (exp(-1.0) + exp(7.0)));
    let window = json!([null, 1, 2]);
    for (model, expected) in [
        (named("relu6"), [0.0, 6.0]),
        (named("leaky_relu"), [-0.2, 7.0]),
        (named("sigmoid"), x.map(|z| 1.0 / (1.0 + exp(-z)))),
        (named("tanh"), x.map(f64::tanh)),
        (named("gelu"), [-0.158_655_254, 7.0]),
        (named("softplus"), x.map(|z| exp(z).ln_1p())),
        (named("exponential"), x.map(exp)),
        (named("elu"), [exp(-1.0) - 1.0, 7.0]),
        (named("selu"), [-1.111_330_738, 7.354_906_911]),
        (named("softsign"), [-0.5, 0.875]),
        (named("swish"), x.map(|z| z / (1.0 + exp(-z)))),
        (named("mish"), x.map(|z| z * exp(z).ln_1p().tanh())),
        (named("softmax"), softmax),
        (named("log_softmax"), softmax.map(f64::ln)),
        (single("Softmax", json!({"axis": -1})), softmax),
        (single("ReLU", json!({"max_value": null, "threshold": 0.0})), [0.0, 7.0]),
        (single("ReLU", json!({"max_value": 2, "negative_slope": 0.5})), [-0.5, 2.0]),
        (single("LeakyReLU", json!({"alpha": 0.3})), [-0.3, 7.0]),
        (single("LeakyReLU", json!({"negative_slope": 0.1})), [-0.1, 7.0]),
        (single("ELU", json!({"alpha": 2})), [2.0 * (exp(-1.0) - 1.0), 7.0]),
        (single("Flatten", json!({})).set("/layers/0/config/batch_input_shape", window), x),
        (normalising(json!({"epsilon": 1, "axis": [1]}), &statistics), [8.0, 23.0]),
        (normalising(json!({"epsilon": 1, "scale": false}), &statistics[1..]), [9.0, 21.0]),
        (normalising(json!({"epsilon": 1, "center": false}), &statistics[1..]), [-10.0, 20.0]),
    ] {
        let found = evaluate(&model.read(false).unwrap(), &x);
        let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-8);
        assert!(close && found.len() == 2, "{}: {found:?}, not {expected:?}", model.config);
    }
}

#[test]
fn a_duelling_head_is_exact_and_never_assumed() {
    let head =
        |width| Model::new(4, "float32").with("Lambda", json!({"output_shape": [width]}), vec![]);
    let graph = head(3).read(true).unwrap();
    let (output, inputs) = (graph.outputs()[0].node, [5, 1, 0, 0].map(Rational::from));
    let thirds = [17, 14, 14].map(|n| Rational::from(n) / Rational::from(3));
    assert_eq!(graph.evaluate(&mut Exact, &inputs, &[output]).tensor(output), thirds);

    assert_refused(head(3).read(false), "layer `l1` (Lambda): it holds Python code");
    assert_refused(head(3).read(false), "`--duelling` reads a last Lambda");
    assert_refused(head(4).read(true), "a duelling head gives 3");
    assert_refused(head(3).with("Lambda", json!({}), vec![]).read(true), "layer `l1` (Lambda)");
    assert_refused(perceptron().read(true), "`--duelling` needs a Lambda");
}

#[test]
fn what_is_not_understood_is_refused() {
    let dense = |key: &str, value| perceptron().set(&format!("/layers/1/config/{key}"), value);
    let shaped = |shape| perceptron().set("/layers/0/config/batch_input_shape", shape);
    let linked = |version, path, value| perceptron().functional(version).set(path, value);
    let mut diverged = perceptron();
    diverged.weights[1][1].1[2] = f64::NAN;
    for (model, expected) in [
        (single("Conv2D", json!({})), "layer `l1` (Conv2D): this class"),
        (single("ReLU", json!({"threshold": 1})), "the `threshold` 1 is unsupported"),
        (single("Softmax", json!({"axis": 0})), "the `axis` 0 is unsupported"),
        (single("Activation", json!({})), "it has no `activation`"),
        (dense("activation", json!("hard_sigmoid")), "\"hard_sigmoid\" is unsupported"),
        (dense("dtype", json!("mixed_float16")), "it computes in mixed_float16"),
        (dense("units", json!(4)), "its shape is [2, 3] where [2, 4] is needed"),
        (dense("name", json!("l2")), "two layers are named `l2`"),
        (perceptron().set("/layers/3/config/use_bias", json!(true)), "number 1, not 2"),
        (diverged, "element 2 is NaN"),
        (shaped(json!([null, 2, 2])), "is not [batch, n]"),
        (shaped(json!(null)), "no input shape"),
        (linked(2, "/layers/3/inbound_nodes/0/0/0", json!("l1")), "only chains"),
        (linked(3, "/layers/2/inbound_nodes/0/kwargs/training", json!(true)), "`training` set"),
        (linked(2, "/output_layers/0/0", json!("l1")), "the `output_layers`"),
    ] {
        assert_refused(model.read(false), expected);
    }
    let mut weights_only = FileBuilder::new();
    weights_only.set_attr("layer_names", AttrValue::StringArray(vec!["dense".to_owned()]));
    assert_refused(keras::read(&file(weights_only.finish().unwrap()), false), "only weights");
}

#[test]
fn damaged_files_give_errors() {
    let (whole, mut rng) = (perceptron().bytes(), fastrand::Rng::with_seed(1));
    for length in (0..whole.len()).step_by(7) {
        assert!(keras::read(&file(&whole[..length]), false).is_err(), "{length}");
    }
    // A changed weight is still a weight, so not every one of these is noticed.
    let refused = (0..500).filter(|_| {
        let mut bytes = whole.clone();
        bytes[rng.usize(..whole.len())] ^= rng.u8(1..);
        keras::read(&file(bytes), false).is_err()
    });
    assert!(refused.count() > 250);
}
