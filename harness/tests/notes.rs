//! The README and the findings say what their records say.

mod common;

use common::Folder;
use std::path::Path;

/// Every file under `folder`, by its path from `root`.
fn files(root: &Path, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(root.join(folder))
        .unwrap()
        .map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()));
    entries.flat_map(|path| if root.join(&path).is_dir() { files(root, &path) } else { vec![path] }).collect()
}

#[test]
fn generated_tables_figures_and_charts_match_their_records() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let copy = Folder::new();
    let paths = [files(&root, "notes"), vec!["README.md".into()]].concat();
    let committed = |path: &String| std::fs::read_to_string(root.join(path)).unwrap();
    paths.iter().filter(|path| !path.ends_with(".svg")).for_each(|path| copy.write(path, committed(path)));
    let notes = paths.iter().filter(|path| path.ends_with(".md")).cloned().collect::<Vec<_>>().join(" ");
    copy.run(&format!("report {notes}"));
    assert_eq!(files(&copy.path(""), "notes").len() + 1, paths.len(), "a chart is missing, or no note shows it");
    for path in &paths {
        assert!(copy.read(path) == committed(path), "{path} is stale; run `lanebench report README.md notes/*.md`");
    }
}

#[test]
fn every_figure_of_every_page_can_be_planned() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder = Folder::new();
    let pages = [files(&root, "notes"), vec!["README.md".into()]].concat();
    let mut findings = 0;
    for page in pages.iter().filter(|path| path.ends_with(".md")) {
        let mut command = folder.command("reproduce --dry-run --build-peers --run-kernels");
        let output = command.arg(page).current_dir(&root).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if !said.contains("is not a finding") {
            findings += 1;
            assert!(
                output.status.success() && !said.contains("cannot be planned") && !said.contains("has no variant"),
                "{page}: {said}"
            );
        }
    }
    assert!(findings > 8, "{findings}");
}
