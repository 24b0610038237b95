//! What a worker's turn leaves on the board, and what its lead is told.

use crewdeck_agents::hooks::Moment;
use crewdeck_engine::history::Posted;
use crewdeck_engine::runs::NewRun;
use crewdeck_host::Spool;
use crewdeck_host::calls::HookReport;
use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use crewdeck_model::person::Role;

use super::*;

#[tokio::test]
async fn each_state_is_its_own_and_the_reports_share_one_wake() {
    let mut crew = Crew::new().await;
    crew.wake(WakingChange::default()).await;
    let mut workers = Vec::new();
    for title in ["Research", "Test", "Break", "Go on", "Go on too", "Go on still", "Go on more", "Wait"] {
        workers.push(crew.spawn(title).await);
    }
    crew.tend_after(0).await;
    crew.play(|prompt| match prompt.lines().nth(1)? {
        "Research" => done("Use a zebra index."),
        "Test" => denied("I may not.", "Bash just test"),
        "Break" => failed("The model is overloaded."),
        _ => None,
    })
    .await;
    crew.tend_after(0).await;
    let mut states = Vec::new();
    for worker in [0, 1, 2, 3, 7] {
        states.push(crew.state(&workers[worker]).await.to_string());
    }
    assert_eq!(states, ["done", "blocked", "failed", "running", "queued"]);
    assert_eq!((crew.rig.board().await.counts.attention, crew.told().len()), (3, 0));

    crew.play(|_| done("Finished.")).await;
    crew.tend_after(10).await;
    crew.play(|prompt| done("Noted.").filter(|_| prompt.contains("[worker]"))).await;
    crew.tend_after(600).await;
    let told = crew.told();
    assert_eq!((told.len(), told[0].matches("\n[worker]").count()), (1, 7));
    for part in
        ["> Use a zebra index.", "> Bash just test", "\"Bash(just test *)\"", "> The model is overloaded."]
    {
        assert_says(&told[0], part);
    }
    assert!(
        !crew.rig.thread(&workers[0]).await.has_unread_answer
            && crew.rig.thread(&crew.lead).await.has_unread_answer
    );
}

#[tokio::test]
async fn an_answer_is_its_owners_words_and_goes_with_a_purge() {
    let mut crew = Crew::new().await;
    let worker = crew.spawn("Research").await;
    crew.tend_after(0).await;
    crew.play(|_| done("Use a zebra index.")).await;
    let Rig { engine, admin, .. } = &crew.rig;
    let other = crew.rig.person("dev-b", Role::Admin).await;
    let sees = async |caller| {
        let notices = engine.notices(caller, &Default::default(), everything()).await.unwrap().items;
        [format!("{:?}", engine.thread(caller, &worker).await.unwrap()), format!("{notices:?}")]
            .map(|seen| seen.contains("zebra"))
    };
    assert_eq!([sees(admin).await, sees(&other).await], [[true; 2], [false; 2]]);

    for (reader, stays_unread) in [(&other, true), (admin, false)] {
        engine.mark_answer_read(reader, &crew.rig.thread(&worker).await).await.unwrap();
        assert_eq!(crew.rig.thread(&worker).await.has_unread_answer, stays_unread);
    }
    engine.purge_history(admin, &worker).await.unwrap();
    assert_eq!(sees(admin).await, [false; 2]);
}

#[tokio::test]
async fn a_typed_turn_and_one_with_a_watched_pr_are_quiet_but_a_stuck_pr_tells_its_owner() {
    let mut crew = Crew::new().await;
    let worker = crew.spawn("Fix").await;
    crew.tend_after(0).await;
    let branch = crew.rig.thread(&worker).await.branch().unwrap().to_owned();
    crew.rig.world().open(SHOP, &branch).head = crew.shop.head().unwrap();
    crew.rig.refresh().await;
    crew.play(|_| done("The PR is open.")).await;
    assert!(!crew.rig.thread(&worker).await.has_loose_end());
    let typed = NewRun { turns: vec![Posted { id: None, content: "Why?".into() }], ..NewRun::default() };
    crew.rig.engine.start_run(&crew.rig.admin, &worker, typed).await.unwrap();
    crew.tend_after(0).await;
    crew.play(|_| failed("Overloaded.")).await;
    assert_eq!((crew.state(&worker).await, crew.rig.notices().await.len()), (ThreadState::Failed, 0));

    let Rig { engine, admin, .. } = &crew.rig;
    crew.rig.news(1, fail).await;
    let mut told = Vec::new();
    for minutes in [20, 20, 60] {
        crew.rig.advance(TimeDelta::minutes(minutes));
        crew.rig.refresh().await;
        let notices = engine.personal_notices(admin).await.unwrap();
        told.push(notices.len());
        for notice in notices {
            engine.dismiss_personal_notice(admin, notice.seq).await.unwrap();
        }
    }
    assert_eq!(told, [0, 1, 0]);
}

#[tokio::test]
async fn a_message_to_a_lead_that_cannot_be_woken_waits_whole() {
    let mut crew = Crew::new().await;
    crew.wake(WakingChange::default()).await;
    let worker = crew.spawn("Ask").await;
    let question = format!("{} Which one?", "Long. ".repeat(600));
    for message in ["First", &question] {
        crew.call(&worker, "thread_send", json!({ "thread_id": crew.lead, "message": message }))
            .await
            .unwrap();
        crew.tend_after(0).await;
        crew.play(|prompt| done("Noted.").filter(|_| prompt.contains("First"))).await;
    }
    assert_eq!(crew.told().len(), 1);
    crew.tend_after(120).await;
    assert_says(&crew.told()[1], &question);
}

#[tokio::test]
async fn a_new_session_is_offered_the_crew_and_its_old_lead_is_not_resumed_beside_it() {
    let mut crew = Crew::new().await;
    crew.wake(WakingChange::default()).await;
    let worker = crew.spawn("Research").await;
    crew.tend_after(0).await;
    let mut session = crew.rig.session(&crew.shop.path, "morning");
    session.user("Good morning").save().unwrap();
    let prompt = async |rig: &Rig| {
        let spool = Spool::new(&rig.setup.data_dir);
        let record = spool.note(
            (Agent::Claude, "morning"),
            (&session.cwd, Some(&session.file)),
            Activity::Working,
            &rig.setup.env,
        );
        let report =
            HookReport { moment: Moment::Prompt, agent: spool.describe(&record.unwrap()), record: None };
        rig.hook(report).await
    };
    assert_says(prompt(&crew.rig).await.unwrap(), &format!("[crew] {} (", crew.lead));
    assert_eq!(prompt(&crew.rig).await, None);

    crew.play(|_| done("Use a zebra index.")).await;
    crew.tend_after(60).await;
    assert_eq!(crew.told(), NOTHING);
    assert_says(crew.rig.notices().await[0].held.as_ref().unwrap(), "another session is open");

    crew.rig.refresh().await;
    let new = crew.rig.threads().await.pop().unwrap().id;
    crew.call(&new, "crew_take_over", json!({})).await.unwrap();
    assert_eq!(crew.rig.thread(&worker).await.lead.unwrap().id, new);
    assert_says(prompt(&crew.rig).await.unwrap(), "> Use a zebra index.");
    assert_says(
        crew.call(&new, "crew_take_over", json!({})).await.err().unwrap(),
        "No crew in this checkout",
    );
}

#[tokio::test]
async fn news_that_an_open_session_held_back_wakes_the_lead_once_that_ends() {
    let mut crew = Crew::new().await;
    crew.wake(WakingChange::default()).await;
    let worker = crew.spawn("Ask").await;
    let spool = Spool::new(&crew.rig.setup.data_dir);
    spool
        .note((Agent::Claude, "other"), (&crew.shop.path, None), Activity::Idle, &crew.rig.setup.env)
        .unwrap();
    crew.tend_after(0).await;
    crew.call(&worker, "thread_send", json!({ "thread_id": crew.lead, "message": "Which one?" }))
        .await
        .unwrap();
    crew.play(|_| failed("Overloaded.")).await;
    crew.tend_after(60).await;
    assert_eq!((crew.told().len(), crew.state(&crew.lead).await), (0, ThreadState::Done));

    spool.remove("other").unwrap();
    crew.tend_after(1).await;
    assert!(crew.told()[0].contains("> Which one?") && crew.told()[0].contains("> Overloaded."));
}

#[tokio::test]
async fn a_worker_with_no_lead_reports_to_the_inbox_and_never_to_itself() {
    let mut crew = Crew::new().await;
    crew.wake(WakingChange::default()).await;
    let Rig { engine, admin, .. } = &crew.rig;
    let worker = engine
        .spawn(admin, NewWorker { prompt: Some("Try".into()), ..NewWorker::default() })
        .await
        .unwrap()
        .thread
        .id;
    crew.tend_after(0).await;
    crew.play(|_| failed("Overloaded.")).await;
    crew.tend_after(600).await;
    assert_eq!((crew.state(&worker).await, crew.rig.overview().await.unread), (ThreadState::Failed, 1));
}
