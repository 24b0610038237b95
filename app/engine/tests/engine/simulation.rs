//! Random PR histories, GitHub errors and crashes, checked against a model that fits on one screen.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use crewdeck_model::TimeDelta;
use crewdeck_model::pr::PrState;
use crewdeck_standin::github::{Fault, Pr};
use fastrand::Rng;

use crate::rig::*;

/// How many PRs there are, how many passes, and at most how many statements a pass that crashes gets to run.
struct Shape {
    prs: u32,
    steps: usize,
    statements: u64,
    between_passes: TimeDelta,
}

/// What one lead should have heard of one PR.
#[derive(Default)]
struct Model {
    watched: bool,
    looked: bool,
    /// It was last known to be open, and then GitHub failed, so even a first look tells of its end.
    missed: bool,
    state: String,
    conflict: bool,
    request: Option<u32>,
    failed_on: BTreeMap<String, String>,
    expected: Vec<Vec<&'static str>>,
}

impl Model {
    fn see(&mut self, pr: &Pr) {
        let mut news = Vec::new();
        if pr.state != "OPEN" {
            news.extend(
                (if self.looked { self.state != pr.state } else { self.missed })
                    .then_some(if pr.state == "MERGED" { "merged" } else { "closed" }),
            );
            (self.conflict, self.request, self.failed_on) = Default::default();
        } else {
            news.extend((pr.mergeable == "CONFLICTING" && !self.conflict).then_some("conflict"));
            self.conflict = pr.mergeable == "CONFLICTING" || pr.mergeable == "UNKNOWN" && self.conflict;
            let request =
                pr.reviews.iter().find(|review| review.state == "CHANGES_REQUESTED").map(|review| review.id);
            news.extend((request.is_some() && request != self.request).then_some("changes_requested"));
            self.request = request;
            let mut failed = false;
            let mut recovered = false;
            let readable = if pr.checks_forbidden { &[][..] } else { &pr.checks };
            for check in readable {
                match check.result.as_str() {
                    "FAILURE" => {
                        failed |= self.failed_on.insert(check.name.clone(), pr.head.clone()).as_ref()
                            != Some(&pr.head)
                    }
                    "SUCCESS" => recovered |= self.failed_on.remove(&check.name).is_some(),
                    _ => {}
                }
            }
            news.extend(if failed { Some("checks_failed") } else { recovered.then_some("checks_recovered") });
        }
        (self.looked, self.missed, self.state) = (true, false, pr.state.clone());
        self.expected.extend((self.watched && !news.is_empty()).then_some(news));
    }

    fn switch(&mut self) {
        *self = Self {
            watched: !self.watched,
            missed: self.missed,
            expected: std::mem::take(&mut self.expected),
            ..Self::default()
        };
    }
}

fn evolve(pr: &mut Pr, rng: &mut Rng) {
    let one_of = |rng: &mut Rng, words: &[&str]| words[rng.usize(..words.len())].to_owned();
    match rng.u8(..40) {
        _ if pr.state == "MERGED" => {}
        0..=3 => {
            let [first, second] = &mut pr.checks[..] else { unreachable!() };
            std::mem::swap(&mut first.result, &mut second.result);
        }
        4..=15 => pr.checks[rng.usize(..2)].result = one_of(rng, &["FAILURE", "SUCCESS", "IN_PROGRESS"]),
        16..=19 => pr.head = rng.u64(..).to_string(),
        20..=25 => pr.mergeable = one_of(rng, &["MERGEABLE", "CONFLICTING", "UNKNOWN"]),
        26..=29 => _ = pr.review("dev-b", &one_of(rng, &["APPROVED", "CHANGES_REQUESTED"])),
        30..=31 => pr.checks_forbidden = rng.u8(..3) == 0,
        32..=33 => pr.hidden = rng.u8(..3) == 0,
        34..=37 => pr.state = one_of(rng, &["OPEN", "OPEN", "CLOSED"]),
        38 if rng.bool() => pr.state = "MERGED".into(),
        _ => {}
    }
}

/// Runs a pass, and drops it once it has started this many SQL statements. True if it was cut short.
async fn pass_or_crash(rig: &Rig, statements: u64) -> bool {
    let limit = rig.engine.statements_run() + statements;
    let poller = rig.engine.loops().poller;
    let mut pass = pin!(poller.tick());
    poll_fn(|context| match pass.as_mut().poll(context) {
        Poll::Ready(report) => Poll::Ready(report.map(|_| false).unwrap()),
        Poll::Pending if rig.engine.statements_run() >= limit => Poll::Ready(true),
        Poll::Pending => Poll::Pending,
    })
    .await
}

/// Returns the number of notices, of crashes, and of fingerprints that were asked for.
async fn simulate(seed: u64, shape: &Shape) -> [usize; 3] {
    let mut rig = Rig::new().await;
    let mut rng = Rng::with_seed(seed);
    let mut crashes = 0;
    let lead = rig.lead("Lead").await;
    let mut crew = Vec::new();
    for number in 1..=shape.prs {
        crew.push((
            number,
            rig.worker(Some(&lead), &format!("work-{number}")).await,
            Model { watched: true, ..Model::default() },
        ));
        rig.world().pr(SHOP, number).set_checks(&[("unit", "SUCCESS"), ("e2e", "QUEUED")]);
    }
    for step in 0..=shape.steps {
        let is_last = step == shape.steps;
        // The last wait is long enough for any pause to end, and for a closed PR to be due.
        rig.advance(if is_last { TimeDelta::hours(3) } else { shape.between_passes });
        rig.world().faults.clear();
        for (number, thread, model) in &mut crew {
            evolve(rig.world().pr(SHOP, *number), &mut rng);
            rig.world().pr(SHOP, *number).hidden &= !is_last;
            if rng.u8(..40) < if model.watched { 1 } else { 10 } {
                model.switch();
                rig.watch(thread, model.watched).await;
            }
        }
        let faults = [
            Fault::Status(502),
            Fault::Status(500),
            Fault::Garbage,
            Fault::RateLimited,
            Fault::RetryAfter(30),
        ];
        for _ in 0..if is_last { 0 } else { 3 } {
            rig.world().faults.push_back(faults.get(rng.usize(..25)).copied());
        }
        if pass_or_crash(
            &rig,
            if is_last || rng.bool() { u32::MAX.into() } else { rng.u64(1..shape.statements) },
        )
        .await
        {
            crashes += 1;
            rig.restart().await;
        }
        for (number, thread, model) in &mut crew {
            let stored = rig.pr(thread).await;
            let was_read = stored.read_at() == Some(rig.engine.now());
            let mut world = rig.world();
            let pr = world.pr(SHOP, *number);
            assert!(
                was_read || !is_last || pr.state == "MERGED",
                "seed {seed}: PR {number} is no longer polled"
            );
            if was_read {
                model.see(pr);
            } else if stored.state() == Some(PrState::Open) {
                model.missed = stored.error().is_some_and(|error| !error.message.starts_with("No refresh"));
            }
        }
    }
    let notices = rig.notices().await;
    for (number, thread, model) in &crew {
        let told = notices
            .iter()
            .filter(|notice| notice.about.id == *thread)
            .map(|notice| notice.signals.iter().map(|signal| signal.kind().as_str()).collect::<Vec<_>>());
        assert_eq!(told.into_iter().collect::<Vec<_>>(), model.expected, "seed {seed}, PR {number}");
    }
    let fingerprints = rig.world().requests.iter().map(|request| request.fingerprints.len()).sum();
    [notices.len(), crashes, fingerprints]
}

async fn simulate_each(seeds: u64, shape: Shape) -> [usize; 3] {
    let mut sums = [0; 3];
    for seed in 1..=seeds {
        sums.iter_mut().zip(simulate(seed, &shape).await).for_each(|(sum, more)| *sum += more);
    }
    sums
}

#[tokio::test]
async fn no_notice_is_lost_and_none_is_doubled() {
    let shape = Shape { prs: 5, steps: 60, statements: 70, between_passes: TimeDelta::hours(3) };
    let [notices, crashes, _] = simulate_each(7, shape).await;
    assert!(
        notices > 150 && crashes > 50,
        "too tame to prove anything: {notices} notices, {crashes} crashes"
    );
}

#[tokio::test]
async fn none_is_lost_or_doubled_among_so_many_prs_that_fingerprints_are_polled() {
    let shape = Shape { prs: 70, steps: 25, statements: 900, between_passes: TimeDelta::minutes(5) };
    let [notices, crashes, fingerprints] = simulate_each(1, shape).await;
    assert!(
        notices > 150 && crashes > 5 && fingerprints > 300,
        "too tame to prove anything: {notices} notices, {crashes} crashes, {fingerprints} fingerprints"
    );
}
