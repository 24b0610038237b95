//! Which of the PRs that carry a branch's name belong to a worktree.

use super::{PrRef, PrState};
use crate::Time;
use crate::repo::RepoRef;

/// A PR as a search by branch name lists it.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub node_id: String,
    pub reference: PrRef,
    pub state: PrState,
    pub created_at: Time,
    pub finished_at: Option<Time>,
    pub branch: String,
    pub head: String,
    /// `None` once a fork is deleted.
    pub head_repo: Option<RepoRef>,
    pub from_default_branch: bool,
    pub author: Option<String>,
}

/// The worktree whose PRs are wanted.
#[derive(Debug, Clone, Copy)]
pub struct Checkout<'a> {
    pub head: &'a str,
    pub made_at: Time,
    /// The repositories that it can push to.
    pub remotes: &'a [RepoRef],
}

impl Checkout<'_> {
    /// Its PRs, the one that should be current last: open beats finished, then newer beats older.
    pub fn own<'c>(&self, candidates: impl IntoIterator<Item = &'c Candidate>) -> Vec<&'c Candidate> {
        let mut own: Vec<_> = candidates.into_iter().filter(|pr| self.owns(pr)).collect();
        own.sort_by_key(|pr| (pr.state == PrState::Open, pr.created_at, pr.reference.number, &pr.node_id));
        own.dedup_by_key(|pr| &pr.node_id);
        own
    }

    fn owns(&self, pr: &Candidate) -> bool {
        let same_head = pr.head == self.head;
        // Any fork can have a branch of this name.
        let ours = match &pr.head_repo {
            Some(repo) => self.remotes.iter().any(|remote| remote.key() == repo.key()),
            None => same_head,
        };
        // Branch names get reused. GitHub's times are whole seconds.
        let finished_since = pr.finished_at.is_some_and(|at| at.timestamp() >= self.made_at.timestamp());
        ours && (pr.state == PrState::Open || !pr.from_default_branch && (same_head || finished_since))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::sample::at;

    fn repo(owner: &str) -> RepoRef {
        RepoRef::new("github.com", owner, "shop").unwrap()
    }

    fn open(number: u32) -> Candidate {
        Candidate {
            node_id: format!("PR_{number}"),
            reference: PrRef { repo: repo("acme"), number },
            state: PrState::Open,
            created_at: at(number.into()),
            finished_at: None,
            branch: "fix".into(),
            head: "elsewhere".into(),
            head_repo: Some(repo("ACME")),
            from_default_branch: false,
            author: None,
        }
    }

    fn merged(number: u32, minute: i64) -> Candidate {
        Candidate { state: PrState::Merged, finished_at: Some(at(minute)), ..open(number) }
    }

    fn own(candidates: &[Candidate]) -> Vec<u32> {
        let checkout = Checkout { head: "here", made_at: at(100), remotes: &[repo("acme"), repo("dev-a")] };
        checkout.own(candidates).iter().map(|pr| pr.reference.number).collect()
    }

    #[test]
    fn a_reused_name_does_not_bring_its_old_pr() {
        assert_eq!(
            own(&[merged(1, 50), merged(2, 150), Candidate { head: "here".into(), ..merged(3, 50) }]),
            [2, 3]
        );
    }

    #[test]
    fn a_strangers_fork_is_not_ours() {
        let from = |owner: Option<&str>, number| Candidate { head_repo: owner.map(repo), ..open(number) };
        assert_eq!(own(&[from(Some("stranger"), 1), from(Some("dev-a"), 2), from(None, 3)]), [2]);
    }

    #[test]
    fn an_open_pr_is_current_over_a_newer_finished_one() {
        assert_eq!(own(&[open(1), merged(2, 150), open(1)]), [2, 1]);
    }

    #[test]
    fn a_finished_pr_from_the_default_branch_is_nobodys() {
        assert!(own(&[Candidate { from_default_branch: true, ..merged(1, 150) }]).is_empty());
    }
}
