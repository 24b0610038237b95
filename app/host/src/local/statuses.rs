//! `git status` for a scan. It looks at every file, so a worktree keeps its last status until a file event, or a move of
//! its HEAD, says that something has changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crewdeck_system::path_from;
use futures_util::{StreamExt, stream};
use walkdir::WalkDir;

use super::entry::Entry;
use super::file_events::{FileEvents, Watch};
use super::inspect::{STATUS, status_of};
use super::porcelain::Status;
use super::{LocalHost, blocking};
use crate::{Look, Result};

/// Each worktree is looked at once in this many scans anyway, for what has no event, such as a changed setting.
const SCANS_BETWEEN_LOOKS: usize = 15;

#[derive(Default)]
pub struct KnownStatuses {
    events: Option<FileEvents>,
    /// These are by admin directory.
    worktrees: HashMap<PathBuf, Watched>,
    looks: u64,
}

struct Watched {
    path: PathBuf,
    head: Option<String>,
    /// It is empty for one that could not be watched, which is then not tried again until its HEAD moves.
    watches: HashSet<Watch>,
    /// What `git status` printed after the watches were set, and which look that was.
    status: Option<(Vec<u8>, u64)>,
}

impl LocalHost {
    /// Returns one for each entry, which is `None` when its folder is gone.
    pub(super) async fn statuses(&self, entries: &[Entry], look: Look) -> Vec<Option<Result<Status>>> {
        let mut known = self.statuses.lock().await;
        known.forget_changed(entries);
        let mut trusted = HashMap::new();
        if look == Look::AtChanges {
            trusted = known.trusted(entries);
            for entry in entries {
                if !known.worktrees.contains_key(&entry.admin_dir) && !entry.is_gone() {
                    let listed_at = SystemTime::now();
                    let folders =
                        self.folders_to_watch(entry, known.spare_watches()).await.unwrap_or_default();
                    known.watch(entry, &folders);
                    // A folder that was made since the listing has neither a watch nor an event.
                    let has_changed = |folder: &PathBuf| {
                        folder.metadata().and_then(|folder| folder.modified()).is_ok_and(|at| at > listed_at)
                    };
                    if folders.iter().any(has_changed) {
                        known.forget_where(|admin_dir, _| admin_dir == entry.admin_dir);
                    }
                }
            }
        }
        let at_once = std::thread::available_parallelism().map_or(2, usize::from) * 2;
        let outputs: Vec<_> =
            entries.iter().map(|entry| self.status(entry, trusted.get(&entry.admin_dir))).collect();
        let outputs: Vec<_> = stream::iter(outputs).buffered(at_once).collect().await;

        let checkouts: Vec<_> = entries.iter().map(Entry::path).collect();
        let mut statuses = Vec::new();
        for (entry, output) in entries.iter().zip(outputs) {
            if !trusted.contains_key(&entry.admin_dir) {
                known.keep(entry, output.clone().and_then(Result::ok));
            }
            statuses.push(output.map(|output| Ok(status_of(entry.path(), &checkouts, &output?))));
        }
        statuses
    }

    async fn status(&self, entry: &Entry, trusted: Option<&Vec<u8>>) -> Option<Result<Vec<u8>>> {
        let status = async {
            entry.check_link()?;
            match trusted {
                Some(output) => Ok(output.clone()),
                None => Ok(self.git.at(entry.path(), STATUS).stdout().await?),
            }
        };
        if entry.is_gone() { None } else { Some(status.await) }
    }

    /// Returns every folder in which a change could show in the status, or `None` if those cannot all be watched.
    async fn folders_to_watch(&self, entry: &Entry, most: usize) -> Option<BTreeSet<PathBuf>> {
        let root = entry.path().to_owned();
        let has_events = FileEvents::covers(&root) && FileEvents::covers(&entry.admin_dir);
        // A submodule has an index and a HEAD of its own, elsewhere.
        if most == 0 || !has_events || root.join(".gitmodules").exists() {
            return None;
        }
        let listing = ["ls-files", "-z", "--cached", "--others", "--directory", "--exclude-standard"];
        let listing = self.git.at(&root, listing).stdout().await.ok()?;
        let mut folders = BTreeSet::from([entry.admin_dir.clone(), root.clone()]);
        let list = move || {
            let mut last_parent = PathBuf::new();
            for name in listing.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
                let path = path_from(name);
                let parent = path.parent().unwrap_or(Path::new(""));
                if parent != last_parent {
                    folders.extend(parent.ancestors().map(|folder| root.join(folder)));
                    last_parent = parent.to_owned();
                }
                // git names only the top of an untracked folder, and a file anywhere below makes that count.
                if name.ends_with(b"/") {
                    let below = WalkDir::new(root.join(path)).into_iter().flatten();
                    let below = below.filter(|found| found.file_type().is_dir()).take(most + 1);
                    folders.extend(below.map(walkdir::DirEntry::into_path));
                }
            }
            Ok((folders.len() <= most).then_some(folders))
        };
        blocking(list).await.ok()?
    }
}

impl KnownStatuses {
    fn forget_changed(&mut self, entries: &[Entry]) {
        let Some(ended) = self.events.as_ref().map_or(Some(Vec::new()), FileEvents::ended) else {
            *self = Self::default();
            return;
        };
        let ended: HashSet<_> = ended.into_iter().collect();
        let entries: HashMap<_, _> = entries.iter().map(|entry| (entry.admin_dir.as_path(), entry)).collect();
        self.forget_where(|admin_dir, watched| {
            let has_moved =
                |entry: &&Entry| entry.path() != watched.path || entry.listed.head != watched.head;
            !watched.watches.is_disjoint(&ended) || entries.get(admin_dir).is_some_and(has_moved)
        });
    }

    fn forget_where(&mut self, is_over: impl Fn(&Path, &Watched) -> bool) {
        for (_, watched) in self.worktrees.extract_if(|admin_dir, watched| is_over(admin_dir, watched)) {
            if let Some(events) = &self.events {
                watched.watches.into_iter().for_each(|watch| events.unwatch(watch));
            }
        }
    }

    /// Ends a scan of all repositories. It gives up the watches of worktrees that were not in it, and has the next
    /// scan look at the share that has gone longest without a look.
    pub fn end_scan(&mut self, admin_dirs: &HashSet<PathBuf>) {
        self.forget_where(|admin_dir, _| !admin_dirs.contains(admin_dir));
        let mut statuses: Vec<_> = self
            .worktrees
            .values_mut()
            .map(|watched| &mut watched.status)
            .filter(|status| status.is_some())
            .collect();
        statuses.sort_by_key(|status| status.as_ref().map(|(_, look)| *look));
        let share = statuses.len().div_ceil(SCANS_BETWEEN_LOOKS);
        statuses.into_iter().take(share).for_each(|status| *status = None);
    }

    fn trusted(&self, entries: &[Entry]) -> HashMap<PathBuf, Vec<u8>> {
        let known = |entry: &Entry| {
            let (output, _) = self.worktrees.get(&entry.admin_dir)?.status.as_ref()?;
            Some((entry.admin_dir.clone(), output.clone()))
        };
        entries.iter().filter_map(known).collect()
    }

    fn spare_watches(&self) -> usize {
        let taken = self.worktrees.values().map(|watched| watched.watches.len()).sum();
        FileEvents::most_watches().saturating_sub(taken)
    }

    fn watch(&mut self, entry: &Entry, folders: &BTreeSet<PathBuf>) {
        if self.events.is_none() && !folders.is_empty() {
            self.events = FileEvents::new();
        }
        let mut watches = HashSet::new();
        if let Some(events) = &self.events {
            let watched =
                folders.iter().try_for_each(|folder| events.watch(folder).map(|watch| watches.extend(watch)));
            if watched.is_err() {
                watches.drain().for_each(|watch| events.unwatch(watch));
            }
        }
        let watched =
            Watched { path: entry.path().to_owned(), head: entry.listed.head.clone(), watches, status: None };
        self.worktrees.insert(entry.admin_dir.clone(), watched);
    }

    fn keep(&mut self, entry: &Entry, output: Option<Vec<u8>>) {
        self.looks += 1;
        if let Some(watched) =
            self.worktrees.get_mut(&entry.admin_dir).filter(|watched| !watched.watches.is_empty())
        {
            watched.status = output.map(|output| (output, self.looks));
        }
    }
}
