//! Which commits were made in a worktree, by its own reflog, and where they were pushed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::LocalHost;
use super::entry::Entry;
use crate::OwnWork;

/// Each is one more question to GitHub.
const MOST_BRANCHES: usize = 5;
/// A PR's head is among the last commits that were made for it.
const MOST_COMMITS: usize = 30;

/// One move of a worktree's HEAD.
struct Move<'a> {
    to: &'a str,
    /// The reflog's message, such as `commit (amend): Fix totals`. git does not translate it.
    message: &'a str,
}

impl LocalHost {
    /// Takes each remote branch's tip and name. Returns the work of each entry, by its admin directory.
    pub(super) async fn own_work(
        &self,
        common_dir: &Path,
        entries: &[Entry],
        remote_branches: &[(&str, &str)],
    ) -> HashMap<PathBuf, OwnWork> {
        if entries.is_empty() {
            return HashMap::new();
        }
        let head_of = |entry: &Entry| {
            if entry.is_main() {
                "main-worktree/HEAD".to_owned()
            } else {
                format!("worktrees/{}/HEAD", entry.admin_dir.file_name().unwrap_or_default().display())
            }
        };
        let heads: String = entries.iter().map(|entry| head_of(entry) + "\n").collect();
        let log = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--ignore-missing",
            "--format=%gD %H %gs",
            "--stdin",
            "--",
        ];
        // Without reflogs, a worktree's PR is still found by its branch's name.
        let log = self.git.at(common_dir, log).input(heads).text().await.unwrap_or_default();
        let mut moves = HashMap::<&str, Vec<Move<'_>>>::new();
        for line in log.lines() {
            let mut fields = line.splitn(3, ' ');
            if let (Some((head, _)), Some(to)) =
                (fields.next().and_then(|selector| selector.split_once("@{")), fields.next())
            {
                moves.entry(head).or_default().push(Move { to, message: fields.next().unwrap_or_default() });
            }
        }
        let work_of = |entry: &Entry| {
            let head = entry.listed.head.as_deref()?;
            let moves = moves.get(head_of(entry).as_str())?;
            let commits = moves.iter().filter(|step| step.makes_commit()).take(MOST_COMMITS);
            let commits = commits.map(|step| step.to.to_owned()).collect();
            // A branch that was pushed under its own name needs no other lead to its PR.
            let is_namesake =
                |(tip, name): &(&str, &str)| *tip == head && Some(*name) == entry.listed.branch.as_deref();
            let has_name = remote_branches.iter().any(is_namesake);
            let made = if entry.is_main() || has_name { Vec::new() } else { made_lately(moves, head) };
            let mut pushed = Vec::new();
            for commit in &made {
                let at_commit = remote_branches.iter().filter(|(tip, name)| tip == commit && *name != "HEAD");
                pushed.extend(at_commit.map(|(tip, name)| (name.to_string(), tip.to_string())));
            }
            pushed.truncate(MOST_BRANCHES);
            Some((entry.admin_dir.clone(), OwnWork { made_head: made.contains(&head), pushed, commits }))
        };
        entries.iter().filter_map(work_of).collect()
    }
}

/// Returns the commits of the present piece of work, the newest first: those that were made since HEAD
/// last jumped elsewhere. A look at another commit and back does not end it.
fn made_lately<'a>(newest_first: &[Move<'a>], head: &str) -> Vec<&'a str> {
    let start = newest_first.iter().position(|step| step.to == head && step.makes_commit()).unwrap_or(0);
    let mut made = Vec::new();
    for (index, step) in newest_first.iter().enumerate().skip(start) {
        let from = newest_first.get(index + 1).map(|earlier| earlier.to);
        if step.makes_commit() {
            made.push(step.to);
        } else if from != Some(step.to) && matches!(step.action(), "checkout" | "reset") {
            break;
        }
    }
    made
}

impl Move<'_> {
    fn action(&self) -> &str {
        self.message.split(':').next().unwrap_or_default()
    }

    fn makes_commit(&self) -> bool {
        let action = self.action();
        if self.message.to_ascii_lowercase().ends_with(": fast-forward") {
            return false;
        }
        let is_rebase_step = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(merge)", "(continue)"]
            .iter()
            .any(|step| action.ends_with(step));
        is_rebase_step
            || action.starts_with("commit")
            || matches!(action, "cherry-pick" | "revert" | "am")
            || self.message.contains(": Merge made by")
    }
}
