//! What stands between a teammate's machine and the server. It lets through only operations on the
//! repositories that its owner named, on its owner's terms. A path in a request is only ever a name for
//! something that this host reported.

mod transcripts;

use std::collections::HashMap;

use async_trait::async_trait;
use crewdeck_model::limits::RULE_ENTRIES;
use crewdeck_model::path::HostPath;
use crewdeck_system::{host_path, local_path};
use parking_lot::{Mutex, MutexGuard};

use self::transcripts::Reported;
use super::{Host, Identity, LocalHost, Location, Machine, Reply, Request, Terms};
use crate::{HostError, Result};

pub struct Gate {
    local: LocalHost,
    terms: Terms,
    repos: Vec<HostPath>,
    common_dirs: Vec<HostPath>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// Whether each checkout belongs to a named repository.
    checkouts: HashMap<HostPath, bool>,
    reported: HashMap<HostPath, Reported>,
    /// The other transcripts, each with its size when it was last looked at.
    withheld: HashMap<HostPath, u64>,
}

impl Gate {
    /// A repository that cannot be read is left out, unless none can be.
    pub async fn new(local: LocalHost, named: Vec<HostPath>, terms: Terms) -> Result<Self> {
        if named.len() > RULE_ENTRIES {
            return Err(HostError::Refused(format!(
                "A host can report {RULE_ENTRIES} repositories. Name fewer."
            )));
        }
        let mut repos = Vec::new();
        let mut common_dirs = Vec::new();
        let mut problems = Vec::new();
        for repo in named {
            match local.common_dir(&local_path(&repo)).await {
                Ok(common_dir) => {
                    common_dirs.push(host_path(&common_dir));
                    repos.push(repo);
                }
                Err(cause) => problems.push(format!("{repo} {cause}.")),
            }
        }
        if repos.is_empty() {
            return Err(HostError::Refused(problems.join(" ")));
        }
        problems.iter().for_each(|problem| tracing::warn!("{problem} It is left out until the next start."));
        Ok(Self { local: local.on_terms(terms), terms, repos, common_dirs, known: Mutex::default() })
    }

    /// Whether a session there is any of the server's business.
    pub async fn admits(&self, location: &Location) -> bool {
        let Some(checkout) = &location.checkout else { return false };
        if let Some(is_named) = self.known().checkouts.get(checkout) {
            return *is_named;
        }
        let Ok(common_dir) = self.local.common_dir(&local_path(checkout)).await else { return false };
        let is_named = self.is_named(&host_path(&common_dir));
        self.known().checkouts.insert(checkout.clone(), is_named);
        is_named
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    fn is_named(&self, common_dir: &HostPath) -> bool {
        self.common_dirs.contains(common_dir)
    }

    fn check(&self, request: &Request) -> Result<()> {
        let Terms { allows_reclaims, allows_runs, .. } = self.terms;
        match request {
            Request::Reclaim(_)
            | Request::FreeBuildOutput(_)
            | Request::Unlock(_)
            | Request::Forget(_)
            | Request::Restore(_)
            | Request::Free(_)
            | Request::Discard(_)
                if !allows_reclaims =>
            {
                return Err(HostError::ReclaimsNotAllowed);
            }
            Request::AddWorktree(_)
            | Request::TakeBackWorktree(_)
            | Request::Wake(_)
            | Request::StartRun(_)
                if !allows_runs =>
            {
                return Err(HostError::RunsNotAllowed);
            }
            Request::Changes(_) if !self.terms.shares_words => return Err(HostError::SharingNotAllowed),
            Request::ReadWork(_) if !self.terms.shares_evidence => return Err(HostError::EvidenceNotShared),
            _ => {}
        }
        let is_ours = |worktree: &Identity| self.is_named(&worktree.common_dir);
        let was_reported = |path: &HostPath| self.known().reported.contains_key(path);
        let is_session =
            |own_id: &String| self.known().reported.values().any(|file| file.own_id.as_ref() == Some(own_id));
        let is_known = match request {
            Request::Describe(()) | Request::Transcripts(_) | Request::Agents(()) | Request::Reclaims(()) => {
                true
            }
            // These name only what the host itself wrote down, under an id that is no path.
            Request::Recover(_) | Request::Discard(_) | Request::TakeBackWorktree(_) => true,
            Request::RunStatus(_) | Request::StopRun(_) | Request::DropRun(_) => true,
            Request::Restore(operation) | Request::Free(operation) => {
                self.local.repo_of(operation).is_none_or(|repo| self.is_named(&repo))
            }
            Request::Resolve(_) | Request::Spool(_) => false,
            Request::Scan((paths, _)) => {
                paths.iter().all(|path| self.repos.contains(path) || self.is_named(path))
            }
            Request::Inspect(subject) => is_ours(&subject.identity),
            Request::Reclaim(order) | Request::FreeBuildOutput(order) | Request::Forget(order) => {
                is_ours(&order.subject.identity)
            }
            Request::Unlock(worktree) => is_ours(worktree),
            Request::Changes(order) => is_ours(&order.worktree),
            Request::Probe(paths) => paths.iter().all(was_reported),
            // It is answered as gone, and not read: its worktree may have been reclaimed since it was reported.
            Request::Read(_) | Request::ReadWork(_) => true,
            Request::Workspace(path) => self.known().checkouts.get(path) == Some(&true),
            Request::TryMerge((common_dir, _)) => self.is_named(common_dir),
            Request::AddWorktree(new) => self.is_named(&new.common_dir),
            Request::Wake(order) => is_session(&order.own_id),
            Request::StartRun(order) => {
                (!order.resumes || order.own_id.iter().all(is_session)) && is_ours(&order.worktree)
            }
        };
        if is_known { Ok(()) } else { Err(HostError::NotReported) }
    }

    async fn filter(&self, mut reply: Reply) -> Result<Reply> {
        match &mut reply {
            Reply::Describe(Machine { repos, .. }) => repos.clone_from(&self.repos),
            Reply::Scan(scans) => {
                let worktrees = scans
                    .iter()
                    .flatten()
                    .flat_map(|scan| &scan.worktrees)
                    .filter(|worktree| worktree.exists);
                // A path can pass from one repository to another.
                self.known().checkouts = worktrees.map(|worktree| (worktree.path.clone(), true)).collect();
            }
            Reply::Reclaims(reclaims) => {
                reclaims.retain(|reclaim| self.is_named(&reclaim.identity.common_dir))
            }
            Reply::Transcripts(listing) => self.filter_listing(listing).await?,
            Reply::Agents(live) => {
                for agent in std::mem::take(&mut live.agents) {
                    live.agents.extend(self.admits(&agent.location).await.then_some(agent));
                }
            }
            Reply::RunStatus(status) if !self.terms.shares_words => {
                if let Some(end) = &mut status.end {
                    end.denied.fill("a tool call".into());
                    end.error = end
                        .error
                        .take()
                        .map(|_| "It failed; its transcript on the host has the cause.".into());
                }
            }
            _ => {}
        }
        Ok(reply)
    }
}

#[async_trait]
impl Host for Gate {
    async fn call(&self, request: Request) -> Result<Reply> {
        self.check(&request)?;
        match request {
            Request::Probe(paths) => self.probe(paths).await.map(Reply::Probe),
            Request::Read((path, cursor)) => self.read(path, *cursor).await.map(Reply::Read),
            Request::ReadWork(order) => self.read_work(*order).await.map(Reply::ReadWork),
            request => self.filter(self.local.call(request).await?).await,
        }
    }
}
