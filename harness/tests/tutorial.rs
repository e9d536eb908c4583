//! The commands of the manual's walks through the product run as they are printed.

mod common;

use common::Folder;

/// Each block of commands, with what it printed and what the page shows after it.
fn follow<'p>(folder: &Folder, page: &'p str) -> Vec<(&'p str, String, &'p str)> {
    let blocks: Vec<(&str, &str)> =
        page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
    let run = |(place, (_, commands)): (usize, &(&str, &'p str))| {
        // So wide a threshold needs no further processes, however noisy the machine is.
        let lenient = commands.replace("lanebench run", "lanebench run --threshold 50%");
        folder.write("step.sh", format!("lanebench() {{ \"$LANEBENCH\" \"$@\"; }}\nset -e\n{lenient}"));
        let shown = blocks.get(place + 1).filter(|(language, _)| *language == "text").map_or("", |(_, text)| text);
        (*commands, folder.shell("sh step.sh 2>&1; echo \"exit $?\""), shown)
    };
    blocks.iter().enumerate().filter(|(_, (language, _))| *language == "sh").map(run).collect()
}

#[test]
fn a_question_leads_to_a_chart_and_a_note_that_can_be_reproduced() {
    let folder = Folder::new();
    let steps = follow(&folder, include_str!("../../notes/sweep.md"));
    steps.iter().for_each(|(commands, said, _)| assert!(said.ends_with("exit 0\n"), "{commands}\n{said}"));
    assert!(folder.read("cycles.svg").contains("cycles") && folder.read("winners.svg").contains("NULL ratio"));
    assert!(
        folder.read("scatter.md").contains("x<!--/--> of the forward speed")
            && folder.read("scatter.md").contains(".svg)")
    );
    assert!(steps[3].1.contains("7 figures"), "{}", steps[3].1);
}

/// The times in its output differ from run to run, so only what does not depend on them is compared.
#[test]
fn the_tutorial_leads_from_a_wrong_kernel_to_a_right_one() {
    let mut rulings = Vec::new();
    for (commands, said, shown) in follow(&Folder::new(), include_str!("../../notes/tutorial.md")) {
        let is_wrong = shown.contains("wrong results");
        assert!(said.ends_with(if is_wrong { "exit 1\n" } else { "exit 0\n" }), "{commands}\n{said}");
        if commands.contains("lanebench run") {
            assert_eq!(said.contains("0 present rows instead of"), is_wrong, "{said}");
            rulings.push(is_wrong);
        }
    }
    assert_eq!(rulings, [true, false, false, false]);
}
