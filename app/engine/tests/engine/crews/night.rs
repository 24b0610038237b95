//! A seeded night of thirty workers.

use super::*;

const WORKERS: usize = 30;
const STEP_SECONDS: i64 = 90;
const WAKES_A_DAY: u32 = 8;
const COOLDOWN_SECONDS: u32 = 900;

#[tokio::test]
async fn each_report_is_told_once_nothing_waits_unseen_and_the_wakes_keep_to_their_caps() {
    let mut crew = Crew::new().await;
    let mut random = fastrand::Rng::with_seed(22);
    crew.wake(WakingChange {
        per_day: Some(WAKES_A_DAY),
        cooldown_seconds: Some(COOLDOWN_SECONDS),
        ..WakingChange::default()
    })
    .await;
    let mut workers = Vec::new();
    for number in 0..WORKERS {
        workers.push(crew.spawn(&format!("Task {number}")).await);
    }

    let mut reports = Vec::new();
    for step in 0..8 * 3_600 / STEP_SECONDS {
        crew.tend_after(STEP_SECONDS).await;
        crew.play(|prompt| {
            if prompt.contains("[worker]") {
                return done("Noted.");
            }
            let report = (random.u8(..12) == 0).then(|| format!("Report {} ends.", reports.len()))?;
            reports.push(report.clone());
            match random.u8(..5) {
                0 => denied(&report, "Bash just test"),
                1 => failed(&report),
                _ => done(&report),
            }
        })
        .await;
        if step < 150 && random.u8(..10) == 0 {
            let worker = &workers[random.usize(..WORKERS)];
            crew.call(&crew.lead, "thread_send", json!({ "thread_id": worker, "message": "Go on" }))
                .await
                .unwrap();
        }
        if step % 97 == 96 {
            crew.rig.restart().await;
        }
    }

    crew.tend_after(0).await;
    let Rig { engine, admin, .. } = &crew.rig;
    let wakes = engine.waking(admin).await.unwrap();
    assert_eq!((wakes.used, crew.told().len()), (WAKES_A_DAY, WAKES_A_DAY as usize));
    let runs = engine.runs(admin, &crew.lead, everything()).await.unwrap().items;
    assert!(
        runs.windows(2)
            .all(|two| (two[0].created_at - two[1].created_at).num_seconds() >= COOLDOWN_SECONDS.into())
    );
    let notices = crew.rig.notices().await;
    let waiting: Vec<_> = notices.iter().filter(|notice| notice.state.as_str() == "pending").collect();
    assert!(reports.len() > WORKERS && notices.len() == reports.len() && !waiting.is_empty());
    assert!(waiting.iter().all(|notice| notice.held.is_some() && notice.read == notice.is_dealt_with));
    assert_eq!(crew.rig.overview().await.held, waiting.len() as u64);

    // In the morning, what the cap held back goes with the lead's next turns.
    for _ in 0..4 {
        let turns = vec![crewdeck_engine::history::Posted { id: None, content: "What happened?".into() }];
        let Rig { engine, admin, .. } = &crew.rig;
        engine
            .start_run(admin, &crew.lead, crewdeck_engine::runs::NewRun { turns, ..Default::default() })
            .await
            .unwrap();
        crew.tend_after(0).await;
        crew.play(|_| done("This.")).await;
    }
    let told = crew.told().concat();
    let wrongly_told: Vec<_> = reports.iter().filter(|report| told.matches(*report).count() != 1).collect();
    assert!(wrongly_told.is_empty(), "{wrongly_told:?}");
}
