//! The links between the pages.

use std::path::Path;

use crate::pages::{Page, repository};

/// Where the links and pictures lead, but for those that leave the repository.
fn targets(page: &Page) -> impl Iterator<Item = &str> {
    let outside_code = page.prose.split('`').step_by(2);
    let openings = outside_code.flat_map(|text| text.split("](").skip(1));
    openings.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|to| !to.contains("://"))
}

/// The anchor that GitHub gives a line, if that is a heading.
fn anchor(line: &str) -> Option<String> {
    let heading = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
    let kept = heading.chars().filter(|&letter| letter.is_alphanumeric() || " -_".contains(letter));
    Some(kept.collect::<String>().replace(' ', "-"))
}

fn resolves(page: &Page, target: &str) -> bool {
    let (file, wanted) = target.split_once('#').unwrap_or((target, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    repository().join(&path).exists()
        && (wanted.is_empty()
            || Page::read(path).prose.lines().filter_map(anchor).any(|anchor| anchor == wanted))
}

#[test]
fn every_link_resolves() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let own = targets(&page).filter(|target| !resolves(&page, target));
        broken.extend(own.map(|target| format!("{}: {target}", page.path.display())));
    }
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md".into());
    for Page { path, .. } in Page::all().iter().filter(|page| page.path.starts_with("docs")) {
        assert!(targets(&readme).any(|to| Path::new(to) == path), "{} is missing", path.display());
    }
}
