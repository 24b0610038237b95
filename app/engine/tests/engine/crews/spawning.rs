//! A spawn is whole or nothing, with real git.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crewdeck_engine::agents::Spawned;
use crewdeck_model::history::Agent;

use super::*;

impl Crew {
    async fn try_to_spawn(&self, base: Option<&str>) -> crewdeck_engine::Result<Spawned> {
        let new = NewWorker {
            title: Some("Work".into()),
            lead: Some(self.lead.clone()),
            base: base.map(Into::into),
            ..NewWorker::default()
        };
        self.rig.engine.spawn(&self.rig.admin, new).await
    }
}

#[tokio::test]
async fn it_starts_from_what_the_remote_has_now_or_says_that_it_could_not_fetch() {
    let crew = Crew::new().await;
    let offline = crew.try_to_spawn(None).await.unwrap();
    assert_says(crew.rig.said(&offline.thread.id).await, "origin/main at");
    assert_says(crew.rig.said(&offline.thread.id).await, "could not be fetched");

    let remote = Checkout { path: crew.rig.root.join("remote") };
    crew.shop.git(["clone", "--quiet", ".", remote.path.to_str().unwrap()]).unwrap();
    crew.shop.git(["remote", "set-url", "origin", remote.path.to_str().unwrap()]).unwrap();
    for base in [None, Some("main"), Some("origin/main")] {
        let newest = remote.commit("news.md", &format!("{base:?}")).unwrap();
        let added = crew.try_to_spawn(base).await.unwrap().worktree;
        let work = Checkout { path: added.path.as_str().into() };
        assert_eq!((work.head().unwrap(), added.commit, added.fetch_error), (newest.clone(), newest, None));
        assert_eq!(work.git(["status", "--porcelain"]).unwrap(), "");
    }
    let unpushed = crew.shop.commit("mine.md", "Not pushed").unwrap();
    assert_eq!(crew.try_to_spawn(Some("main")).await.unwrap().worktree.commit, unpushed);
}

#[tokio::test]
async fn a_failing_hook_a_failing_filter_and_a_broken_profile_leave_nothing() {
    for (file, text, cause) in [
        (
            "shop/.git/hooks/post-checkout",
            "#!/bin/sh\necho no lfs >&2; exit 1",
            "post-checkout hook failed (no lfs)",
        ),
        ("shop/.git/info/attributes", "*.md filter=broken", "smudge filter broken failed"),
        ("workers.toml", "[default]\nset_up = 'make'", "workers.toml cannot be used"),
    ] {
        let crew = Crew::new().await;
        for (key, value) in [("smudge", "false"), ("clean", "cat"), ("required", "true")] {
            crew.shop.git(["config", &format!("filter.broken.{key}"), value]).unwrap();
        }
        let file = crew.rig.root.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();

        assert_says(crew.try_to_spawn(None).await.err().unwrap(), cause);
        crew.rig.refresh().await;
        let listed = |args: [&str; 2]| crew.shop.git(args).unwrap().lines().count();
        assert_eq!(
            (listed(["branch", "--list"]), listed(["worktree", "list"]), crew.rig.threads().await.len()),
            (1, 1, 1)
        );
        assert!(!crew.rig.root.join("shop.worktrees").exists());
    }
}

#[tokio::test]
async fn a_filter_finds_its_key_in_the_new_worktree_as_git_crypt_must() {
    let crew = Crew::new().await;
    crew.shop.write(".git/git-crypt/keys/default", "key").unwrap();
    crew.shop.write(".git/info/attributes", "README.md filter=crypt").unwrap();
    let smudge = r#"test -f "$(git rev-parse --git-dir)/git-crypt/keys/default" && cat"#;
    for (key, value) in [("smudge", smudge), ("clean", "cat"), ("required", "true")] {
        crew.shop.git(["config", &format!("filter.crypt.{key}"), value]).unwrap();
    }
    let path = crew.try_to_spawn(None).await.unwrap().worktree.path;
    assert_eq!(fs::read_to_string(Path::new(path.as_str()).join("README.md")).unwrap(), "# Sample\n");
}

#[tokio::test]
async fn only_ignored_files_that_are_asked_for_are_copied() {
    let crew = Crew::new().await;
    crew.shop.write(".git/info/exclude", "*.local\n").unwrap();
    crew.shop.write(".worktreeinclude", "\u{feff}.env\r\nnotes.md\r\n").unwrap();
    let files = [".env", "web/clé d'été.local", "other.local", "notes.md"];
    files.iter().for_each(|file| crew.shop.write(file, "x").unwrap());
    fs::write(
        crew.rig.root.join("workers.toml"),
        "[repo.\"~/shop\"]\ncopy = ['web/*.local']\nagent = 'codex'",
    )
    .unwrap();

    let added = crew.try_to_spawn(None).await.unwrap().worktree;
    assert_eq!(
        files.map(|file| Path::new(added.path.as_str()).join(file).exists()),
        [true, true, false, false]
    );
    assert_eq!(added.agent.unwrap().as_str(), "codex");
}

#[tokio::test]
async fn an_archived_worker_with_no_pr_goes_unless_it_has_something_to_lose() {
    let crew = Crew::new().await;
    let mut paths = Vec::new();
    for _ in 0..2 {
        let spawned = crew.try_to_spawn(None).await.unwrap();
        crew.rig.archive(&spawned.thread.id).await;
        paths.push(std::path::PathBuf::from(spawned.worktree.path.as_str()));
    }
    fs::write(paths[1].join("notes.md"), "Mine").unwrap();
    crew.rig.refresh().await;
    assert_eq!([paths[0].exists(), paths[1].exists()], [false, true]);
}

#[tokio::test]
async fn a_thread_is_found_by_any_of_its_names() {
    let rig = Rig::new().await;
    let (first, _) = (rig.worker(None, "fix/cart").await, rig.worker(None, "other").await);
    rig.refresh().await;
    let find = async |name: &str| rig.engine.find_thread(&rig.admin, name).await;
    for name in [first.as_str(), &first.as_str()[..12], "1", "#1", &url(SHOP, 1), "fix/cart"] {
        assert_eq!(find(name).await.unwrap(), first, "{name}");
    }
    assert_says(find("t-").await.unwrap_err(), "could be several threads");
    assert_says(find("%").await.unwrap_err(), "There is no thread");
}

#[tokio::test]
async fn a_worker_gets_its_lead_s_agent_also_before_the_lead_s_transcript_is_read() {
    let crew = Crew::new().await;
    crew.rig
        .setup
        .execute("UPDATE threads SET agent = NULL; UPDATE agent_sessions SET agent = 'codex'")
        .await;
    let worker = crew.spawn("Fix cart").await;
    let runs = crew.rig.engine.runs(&crew.rig.admin, &worker, everything()).await.unwrap().items;
    assert_eq!(runs[0].agent, Some(Agent::Codex));
}

#[tokio::test]
async fn a_task_for_an_agent_that_the_machine_lacks_leaves_nothing() {
    let mut crew = Crew::new().await;
    for (installed, agent, cause) in [
        (vec![], None, "dev-box has no agent"),
        (vec![Agent::Claude], Some(Agent::OpenCode), "dev-box has no OpenCode"),
    ] {
        crew.rig.setup.installed_agents = installed;
        crew.rig.restart().await;
        let lead = Some(crew.lead.clone());
        let new = NewWorker { prompt: Some("Work".into()), agent, lead, ..NewWorker::default() };
        assert_says(crew.rig.engine.spawn(&crew.rig.admin, new).await.err().unwrap(), cause);
        assert_eq!(crew.shop.git(["worktree", "list"]).unwrap().lines().count(), 1);
    }
}
