//! After any history, the board, the queue, the sidebar and each thread say the same of every PR.

use std::collections::{BTreeMap, BTreeSet};

use crewdeck_engine::board::{Board, BoardFilter, Counts, Group};
use crewdeck_engine::review::{Item, ReviewFilter};
use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::TimeDelta;
use crewdeck_model::board::{Attention, Shelf, Show};
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::{Readiness, Turn};
use crewdeck_model::thread::Thread;
use crewdeck_standin::github::{Fault, Pr};
use fastrand::Rng;

use crate::rig::*;

const LEADS: usize = 4;
const PRS: u32 = 8;

#[tokio::test]
async fn after_any_history_every_list_and_every_count_agree() {
    let mut seen = BTreeSet::new();
    for seed in [7, 8] {
        let rig = Rig::new().await;
        let mut rng = Rng::with_seed(seed);
        let mut ids = Vec::new();
        for _ in 0..LEADS {
            ids.push(rig.lead("Lead").await);
        }
        for n in 0..PRS as usize {
            ids.push(rig.worker(Some(&ids[n % LEADS]), &format!("work-{n}")).await);
        }
        for step in 0..150 {
            if rng.bool() {
                change_on_github(&rig, &mut rng).await;
            } else {
                change_here(&rig, &mut rng, &ids).await;
            }
            let at = format!("seed {seed}, step {step}");
            // The board is read first, so that nothing else can have brought it up to date.
            let view = View::read(&rig, rig.board().await).await;
            view.check_counts(&rig, ids.len(), &at).await;
            view.check_lists(&rig, &at).await;
            seen.extend(view.queue.iter().map(|item| item.verdict.readiness()));
        }
    }
    assert_eq!(seen.len(), 7, "the histories reach every readiness: {seen:?}");
}

async fn change_on_github(rig: &Rig, rng: &mut Rng) {
    let changes: [fn(&mut Pr); 12] = [
        fail,
        pass,
        pass,
        approve,
        approve,
        |pr| pr.head.push('+'),
        |pr| _ = pr.review("dev-c", "CHANGES_REQUESTED"),
        |pr| _ = pr.set_checks(&[("test", "IN_PROGRESS")]),
        |pr| pr.mergeable = if pr.mergeable == "MERGEABLE" { "CONFLICTING" } else { "MERGEABLE" }.into(),
        |pr| pr.merge_state = if pr.merge_state == "CLEAN" { "BEHIND" } else { "CLEAN" }.into(),
        |pr| pr.hidden = !pr.hidden,
        |pr| pr.state = if pr.state == "OPEN" { "CLOSED" } else { "OPEN" }.into(),
    ];
    rig.world().lasting_fault = (rng.u8(..6) == 0).then_some(Fault::Status(502));
    rig.news(rng.u32(1..=PRS), changes[rng.usize(..changes.len())]).await;
}

/// Cycles and edits in the trash are refused, which is part of the test.
async fn change_here(rig: &Rig, rng: &mut Rng, ids: &[ThreadId]) {
    let id = &ids[rng.usize(..ids.len())];
    let mut change = ThreadChange::default();
    match rng.u8(..11) {
        0 => change.archived = Some(rng.bool()),
        1 => change.pinned = Some(rng.u8(..4) == 0),
        2 => change.lead_id = Some(ids.get(rng.usize(..ids.len() + 4)).cloned()),
        3 => change.pr_url = Some((rng.u8(..4) > 0).then(|| url(SHOP, rng.u32(1..=PRS)))),
        4 => change.watched = Some(rng.bool()),
        5 => change.settled = Some(rng.bool().then(|| rng.bool())),
        6 | 7 => _ = rig.engine.set_trashed(&rig.admin, id, rng.u8(..3) == 0).await,
        8 => _ = rig.engine.put_lease(&rig.admin, id, "run", 50_000).await,
        9 => rig.advance(TimeDelta::hours(9)),
        _ => {
            if let Some(item) = rng.choice(rig.queue(&rig.admin).await.items) {
                rig.engine.snooze(&rig.admin, &item.pr.id, true).await.unwrap();
            }
        }
    }
    _ = rig.engine.change_thread(&rig.admin, id, change).await;
}

struct View {
    board: Board,
    /// Those outside the trash, and those of them on the board.
    threads: Vec<Thread>,
    active: Vec<Thread>,
    /// With the snoozed ones.
    queue: Vec<Item>,
}

impl View {
    async fn read(rig: &Rig, board: Board) -> Self {
        let now = rig.engine.now();
        let threads = rig.threads().await;
        let active =
            threads.iter().filter(|thread| Shelf::of(thread, now) == Shelf::Active).cloned().collect();
        let mut queue = Vec::new();
        for snoozed in [false, true] {
            let filter = ReviewFilter { snoozed, ..ReviewFilter::default() };
            queue.extend(rig.engine.review_items(&rig.admin, &filter, everything()).await.unwrap().items);
        }
        Self { board, threads, active, queue }
    }

    fn prs(&self, wanted: &[Readiness]) -> impl Iterator<Item = &Item> {
        self.queue.iter().filter(|item| wanted.contains(&item.verdict.readiness()))
    }

    async fn check_counts(&self, rig: &Rig, all_threads: usize, at: &str) {
        let threads = |wanted: &dyn Fn(&Thread) -> bool| {
            self.active.iter().filter(|thread| wanted(thread)).count() as u64
        };
        let prs = |wanted: &[Readiness]| self.prs(wanted).count() as u64;
        let broken_pr = |thread| match Attention::of(thread)? {
            Attention::Pr(pr) => Some(pr),
            Attention::Thread => None,
        };
        let broken: BTreeSet<PrId> = self.active.iter().filter_map(broken_pr).collect();
        for worker in self.prs(&[Readiness::Broken]).flat_map(|item| &item.workers) {
            let on_board = self.active.iter().find(|thread| thread.id == worker.id);
            assert!(on_board.is_none_or(|thread| Attention::of(thread).is_some()), "{at}");
        }
        let expected = Counts {
            active: self.active.len() as u64,
            attention: threads(&|thread| Attention::of(thread) == Some(Attention::Thread))
                + broken.len() as u64,
            review: prs(&[Readiness::ToReview]),
            merge: prs(&[Readiness::ToMerge]),
            held: prs(&[Readiness::Held]),
            unknown: prs(&[Readiness::Unknown, Readiness::Stale]),
            unheard: threads(&Thread::is_unheard),
            running: threads(&|thread| thread.is_running(rig.engine.now())),
            settled: (self.threads.len() - self.active.len()) as u64,
            trashed: (all_threads - self.threads.len()) as u64,
        };
        assert_eq!(self.board.counts, expected, "{at}");
        let filtered = BoardFilter { person: Some("dev-a".into()), ..BoardFilter::default() };
        assert_eq!(rig.engine.board(&rig.admin, &filtered).await.unwrap().counts, expected, "{at}");

        let overview = rig.overview().await;
        let queue = rig.queue(&rig.admin).await;
        let for_a_person = queue.counts[&Turn::Reviewer] + queue.counts[&Turn::Merger];
        assert_eq!(
            (overview.threads, overview.to_review, overview.stale_prs),
            (expected.active, for_a_person, prs(&[Readiness::Stale])),
            "{at}"
        );
        for crew in self.board.groups.iter().filter_map(|group| group.lead.as_ref()) {
            let is_theirs = |item: &&Item| {
                item.workers.iter().any(|worker| worker.lead_id.as_ref() == Some(&crew.lead.id))
            };
            let theirs = [Readiness::ToReview, Readiness::ToMerge]
                .map(|one| self.prs(&[one]).filter(is_theirs).count() as u64);
            assert_eq!([crew.workers.review, crew.workers.merge], theirs, "{at}");
        }
    }

    async fn check_lists(&self, rig: &Rig, at: &str) {
        let verdicts: BTreeMap<_, _> = self.queue.iter().map(|item| (&item.pr.id, &item.verdict)).collect();
        assert_eq!(verdicts.len(), self.queue.len(), "{at}");
        let on_board = self.board.groups.iter().flat_map(members);
        for pr in self.threads.iter().chain(on_board).filter_map(|thread| thread.pr.as_ref()) {
            assert_eq!(pr.verdict().as_ref(), verdicts.get(&pr.id).copied(), "{at}");
        }
        for thread in &self.active {
            let leads = self
                .active
                .iter()
                .any(|worker| worker.recipient() == Some(&thread.id) && worker.id != thread.id);
            let under =
                if leads { Some(&thread.id) } else { thread.recipient().filter(|lead| **lead != thread.id) };
            let groups =
                self.board.groups.iter().filter(|group| members(group).any(|each| each.id == thread.id));
            let leads: Vec<_> = groups.map(|group| group.lead.as_ref().map(|crew| &crew.lead.id)).collect();
            assert_eq!(leads, [under], "{at}");
        }
        let shown = async |show| {
            rig.engine
                .board(&rig.admin, &BoardFilter { show: Some(show), ..BoardFilter::default() })
                .await
                .unwrap()
        };
        for (show, readiness) in [(Show::Review, Readiness::ToReview), (Show::Merge, Readiness::ToMerge)] {
            let workers: BTreeSet<_> =
                self.prs(&[readiness]).flat_map(|item| &item.workers).map(|worker| &worker.id).collect();
            assert_eq!(shown(show).await.matching, workers.len() as u64, "{at}");
        }
        let settled = shown(Show::Settled).await;
        for thread in settled.groups.iter().flat_map(members) {
            assert!(self.board.groups.iter().flat_map(members).all(|each| each.id != thread.id), "{at}");
        }
        assert_eq!(
            shown(Show::Trash).await.groups.iter().flat_map(members).count() as u64,
            self.board.counts.trashed,
            "{at}"
        );
    }
}

fn members(group: &Group) -> impl Iterator<Item = &Thread> {
    group.threads.iter().chain(group.lead.as_ref().map(|crew| &crew.lead))
}
