//! Prints what each of a repository's last commits does to its tests, for judging the rules on real code.
//!
//! Usage: cargo run -p crewdeck-code --example test-changes -- REPOSITORY COMMITS

use std::error::Error;
use std::process::Command;

use crewdeck_code::test_changes::{WholeFile, bears_on_tests, find};
use crewdeck_model::diff::{decode, parse_files, parse_lines, short};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, repository, commits] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("Name a repository and a number of commits.".into());
    };
    let git = |args: &[&str]| {
        Command::new("git").args(["-C", repository]).args(args).output().map(|output| output.stdout)
    };
    for commit in decode(&git(&["rev-list", "--no-merges", "-n", commits, "HEAD"])?).lines() {
        let parent = format!("{commit}^");
        let mut files = Vec::new();
        for file in parse_files(&git(&["diff-tree", "-r", "--raw", "-M", "-z", &parent, commit])?) {
            if bears_on_tests(&file.path) && !file.is_generated {
                let patch =
                    git(&["diff", "-M", "-U1000000", &parent, commit, "--", file.path_before(), &file.path])?;
                let lines = parse_lines(&decode(&patch));
                files.push(WholeFile { path_before: file.path_before().into(), path: file.path, lines });
            }
        }
        for change in find(&files) {
            println!("{} {} {}:{} {}", short(commit), change.kind, change.path, change.line, change.text);
        }
    }
    Ok(())
}
