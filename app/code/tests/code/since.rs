//! Between two pushes, a reviewer sees only what the author changed.

use std::collections::BTreeSet;
use std::fs;

use crewdeck_model::diff::parse_lines;
use fastrand::Rng;

use super::*;

const FILES: usize = 4;
const SECTIONS: usize = 8;

/// Returns each changed line with its sign, and the files that conflicted.
async fn since(rig: &Rig, earlier: &Push) -> (BTreeSet<String>, Vec<String>) {
    let repo = rig.repo().await;
    let diff = repo.since(earlier, &rig.push()).await.unwrap();
    let mut changed = BTreeSet::new();
    for file in &diff.files {
        let lines = parse_lines(&repo.patch(file, 0, false).await.unwrap());
        assert!(!lines.is_empty(), "{} is listed with no change", file.path);
        changed.extend(
            lines.iter().map(|line| format!("{}{}", if line.new.is_some() { '+' } else { '-' }, line.text)),
        );
    }
    (changed, diff.conflicts.clone())
}

/// Every line of every file is unique. Sections alternate between the author and the base, so their edits never conflict.
fn write_files(rig: &Rig) {
    for file in 0..FILES {
        let section = |section| {
            let owner = ["author", "base"][section % 2];
            let lines = ["fixed", "fixed", owner, owner].into_iter().enumerate();
            lines.map(move |(line, word)| format!("{word} {file} {section} {line}\n"))
        };
        rig.clone
            .write(&format!("src/{file}.txt"), (0..SECTIONS).flat_map(section).collect::<String>())
            .unwrap();
    }
    rig.commit();
}

/// Replaces, removes or adds to one of the owner's lines, or adds a file.
fn edit(rig: &Rig, owner: &str, rng: &mut Rng) {
    let fresh = format!("{owner} new {}\n", rng.u64(..));
    let files = rig.git("ls-files src");
    let path = rng.choice(files.lines().collect::<Vec<_>>()).unwrap();
    let text = fs::read_to_string(rig.clone.path.join(path)).unwrap();
    let own: Vec<_> = text.split_inclusive('\n').filter(|line| line.starts_with(owner)).collect();
    match (rng.choice(own), rng.u8(..4)) {
        (None, _) | (_, 0) => rig.clone.write(&format!("{owner}/{}", rng.u64(..)), fresh),
        (Some(line), 1) => rig.clone.write(path, text.replace(line, "")),
        (Some(line), 2) => rig.clone.write(path, text.replace(line, &fresh)),
        (Some(line), _) => rig.clone.write(path, text.replace(line, &format!("{line}{fresh}"))),
    }
    .unwrap();
}

fn authors_lines(rig: &Rig) -> BTreeSet<String> {
    rig.git("grep -h ^author HEAD").lines().map(str::to_owned).collect()
}

#[tokio::test]
async fn after_random_edits_rebases_and_merges_it_holds_just_the_authors_changes() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let rig = Rig::new();
        write_files(&rig);
        rig.git("switch --quiet -c work");
        let mut pushes = Vec::new();
        for _ in 0..5 {
            rig.git("switch --quiet main");
            for _ in 0..rng.u8(..4) {
                edit(&rig, "base", &mut rng);
            }
            if rng.u8(..3) == 0 {
                let file = rng
                    .choice(rig.git("ls-files src").lines().map(str::to_owned).collect::<Vec<_>>())
                    .unwrap();
                rig.git(&format!("mv {file} src/{}.txt", rng.u64(..)));
            }
            rig.commit();
            rig.git("switch --quiet work");
            match rng.u8(..4) {
                0 => rig.git("rebase --quiet main"),
                1 => rig.git("merge --quiet --no-edit main"),
                2 => rig.git(&format!("reset --quiet --soft {}", rig.git("merge-base main work"))),
                _ => String::new(),
            };
            for _ in 0..rng.u8(..3) {
                edit(&rig, "author", &mut rng);
            }
            rig.commit();

            let now = authors_lines(&rig);
            pushes.push((rig.push(), now.clone()));
            let (earlier, then) = &pushes[rng.usize(..pushes.len().max(2) - 1)];
            let added = now.difference(then).map(|line| format!("+{line}"));
            let expected = added.chain(then.difference(&now).map(|line| format!("-{line}"))).collect();
            assert_eq!(since(&rig, earlier).await, (expected, Vec::new()), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn a_resolved_conflict_shows_as_one() {
    let rig = Rig::new();
    rig.clone.commit("a.txt", "first\n").unwrap();
    rig.git("switch --quiet -c work");
    rig.clone.commit("a.txt", "author\n").unwrap();
    let earlier = rig.push();
    rig.git("switch --quiet main");
    rig.clone.commit("a.txt", "base\n").unwrap();
    rig.git("switch --quiet -C work");
    rig.clone.commit("a.txt", "both\n").unwrap();

    let (changed, conflicts) = since(&rig, &earlier).await;
    assert_eq!(conflicts, ["a.txt"]);
    let marker = format!("->>>>>>> before-{}", &earlier.head[..7]);
    assert!(["-author", "-base", "+both", &marker].iter().all(|line| changed.contains(*line)), "{changed:?}");
}

#[tokio::test]
async fn a_stacked_pr_is_compared_with_its_own_base_also_after_that_is_squashed() {
    let rig = Rig::new();
    rig.git("switch --quiet -c lower");
    let lower = rig.clone.commit("lower.txt", "lower\n").unwrap();
    rig.git("switch --quiet -c upper");
    rig.clone.commit("upper.txt", "upper\n").unwrap();
    let stacked = Push { base_branch: "lower".into(), base_head: Some(lower), ..rig.push() };
    let whole = rig.repo().await.diff(&stacked).await.unwrap();
    assert_eq!(whole.files.iter().map(|file| &file.path).collect::<Vec<_>>(), ["upper.txt"]);

    rig.git("switch --quiet main");
    rig.clone.commit("lower.txt", "lower, as it was merged\n").unwrap();
    rig.git("rebase --quiet --onto main lower upper");
    assert_eq!(since(&rig, &stacked).await, (BTreeSet::new(), Vec::new()));
}
