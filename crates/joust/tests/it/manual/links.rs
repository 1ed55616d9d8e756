use std::fs;
use std::path::PathBuf;

use walkdir::WalkDir;

use super::repository;

/// As GitHub makes one from a heading.
fn anchor(heading: &str) -> String {
    let title = heading.trim_start_matches('#').trim().to_lowercase();
    let kept = title.chars().filter(|&it| it.is_alphanumeric() || " -_".contains(it));
    String::from_iter(kept).replace(' ', "-")
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_a_heading() {
    let root = repository();
    let files = WalkDir::new(root.join("docs")).into_iter().map(|file| file.unwrap().into_path());
    let pages = files.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let mut followed = 0;
    let mut broken = Vec::new();
    for page in pages.chain(["README.md", "CHANGELOG.md"].map(|name| root.join(name))) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target: PathBuf =
                if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_part = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == part)
            };
            let is_there = match part {
                "" => target.exists(),
                _ => fs::read_to_string(&target).is_ok_and(has_part),
            };
            followed += 1;
            broken.extend((!is_there).then(|| format!("{}: {link}", page.display())));
        }
    }
    assert!(followed > 100 && broken.is_empty(), "{broken:#?}");
}
