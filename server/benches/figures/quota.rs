//! What keeping 1,000 PRs true costs in quota, on a simulated clock.

use std::collections::HashMap;
use std::sync::Arc;

use crewdeck_engine::threads::NewThread;
use crewdeck_engine::{Caller, Config, Database, Engine};
use crewdeck_github as github;
use crewdeck_host::LocalHost;
use crewdeck_model::TimeDelta;
use crewdeck_model::clock::Clock;
use crewdeck_model::id::ThreadId;
use crewdeck_standin::clock::SimulatedClock;
use crewdeck_standin::github::TOKEN;
use crewdeck_system::Environment;

use crate::Figures;
use crate::harness::Home;
use crate::polling::{PRS, change, open};

const ACTIVE: usize = 100;

/// Its loops do not run by themselves.
pub async fn engine(home: &Home, clock: &SimulatedClock) -> (Engine, Caller) {
    let env = Environment::isolated(&home.path);
    let engine = Engine::open(Config {
        database: Database::in_folder(&home.path),
        github: github::Config::new(env.clone().with("GH_TOKEN", TOKEN))
            .with_host("github.com", home.github.url().parse().ok()),
        host: Arc::new(LocalHost::new(env)),
        refresh_every: TimeDelta::seconds(60),
        clock: Arc::new(clock.clone()),
    })
    .await
    .unwrap();
    let owner = engine.local_owner().await.unwrap();
    (engine, owner)
}

/// An engine with a watched thread for each PR.
pub async fn watching_all(home: &Home, clock: &SimulatedClock) -> (Engine, Caller, Vec<ThreadId>) {
    let (engine, owner) = engine(home, clock).await;
    let mut threads = Vec::new();
    for n in 0..PRS {
        let new = NewThread {
            title: "Work".into(),
            pr_url: Some(open(home, n)),
            watched: Some(true),
            ..NewThread::default()
        };
        threads.push(engine.create_thread(&owner, new).await.unwrap().id);
    }

    (engine, owner, threads)
}

/// One hour on a simulated clock, after half an hour to reach a steady state. Each active PR is pushed
/// to every ten minutes; its checks then run for five, and one run in four fails. After one push in three, a reviewer opens two threads, which the next push resolves.
/// One quiet PR in ten has a comment that waits.
pub async fn quota(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let clock = SimulatedClock::starting_now();
    let mut rng = fastrand::Rng::with_seed(1);
    let (engine, owner, threads) = watching_all(&home, &clock).await;
    (0..PRS).step_by(10).for_each(|n| {
        change(&home, n + 9 - n / 10 % 10, |pr| _ = pr.open_thread("dev-c", "cart.js", 1, "Why?"))
    });
    let phases: Vec<_> = (0..ACTIVE).map(|_| rng.i64(0..600)).collect();
    let mut unnoticed = HashMap::new();
    let mut delays = Vec::new();
    let mut unread = HashMap::new();
    let mut comment_delays = Vec::new();
    for second in -1_800..3_600i64 {
        home.github.world().clock = Some(clock.now());
        if second == 0 {
            home.github.world().requests.clear();
        }
        if second % 5 == 0 {
            engine.loops().poller.tick().await.unwrap();
            for (n, changed_at) in unnoticed.clone() {
                let pr = engine.thread(&owner, &threads[n]).await.unwrap().pr.unwrap();
                if pr.last_known().unwrap().changed_at > changed_at {
                    unnoticed.remove(&n);
                    delays.extend((second >= 0).then(|| (clock.now() - changed_at).num_seconds()));
                }
            }
            for (n, written_at) in unread.clone() {
                let thread: &ThreadId = &threads[n];
                let pr = engine.thread(&owner, thread).await.unwrap().pr.unwrap();
                if !pr.last_known().unwrap().unanswered_comments().is_empty() {
                    unread.remove(&n);
                    comment_delays.extend((written_at >= 0).then_some(second - written_at));
                }
            }
        }
        // After the tick, which is the worst moment for a change.
        for (n, phase) in phases.iter().enumerate().map(|(n, phase)| (n * PRS / ACTIVE + n % 10, phase)) {
            match (second - phase).rem_euclid(600) {
                0 => change(&home, n, |pr| {
                    // A comment that is resolved unread has waited at least until now.
                    comment_delays.extend(unread.remove(&n).filter(|at| *at >= 0).map(|at| second - at));
                    pr.set_checks(&[("test", "IN_PROGRESS")]).head = second.to_string();
                    pr.threads.iter_mut().for_each(|thread| thread.is_resolved = true);
                }),
                400 if rng.u8(..3) == 0 => {
                    change(&home, n, |pr| {
                        pr.open_thread("dev-c", "cart.js", 7, "Round it.");
                        pr.open_thread("dev-c", "cart.js", 9, "Test it.");
                    });
                    unread.insert(n, second);
                    continue;
                }
                300 => change(&home, n, |pr| {
                    _ = pr.set_checks(&[("test", if rng.u8(..4) == 0 { "FAILURE" } else { "SUCCESS" })])
                }),
                _ => continue,
            }
            unnoticed.entry(n).or_insert(clock.now());
        }
        clock.advance(TimeDelta::seconds(1));
    }
    figures.note("changes noticed in the hour", delays.len() as f64);
    delays.extend(unnoticed.values().map(|changed_at| (clock.now() - *changed_at).num_seconds()));
    figures.at_most(
        "points an hour for 1,000 open PRs, 100 of them active",
        home.github.world().requests.iter().map(|request| request.cost).sum::<i64>() as f64,
        500.0,
    );
    figures.at_most(
        "seconds until a change to an active PR is noticed, at worst",
        *delays.iter().max().unwrap() as f64,
        60.0,
    );
    comment_delays.sort_unstable();
    figures.note(
        "seconds until a new comment is read, at the median",
        comment_delays[comment_delays.len() / 2] as f64,
    );
    let late = comment_delays.iter().filter(|delay| **delay > 60).count();
    figures
        .note("percent of them that took longer than 60", 100.0 * late as f64 / comment_delays.len() as f64);
    figures.at_most(
        "seconds until a new comment is read, at worst",
        *comment_delays.last().unwrap() as f64,
        60.0,
    );
}
