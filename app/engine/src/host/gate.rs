//! What stands between a teammate's machine and the server. It lets through only operations on the
//! repositories that its owner named, on its owner's terms. A path in a request is only ever a name for
//! something that this host reported.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use crewdeck_model::history::{Entry, Kind};
use crewdeck_model::path::HostPath;

use super::{
    Host, Identity, Listing, LocalHost, Location, Machine, Reading, Reply, Request, Terms, host_path,
    local_path,
};
use crate::transcript::Facts;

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
    /// The transcripts that were reported, each with what its agent calls the session.
    reported: HashMap<HostPath, Option<String>>,
    /// The others, each with its size when it was last looked at.
    withheld: HashMap<HostPath, u64>,
}

impl Gate {
    /// `Err` says why one of the repositories cannot be read.
    pub async fn new(local: LocalHost, repos: Vec<HostPath>, terms: Terms) -> Result<Self, String> {
        let mut common_dirs = Vec::new();
        for repo in &repos {
            let common_dir =
                local.common_dir(&local_path(repo)).await.map_err(|cause| format!("{repo} {cause}."))?;
            common_dirs.push(host_path(&common_dir));
        }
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
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_named(&self, common_dir: &HostPath) -> bool {
        self.common_dirs.contains(common_dir)
    }

    fn check(&self, request: &Request) -> Result<(), String> {
        let Terms { allows_reclaims, allows_runs, .. } = self.terms;
        match request {
            Request::Reclaim(_)
            | Request::FreeBuildOutput(_)
            | Request::Unlock(_)
            | Request::Forget(_)
            | Request::Restore(_)
            | Request::Discard(_)
                if !allows_reclaims =>
            {
                return Err("The host does not allow changes to its worktrees. Its owner can start it with --allow-reclaim.".into());
            }
            Request::AddWorktree(_) | Request::Wake(_) | Request::StartRun(_) if !allows_runs => {
                return Err(
                    "The host does not allow starting agents. Its owner can start it with --allow-runs."
                        .into(),
                );
            }
            _ => {}
        }
        let is_ours = |worktree: &Identity| self.is_named(&worktree.common_dir);
        let was_reported = |path: &HostPath| self.known().reported.contains_key(path);
        let is_session = |own_id: &String| self.known().reported.values().flatten().any(|id| id == own_id);
        let is_known = match request {
            Request::Describe(()) | Request::Transcripts(_) | Request::Agents(()) => true,
            // These name only what the host itself wrote down, under an id that is no path.
            Request::Restore(_) | Request::Recover(_) | Request::Discard(_) => true,
            Request::RunStatus(_) | Request::StopRun(_) | Request::DropRun(_) => true,
            Request::Resolve(_) | Request::Spool(_) => false,
            Request::Scan(paths) => paths.iter().all(|path| self.repos.contains(path) || self.is_named(path)),
            Request::Inspect(subject) => is_ours(&subject.identity),
            Request::Reclaim(order) | Request::FreeBuildOutput(order) => is_ours(&order.subject.identity),
            Request::Unlock(worktree) | Request::Forget((_, worktree)) => is_ours(worktree),
            Request::Probe(paths) => paths.iter().all(was_reported),
            // It is answered as gone, and not read: its worktree may have been reclaimed since it was reported.
            Request::Read(_) => true,
            Request::Workspace(path) => self.known().checkouts.get(path) == Some(&true),
            Request::TryMerge((common_dir, _)) => self.is_named(common_dir),
            Request::AddWorktree(new) => self.is_named(&new.common_dir),
            Request::Wake(order) => is_session(&order.own_id),
            Request::StartRun(order) => {
                (!order.resumes || order.own_id.iter().all(is_session)) && is_ours(&order.worktree)
            }
        };
        is_known.then_some(()).ok_or("The host never reported that, so it refuses to touch it.".into())
    }

    async fn filter(&self, mut reply: Reply) -> Result<Reply, String> {
        let is_private = !self.terms.shares_words;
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
            Reply::Transcripts(listing) => self.filter_listing(listing).await?,
            Reply::Probe(all) if is_private => {
                for probe in all.iter_mut().flatten().map(|found| &mut found.probe) {
                    withhold(probe.first.as_mut_slice(), &mut probe.facts);
                }
            }
            Reply::Read(Reading::Batch(batch, location)) => {
                // A session can move on to a repository that its owner did not name.
                let has_left = match location {
                    Some(now) if now.checkout.is_some() => !self.admits(now).await,
                    _ => false,
                };
                if has_left {
                    (*location, batch.facts) =
                        (None, Facts { digests: batch.facts.digests.clone(), ..Facts::default() });
                }
                if is_private || has_left {
                    withhold(&mut batch.entries, &mut batch.facts);
                }
            }
            Reply::Agents(live) => {
                for agent in std::mem::take(&mut live.agents) {
                    live.agents.extend(self.admits(&agent.location).await.then_some(agent));
                }
            }
            Reply::RunStatus(status) if is_private => {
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

    async fn filter_listing(&self, listing: &mut Listing) -> Result<(), String> {
        let local: &dyn Host = &self.local;
        let unseen = Vec::from_iter(listing.files.iter().filter(|file| {
            let known = self.known();
            !known.reported.contains_key(&file.path) && known.withheld.get(&file.path) != Some(&file.bytes)
        }));
        for file in unseen {
            let found = local
                .probe(vec![file.path.clone()])
                .await
                .map_err(|error| error.to_string())?
                .pop()
                .flatten();
            let mut admitted = None;
            if let Some(found) = found
                && let Some(now) = &found.location
            {
                // One that began elsewhere holds words from there.
                let began = found.probe.first_cwd.as_ref().and_then(|cwd| super::locate(cwd.as_ref()));
                let began = began.filter(|began| began.checkout.is_some()).unwrap_or(now.clone());
                admitted = (self.admits(now).await && self.admits(&began).await)
                    .then(|| file.own_id(&found.probe.facts));
            }
            match admitted {
                Some(own_id) => drop(self.known().reported.insert(file.path.clone(), own_id)),
                None => drop(self.known().withheld.insert(file.path.clone(), file.bytes)),
            }
        }
        let known = self.known();
        listing.files.retain(|file| known.reported.contains_key(&file.path));
        let ids: HashSet<_> = known.reported.values().flatten().collect();
        listing.names.retain(|id, _| self.terms.shares_words && ids.contains(id));
        Ok(())
    }
}

#[async_trait]
impl Host for Gate {
    async fn call(&self, request: Request) -> Result<Reply, String> {
        self.check(&request)?;
        if matches!(&request, Request::Read((path, _)) if !self.known().reported.contains_key(path)) {
            return Ok(Reply::Read(Reading::Gone));
        }
        self.filter(self.local.call(request).await?).await
    }
}

/// Leaves only when each entry was written, which tells when a person last wrote.
fn withhold(entries: &mut [Entry], facts: &mut Facts) {
    (facts.name, facts.title) = (None, None);
    for entry in entries {
        let is_a_persons = entry.kind == Kind::User && crewdeck_model::agent::run_of(&entry.text).is_none();
        entry.kind = if is_a_persons { Kind::User } else { Kind::Assistant };
        (entry.text, entry.tool, entry.kept) = (String::new(), None, Vec::new());
    }
}
