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
    /// The commits that were made in it.
    pub made: &'a [String],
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
        // Names get reused, and anyone can check out a branch that is merged.
        ours && (pr.state == PrState::Open || !pr.from_default_branch && self.made.contains(&pr.head))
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

    fn merged(number: u32, head: &str) -> Candidate {
        Candidate { state: PrState::Merged, finished_at: Some(at(150)), head: head.into(), ..open(number) }
    }

    fn own(candidates: &[Candidate]) -> Vec<u32> {
        let checkout =
            Checkout { head: "here", made: &["made".into()], remotes: &[repo("acme"), repo("dev-a")] };
        checkout.own(candidates).iter().map(|pr| pr.reference.number).collect()
    }

    #[test]
    fn a_finished_pr_is_its_own_only_if_its_head_was_made_there() {
        assert_eq!(own(&[merged(1, "elsewhere"), merged(2, "made"), merged(3, "here")]), [2]);
    }

    #[test]
    fn a_strangers_fork_is_not_ours() {
        let from = |owner: Option<&str>, number| Candidate { head_repo: owner.map(repo), ..open(number) };
        assert_eq!(own(&[from(Some("stranger"), 1), from(Some("dev-a"), 2), from(None, 3)]), [2]);
    }

    #[test]
    fn an_open_pr_is_current_over_a_newer_finished_one() {
        assert_eq!(own(&[open(1), merged(2, "made"), open(1)]), [2, 1]);
    }

    #[test]
    fn a_finished_pr_from_the_default_branch_is_nobodys() {
        assert!(own(&[Candidate { from_default_branch: true, ..merged(1, "made") }]).is_empty());
    }
}
