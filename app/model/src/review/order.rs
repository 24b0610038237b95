//! The order in which to merge the PRs that are ready.

use std::collections::{BTreeMap, HashMap};

use crate::pr::Details;
use crate::repo::is_long_lived;

/// With a file that every PR touches, all pairs would be too many to show or to try.
const OVERLAPS_NAMED: usize = 3;

/// An open PR. Others are named by their index in the same list.
#[derive(Debug, Clone)]
pub struct Open<'a> {
    pub repo: String,
    pub branch: &'a str,
    pub base: &'a str,
    pub is_ready: bool,
    /// The PR's details, if they were read at its present head.
    pub details: Option<&'a Details>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MergeStep {
    pub pr: usize,
    /// The open PR whose branch is its base.
    pub stacked_on: Option<usize>,
    /// Another is stacked on it.
    pub carries: bool,
    /// A PR below it in its stack is not ready.
    pub is_blocked: bool,
    /// It and the PRs beside it have all their files known, so no overlap means none.
    pub is_certain: bool,
    pub overlaps: Vec<Overlap>,
    pub overlaps_more: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Overlap {
    pub other: usize,
    pub files: Vec<String>,
}

/// Stacks from the bottom up, then those that touch nothing else, then the rest with the smallest
/// first. Ties keep the list's order.
pub fn merge_order(open: &[Open<'_>]) -> Vec<MergeStep> {
    // A PR from `main` into `production` carries no stack.
    let by_branch: HashMap<_, _> = open
        .iter()
        .enumerate()
        .filter(|(_, pr)| pr.branch != pr.base && !is_long_lived(pr.branch))
        .map(|(index, pr)| ((&pr.repo, pr.branch), index))
        .collect();
    let parent = |index: &usize| by_branch.get(&(&open[*index].repo, open[*index].base)).copied();
    let stack_of = |index: usize| {
        let mut stack = vec![index];
        while let Some(below) = stack.last().and_then(parent).filter(|below| !stack.contains(below)) {
            stack.push(below);
        }
        stack
    };
    let stacks: BTreeMap<_, _> =
        (0..open.len()).filter(|index| open[*index].is_ready).map(|index| (index, stack_of(index))).collect();
    let root = |index: usize| stacks[&index].last().copied().unwrap_or(index);
    let target = |index: usize| (&open[index].repo, open[root(index)].base);
    let files = |index: usize| {
        open[index].details.into_iter().flat_map(|details| &details.files).map(|(path, _)| path)
    };

    let mut touching = HashMap::<_, Vec<usize>>::new();
    let mut is_known = HashMap::new();
    for &index in stacks.keys() {
        files(index).for_each(|file| touching.entry((target(index), file)).or_default().push(index));
        *is_known.entry(target(index)).or_insert(true) &=
            open[index].details.is_some_and(Details::has_every_file);
    }
    let step = |(&index, stack): (&usize, &Vec<usize>)| {
        // A file that few PRs touch says more than a changelog that all of them do.
        let mut rarest_first: Vec<_> =
            files(index).map(|file| (file, &touching[&(target(index), file)])).collect();
        rarest_first.sort_by_key(|(_, others)| others.len());
        let mut overlaps = Vec::<Overlap>::new();
        for (file, others) in rarest_first {
            let is_apart = |other: &&usize| !stack.contains(other) && !stacks[*other].contains(&index);
            for &other in others.iter().filter(is_apart).take(OVERLAPS_NAMED + 1) {
                match overlaps.iter_mut().find(|overlap| overlap.other == other) {
                    Some(overlap) => overlap.files.push(file.clone()),
                    None => overlaps.push(Overlap { other, files: vec![file.clone()] }),
                }
            }
        }
        MergeStep {
            pr: index,
            stacked_on: stack.get(1).copied(),
            carries: stacks.values().any(|other| other.get(1) == Some(&index)),
            is_blocked: stack.iter().any(|below| !open[*below].is_ready),
            is_certain: is_known[&target(index)],
            overlaps_more: overlaps.len() > OVERLAPS_NAMED,
            overlaps: overlaps.into_iter().take(OVERLAPS_NAMED).collect(),
        }
    };
    let mut steps: Vec<_> = stacks.iter().map(step).collect();
    steps.sort_by_key(|step| {
        let lines = open[step.pr]
            .details
            .map_or(u64::MAX, |details| details.size.additions.saturating_add(details.size.deletions));
        let in_stack = (root(step.pr), stacks[&step.pr].len() as u64);
        if step.is_blocked {
            (3, in_stack)
        } else if step.carries || step.stacked_on.is_some() {
            (0, in_stack)
        } else if step.overlaps.is_empty() && lines < u64::MAX {
            (1, (0, 0))
        } else {
            (2, (0, lines))
        }
    });
    steps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::Size;

    /// Each is a branch, its base, whether it is ready, and its files as letters, or `?`.
    fn order(prs: &[(&str, &str, bool, &str)]) -> Vec<String> {
        let details = |files: &str| Details {
            size: Size { additions: files.len() as u64, deletions: 0, files: files.len() as u64 },
            files: files.chars().map(|file| (file.into(), Size::default())).collect(),
            ..Details::default()
        };
        let details: Vec<_> = prs.iter().map(|pr| (pr.3 != "?").then(|| details(pr.3))).collect();
        let open = prs.iter().zip(&details).map(|(&(branch, base, is_ready, _), details)| Open {
            repo: "shop".into(),
            branch,
            base,
            is_ready,
            details: details.as_ref(),
        });
        let words = |step: MergeStep| {
            let overlaps: String = step
                .overlaps
                .iter()
                .map(|overlap| format!(" {}:{}", prs[overlap.other].0, overlap.files.concat()))
                .collect();
            let marks =
                [(step.overlaps_more, " more"), (step.is_blocked, " blocked"), (!step.is_certain, " unsure")];
            format!(
                "{}{overlaps}{}",
                prs[step.pr].0,
                marks.iter().filter(|mark| mark.0).map(|mark| mark.1).collect::<String>()
            )
        };
        merge_order(&open.into_iter().collect::<Vec<_>>()).into_iter().map(words).collect()
    }

    #[test]
    fn stacks_go_first_then_the_untouched_then_the_smallest() {
        let prs = [
            ("big", "main", true, "abc"),
            ("waits", "draft", true, "w"),
            ("top", "bottom", true, "s"),
            ("small", "main", true, "ab"),
            ("alone", "main", true, "z"),
            ("backport", "v1", true, "a"),
            ("bottom", "main", true, "s"),
            ("draft", "main", false, "z"),
            ("main", "production", false, "m"),
        ];
        assert_eq!(
            order(&prs),
            ["bottom", "top", "alone", "backport", "small big:ab", "big small:ab", "waits blocked"]
        );
    }

    #[test]
    fn unknown_files_a_crowd_and_a_cycle_are_said_or_survived() {
        assert_eq!(order(&[("a", "main", true, "?"), ("b", "main", true, "x")]), ["b unsure", "a unsure"]);
        assert_eq!(
            order(&["a", "b", "c", "d", "e"].map(|name| (name, "main", true, "x")))[0],
            "a b:x c:x d:x more"
        );
        let crowd = [("a", "x"), ("b", "x"), ("c", "x"), ("d", "xp"), ("e", "xp")]
            .map(|(name, files)| (name, "main", true, files));
        assert_eq!(order(&crowd)[3], "d e:px a:x b:x more");
        assert_eq!(order(&[("a", "b", true, "x"), ("b", "a", true, "x")]).len(), 2);
    }
}
