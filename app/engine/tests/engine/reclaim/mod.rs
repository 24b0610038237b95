//! Reclaiming, on real repositories with a real remote.

mod aside;
mod build_output;
mod hazards;
mod ownership;
mod proof;
mod undo;
mod when;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crewdeck_engine::threads::NewThread;
use crewdeck_engine::worktrees::Listing;
use crewdeck_engine::{Error, Result};
use crewdeck_model::id::{ThreadId, WorktreeId};
use crewdeck_model::reclaim::{Action, Aside};
use crewdeck_model::worktree::WorktreeState;
use crewdeck_standin::git::Checkout;

use crate::rig::*;

/// A worker whose branch `fix` is pushed and has PR 1, which is open.
struct Scene {
    rig: Rig,
    shop: Checkout,
    /// What stands behind the GitHub URL.
    remote: Checkout,
    tree: Checkout,
    thread: ThreadId,
    id: WorktreeId,
}

impl Scene {
    async fn new() -> Self {
        Self::at("wt/fix", "fix").await
    }

    async fn at(path: &str, branch: &str) -> Self {
        let mut rig = Rig::new().await;
        let shop = rig.shop().await;
        let lead = rig.lead("Lead").await;
        let remote = Checkout { path: rig.root.join("remote.git") };
        shop.git(["clone", "--quiet", "--bare", ".", "../remote.git"]).unwrap();
        shop.git([
            "config",
            &format!("url.{}.insteadOf", remote.path.display()),
            "git@github.com:acme/shop.git",
        ])
        .unwrap();
        let tree = shop.add_worktree(&rig.root.join(path), "placeholder").unwrap();
        // No porcelain makes a branch that looks like a flag.
        tree.git(["update-ref", &format!("refs/heads/{branch}"), "HEAD"]).unwrap();
        tree.git(["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]).unwrap();
        tree.write("package.json", "{}").unwrap();
        let head = tree.commit("src/fix.rs", "fixed").unwrap();
        tree.git(["push", "--quiet", "--set-upstream", "origin", "HEAD"]).unwrap();
        rig.world().open(SHOP, branch).head = head;
        let thread = rig
            .create(NewThread {
                lead_id: Some(lead),
                worktree: tree.path.to_str().map(Into::into),
                ..titled("Worker")
            })
            .await;
        rig.refresh().await;
        let id = rig.thread(&thread).await.worktree.unwrap().id;
        Self { rig, shop, remote, tree, thread, id }
    }

    /// As a squash merge leaves things: the branch is gone from the remote, and its commits are in no other.
    fn merge(&self) {
        let branch = self.rig.world().pr(SHOP, 1).branch.clone();
        self.remote.git(["update-ref", "refs/pull/1/head", &format!("refs/heads/{branch}")]).unwrap();
        self.remote.git(["update-ref", "-d", &format!("refs/heads/{branch}")]).unwrap();
        self.rig.world().finish(SHOP, 1, "MERGED");
    }

    async fn act(&self, action: Action) -> Result<Listing> {
        self.rig.engine.act_on_worktree(&self.rig.admin, &self.id, action).await
    }

    async fn listing(&self) -> Listing {
        self.rig
            .engine
            .selected_worktrees(&self.rig.admin, std::slice::from_ref(&self.id))
            .await
            .unwrap()
            .remove(0)
    }

    /// Runs a pass, and gives the reasons that the worktree is listed with, or `["reclaimed"]`.
    async fn after_a_pass(&self) -> Vec<&'static str> {
        assert_eq!(self.rig.refresh().await.errors, NOTHING);
        let listing = self.listing().await;
        assert_eq!(self.tree.path.exists(), listing.worktree.state == WorktreeState::Present);
        match listing.worktree.state {
            WorktreeState::Present => listing
                .keep_reasons(self.rig.engine.now())
                .iter()
                .map(|reason| reason.code.as_str())
                .collect(),
            state => vec![state.as_str()],
        }
    }

    /// Neither the pass nor the button takes it, both name these reasons, and no file changes.
    async fn assert_kept(&self, reasons: &[&str]) {
        let before = files(&self.tree.path);
        assert_eq!(self.after_a_pass().await, reasons);
        assert_eq!(refusal(self.act(Action::Reclaim).await), reasons);
        assert_eq!(files(&self.tree.path), before);
    }

    async fn aside(&self) -> Aside {
        self.listing().await.worktree.aside.unwrap()
    }

    fn has_branch(&self, branch: &str) -> bool {
        self.shop.git(["show-ref", "--verify", &format!("refs/heads/{branch}")]).is_ok()
    }

    fn survives_gc(&self, commit: &str) -> bool {
        self.shop.git(["reflog", "expire", "--expire=now", "--all"]).unwrap();
        self.shop.git(["gc", "--quiet", "--prune=now"]).unwrap();
        self.shop.git(["cat-file", "-e", commit]).is_ok()
    }
}

fn refusal(outcome: Result<Listing>) -> Vec<&'static str> {
    match outcome {
        Err(Error::Kept(reasons)) => reasons.iter().map(|reason| reason.code.as_str()).collect(),
        other => panic!("not refused by the guard: {other:?}"),
    }
}

/// Every path below `root` but git's link, with its mode and its bytes or target. Large files count by size.
fn files(root: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.path() != root.join(".git"));
    let describe = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().unwrap();
        let content = match fs::read_link(entry.path()) {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if metadata.len() > 1 << 20 => metadata.len().to_be_bytes().into(),
            Err(_) => fs::read(entry.path()).unwrap_or_default(),
        };
        (entry.path().strip_prefix(root).unwrap().to_owned(), (metadata.permissions().mode(), content))
    };
    entries.map(describe).collect()
}

fn chmod(tree: &Checkout, path: &str, mode: u32) {
    fs::set_permissions(tree.path.join(path), fs::Permissions::from_mode(mode)).unwrap();
}

fn sparse_file(tree: &Checkout, file: &str, bytes: u64) {
    tree.write(file, "").unwrap();
    fs::File::options().write(true).open(tree.path.join(file)).unwrap().set_len(bytes).unwrap();
}

/// A process that never heard of Crewdeck.
fn shell_in(folder: &Path) -> tokio::process::Child {
    tokio::process::Command::new("sleep").arg("600").current_dir(folder).kill_on_drop(true).spawn().unwrap()
}
