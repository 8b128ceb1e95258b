//! Opens pages in headless Chromium.

use std::io::Write;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Folder, Process};

const CHROMIUM: &str = "/usr/bin/chromium";
const FLAGS: &str = "--headless --no-sandbox --disable-gpu --disable-background-networking \
    --disable-component-update --no-first-run --user-data-dir=profile --enable-logging=stderr \
    --allow-file-access-from-files --dump-dom";

/// What `probe.js` finds on each page, with no message in the console. Without Chromium, this says
/// that the test is skipped, or under CI fails it.
pub fn open<const N: usize>(folder: &Folder, pages: [&str; N]) -> Option<[Value; N]> {
    if !Path::new(CHROMIUM).exists() {
        let reason = format!("a test needs {CHROMIUM}, from Debian's package chromium");
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{reason}");
        // Unlike `eprintln!`, this is shown when the test passes.
        std::io::stderr().write_all(format!("\nSKIPPED: {reason}\n").as_bytes()).unwrap();
        return None;
    }
    // One browser takes all pages, since it is slow to start.
    let frames = pages.map(|page| format!("<iframe width=900 src={page}.html></iframe>")).concat();
    let script = include_str!("probe.js");
    folder.write("frames.html", format!("<meta charset=utf-8>{frames}<script>{script}</script>"));
    let mut command = folder.command(CHROMIUM, FLAGS);
    command.arg(format!("file://{}", folder.path("frames.html").display()));
    let output = Process::start(&mut command, None).finish().exits(0);
    assert!(!output.stderr.contains(":CONSOLE"), "{}", output.stderr);
    let found = output.stdout.split(['<', '>']).find(|part| part.starts_with("[{")).unwrap();
    let found: [Value; N] = serde_json::from_str::<Vec<_>>(found).unwrap().try_into().unwrap();
    for page in &found {
        assert_eq!(page["foreign"], serde_json::json!([]), "{page}");
    }
    Some(found)
}
