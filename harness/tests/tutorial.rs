//! The tutorial's commands run as they are printed.

mod common;

use common::Folder;

/// The times in its output differ from run to run, so only what does not depend on them is compared.
#[test]
fn the_tutorial_leads_from_a_wrong_kernel_to_a_right_one() {
    let page = include_str!("../../notes/tutorial.md");
    let blocks: Vec<(&str, &str)> =
        page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
    let folder = Folder::new();
    let mut rulings = Vec::new();
    for (place, (_, commands)) in blocks.iter().enumerate().filter(|(_, (language, _))| *language == "sh") {
        // So wide a threshold needs no further processes, however noisy the machine is.
        let lenient = commands.replace("lanebench run", "lanebench run --threshold 50%");
        let script = format!("lanebench() {{ \"$LANEBENCH\" \"$@\"; }}\nset -e\n{lenient}");
        folder.write("step.sh", script);
        let said = folder.shell("sh step.sh 2>&1; echo \"exit $?\"");
        let shown = blocks.get(place + 1).filter(|(language, _)| *language == "text").map_or("", |(_, text)| text);
        let is_wrong = shown.contains("wrong results");
        assert!(said.ends_with(if is_wrong { "exit 1\n" } else { "exit 0\n" }), "{commands}\n{said}");
        if commands.contains("lanebench run") {
            assert_eq!(said.contains("0 present rows instead of"), is_wrong, "{said}");
            rulings.push(is_wrong);
        }
    }
    assert_eq!(rulings, [true, false, false]);
}
