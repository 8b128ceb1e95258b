//! `--report`, with its pages opened in a browser.

mod browser;
mod words;

use std::io::Cursor;
use std::time::{Duration, Instant};

use base64::Engine;
use serde_json::{Value, json};

use crate::classifiers::{floats, linear, three_classes};
use crate::fixtures::{DECLARATIONS, easy, hard, on_square};
use crate::harness::{Folder, NNPROVE, Process, repository};

const SAFE: [u8; 3] = [0x56, 0xb4, 0xe9];
const MOST_BYTES: usize = 5_000_000;

fn with_examples(folder: Folder) -> Folder {
    std::os::unix::fs::symlink(repository().join("examples"), folder.path("ex")).unwrap();
    folder
}

#[track_caller]
fn assert_shows(page: &Value, key: &str, parts: &[&str]) {
    let text = page[key].as_str().map_or_else(|| page[key].to_string(), str::to_owned);
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is missing from {text}"));
}

/// The pixels of each image of a page, with its width and the bytes of a pixel.
fn images(page: &str) -> Vec<(Vec<u8>, usize, usize)> {
    let decode = |rest: &str| {
        let text = rest.split('\'').next().unwrap();
        let bytes = base64::engine::general_purpose::STANDARD.decode(text).unwrap();
        let mut decoder = png::Decoder::new(Cursor::new(bytes));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut pixels).unwrap();
        (pixels, frame.width as usize, frame.color_type.samples())
    };
    page.split("data:image/png;base64,").skip(1).map(decode).collect()
}

#[test]
fn each_command_has_a_page_with_its_printed_answer_and_its_pictures() {
    let folder = with_examples(three_classes());
    folder.write("set.csv", "a,b,label\n0.75,0.25,0\n0.5,0.45,0\n0.1,0.9,0\n");
    folder.write("states.csv", "gap,speed,closing\n110,5,-4\n50.1,29.9,4.9\n10,0,0\n");
    folder.write("rewards.csv", "reward\n6.5\n10\n");
    let cruise = "ex/cruise.onnx ex/never_brakes_hard.vnnlib";
    let strokes = "ex/strokes/strokes.onnx --center ex/strokes/bar.csv";
    let policies = "ex/navigation/checkpoints/seed1.onnx ex/navigation/checkpoints/seed2.onnx";
    let runs = [
        ("sat", format!("verify {cruise}")),
        ("unsat", "verify net.onnx --center x.csv --epsilon 0.1".to_owned()),
        ("set", "verify net.onnx --center set.csv --epsilon 0.1".to_owned()),
        ("flips", format!("verify {strokes} --radius 9")),
        ("radius", "radius net.onnx --center x.csv".to_owned()),
        ("bound", format!("bound {cruise} --minimize Y_0")),
        ("reach", format!("reach {cruise} --method exact")),
        ("rate", format!("rate {cruise} --width 0.0001 --states states.csv")),
        (
            "rank",
            format!("rate {policies} ex/navigation/right.yml --width 0.5 --rewards rewards.csv"),
        ),
        ("count", format!("count {strokes} --radius 8")),
        ("explain", format!("explain {strokes} --radius 8")),
        ("compile", format!("compile {strokes} --free 6-17 -o diagram")),
        (
            "batch",
            "batch ex/instances.csv -o results.jsonl --engine auto,attack --timeout 0.2".to_owned(),
        ),
    ];
    let commands = runs.each_ref().map(|(name, words)| format!("{words} --report {name}.html"));
    let printed = commands.each_ref().map(|words| folder.run(words).exits(0).stdout);
    let Some(pages) = browser::open(&folder, runs.map(|run| run.0)) else { return };
    for ((page, printed), words) in pages.iter().zip(printed).zip(commands) {
        assert_eq!(page["answer"], printed.trim_end());
        assert_eq!(page["command"], format!("nnprove {words}"));
    }

    let [sat, unsat, set, flips, radius, bound, reach, rate, rank, count, explain, compile, batch] =
        &pages;
    assert_shows(sat, "question", &["X_0 from 50 to 120", "unsafe if Y_0 <= -2.0"]);
    assert_shows(sat, "text", &["X_2: -5 to 5", "witness", "Outputs against the limit"]);
    assert_shows(unsat, "guarantee", &["This is a proof"]);
    assert_shows(unsat, "text", &["Y_0 <= Y_10.5", "Y_0 <= Y_20.625"]);
    assert_eq!(set["sorted"][3][0], json!(["misclassified", "sat", "unsat"]));
    assert_shows(flips, "charts", &["\"centre\",\"witness\",\"difference\""]);
    assert_shows(radius, "text", &["margin to the limit", "true distance"]);
    assert_shows(bound, "text", &["witness", "true minimum"]);
    assert_shows(
        reach,
        "text",
        &["comes within rounding error", "outer projection", "may be unsafe"],
    );
    assert_eq!(reach["picked"], json!(["X_2 and Y_0", "The stars over X_2 and Y_0"]));
    assert_shows(
        rate,
        "text",
        &["may mix parts", "1 proved safe, 1 proved violating", "1 not drawn"],
    );
    assert_eq!(
        rate["picked"][1],
        format!("The parts over {}", rate["picked"][0].as_str().unwrap())
    );
    assert_ne!(rate["picked"][1], rate["charts"][0]);
    assert_eq!(rank["sorted"][4], json!([["6.5", "10"], ["10", "6.5"]]));
    assert_eq!(count["sorted"][2][1].as_array().unwrap()[..3], ["4158315", "71500", "0"]);
    assert_shows(count, "charts", &["share that flips it"]);
    assert_shows(explain, "text", &["does not matter"]);
    assert_shows(compile, "charts", &["The decision diagram", "nodes by radius"]);
    assert_shows(batch, "text", &["auto: 2 solved", "attack: 1 solved"]);
    assert_eq!(batch["sorted"][0], json!([["1", "1", "2", "2"], ["2", "2", "1", "1"]]));
}

#[test]
fn the_map_colours_each_part_where_it_lies() {
    let folder = easy();
    folder.write(
        "low.vnnlib",
        on_square("(assert (>= Y_0 1.25)) (assert (>= (+ X_0 X_1) 0.25))")
            .replace("X_1 1)", "X_1 0.5)"),
    );
    folder.run("rate net.onnx low.vnnlib --report map.html").exits(0);
    let (pixels, side, _) = &images(&folder.read("map.html"))[0];
    for (position, colour) in pixels.chunks(3).enumerate() {
        let [across, down] = [position % side, position / side].map(|at| at as f64 / *side as f64);
        match across + 0.5 * (1.0 - down) {
            1.3.. => assert_eq!(colour, [0xd5, 0x5e, 0x00]),
            ..0.2 => assert_eq!(colour, [255; 3]),
            0.3..1.2 => assert_eq!(colour, SAFE),
            _ => {}
        }
    }
}

#[test]
fn a_part_too_small_for_the_samples_leaves_a_speck() {
    let folder = easy();
    folder.write("corner.vnnlib", on_square("(assert (>= Y_0 1.99999))"));
    folder.run("rate net.onnx corner.vnnlib --report map.html").exits(0);
    let (pixels, side, _) = &images(&folder.read("map.html"))[0];
    let marked = pixels.chunks(3).enumerate().filter(|own| own.1 != SAFE);
    let cells: Vec<_> = marked.map(|(at, _)| [at % side / 8, at / side / 8]).collect();
    assert_eq!(cells, [[47, 0]; 4]);
}

#[test]
fn a_colour_image_is_drawn_in_the_units_of_its_file() {
    let folder = Folder::empty();
    // Only the green of the second pixel counts, and only its rise makes class 1 win.
    let weights: Vec<_> = (0..96).map(|at| f64::from(at == 2 * 17 + 1)).collect();
    folder.write("net.onnx", linear(&[1, 3, 4, 4], &weights, &[0.1, 0.0]));
    folder
        .write("red.npy", floats("3, 4, 4", &Vec::from_iter((0..48).map(|at| f64::from(at < 16)))));
    let ball = "--center red.npy --epsilon 0.5 --clip 0,1 --mean 0.5,0,0 --std 2";
    folder.run(&format!("verify net.onnx {ball} --report page.html")).answers("sat");
    let [centre, witness, difference] = &images(&folder.read("page.html"))[..] else { panic!() };
    assert_eq!(centre, &([255, 0, 0, 255].repeat(16), 4, 4));
    assert!((51..=128).contains(&witness.0[5]), "{witness:?}");
    assert_ne!(difference.0[4..8], [255; 4]);
}

#[test]
fn a_hostile_name_stays_text_and_its_command_repeats() {
    let (folder, name) = (easy(), "<img src=x onerror=alert(1)>'\"&lt; $(exit)<!--<script>.onnx");
    folder.write(name, std::fs::read(folder.path("net.onnx")).unwrap());
    folder.write(
        "list.csv",
        format!("\"{}\",holds.vnnlib,9\n</table></script>,x,9\n", name.replace('"', "\"\"")),
    );
    folder.run("batch list.csv -o results.jsonl --report batch.html").exits(2);
    for words in ["verify --report verify.html", "rate --report rate.html net.onnx"] {
        Process::start(folder.command(NNPROVE, words).args([name, "fails.vnnlib"]), None)
            .finish()
            .exits(0);
    }
    let Some([batch, verify, rate]) = browser::open(&folder, ["batch", "verify", "rate"]) else {
        return;
    };
    assert_shows(&batch, "text", &[name, "</table></script>"]);
    assert_shows(&verify, "question", &[name]);
    assert_shows(&rate, "text", &[name]);

    let script =
        format!("nnprove() {{ {NNPROVE} \"$@\"; }}; {}", verify["command"].as_str().unwrap());
    Process::start(folder.command("sh", "-c").arg(script), None).finish().answers("sat");
}

#[test]
fn a_page_stays_small_and_says_what_it_leaves_out() {
    let folder = with_examples(easy());
    folder.write("list.csv", format!("{0}.onnx,{0}.vnnlib,9\n", "<".repeat(300)).repeat(2500));
    folder.run("batch list.csv -o results.jsonl --report batch.html").exits(2);
    let states = (0..6 * 20_000)
        .map(|at| (f64::from(at) * 0.618).fract() * 0.25 + if at % 6 < 2 { 0.5 } else { 0.0 });
    folder.write("states.npy", floats("20000, 6", &states.collect::<Vec<_>>()));
    let policy = "ex/navigation/checkpoints/seed1.onnx ex/navigation/right.yml";
    folder
        .run(&format!("rate {policy} --width 0.03 --states states.npy --report rate.html"))
        .exits(0);
    let boxes =
        (0..2000).map(|at| format!("(and (>= X_0 {at}) (<= X_0 {at}.5) (>= X_1 0) (<= X_1 1))"));
    folder.write(
        "boxes.vnnlib",
        format!("{DECLARATIONS}(assert (or {}))", boxes.collect::<String>()),
    );
    folder.run("reach net.onnx boxes.vnnlib --method exact --report reach.html").exits(0);
    let notes = [
        ("batch", "of 2500 rows"),
        ("rate", "of each kind are drawn"),
        ("reach", "of 2000 stars are drawn"),
    ];
    for (name, note) in notes {
        let page = folder.read(&format!("{name}.html"));
        assert!(page.len() < MOST_BYTES && page.contains(note), "{name}: {} bytes", page.len());
    }
}

#[test]
fn a_stopped_run_still_has_a_page() {
    let (folder, start) = (hard(), Instant::now());
    folder
        .run("verify hard.onnx hard.vnnlib --timeout 0.3 --report late.html")
        .answers("timed-out");
    assert!(start.elapsed() < Duration::from_secs(3));
    let page = folder.read("late.html");
    assert!(page.contains("The bound over time") && page.contains("The proof over time"));

    folder.make_fifo("slow.vnnlib");
    for command in ["verify", "rate", "reach", "bound --maximize Y_0"] {
        let process = folder.start(&format!("{command} net.onnx slow.vnnlib --report cut.html"));
        let _writer = folder.open_fifo("slow.vnnlib");
        let printed = process.signal("INT").finish().exits(0).stdout;
        let page = folder.read("cut.html");
        assert!(page.contains(&format!("class=answer>{}<", printed.trim_end())), "{page}");
    }
}

#[test]
fn a_page_that_cannot_be_written_is_refused_before_the_search() {
    let folder = hard();
    folder.write("list.csv", "hard.onnx,hard.vnnlib\n");
    for words in [
        "verify hard.onnx hard.vnnlib",
        "radius hard.onnx --center x.csv",
        "bound hard.onnx hard.vnnlib --maximize Y_0",
        "reach hard.onnx hard.vnnlib",
        "rate hard.onnx hard.vnnlib",
        "count hard.onnx",
        "explain hard.onnx",
        "compile hard.onnx -o diagram",
        "batch list.csv -o results.jsonl",
    ] {
        let run = |page: &str| folder.run(&format!("{words} --report {page}")).refuses();
        run("missing/page.html").says("missing/page.html").says("check that its folder exists");
        run("hard.onnx").says("would be overwritten");
    }
    folder.run("verify hard.onnx hard.vnnlib --result a --report a").refuses().says("overwritten");
}

#[test]
fn states_and_rewards_that_do_not_fit_are_refused() {
    let folder = easy();
    folder.write("wide.csv", "1,2,3,4\n1,2,3,4\n");
    folder.write("gap.csv", "1,2\n1,nan\n");
    let run =
        |rest: &str| folder.run(&format!("rate net.onnx {rest} --report page.html")).refuses();
    run("fails.vnnlib --states wide.csv").says("wide.csv").says("a state has 2 inputs");
    run("fails.vnnlib --states gap.csv").says("gap.csv").says("not a finite number");
    run("net.onnx fails.vnnlib --states gap.csv").says("rate one network alone");
    run("net.onnx fails.vnnlib --rewards wide.csv").says("none is headed `reward`");
    folder.run("rate net.onnx fails.vnnlib --states gap.csv").refuses().says("--report");
    assert!(!folder.path("page.html").exists());
}

#[test]
fn the_map_is_cut_to_the_support_of_a_distribution() {
    let folder = easy();
    folder.write("low.yml", "X_0: {histogram: {edges: [0, 0.25], weights: [1]}}");
    folder.write("states.csv", "0.1,0.5\n0.9,0.9\n");
    let options = "--distribution low.yml --states states.csv --report map.html";
    folder.run(&format!("rate net.onnx fails.vnnlib {options}")).exits(0);
    let page = folder.read("map.html");
    assert!(page.contains("cut to the support") && page.contains("1 not drawn"), "{page}");
    // The ticks of X_0 now end at 0.25.
    assert!(page.contains(">0.05</text>") && page.contains(">0.25</text>"), "{page}");
}

#[test]
fn a_box_with_next_to_no_mass_is_undecided_and_not_outside() {
    let folder = easy();
    let boxes = "(assert (or (<= X_0 0.25) (>= X_0 0.75))) (assert (>= Y_0 1.5))";
    folder.write("two.vnnlib", on_square(boxes));
    folder.write("narrow.yml", "X_0: {normal: {mean: 0, std: 0.01}}");
    folder.run("rate net.onnx two.vnnlib --distribution narrow.yml --regions two.bin").exits(0);
    for (state, status) in [("0.1,0.9", "safe"), ("0.5,0.9", "outside"), ("0.9,0.9", "undecided")] {
        folder.run(&format!("guard net.onnx two.bin --state {state}")).answers(status);
    }
}

#[test]
fn a_rate_that_meets_its_timeout_keeps_its_map() {
    let folder = with_examples(Folder::empty());
    let policy = "ex/navigation/checkpoints/seed3.onnx ex/navigation/right.yml";
    folder.run(&format!("rate {policy} --timeout 2 --report map.html")).says("could be narrower");
    assert!(!images(&folder.read("map.html")).is_empty());
}

#[test]
fn rewards_reach_the_networks_that_they_belong_to() {
    let folder = easy();
    for name in ["step5.onnx", "step20.onnx"] {
        folder.write(name, std::fs::read(folder.path("net.onnx")).unwrap());
    }
    let run = |networks: &str, rewards: &str| {
        folder.write("r.csv", rewards);
        folder.run(&format!("rate {networks} fails.vnnlib --rewards r.csv --report page.html"))
    };
    let (ascending, globbed) = ("step5.onnx step20.onnx", "step20.onnx step5.onnx");
    for (networks, rewards) in [
        (globbed, "checkpoint,reward\nstep5.onnx,64.5\nstep20,200\nstep50,1\n"),
        (globbed, "step5,64.5\nstep20,200\n"),
        (ascending, "step,reward\n5,64.5\n20,200\n"),
        (ascending, "64.5,200\n"),
    ] {
        run(networks, rewards).exits(0);
        let page = folder.read("page.html");
        let row = page.split("<tr>").find(|row| row.contains("<td>step5.onnx")).unwrap();
        assert!(row.contains("<td>64.5") && page.contains(">step5.onnx</text>"), "{row}");
    }
    run(ascending, "ckpt,reward\n20.onnx,200\n5.onnx,64.5\n").refuses().says("no row names");
    run(globbed, "reward\n64.5\n200\n").refuses().says("step20.onnx before step5.onnx");
    run(ascending, "step,reward\n20,200\n5,64.5\n").refuses().says("out of order");
    run(ascending, "step,loss\n5,64.5\n").refuses().says("none is headed `reward`");
    run(ascending, "step5,1\n").refuses().says("no row names step20.onnx");
    run(ascending, "step5,1\nstep5.onnx,2\nstep20,3\n").refuses().says("already has a reward");
}

#[test]
fn a_picture_of_the_stars_does_not_use_up_the_memory() {
    let folder = with_examples(Folder::empty());
    // Keeping every star would meet this limit within a second.
    let limits = "--method exact --threads 2 --memory 60M --timeout 3";
    let policy = "ex/navigation/checkpoints/seed3.onnx ex/navigation/right.yml";
    let output = folder.run(&format!("reach {policy} {limits} --report page.html")).exits(0);
    assert!(!output.stderr.contains("memory limit"), "{output:#?}");
    assert!(folder.read("page.html").contains("outer projection"));
}
