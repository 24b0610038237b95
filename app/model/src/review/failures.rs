//! One check that fails on many PRs is one piece of news.

use std::collections::BTreeMap;

use crate::pr::{ChecksState, PrRef, PullRequest};

#[derive(Debug, Clone, PartialEq)]
pub struct SharedFailure {
    pub check: String,
    /// The base branch, when it fails there too.
    pub broken_base: Option<String>,
    /// All of one repository, and never none.
    pub prs: Vec<PrRef>,
}

/// Broken bases first, then the most widespread.
pub fn shared_failures<'a>(prs: impl IntoIterator<Item = &'a PullRequest>) -> Vec<SharedFailure> {
    let mut by_check = BTreeMap::<_, Vec<PrRef>>::new();
    for pr in prs {
        let Some(status) = pr.current().filter(|status| status.checks.state == ChecksState::Failing) else {
            continue;
        };
        for check in &status.checks.failing {
            let base = status.checks.on_base.contains(check).then_some(&status.base);
            by_check.entry((pr.reference.repo.key(), check, base)).or_default().push(pr.reference.clone());
        }
    }
    let mut failures = Vec::new();
    for ((_, check, base), mut prs) in
        by_check.into_iter().filter(|((.., base), prs)| base.is_some() || prs.len() > 1)
    {
        prs.sort_by_key(|pr| pr.number);
        failures.push(SharedFailure { check: check.clone(), broken_base: base.cloned(), prs });
    }
    failures.sort_by_key(|failure| (failure.broken_base.is_none(), std::cmp::Reverse(failure.prs.len())));
    failures
}
