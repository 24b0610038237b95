//! How soon news comes from a slow GitHub about 1,000 active PRs, on a simulated clock.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use crewdeck_engine::threads::NewThread;
use crewdeck_engine::watch::NoticeFilter;
use crewdeck_engine::{Caller, Engine, PageRequest};
use crewdeck_model::clock::Clock;
use crewdeck_model::id::ThreadId;
use crewdeck_model::watch::Signal;
use crewdeck_model::{Time, TimeDelta};
use crewdeck_standin::clock::SimulatedClock;

use crate::Figures;
use crate::harness::Home;
use crate::polling::{PRS, change, open};
use crate::quota::watching_all;

const PUSH_EVERY: i64 = 1_500;
const CHECKS_RUN_FOR: i64 = 300;
/// This is no factor of the interval, so a new PR meets every part of a pass.
const NEW_PR_EVERY: i64 = 97;
const WARM_UP: i64 = 600;
const MEASURED: i64 = 1_800;

pub async fn slow(figures: &mut Figures) {
    // A poll that reads 25 PRs in full takes about 3 s in both. In the second, 100 fingerprints take longer than that.
    for (name, delay, per_object) in [("3 s a request", 3_000, 0), ("1 s and more by size", 1_000, 3)] {
        println!("  {name}");
        let team = measure(Duration::from_millis(delay), Duration::from_millis(per_object)).await;
        let worst = |delays: &[TimeDelta]| delays.iter().max().unwrap().as_seconds_f64();
        figures.note("failures", team.told_after.len() as f64);
        let (what, seconds) = ("seconds until a failure is told, at worst", worst(&team.told_after));
        if per_object == 0 {
            figures.at_most(what, seconds, 75.0)
        } else {
            figures.note(what, seconds)
        }
        figures.at_most("seconds until a new PR is read, at worst", worst(&team.read_after), 10.0);
        let world = team.home.github.world();
        figures.at_most("requests in flight at once", world.most_in_flight as f64, 1.0);
        figures.note("requests a minute", world.requests.len() as f64 * 60.0 / MEASURED as f64);
    }
}

/// Each PR is pushed to every 25 minutes. Its checks then run for five, and one run in four fails.
struct Team {
    home: Home,
    clock: SimulatedClock,
    engine: Engine,
    owner: Caller,
    threads: Vec<ThreadId>,
    random: fastrand::Rng,
    phases: Vec<i64>,
    began_at: Time,
    /// The last second whose events have happened. It is negative during the warm-up.
    second: i64,
    failed_at: HashMap<ThreadId, Time>,
    added_at: HashMap<ThreadId, Time>,
    last_notice: i64,
    told_after: Vec<TimeDelta>,
    read_after: Vec<TimeDelta>,
}

async fn measure(delay: Duration, per_object: Duration) -> Team {
    let home = Home::on_sqlite().await;
    let clock = SimulatedClock::starting_now();
    let (engine, owner, threads) = watching_all(&home, &clock).await;
    let poller = engine.loops().poller;
    poller.tick().await.unwrap();
    (0..PRS).for_each(|n| change(&home, n, |pr| pr.head = "first push".into()));
    engine.refresh(&owner).await.unwrap();

    let (delays, mut waiting) = tokio::sync::mpsc::unbounded_channel();
    {
        let mut world = home.github.world();
        (world.delay, world.delay_per_object, world.delays) = (delay, per_object, Some(delays));
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut team = Team {
        phases: (0..PRS).map(|_| random.i64(0..PUSH_EVERY)).collect(),
        began_at: clock.now() + TimeDelta::seconds(WARM_UP),
        second: -WARM_UP,
        home,
        clock,
        engine,
        owner,
        threads,
        random,
        failed_at: HashMap::new(),
        added_at: HashMap::new(),
        last_notice: 0,
        told_after: Vec::new(),
        read_after: Vec::new(),
    };
    while team.second < MEASURED {
        let mut tick = pin!(poller.tick());
        loop {
            tokio::select! {
                report = &mut tick => break assert_eq!(report.unwrap().errors, [""; 0]),
                Some(query) = waiting.recv() => team.pass(TimeDelta::from_std(query.length).unwrap()).await,
            }
        }
        // As in a server, the next tick is on the next twelfth of the interval, or at once when a PR was added.
        loop {
            team.pass(TimeDelta::seconds(1)).await;
            if team.second % 5 == 0 || !team.added_at.is_empty() {
                break;
            }
        }
    }
    let now = team.clock.now();
    team.told_after.extend(team.failed_at.values().map(|at| now - *at));
    team.read_after.extend(team.added_at.values().map(|at| now - *at));
    team
}

impl Team {
    async fn pass(&mut self, time: TimeDelta) {
        self.look().await;
        self.clock.advance(time);
        self.home.github.world().clock = Some(self.clock.now());
        while self.began_at + TimeDelta::seconds(self.second + 1) <= self.clock.now() {
            self.second += 1;
            self.work().await;
        }
    }

    async fn work(&mut self) {
        let second = self.second;
        let now = self.began_at + TimeDelta::seconds(second);
        if second == 0 {
            self.home.github.world().requests.clear();
        }
        for (n, phase) in self.phases.iter().enumerate() {
            match (second - phase).rem_euclid(PUSH_EVERY) {
                0 => change(&self.home, n, |pr| {
                    pr.set_checks(&[("test", "IN_PROGRESS")]).head = second.to_string()
                }),
                CHECKS_RUN_FOR => {
                    let fails = self.random.u8(..4) == 0;
                    change(&self.home, n, |pr| {
                        _ = pr.set_checks(&[("test", if fails { "FAILURE" } else { "SUCCESS" })])
                    });
                    if fails && second >= 0 {
                        self.failed_at.insert(self.threads[n].clone(), now);
                    }
                }
                _ => {}
            }
        }
        if second >= 0 && second % NEW_PR_EVERY == 0 {
            let pr_url = Some(open(&self.home, second as usize));
            let new = NewThread { title: "New".into(), pr_url, ..NewThread::default() };
            self.added_at.insert(self.engine.create_thread(&self.owner, new).await.unwrap().id, now);
        }
    }

    /// Notes what the engine has told and read by now.
    async fn look(&mut self) {
        let filter = NoticeFilter { after_seq: Some(self.last_notice), ..NoticeFilter::default() };
        let page = PageRequest::new(Some(1_000), None).unwrap();
        for notice in self.engine.notices(&self.owner, &filter, page).await.unwrap().items {
            self.last_notice = notice.seq;
            if notice.signals.iter().any(|signal| matches!(signal, Signal::ChecksFailed { .. })) {
                self.told_after
                    .extend(self.failed_at.remove(&notice.about.id).map(|at| notice.created_at - at));
            }
        }
        for (id, added_at) in self.added_at.clone() {
            if let Some(read_at) = self.engine.thread(&self.owner, &id).await.unwrap().pr.unwrap().read_at() {
                self.added_at.remove(&id);
                self.read_after.push(read_at - added_at);
            }
        }
    }
}
