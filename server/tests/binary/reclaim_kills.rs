//! For any tree of files, and a kill at any step of a reclaim or a restore, all that no tool made comes back.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crewdeck_standin::git::Checkout;
use fastrand::Rng;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::Value;

use crate::harness::*;
use crate::reclaim::listed;

/// The first two are tracked, and the rest ignored.
const FOLDERS: [&str; 6] =
    ["src", "docs/a b\n店", "target", "target/debug", "node_modules", "node_modules/mine"];
/// Each round's tree is another, so a step is only known to be past the last once this many were.
const ROUNDS_WITHOUT_A_KILL: u32 = 3;

/// Replaces the worktree's files with new ones of every kind.
fn shuffle(tree: &Checkout, rng: &mut Rng) {
    for folder in ["src", "docs", "target", "node_modules"] {
        let _ = fs::remove_dir_all(tree.path.join(folder));
    }
    tree.install_package("left-pad", "installed").unwrap();
    for index in 0..8 {
        let folder = FOLDERS[if index < 2 { index } else { rng.usize(..FOLDERS.len()) }];
        let file = format!("{folder}/{index}{}", ["", ".txt", " \"é\""][rng.usize(..3)]);
        let mut content: Vec<u8> = (0..rng.usize(..300)).map(|_| rng.u8(32..)).collect();
        content.extend(if rng.bool() { &b"\r\n"[..] } else { b"\n" });
        tree.write(&file, content).unwrap();
        let path = tree.path.join(file);
        if rng.u8(..4) == 0 {
            fs::remove_file(&path).unwrap();
            symlink(["../README.md", "nowhere", "../../../shop"][rng.usize(..3)], path).unwrap();
        } else {
            fs::set_permissions(path, PermissionsExt::from_mode([0o644, 0o755, 0o400][rng.usize(..3)]))
                .unwrap();
        }
    }
    tree.commit("work", &rng.u64(..).to_string()).unwrap();
    tree.git(["push", "--quiet", "origin", "HEAD"]).unwrap();
}

/// Every file and link that no tool made, with its mode and its bytes or target.
fn hand_made(root: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let is_a_tools = |path: &Path| {
        [".git", "node_modules/left-pad", "node_modules/.package-lock.json"]
            .iter()
            .any(|own| path.starts_with(root.join(own)))
    };
    let describe = |entry: walkdir::DirEntry| {
        let target = fs::read_link(entry.path()).map(|target| target.into_os_string().into_encoded_bytes());
        let content = target.unwrap_or_else(|_| fs::read(entry.path()).unwrap());
        (entry.path().to_owned(), (entry.metadata().unwrap().permissions().mode(), content))
    };
    let entries = walkdir::WalkDir::new(root).into_iter().map(Result::unwrap);
    entries.filter(|entry| !entry.file_type().is_dir() && !is_a_tools(entry.path())).map(describe).collect()
}

struct Trial {
    home: Home,
    token: String,
}

impl Trial {
    async fn serve(&self) -> Server {
        let mut command = self.home.command(&["serve", "--repo", "shop", "--refresh-every", "24h"]);
        command
            .env("LD_PRELOAD", self.home.path.join("killer.so"))
            .env("KILLER_FILE", self.home.path.join("armed"));
        let server = Server { token: self.token.clone(), ..Server::start(&mut command).await };
        server.refresh().await;
        server
    }

    /// Returns a new server if the action had this many steps, and so was killed.
    async fn kill_at(&self, server: Server, action: &str, step: u32) -> (Server, bool) {
        // The background inspection's steps must not count.
        let is_quiet = |worktree: &Value| worktree["inspected"] == true || worktree["state"] != "present";
        let mut refreshed = Instant::now();
        eventually("the inspections", async || {
            // A scan that ran while the tree was written has found it dirty, and this server plans no other.
            if refreshed.elapsed() > Duration::from_millis(500) {
                server.refresh().await;
                refreshed = Instant::now();
            }
            server.list("/worktrees").await.iter().all(is_quiet)
        })
        .await;
        let path = format!("/api/v1/worktrees/{}/{action}", listed(&server).await["id"].as_str().unwrap());
        fs::write(self.home.path.join("armed"), step.to_string()).unwrap();
        let answer = server.request(Method::POST, &path).bearer_auth(&self.token).send().await;
        fs::remove_file(self.home.path.join("armed")).unwrap();
        server.stop(Signal::KILL).await;
        (self.serve().await, answer.is_err())
    }
}

async fn kill_at_every_step(action: &str, seed: u64) -> Vec<String> {
    let home = Home::new().await;
    let mut rng = Rng::with_seed(seed);
    fs::write(home.path.join("killer.c"), include_str!("killer.c")).unwrap();
    let mut cc = std::process::Command::new("cc");
    assert!(
        cc.args(["-shared", "-fPIC", "-o", "killer.so", "killer.c", "-ldl"])
            .current_dir(&home.path)
            .status()
            .unwrap()
            .success()
    );
    let shop = Checkout::init(&home.path.join("shop"), home.path.join("remote.git").to_str()).unwrap();
    shop.git(["init", "--quiet", "--bare", "../remote.git"]).unwrap();
    let tree = shop.add_worktree(&home.path.join("wt/fix"), "fix").unwrap();
    tree.write("package.json", "{}").unwrap();
    tree.write(".gitattributes", "*.txt text=auto\n").unwrap();
    let trial = Trial { token: home.token(&[]).await, home };

    let mut server = trial.serve().await;
    let mut outcomes = Vec::new();
    let mut unkilled = 0;
    let path = format!("/worktrees/{}", listed(&server).await["id"].as_str().unwrap());
    for step in 1.. {
        shuffle(&tree, &mut rng);
        if rng.u8(..8) == 0 {
            tree.write("src/untracked", "unsaved").unwrap();
            assert_eq!(server.call(&format!("POST {path}/reclaim"), Value::Null).await.0, 409);
            fs::rename(tree.path.join("src/untracked"), tree.path.join(".env")).unwrap();
        }
        let before = hand_made(&tree.path);
        let head = tree.head().unwrap();
        if action == "restore" {
            server.ok(&format!("POST {path}/reclaim"), Value::Null).await;
        }
        let was_killed;
        (server, was_killed) = trial.kill_at(server, action, step).await;
        shop.git(["worktree", "prune", "--expire=now"]).unwrap();
        let state = listed(&server).await["state"].as_str().unwrap().to_owned();
        assert_eq!(
            fs::read_dir(trial.home.path.join("wt")).unwrap().count(),
            usize::from(state == "present"),
            "step {step}"
        );
        if state == "reclaimed" {
            server.ok(&format!("POST {path}/restore"), Value::Null).await;
        }
        let found = (
            hand_made(&tree.path),
            tree.git(["status", "--short", "--branch"]).unwrap(),
            tree.head().unwrap(),
        );
        assert_eq!(found, (before, "## fix".into(), head), "step {step}");
        assert_eq!(
            (server.list("/threads").await.len(), server.list("/worktrees").await.len()),
            (1, 2),
            "step {step}"
        );
        outcomes.extend(was_killed.then_some(state));
        unkilled += u32::from(!was_killed);
        if unkilled == ROUNDS_WITHOUT_A_KILL {
            break;
        }
    }
    outcomes
}

fn assert_both_ways(outcomes: &[String]) {
    let rolled_back = outcomes.iter().filter(|state| **state == outcomes[0]).count();
    assert!(rolled_back >= 10 && outcomes.len() - rolled_back >= 5, "{outcomes:?}");
}

#[tokio::test]
async fn a_kill_at_any_step_of_a_reclaim_loses_nothing() {
    assert_both_ways(&kill_at_every_step("reclaim", 17).await);
}

#[tokio::test]
async fn a_kill_at_any_step_of_a_restore_loses_nothing() {
    assert_both_ways(&kill_at_every_step("restore", 18).await);
}
