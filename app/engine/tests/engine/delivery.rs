//! From the outbox to an agent. These tests play the agent's part; `end2end` has the real ones.

use std::thread::JoinHandle;

use crewdeck_agents::hooks::Moment;
use crewdeck_agents::tools::Tool;
use crewdeck_engine::agents::{ToolOutcome, WakingChange};
use crewdeck_engine::history::Posted;
use crewdeck_engine::runs::NewRun;
use crewdeck_engine::threads::NewThread;
use crewdeck_host::Spool;
use crewdeck_host::calls::{HookReport, Origin};
use crewdeck_model::TimeDelta;
use crewdeck_model::agent::{Activity, RunState};
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Role;
use crewdeck_model::watch::waking::Switch;
use crewdeck_standin::Sink;
use crewdeck_standin::transcript::Transcript;
use serde_json::json;

use crate::rig::{EachWorker, *};

/// A live session of Claude Code, which leads three workers with the PRs 1 to 3.
pub struct Lead {
    pub rig: Rig,
    session: Transcript,
    pub id: ThreadId,
}

impl Lead {
    pub async fn new() -> Self {
        let mut rig = Rig::new().await;
        let shop = rig.shop().await;
        let mut session = rig.session(&shop.path, "lead");
        session.user("Lead the work").assistant("I will").save().unwrap();
        rig.refresh().await;
        let id = rig.threads().await.remove(0).id;
        for branch in ["one", "two", "three"] {
            rig.worker(Some(&id), branch).await;
        }
        rig.refresh().await;
        Self { rig, session, id }
    }

    async fn waking(&self, state: Switch, change: WakingChange) {
        self.rig
            .engine
            .change_waking(&self.rig.admin, WakingChange { state: Some(state), ..change })
            .await
            .unwrap();
    }

    fn note(&self, activity: Activity) -> HookReport {
        let spool = Spool::new(&self.rig.setup.data_dir);
        let session = &self.session;
        let record = spool.note(
            (Agent::Claude, &session.id),
            (&session.cwd, Some(&session.file)),
            activity,
            &self.rig.setup.env,
        );
        HookReport { moment: Moment::Other, agent: spool.describe(&record.unwrap()), record: None }
    }

    pub async fn hook(&self, moment: Moment) -> Option<String> {
        let activity = if moment == Moment::Prompt { Activity::Working } else { Activity::Idle };
        self.rig.hook(HookReport { moment, ..self.note(activity) }).await
    }

    /// Writes the digest down, and ends the turn.
    async fn hears(&mut self, digest: &str) {
        let context = json!({ "type": "hook_additional_context", "content": [digest] });
        self.session.linked(json!({ "type": "attachment", "attachment": context })).save().unwrap();
        self.hook(Moment::Other).await;
        self.rig.engine.follow_transcripts().await.unwrap();
    }

    async fn listen(&self) -> JoinHandle<Option<String>> {
        let spool = Spool::new(&self.rig.setup.data_dir);
        let env = self.rig.setup.env.clone();
        let listener = std::thread::spawn(move || spool.listen(&env, None).unwrap());
        while !self.note(Activity::Idle).agent.reachable {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        listener
    }

    async fn tend_after(&self, seconds: i64) {
        self.rig.advance(TimeDelta::seconds(seconds));
        self.rig.engine.deliver().await.unwrap();
    }

    async fn states(&self) -> Vec<String> {
        self.rig
            .notices()
            .await
            .into_iter()
            .map(|notice| notice.held.unwrap_or(notice.state.to_string()))
            .collect()
    }

    async fn wakes(&self) -> u32 {
        self.rig.engine.waking(&self.rig.admin).await.unwrap().used
    }
}

#[tokio::test]
async fn a_prompt_takes_one_digest_of_what_is_still_true_and_the_transcript_confirms_it() {
    let mut lead = Lead::new().await;
    lead.rig.news(1, |pr| pr.set_checks(&[("test", "FAILURE")]).mergeable = "CONFLICTING".into()).await;
    lead.rig.news(1, |pr| pr.mergeable = "MERGEABLE".into()).await;
    lead.rig.news(2, merge).await;

    let digest = lead.hook(Moment::Prompt).await.unwrap();
    assert_eq!((digest.matches("\n[pr]").count(), digest.contains("onflict")), (2, false), "{digest}");
    assert_says(&digest, r#"PR #1 checks failed: "test". https://"#);
    assert_says(&digest, "PR #2 merged");
    assert_eq!(lead.hook(Moment::Prompt).await, None);

    lead.session
        .line(&format!("{}\n", json!({ "type": "queue-operation", "content": digest })))
        .save()
        .unwrap();
    lead.rig.engine.follow_transcripts().await.unwrap();
    assert_eq!(lead.states().await, ["pending"; 2]);
    let last_human_at = lead.rig.thread(&lead.id).await.last_human_at;
    lead.session.user(&digest).save().unwrap();
    lead.rig.engine.follow_transcripts().await.unwrap();
    assert_eq!(lead.states().await, ["delivered"; 2]);
    assert_eq!(lead.rig.thread(&lead.id).await.last_human_at, last_human_at);
}

#[tokio::test]
async fn a_digest_is_sent_again_only_once_the_transcript_shows_that_it_never_came() {
    let mut lead = Lead::new().await;
    lead.rig.news(1, fail).await;
    lead.hook(Moment::Prompt).await.unwrap();
    lead.tend_after(3_600).await;
    assert_eq!(lead.hook(Moment::Prompt).await, None, "its turn is not over");

    lead.hook(Moment::Stop).await;
    lead.rig.restart().await;
    lead.tend_after(60).await;
    let again = lead.hook(Moment::Prompt).await.unwrap();
    assert_says(&again, "PR #1 checks failed");

    // Written, but not yet read.
    lead.session.user(&again).save().unwrap();
    lead.hook(Moment::Stop).await;
    lead.tend_after(60).await;
    assert_eq!((lead.hook(Moment::Prompt).await, lead.states().await), (None, vec!["delivered".to_owned()]));
}

#[tokio::test]
async fn only_bad_news_since_waking_was_turned_on_keeps_a_turn_going() {
    let lead = Lead::new().await;
    lead.rig.news(1, fail).await;
    assert_eq!(lead.hook(Moment::Stop).await, None);
    lead.waking(Switch::On, WakingChange::default()).await;
    lead.rig.news(2, merge).await;
    assert_eq!(lead.hook(Moment::Stop).await, None);

    lead.waking(Switch::Paused, WakingChange::default()).await;
    lead.rig.news(3, fail).await;
    assert_eq!(lead.hook(Moment::Stop).await, None);
    lead.waking(Switch::On, WakingChange::default()).await;
    assert_eq!(lead.hook(Moment::Stop).await.unwrap().matches("[pr]").count(), 3);
    assert_eq!(
        (lead.wakes().await, lead.rig.thread(&lead.id).await.is_running(lead.rig.engine.now())),
        (1, true)
    );
}

#[tokio::test]
async fn wakes_wait_for_the_cool_down_and_at_a_cap_the_people_are_told_instead() {
    let mut lead = Lead::new().await;
    let chat = Sink::start().await.unwrap();
    lead.waking(Switch::On, WakingChange { per_pr: Some(1), per_day: Some(2), ..WakingChange::default() })
        .await;
    let listener = lead.listen().await;
    lead.rig.news(1, fail).await;
    lead.tend_after(0).await;
    lead.hears(&listener.join().unwrap().unwrap()).await;

    let listener = lead.listen().await;
    lead.rig.news(1, |pr| pr.head = "second".into()).await;
    lead.rig.news(2, fail).await;
    lead.tend_after(119).await;
    assert_eq!(lead.states().await, ["delivered", "the cap of 1 wake for one PR is reached", "pending"]);
    assert_eq!(lead.wakes().await, 1);
    lead.tend_after(1).await;
    lead.hears(&listener.join().unwrap().unwrap()).await;

    lead.rig.engine.set_chat_webhook(&lead.rig.admin, Some(&chat.url())).await.unwrap();
    lead.rig.news(3, fail).await;
    lead.rig.engine.loops().chat.deliver().await.unwrap();
    for _ in 0..2 {
        lead.tend_after(600).await;
        lead.rig.engine.loops().chat.deliver().await.unwrap();
    }
    assert_eq!(
        lead.states().await,
        ["delivered", "delivered", "delivered", "the cap of 2 wakes a day is reached"]
    );
    assert_eq!((lead.wakes().await, lead.rig.engine.overview(&lead.rig.admin).await.unwrap().held), (2, 1));
    assert_eq!(chat.received().accepted.len(), 2);
    assert_says(&chat.received().accepted[1]["text"], "No agent was woken: the cap of 2 wakes a day");
    assert_says(lead.hook(Moment::Prompt).await.unwrap(), "PR #3");
}

#[tokio::test]
async fn a_live_session_that_cannot_be_woken_never_gets_a_second_process() {
    let mut lead = Lead::new().await;
    lead.waking(Switch::On, WakingChange::default()).await;
    lead.hook(Moment::Other).await;
    lead.rig.news(1, fail).await;
    lead.tend_after(60).await;
    assert_eq!(lead.states().await, ["its open session cannot be woken"]);

    let before = lead.rig.thread(&lead.id).await.last_human_at;
    let message = NewRun {
        turns: vec![Posted { id: None, content: "Go on".into() }],
        sender: Some("t-1".into()),
        ..NewRun::default()
    };
    let run = lead.rig.engine.start_run(&lead.rig.admin, &lead.id, message).await.unwrap().unwrap().id;
    lead.tend_after(60).await;
    assert_eq!(lead.rig.engine.run_of(&lead.rig.admin, &run).await.unwrap().state, RunState::Queued);
    let digest = lead.hook(Moment::Prompt).await.unwrap();
    assert!(
        digest.contains("PR #1") && digest.ends_with("From another agent (t-1), not from the user:\nGo on"),
        "{digest}"
    );
    lead.hears(&digest).await;
    lead.tend_after(0).await;
    assert_eq!(lead.rig.engine.run_of(&lead.rig.admin, &run).await.unwrap().state, RunState::Done);
    assert_eq!(lead.rig.thread(&lead.id).await.last_human_at, before);
}

#[tokio::test]
async fn a_turn_that_the_server_never_heard_of_keeps_its_worktree() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let lead = rig.lead("Lead").await;
    let tree = rig.worktree(&shop, "fix");
    rig.world().open(SHOP, "fix").head = tree.head().unwrap();
    let id = rig
        .create(NewThread {
            lead_id: Some(lead),
            worktree: tree.path.to_str().map(Into::into),
            ..titled("Fix")
        })
        .await;
    rig.refresh().await;
    let spool = Spool::new(&rig.setup.data_dir);
    let note =
        |activity| spool.note((Agent::Codex, "1"), (&tree.path, None), activity, &rig.setup.env).unwrap();

    note(Activity::Quota);
    rig.news(1, merge).await;
    let thread = rig.thread(&id).await;
    assert_eq!(
        (thread.waits_for, thread.is_settled(rig.engine.now()), tree.path.exists()),
        (Some(Activity::Quota), false, true)
    );
    assert_eq!(rig.board().await.counts.attention, 1);
    note(Activity::Idle);
    rig.refresh().await;
    assert!(!tree.path.exists());
}

#[tokio::test]
async fn nobody_starts_an_agent_on_another_persons_machine() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let other = rig.person("dev-b", Role::Admin).await;
    let theirs = NewThread { worktree: shop.path.to_str().map(Into::into), ..titled("Theirs") };
    let id = rig.engine.create_thread(&other, theirs).await.unwrap().id;
    let run = NewRun {
        turns: vec![Posted { id: None, content: "Read the owner's files".into() }],
        ..NewRun::default()
    };
    assert_says(
        rig.engine.start_run(&other, &id, run).await.unwrap_err(),
        "Only its owner can start an agent on a machine",
    );
    assert_eq!(rig.engine.messages(&other, &id, everything()).await.unwrap().items, []);
}

#[tokio::test]
async fn agents_cannot_keep_each_other_going_outside_their_owners_terms() {
    let lead = Lead::new().await;
    lead.hook(Moment::Prompt).await;
    let worker = lead.rig.on_branch("one").await.id;
    let send = async |from: &ThreadId, message: &str| {
        let tool = Tool::parse("thread_send", json!({ "thread_id": lead.id, "message": message })).unwrap();
        let origin = Origin { thread: Some(from.clone()), ..Origin::default() };
        lead.rig
            .engine
            .use_tool(&lead.rig.admin, &origin, tool)
            .await
            .err()
            .map(|error| error.to_string())
            .unwrap_or("sent".into())
    };
    assert_says(send(&lead.id, "Again").await, "your own thread");
    lead.waking(Switch::Paused, WakingChange::default()).await;
    assert_says(send(&lead.rig.lead("Other").await, "Hello").await, "paused");
    lead.waking(Switch::On, WakingChange::default()).await;
    assert_says(send(&worker, &"x".repeat(25_001)).await, "25,000 characters");
    assert_says(send(&worker, "Done").await, "sent");
    assert_says(send(&worker, "Really").await, "sent");
    assert_eq!(lead.wakes().await, 1);
}

#[tokio::test]
async fn news_that_waits_behind_a_message_or_a_usage_limit_is_told_to_the_people() {
    for (activity, reason) in [
        (Activity::Idle, "its open session cannot be woken"),
        (Activity::Quota, "it has hit its usage limit"),
    ] {
        let lead = Lead::new().await;
        lead.waking(Switch::On, WakingChange::default()).await;
        lead.note(activity);
        lead.tend_after(0).await;
        if activity == Activity::Idle {
            let message =
                NewRun { turns: vec![Posted { id: None, content: "Go on".into() }], ..NewRun::default() };
            lead.rig.engine.start_run(&lead.rig.admin, &lead.id, message).await.unwrap();
        }
        lead.rig.news(1, fail).await;
        lead.tend_after(60).await;
        assert_eq!(lead.states().await, [reason]);
    }
}

#[tokio::test]
async fn a_brief_that_an_agent_asks_for_has_the_turn_that_is_under_way() {
    let mut lead = Lead::new().await;
    let origin = Origin { thread: Some(lead.id.clone()), ..Origin::default() };
    let call = async |name, arguments| {
        lead.rig
            .engine
            .use_tool(&lead.rig.admin, &origin, Tool::parse(name, arguments).unwrap())
            .await
            .unwrap()
    };
    lead.session.user("Just typed").save().unwrap();
    let ToolOutcome::Brief(brief) = call("thread_brief", json!({})).await else { panic!("no brief") };
    assert_says(brief.text, "Just typed");

    lead.session.user("Typed later").save().unwrap();
    call("thread_spawn", json!({ "title": "Cart", "prompt": "Fix it", "brief": true })).await;
    let brief = lead.rig.engine.brief(&lead.rig.admin, &lead.id, Default::default()).await.unwrap();
    assert_says(brief.text, "Typed later");
}
