//! Following workers: their states, their reports, spawning, and taking a crew over. These tests play the agents'
//! part; `end2end` has the real ones.

mod budget;
mod night;
mod reports;
mod rewinds;
mod spawning;

use std::collections::HashMap;

use crewdeck_agents::tools::Tool;
use crewdeck_engine::agents::{NewWorker, ToolOutcome, WakingChange};
use crewdeck_host::RunEnd;
use crewdeck_host::calls::Origin;
use crewdeck_model::TimeDelta;
use crewdeck_model::agent::ThreadState;
use crewdeck_model::id::ThreadId;
use crewdeck_model::watch::waking::Switch;
use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use serde_json::{Value, json};

use crate::rig::{EachWorker, *};

/// A lead in the main checkout, whose session has ended.
struct Crew {
    rig: Rig,
    shop: Checkout,
    lead: ThreadId,
    sessions: HashMap<String, Transcript>,
}

impl Crew {
    async fn new() -> Self {
        let mut rig = Rig::new().await;
        rig.setup.played_runs = Some(PlayedRuns::default());
        rig.restart().await;
        let shop = rig.shop().await;
        let mut session = rig.session(&shop.path, "lead");
        session.user("Lead the work").assistant("I will").save().unwrap();
        rig.refresh().await;
        let lead = rig.threads().await.remove(0).id;
        Self { rig, shop, lead, sessions: HashMap::from([("lead".into(), session)]) }
    }

    async fn wake(&self, terms: WakingChange) {
        self.rig
            .engine
            .change_waking(&self.rig.admin, WakingChange { state: Some(Switch::On), ..terms })
            .await
            .unwrap();
    }

    async fn call(
        &self,
        from: &ThreadId,
        tool: &str,
        arguments: Value,
    ) -> crewdeck_engine::Result<ToolOutcome> {
        let origin = Origin { thread: Some(from.clone()), ..Origin::default() };
        self.rig.engine.use_tool(&self.rig.admin, &origin, Tool::parse(tool, arguments).unwrap()).await
    }

    async fn spawn(&self, title: &str) -> ThreadId {
        match self.call(&self.lead, "thread_spawn", json!({ "title": title, "prompt": title })).await {
            Ok(ToolOutcome::Spawned(spawned)) => spawned.thread.id,
            outcome => panic!("no worker: {:?}", outcome.err()),
        }
    }

    async fn state(&self, id: &ThreadId) -> ThreadState {
        self.rig.thread(id).await.state(self.rig.engine.now())
    }

    async fn tend_after(&self, seconds: i64) {
        self.rig.advance(TimeDelta::seconds(seconds));
        self.rig.engine.deliver().await.unwrap();
    }

    /// Ends each run under way for which the script, given its prompt, has an answer and an end.
    async fn play(&mut self, mut script: impl FnMut(&str) -> Option<(String, RunEnd)>) {
        let runs = self.rig.setup.played_runs.clone().unwrap();
        for (order, end) in runs.lock().unwrap().iter_mut().filter(|(_, end)| end.is_none()) {
            let Some((answer, ended)) = script(&order.prompt) else { continue };
            let own_id = order.own_id.clone().unwrap();
            let link =
                std::fs::read_to_string(format!("{}/gitdir", order.worktree.admin_dir)).unwrap_or_default();
            let folder = std::path::Path::new(link.trim()).parent().unwrap_or(&self.shop.path);
            let session =
                self.sessions.entry(own_id.clone()).or_insert_with(|| self.rig.session(folder, &own_id));
            session.clock = self.rig.engine.now();
            session.user(&order.prompt).assistant(&answer).save().unwrap();
            *end = Some(ended);
        }
        self.tend_after(1).await;
    }

    /// Returns the prompt of each run that the lead was given.
    fn told(&self) -> Vec<String> {
        let runs = self.rig.setup.played_runs.as_ref().unwrap().lock().unwrap();
        runs.iter()
            .filter(|(order, _)| order.own_id.as_deref() == Some("lead"))
            .map(|(order, _)| order.prompt.clone())
            .collect()
    }
}

fn done(answer: &str) -> Option<(String, RunEnd)> {
    Some((answer.into(), RunEnd::default()))
}

fn denied(answer: &str, call: &str) -> Option<(String, RunEnd)> {
    Some((answer.into(), RunEnd { error: None, denied: vec![call.into()] }))
}

fn failed(error: &str) -> Option<(String, RunEnd)> {
    Some(("Trying.".into(), RunEnd { error: Some(error.into()), denied: Vec::new() }))
}
