//! The cache and its diffs, against real git.

#![allow(clippy::unwrap_used)]

mod cache;
mod counts;
mod since;

use std::path::PathBuf;
use std::sync::Arc;

use crewdeck_code::{CACHE_BYTES, Cache, Push, Repo, Source};
use crewdeck_model::repo::RepoRef;
use crewdeck_standin::git::Checkout;
use crewdeck_system::Environment;

/// A clone, and a cache that takes its commits from there.
struct Rig {
    root: PathBuf,
    clone: Checkout,
    cache: Arc<Cache>,
    _folder: tempfile::TempDir,
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().to_owned();
        let clone = Checkout::init(&root.join("my shop"), None).unwrap();
        Self { cache: cache_in(&root, CACHE_BYTES), root, clone, _folder: folder }
    }

    async fn repo(&self) -> Repo {
        self.cache.open(source("shop", self.clone.path.join(".git"))).await.unwrap()
    }

    fn git(&self, args: &str) -> String {
        self.clone.git(args.split(' ')).unwrap()
    }

    fn commit(&self) {
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message=Work");
    }

    /// Returns the checked-out commit as a PR into `main`.
    fn push(&self) -> Push {
        Push {
            head: self.git("rev-parse HEAD"),
            base_branch: "main".into(),
            base_head: Some(self.git("rev-parse main")),
        }
    }
}

fn cache_in(root: &std::path::Path, limit: u64) -> Arc<Cache> {
    Cache::new(root.join("cache"), Environment::isolated(root).with("GIT_ALLOW_PROTOCOL", "file:http"), limit)
}

fn source(name: &str, clone: PathBuf) -> Source {
    let repo = RepoRef::new("github.com", "acme", name).unwrap();
    Source { repo, clones: vec![clone], github: Err("There is no token.".into()) }
}
