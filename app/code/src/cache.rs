//! The folder of bare repositories. It is bounded, and all of it can be deleted at any time.

use crate::test_changes::TestChanges;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crewdeck_host::Git;
use crewdeck_model::diff::Hunk;
use crewdeck_model::repo::RepoRef;
use crewdeck_system::{Environment, private};
use walkdir::WalkDir;

use crate::memo::Memo;
use crate::{Blob, CodeError, Diff, Repo, Result, Source, file_key};

pub const CACHE_BYTES: u64 = 5_000_000_000;
const UNUSED_FOR: Duration = Duration::from_secs(90 * 24 * 3_600);
/// A repository that did not fit is not fetched again for this long, unless the cache is emptied.
const TOO_LARGE_FOR: Duration = Duration::from_secs(3_600);
/// A diff against a guessed base is made again after this long, in case GitHub is back.
const GUESSES_LAST: Duration = Duration::from_secs(60);
/// This file is written last when a repository is made. Its random content tells that repository from one that
/// was deleted, and its time says when it was last used.
const STAMP: &str = "crewdeck-stamp";

pub struct Cache {
    folder: PathBuf,
    limit: u64,
    pub(crate) git: Git,
    turns: parking_lot::Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
    too_large: parking_lot::Mutex<HashMap<PathBuf, Instant>>,
    pub(crate) diffs: Memo<Arc<Diff>>,
    pub(crate) blobs: Memo<Option<Blob>>,
    pub(crate) hunks: Memo<Arc<[Hunk]>>,
    pub(crate) test_changes: Memo<Arc<TestChanges>>,
}

impl Cache {
    pub fn new(folder: PathBuf, env: Environment, limit: u64) -> Arc<Self> {
        Arc::new(Self {
            folder,
            limit,
            git: Git::new(env),
            turns: Default::default(),
            too_large: Default::default(),
            diffs: Memo::new(64, |diff| diff.is_base_guessed.then_some(GUESSES_LAST)),
            blobs: Memo::new(4_000, |_| None),
            hunks: Memo::new(2_000, |_| None),
            test_changes: Memo::new(64, |_| None),
        })
    }

    /// Makes the repository's folder if it is not there. Nothing is fetched yet.
    pub async fn open(self: &Arc<Self>, source: Source) -> Result<Repo> {
        let folder = self.folder_of(&source.repo);
        if self.too_large.lock().get(&folder).is_some_and(|since| since.elapsed() < TOO_LARGE_FOR) {
            return Err(CodeError::TooLarge);
        }
        let stamp = folder.join(STAMP);
        let turn = self.turn_of(&folder);
        if !stamp.exists() {
            let _turn = turn.lock().await;
            if !stamp.exists() {
                self.create(&folder).await?;
            }
        }
        // Only the order of eviction depends on this.
        let _ = fs::File::open(&stamp).and_then(|file| file.set_modified(SystemTime::now()));
        Ok(Repo {
            stamp: fs::read_to_string(stamp)?,
            cache: self.clone(),
            folder,
            source: Arc::new(source),
            turn,
        })
    }

    /// Returns the size of one repository, or of them all. It grows while a fetch is under way.
    pub async fn bytes(&self, repo: Option<&RepoRef>) -> u64 {
        let folder = repo.map_or(self.folder.clone(), |repo| self.folder_of(repo));
        tokio::task::spawn_blocking(move || bytes_in(&folder)).await.unwrap_or_default()
    }

    pub async fn clear(&self) -> Result<()> {
        self.too_large.lock().clear();
        for folder in self.folders() {
            let turn = self.turn_of(&folder);
            let _turn = turn.lock().await;
            remove(&folder)?;
        }
        Ok(())
    }

    /// Removes the repositories that were used least lately until the rest fits. The caller has the turn of
    /// `in_use`, which goes only if it is too large by itself.
    pub(crate) fn make_room(&self, in_use: &Path) -> Result<()> {
        let mut total = bytes_in(in_use);
        if total > self.limit {
            remove(in_use)?;
            self.too_large.lock().insert(in_use.to_owned(), Instant::now());
            return Err(CodeError::TooLarge);
        }
        let unused_for = |folder: &Path| folder.join(STAMP).metadata().ok()?.modified().ok()?.elapsed().ok();
        let mut others: Vec<_> = self.folders().into_iter().filter(|folder| folder != in_use).collect();
        others.sort_by_cached_key(|folder| unused_for(folder));
        for folder in others {
            let bytes = bytes_in(&folder);
            let turn = self.turn_of(&folder);
            let must_go = total + bytes > self.limit || unused_for(&folder) > Some(UNUSED_FOR);
            if must_go && let Ok(_turn) = turn.try_lock() {
                remove(&folder)?;
            } else {
                total += bytes;
            }
        }
        Ok(())
    }

    async fn create(&self, folder: &Path) -> Result<()> {
        remove(folder)?;
        private::create_folder(folder)?;
        let init = ["init", "--quiet", "--bare", "--template=", "--object-format=sha1"];
        self.git.at(folder, init).stdout().await?;
        // An added or a removed file is compared with the empty blob.
        self.git.at(folder, ["hash-object", "-w", "--stdin"]).stdout().await?;
        Ok(private::replace_file(&folder.join(STAMP), format!("{:x}", fastrand::u64(..)).as_bytes())?)
    }

    fn folder_of(&self, repo: &RepoRef) -> PathBuf {
        self.folder.join(format!("{}.git", file_key(&repo.key())))
    }

    fn folders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|end| end == "git"))
            .collect()
    }

    /// Whoever writes to a repository holds this.
    fn turn_of(&self, folder: &Path) -> Arc<tokio::sync::Mutex<()>> {
        self.turns.lock().entry(folder.to_owned()).or_default().clone()
    }
}

/// The stamp goes first, so that a removal that is cut off leaves nothing that passes for a repository.
fn remove(folder: &Path) -> std::io::Result<()> {
    let _ = fs::remove_file(folder.join(STAMP));
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}

fn bytes_in(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}
