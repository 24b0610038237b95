//! A teammate's machine, behind its gate and across the seam as JSON.

use std::path::PathBuf;
use std::sync::Arc;

use crewdeck_agents::tools::Tool;
use crewdeck_engine::Caller;
use crewdeck_engine::agents::ToolOutcome;
use crewdeck_host::calls::Origin;
use crewdeck_host::{Gate, Host, LocalHost, Reply, Request, RunOrder, Terms, TranscriptRead, WakeOrder};
use crewdeck_model::TimeDelta;
use crewdeck_model::history::Agent;
use crewdeck_model::person::Role;
use crewdeck_model::reclaim::{Action, Policy};
use crewdeck_model::repo::RepoRules;
use crewdeck_model::worktree::WorktreeState;
use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use crewdeck_system::{Environment, host_path};
use secrecy::ExposeSecret;
use serde_json::json;
use tokio::sync::oneshot;

use crate::rig::*;

const STATES_ONLY: Terms = Terms {
    shares_words: false,
    shares_evidence: false,
    allows_reclaims: false,
    allows_runs: false,
    max_runs: 1,
};

struct Laptop {
    owner: Caller,
    /// What its token makes of its owner.
    host: Caller,
    home: PathBuf,
    shop: Checkout,
    /// On the branch `fix`, whose PR is number 1.
    tree: Checkout,
    clock_ahead: TimeDelta,
    /// All that it has sent.
    sent: Arc<std::sync::Mutex<String>>,
}

struct Line(Gate, TimeDelta, Arc<std::sync::Mutex<String>>);

#[async_trait::async_trait]
impl Host for Line {
    async fn call(&self, request: Request) -> Result<Reply, crewdeck_host::HostError> {
        let request = match request {
            Request::Transcripts(since) => Request::Transcripts(since.map(|since| since - self.1)),
            request => request,
        };
        let mut reply = self.0.call(request).await;
        match &mut reply {
            Ok(Reply::Describe(machine)) => machine.now += self.1,
            Ok(Reply::Transcripts(listing)) => listing.as_of += self.1,
            _ => {}
        }
        let json = serde_json::to_string(&reply).unwrap();
        self.2.lock().unwrap().push_str(&json);
        serde_json::from_str(&json).unwrap()
    }
}

struct Online(oneshot::Sender<()>, tokio::task::JoinHandle<crewdeck_engine::Result<()>>);

impl Online {
    async fn sleep(self) {
        drop(self.0);
        self.1.await.unwrap().unwrap();
    }
}

impl Laptop {
    async fn new(rig: &Rig) -> Self {
        let owner = rig.person("dev-b", Role::Member).await;
        let home = rig.root.join("laptop");
        let code = rig.engine.invite_host(&owner, None).await.unwrap();
        let (_, token) = rig.engine.join_host(code.expose_secret(), None).await.unwrap();
        assert!(rig.engine.caller_by_token(token.expose_secret()).await.unwrap().is_none());
        let shop = Checkout::init(&home.join("shop"), Some("git@github.com:acme/shop.git")).unwrap();
        let tree = shop.add_worktree(&home.join("fix"), "fix").unwrap();
        rig.world().open(SHOP, "fix").head = tree.head().unwrap();
        let host = rig.engine.caller_by_host_token(token.expose_secret()).await.unwrap().unwrap();
        Self { owner, host, home, shop, tree, clock_ahead: TimeDelta::zero(), sent: Arc::default() }
    }

    async fn gate(&self, terms: Terms) -> Gate {
        let env = Environment::isolated(&self.home).with("GIT_ALLOW_PROTOCOL", "file");
        Gate::new(
            LocalHost::new(env).named("laptop").saving_in(&self.home.join("data")),
            vec![host_path(&self.shop.path)],
            terms,
        )
        .await
        .unwrap()
    }

    async fn connect(&self, rig: &Rig, terms: Terms) -> Online {
        let line = Arc::new(Line(self.gate(terms).await, self.clock_ahead, self.sent.clone()));
        let (open, closed) = oneshot::channel();
        let engine = rig.engine.clone();
        let host = self.host.clone();
        let serving = tokio::spawn(async move { engine.serve_host(&host, line, closed).await });
        while !rig.engine.hosts(&rig.admin).await.unwrap().iter().any(|host| !host.is_local && host.online) {
            tokio::task::yield_now().await;
        }
        assert_eq!(rig.refresh().await.errors, NOTHING);
        Online(open, serving)
    }

    fn session(&self, cwd: &Checkout, id: &str) -> Transcript {
        Transcript::new(&self.home, &cwd.path, id)
    }

    async fn said(&self, rig: &Rig) -> Vec<String> {
        let messages =
            rig.engine.messages(&self.owner, &rig.on_branch("fix").await.id, everything()).await.unwrap();
        messages.items.into_iter().map(|message| message.text).collect()
    }
}

#[tokio::test]
async fn only_named_repositories_are_reported_and_words_only_once_their_owner_says_so() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let diary = Checkout::init(&laptop.shop.path.join("target/diary"), None).unwrap();
    laptop.session(&diary, "private").user("Dear diary").save().unwrap();
    let mut session = laptop.session(&laptop.tree, "work");
    session.user("Fix the walrus").run("grep walrus", "walrus.rs", false).compact("About a walrus");
    session.line("{\"type\":\"ai-title\",\"aiTitle\":\"walrus\"}\n").save().unwrap();

    let online = laptop.connect(&rig, STATES_ONLY).await;
    let thread = rig.on_branch("fix").await;
    assert_eq!(
        (&*thread.host, &*thread.owner, thread.last_human_at.is_some(), rig.threads().await.len()),
        ("laptop", "dev-b", true, 1)
    );
    assert!(!laptop.sent.lock().unwrap().contains("walrus"));
    assert_eq!(laptop.said(&rig).await, NOTHING);
    online.sleep().await;

    let _online = laptop.connect(&rig, Terms::default()).await;
    assert_eq!(laptop.said(&rig).await, ["Fix the walrus", "walrus.rs", "About a walrus"]);
    // There and back between two readings, and a session that began elsewhere.
    session.user("Before").cwd = diary.path;
    session.user("Dear diary").cwd = laptop.tree.path.clone();
    session.assistant("Your diary says").save().unwrap();
    let mut outside = Transcript::new(&laptop.home, &laptop.home, "outside");
    outside.user("Open my diary").cwd = laptop.tree.path.clone();
    outside.assistant("Done").save().unwrap();
    rig.refresh().await;
    assert_eq!(laptop.said(&rig).await[3..], ["Before"]);
    for private in ["Dear diary", "diary says", "my diary", "target-diary"] {
        assert!(!laptop.sent.lock().unwrap().contains(private), "{private}");
    }
}

#[tokio::test]
async fn the_gate_refuses_what_it_never_reported_and_what_its_owner_did_not_allow() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let diary = Checkout::init(&laptop.home.join("diary"), None).unwrap();
    let mut private = laptop.session(&diary, "private");
    private.user("Dear diary").save().unwrap();
    let elsewhere = host_path(&diary.path);
    let transcript = host_path(&private.file);
    let identity = |repo: &Checkout| json!({ "common_dir": repo.path.join(".git"), "admin_dir": repo.path.join(".git"), "made_ns": 0 });
    let order = |repo| {
        serde_json::from_value(json!({ "operation": "d-1", "at": "2026-01-01T00:00:00Z", "frees_at_once": true, "subject": { "identity": identity(repo), "prs": [], "ask_remotes": false } })).unwrap()
    };
    let run = |repo, own_id: &str, resumes| {
        let worktree = serde_json::from_value(identity(repo)).unwrap();
        Request::StartRun(RunOrder {
            is_worker: true,
            run: "r-1".to_owned().into(),
            worktree,
            agent: Agent::Claude,
            own_id: Some(own_id.into()),
            resumes,
            prompt: "Go".into(),
        })
    };

    let gate = laptop.gate(Terms::default()).await;
    gate.call(Request::Transcripts(None)).await.unwrap();
    for request in [
        Request::Resolve(elsewhere.clone()),
        Request::Scan((vec![elsewhere.clone()], crewdeck_host::Look::Afresh)),
        Request::Workspace(elsewhere),
        Request::Probe(vec![transcript.clone()]),
        Request::FreeBuildOutput(order(&diary)),
        Request::Wake(WakeOrder { own_id: "private".into(), text: "Go".into() }),
        run(&diary, "new", false),
        run(&laptop.shop, "private", true),
    ] {
        assert_says(gate.call(request).await.unwrap_err(), "never reported");
    }
    assert!(matches!(
        gate.call(Request::Read((transcript, Box::default()))).await,
        Ok(Reply::Read(TranscriptRead::Gone))
    ));
    assert_says(gate.call(run(&laptop.shop, "--dangerous", false)).await.unwrap_err(), "no id");

    let gate = laptop.gate(STATES_ONLY).await;
    assert_says(gate.call(Request::Reclaim(order(&laptop.shop))).await.unwrap_err(), "--allow-reclaim");
    assert_says(gate.call(run(&laptop.shop, "new", false)).await.unwrap_err(), "--allow-runs");
}

#[tokio::test]
async fn while_it_sleeps_its_prs_are_polled_and_nothing_on_it_is_reclaimed_or_called_missing() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let online = laptop.connect(&rig, Terms::default()).await;
    let host = rig.worktrees().await.remove(1).host_id;
    rig.engine.set_reclaim_policy(&laptop.owner, Some(&host), Policy::All).await.unwrap();
    online.sleep().await;

    rig.advance(TimeDelta::hours(9));
    rig.news(1, merge).await;
    let thread = rig.on_branch("fix").await;
    let worktree = rig.worktrees().await.remove(1);
    assert_eq!(
        (thread.pr.unwrap().is_unfinished(), thread.host_away_since),
        (false, Some(rig.engine.now() - TimeDelta::hours(9)))
    );
    assert_eq!(worktree.state, WorktreeState::Present);
    let reclaim =
        async || rig.engine.act_on_worktree(&rig.admin, &worktree.id, Action::Reclaim).await.unwrap_err();
    assert_says(reclaim().await, "laptop is offline");

    let online = laptop.connect(&rig, STATES_ONLY).await;
    assert_says(reclaim().await, "--allow-reclaim");
    assert!(laptop.tree.path.exists());
    online.sleep().await;
    let online = laptop.connect(&rig, Terms::default()).await;
    assert!(!laptop.tree.path.exists());

    // With another repository named in its place, this one is no longer the server's to change.
    online.sleep().await;
    let is_scanned = async || rig.on_branch("fix").await.worktree.unwrap().is_scanned;
    assert!(is_scanned().await);
    let laptop = Laptop { shop: Checkout::init(&laptop.home.join("other"), None).unwrap(), ..laptop };
    let _online = laptop.connect(&rig, Terms::default()).await;
    assert!(!is_scanned().await);
    assert_says(
        rig.engine.act_on_worktree(&rig.admin, &worktree.id, Action::Restore).await.unwrap_err(),
        "never reported",
    );
}

#[tokio::test]
async fn a_clock_that_is_days_behind_does_not_settle_a_thread_that_was_just_written_to() {
    let rig = Rig::new().await;
    let laptop = Laptop { clock_ahead: TimeDelta::days(-5), ..Laptop::new(&rig).await };
    let mut session = laptop.session(&laptop.shop, "lead");
    session.clock += laptop.clock_ahead;
    session.user("Lead the work").save().unwrap();
    let _online = laptop.connect(&rig, Terms::default()).await;
    let thread = rig.on_branch("main").await;
    let now = rig.engine.now();
    assert_eq!(
        ((now - thread.last_human_at.unwrap() + TimeDelta::minutes(30)).num_hours(), thread.is_settled(now)),
        (1, false)
    );
}

#[tokio::test]
async fn a_host_speaks_only_for_itself_and_not_at_all_once_its_owner_is_removed() {
    let mut rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    // The server's machine has a repository at the very same path.
    rig.scan_too(&laptop.shop.path).await;
    let online = laptop.connect(&rig, Terms::default()).await;
    assert_eq!(rig.worktrees().await.len(), 4);
    let elsewhere = rig.engine.create_thread(&laptop.owner, titled("Elsewhere")).await.unwrap().id;
    let call = async |name, arguments| {
        rig.engine.use_tool(&laptop.host, &Origin::default(), Tool::parse(name, arguments).unwrap()).await
    };
    for name in ["thread_brief", "thread_archive", "thread_watch"] {
        assert_says(call(name, json!({ "thread_id": elsewhere })).await.err().unwrap(), "another machine");
    }
    let Ok(ToolOutcome::Threads { page, .. }) = call("thread_list", json!({})).await else { panic!() };
    assert_eq!(page.items.iter().map(|thread| &thread.host).collect::<Vec<_>>(), ["laptop"]);

    rig.engine.remove_person(&rig.admin, &laptop.owner.id).await.unwrap();
    // Its token was checked before that, and it only now says who it is.
    let late = rig.engine.serve_host(
        &laptop.host,
        Arc::new(laptop.gate(Terms::default()).await),
        std::future::pending::<()>(),
    );
    assert_says(late.await.unwrap_err(), "revoked");
    let host = rig.engine.hosts(&rig.admin).await.unwrap().remove(1);
    assert_eq!((host.online, host.revoked), (false, true));
    online.sleep().await;
}

#[tokio::test]
async fn a_host_whose_report_cannot_be_stored_stops_nobodys_polling() {
    struct Stutter(Gate);
    #[async_trait::async_trait]
    impl Host for Stutter {
        async fn call(&self, request: Request) -> Result<Reply, crewdeck_host::HostError> {
            let mut reply = self.0.call(request).await?;
            if let Reply::Scan(scans) = &mut reply {
                scans.iter_mut().flatten().for_each(|scan| scan.worktrees.extend_from_within(..));
            }
            Ok(reply)
        }
    }
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    rig.worker(None, "other").await;

    let engine = rig.engine.clone();
    let host = Arc::new(Stutter(laptop.gate(STATES_ONLY).await));
    let serving =
        tokio::spawn(
            async move { engine.serve_host(&laptop.host, host, std::future::pending::<()>()).await },
        );
    while rig.engine.hosts(&rig.admin).await.unwrap().len() < 2 {}
    let report = rig.refresh().await;
    assert_eq!((report.polled, report.errors.len()), (1, 1));
    serving.abort();
}

#[tokio::test]
async fn a_repository_that_cannot_be_read_is_shown_with_its_host() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let _online = laptop.connect(&rig, STATES_ONLY).await;
    let errors = async || rig.engine.overview(&rig.admin).await.unwrap().repo_errors;
    assert_eq!(errors().await, NOTHING);
    std::fs::rename(&laptop.shop.path, laptop.home.join("moved")).unwrap();
    rig.refresh().await;
    let [error] = errors().await.try_into().unwrap();
    assert!(error.starts_with("On laptop: ") && error.contains("shop"), "{error}");
}

#[tokio::test]
async fn a_machine_that_joins_anew_takes_only_the_place_of_its_owners_offline_host() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let online = laptop.connect(&rig, STATES_ONLY).await;
    let id = rig.worktrees().await.remove(0).host_id;
    let was = Some(&id);
    let takes_its_place = async |caller: &Caller, was| {
        let code = rig.engine.invite_host(caller, None).await.unwrap();
        Some(&rig.engine.join_host(code.expose_secret(), was).await.unwrap().0) == was
    };
    assert!(!takes_its_place(&laptop.owner, was).await);
    online.sleep().await;
    assert!(!takes_its_place(&rig.admin, was).await);
    let local = rig.engine.hosts(&rig.admin).await.unwrap().remove(0).id;
    assert!(!takes_its_place(&rig.admin, Some(&local)).await);
    assert!(takes_its_place(&laptop.owner, was).await);
}

#[tokio::test]
async fn forms_offer_what_is_the_callers_own_first() {
    let mut rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let shop = rig.repo("local", None).await;
    rig.worktree(&shop, "early");
    rig.refresh().await;
    let _online = laptop.connect(&rig, STATES_ONLY).await;
    for (caller, branch) in [(&rig.admin, "early"), (&laptop.owner, "fix")] {
        let worktrees = rig.engine.worktree_choices(caller).await.unwrap();
        assert_eq!((worktrees.len(), worktrees[0].branch.as_deref()), (4, Some(branch)));
        assert_says(&rig.engine.lead_choices(caller).await.unwrap()[0].1, branch);
    }
}

#[tokio::test]
async fn a_purge_also_covers_what_an_offline_host_had_not_yet_sent() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let terms = Terms { shares_words: true, shares_evidence: true, ..STATES_ONLY };
    let mut session = laptop.session(&laptop.tree, "one");
    session.user("read before").save().unwrap();
    laptop.connect(&rig, terms).await.sleep().await;
    session.assistant("not yet read").save().unwrap();
    rig.advance(TimeDelta::minutes(10));
    let id = rig.on_branch("fix").await.id;
    rig.engine.purge_history(&laptop.owner, &id).await.unwrap();
    rig.advance(TimeDelta::minutes(10));
    session.clock = rig.engine.now();
    session.user("later").save().unwrap();
    let online = laptop.connect(&rig, terms).await;
    assert_eq!(laptop.said(&rig).await, ["later"]);
    online.sleep().await;
}

#[tokio::test]
async fn a_revoked_host_says_so_and_can_be_removed_without_its_threads() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    laptop.connect(&rig, STATES_ONLY).await.sleep().await;
    let thread = rig.on_branch("fix").await;
    assert_eq!([thread.host_is_revoked, thread.host_allows_runs, thread.host_shares_words], [false; 3]);
    assert_says(rig.engine.remove_host(&laptop.owner, &thread.host_id).await.unwrap_err(), "Revoke it first");
    rig.engine.revoke_host(&laptop.owner, &thread.host_id).await.unwrap();
    rig.engine.remove_host(&laptop.owner, &thread.host_id).await.unwrap();
    assert_eq!((rig.engine.hosts(&rig.admin).await.unwrap().len(), rig.worktrees().await.len()), (1, 0));
    assert!(rig.thread(&thread.id).await.host_is_revoked);
}

#[tokio::test]
async fn evidence_leaves_a_host_only_if_its_owner_allows_and_then_without_the_conversation() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let mut session = laptop.session(&laptop.tree, "work");
    session.user("Fix it").assistant("A walrus").run("cat walrus", "walrus", false).user("More walrus");
    session
        .run("npm test", "3 passed", false)
        .spends("claude-opus-5", 200_000, 0)
        .assistant("Done")
        .save()
        .unwrap();

    laptop.connect(&rig, STATES_ONLY).await.sleep().await;
    assert_eq!(rig.evidence(&laptop.owner).await, "not sent");
    let sent = laptop.sent.lock().unwrap().clone();
    assert!(["Fix it", "npm test", "opus"].iter().all(|word| !sent.contains(word)), "{sent}");

    let _online = laptop.connect(&rig, Terms { shares_evidence: true, ..STATES_ONLY }).await;
    assert_eq!(rig.evidence(&laptop.owner).await, "Fix it; npm test (Some(0)) 3 passed; Done; $1.00");
    assert_eq!(rig.evidence(&rig.admin).await, "not shared");

    // No rule of the server's gets more out of it.
    let rules = RepoRules { test_commands: vec!["cat".into()], ..RepoRules::default() };
    rig.engine.set_repo_rules(&rig.admin, SHOP, rules).await.unwrap();
    session.call("open", "Bash", json!({ "command": "cat walrus" })).save().unwrap();
    rig.refresh().await;
    assert_says(rig.evidence(&laptop.owner).await, "Fix it; cat (Some(0)) (Its arguments");

    // What it does in another repository is paid for, and stays there.
    session.cwd = Checkout::init(&laptop.home.join("diary"), None).unwrap().path;
    session.run("npm test walrus", "walrus", false).edit("walrus.md").save().unwrap();
    rig.refresh().await;
    assert_says(rig.evidence(&laptop.owner).await, "3 passed; Done; $4.00");
    assert!(!laptop.sent.lock().unwrap().contains("walrus"));
}

#[tokio::test]
async fn a_purged_task_does_not_come_back_as_the_evidence_of_a_fork() {
    let rig = Rig::new().await;
    let laptop = Laptop::new(&rig).await;
    let first = laptop.shop.add_worktree(&laptop.home.join("first"), "first").unwrap();
    for (folder, id) in [(&first, "original"), (&laptop.tree, "fork")] {
        laptop.session(folder, id).user("A walrus").assistant(id).save().unwrap();
    }
    let _online = laptop.connect(&rig, Terms { shares_evidence: true, ..STATES_ONLY }).await;
    assert_eq!(rig.evidence(&laptop.owner).await, "A walrus; fork; $0.00");
    rig.engine.purge_history(&laptop.owner, &rig.on_branch("first").await.id).await.unwrap();
    assert_eq!(rig.evidence(&laptop.owner).await, "fork; $0.00");
    laptop.session(&laptop.tree, "fork").assistant("later").save().unwrap();
    rig.refresh().await;
    assert!(!rig.evidence(&laptop.owner).await.contains("walrus"));
}
