//! Every form of a centre reaches the network as the right values in the right order.

use png::ColorType::{Grayscale, Rgb, Rgba};

use crate::classifiers::{floats, linear, npy, npz, png};
use crate::harness::{Folder, Output};

/// Class 0 always loses, so the witness of a ball of radius 0 shows what the network received.
fn run(shape: &[i64], center: impl AsRef<[u8]>, options: &str) -> Output {
    let (folder, inputs) = (Folder::empty(), shape.iter().product::<i64>() as usize);
    folder.write("net.onnx", linear(shape, &vec![0.0; 2 * inputs], &[0.0, 1.0]));
    folder.write("center", center);
    folder.run(&format!("verify net.onnx --center center --epsilon 0 --label 0 --json {options}"))
}

#[track_caller]
fn assert_receives(output: Output, expected: &[f32]) {
    let inputs = output.json()["witness"]["inputs"].clone();
    assert_eq!(serde_json::from_value::<Vec<f32>>(inputs).unwrap(), expected);
}

#[test]
fn every_numeric_dtype_is_read() {
    for (dtype, data, expected) in [
        ("|u1", vec![255, 1], [255.0, 1.0]),
        ("|i1", vec![255, 1], [-1.0, 1.0]),
        ("|b1", vec![0, 1], [0.0, 1.0]),
        (">i2", vec![0xff, 0xfe, 1, 0], [-2.0, 256.0]),
        ("<u4", vec![0, 1, 0, 0, 0, 0, 0, 128], [256.0, 2147483648.0]),
        ("<i8", [(-3i64).to_le_bytes(), 7i64.to_le_bytes()].concat(), [-3.0, 7.0]),
        ("<f2", vec![0x00, 0xbe, 0x01, 0x00], [-1.5, 1.0 / 16777216.0]),
        (">f4", [0.1f32.to_be_bytes(), (-2f32).to_be_bytes()].concat(), [0.1, -2.0]),
    ] {
        assert_receives(run(&[1, 2], npy(dtype, false, "2,", &data), ""), &expected);
    }
    assert_receives(run(&[1, 2], npz(&[("a", floats("1, 2", &[0.5, 3.0]))]), ""), &[0.5, 3.0]);
}

#[test]
fn fortran_order_is_undone() {
    let center = npy("|u1", true, "2, 3, 2", &[0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]);
    let expected: Vec<f32> = (0..12u8).map(f32::from).collect();
    assert_receives(run(&[1, 2, 3, 2], center, ""), &expected);
}

#[test]
fn a_table_may_be_a_row_a_column_or_a_matrix() {
    for text in [
        "0.5,-1,2e-1,1/4",
        "\u{feff}a,b,c,d\r\n\"0.5\", -1, 0.2, 0.25,\r\n,,,\r\n",
        "sep=;\nMy inputs\n\n0,5;-1;0,2;0,25\n",
        "# saved by numpy\n0.5 -1 0.2 0.25\n",
        "0.5\n-1\n0.2\n0.25\n",
        "0.5\t-1\n0.2\t0.25\n",
        ",a,b,c,d\n0,0.5,-1,0.2,0.25\n",
        ",0,1,2,3\n0,0.5,-1,0.2,0.25\n",
    ] {
        assert_receives(run(&[1, 2, 2], text, ""), &[0.5, -1.0, 0.2, 0.25]);
    }
}

#[test]
fn the_channels_of_an_image_follow_the_network() {
    let image = png(Rgb, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
    let planes = [0u8, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11].map(f32::from);
    let pixels: Vec<f32> = (0..12u8).map(f32::from).collect();
    let bytes = "--std 1/255";
    assert_receives(run(&[1, 3, 2, 2], &image, bytes).says("(NCHW)"), &planes);
    assert_receives(run(&[1, 2, 2, 3], &image, bytes).says("(NHWC)"), &pixels);
    assert_receives(run(&[1, 12], &image, "--std 1/255 --layout nchw"), &planes);
    run(&[1, 12], &image, "").refuses().says("--layout");
    run(&[1, 3, 2, 2], &image, "--layout nhwc").refuses();
    run(&[1, 3, 4, 1], &image, "").refuses().says("height and width");
    run(&[1, 1, 2, 2], &image, "").refuses().says("in colour");
    run(&[1, 3, 5, 5], &image, "").refuses().says("resize");
}

#[test]
fn channels_are_dropped_only_where_they_say_nothing() {
    let grey = |alpha| [0, 51, 102, 255].map(|x| [x, x, x, alpha]).concat();
    assert_receives(run(&[1, 4], png(Rgba, &grey(255)), ""), &[0.0, 0.2, 0.4, 1.0]);
    run(&[1, 4], png(Rgba, &grey(254)), "").refuses().says("transparent");
    let deep = png(Grayscale, &[0, 0, 0, 1, 1, 0, 255, 255]);
    assert_receives(run(&[1, 4], deep, "--std 1/65535"), &[0.0, 1.0, 256.0, 65535.0]);
}

#[test]
fn a_normalisation_is_spread_over_the_channels() {
    let (ones, options) = (["1"; 6].join(","), "--mean 1,-1 --std 1,0.5");
    assert_receives(run(&[1, 2, 3], &ones, options).says("NCHW"), &[0., 0., 0., 4., 4., 4.]);
    assert_receives(run(&[1, 3, 2], &ones, options).says("NHWC"), &[0., 4., 0., 4., 0., 4.]);
    run(&[1, 6], &ones, options).refuses().says("--mean: 2 values").says("--layout");
    run(&[1, 1, 2, 3], &ones, options).refuses();
}

#[test]
fn a_bad_centre_is_refused_with_its_place() {
    let (good, image) = (floats("2, 3", &[0.0; 6]), png(Grayscale, &[0; 4]));
    for (center, message) in [
        (floats("5,", &[0.0; 5]), "center: its shape is [5], but the network takes [1, 2, 3]"),
        (floats("3, 2", &[0.0; 6]), "transpose"),
        (floats("2, 6", &[0.0; 12]), "2 samples and no labels"),
        (floats("2, 3", &[0., 0., 0., 0., f64::NAN, 0.]), "at index [1, 1]: `NaN` is not"),
        (floats("6,", &[0., 0., 1.5, 0., 0., 0.]), "at index [2]: the value 1.5 lies outside"),
        (npy("<c8", false, "6,", &[0; 48]), "dtype"),
        (good[..good.len() - 1].to_vec(), "truncated"),
        (good[..40].to_vec(), "truncated"),
        (image[..20].to_vec(), "truncated"),
        (npz(&[("x", good.clone())])[..60].to_vec(), "archive"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF".to_vec(), "convert other images"),
        (Vec::new(), "no row of numbers"),
        ("\n0,0,0\n0,nan,0".into(), "center:3:1: in field 2: `nan` is not a finite number"),
        ("0,0,,0,0,0".into(), "in field 3: a value is missing"),
        ("0,0,0,0,0,".into(), "in field 6: a value is missing"),
        ("0,0,\n0,0,".into(), "center:1:1: in field 3: a value is missing"),
        ("0,0,\n0,0,0".into(), "center:1:1: in field 3: a value is missing"),
        ("0,0,0\n0,0,".into(), "center:2:1: in field 3: a value is missing"),
        ("a,b,c,d,e,f,label\n0,0,0,0,0,0,".into(), "center:2:1: in field 7: a value is missing"),
        ("```csv\n0,0,0\n0,0,0\n```".into(), "center:1:1: this line is a Markdown code fence"),
        ("0,0,0\n0,0".into(), "center:2:1: this row has 2 fields"),
        ("0,0,0,0,0,0,0".into(), "the row has 7 values"),
        ("label,b,c,d,e,f\n0,0,0,0,0,0".into(), "its shape is [5]"),
        ("0;0;1,000;0;0;0".into(), "may group thousands"),
        ("0;0,5;1.000;0;0;0".into(), "decimal mark"),
    ] {
        run(&[1, 2, 3], center, "--clip 0,1").refuses().says(message).says("help: ");
    }
}
