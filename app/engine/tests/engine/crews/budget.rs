//! At a cap nothing more starts, and that is told once.

use crewdeck_engine::history::Posted;
use crewdeck_engine::runs::NewRun;
use crewdeck_model::cost::budget::Budget;

use super::*;

impl Crew {
    async fn cap(&self, per_day: Option<f64>, per_pr: Option<f64>) {
        self.rig.engine.set_budget(&self.rig.admin, Budget { per_day, per_pr }).await.unwrap();
    }

    async fn send(&self, id: &ThreadId) -> crewdeck_engine::Result<()> {
        let turns = vec![Posted { id: None, content: "Go on".into() }];
        self.rig.engine.start_run(&self.rig.admin, id, NewRun { turns, ..NewRun::default() }).await.map(drop)
    }

    /// Ends each run under way with a response that costs a dollar.
    async fn spend(&mut self) {
        self.tend_after(1).await;
        for session in self.sessions.values_mut() {
            session.spends("claude-opus-5", 200_000, 0);
        }
        self.rig.advance(TimeDelta::seconds(1));
        self.play(|_| done("Done.")).await;
        self.rig.refresh().await;
    }

    async fn budget_notices(&self) -> usize {
        self.rig.notices().await.iter().filter(|notice| notice.text.starts_with("[budget]")).count()
    }
}

#[tokio::test]
async fn a_days_cap_stops_runs_spawns_and_wakes_but_counts_no_typed_turn() {
    let mut crew = Crew::new().await;
    crew.cap(Some(1.5), None).await;
    let typed = crew.sessions.get_mut("lead").unwrap();
    typed.spends("claude-opus-5", 2_000_000, 0).user("By hand").assistant("Costly").save().unwrap();
    crew.rig.refresh().await;
    let lead = crew.lead.clone();
    for _ in 0..2 {
        crew.send(&lead).await.unwrap();
        crew.spend().await;
    }
    assert_eq!(crew.rig.engine.budget(&crew.rig.admin).await.unwrap().spent.dollars(), 2.0);
    assert_says(crew.send(&lead).await.unwrap_err(), "the day's budget is spent");
    let spawn = crew.call(&lead, "thread_spawn", json!({ "title": "More", "prompt": "More" })).await;
    assert_says(spawn.err().unwrap(), "the day's budget is spent");
    assert_eq!(crew.rig.threads().await.len(), 1);

    crew.wake(WakingChange::default()).await;
    let worker = crew.rig.worker(Some(&lead), "fix").await;
    crew.rig.watch(&worker, true).await;
    crew.rig.refresh().await;
    crew.rig.news(1, fail).await;
    crew.tend_after(600).await;
    assert_eq!((crew.told().len(), crew.budget_notices().await), (2, 1));

    crew.tend_after(24 * 3_600).await;
    crew.send(&lead).await.unwrap();
    crew.tend_after(1).await;
    assert_says(crew.told().last().unwrap(), "checks failed");
}

#[tokio::test]
async fn a_prs_cap_stops_only_its_worker_until_it_is_raised() {
    let mut crew = Crew::new().await;
    crew.cap(None, Some(1.0)).await;
    let worker = crew.spawn("Work").await;
    crew.spend().await;
    crew.send(&worker).await.unwrap();
    crew.spend().await;
    assert_says(crew.send(&worker).await.unwrap_err(), "the budget for this PR is spent");
    assert_eq!(crew.budget_notices().await, 1);
    crew.send(&crew.lead).await.unwrap();
    crew.cap(None, Some(5.0)).await;
    crew.send(&worker).await.unwrap();
}
