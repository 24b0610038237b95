//! The board's order, filters and counts.

use crewdeck_engine::board::{Board, BoardFilter, Counts, PAGE_ROWS};
use crewdeck_engine::threads::{NewThread, ThreadChange};
use crewdeck_model::TimeDelta;
use crewdeck_model::board::{Shelf, Show, Standing};

use crate::rig::*;

/// `Lead: worker worker`, for each group.
fn outline(board: &Board) -> Vec<String> {
    let line = |group: &crewdeck_engine::board::Group| {
        let titles: Vec<_> = group.threads.iter().map(|thread| thread.title.as_str()).collect();
        format!("{}: {}", group.lead.as_ref().map_or("-", |crew| &crew.lead.title), titles.join(" "))
    };
    board.groups.iter().map(line).collect()
}

#[tokio::test]
async fn workers_stand_under_their_lead_and_what_needs_attention_comes_first() {
    let rig = Rig::new().await;
    let (old, new) = (rig.lead("Old").await, rig.lead("New").await);
    for (lead, branch) in [(Some(&old), "a"), (Some(&old), "b"), (Some(&new), "c"), (None, "d"), (None, "e")]
    {
        rig.worker(lead, branch).await;
    }
    rig.refresh().await;
    assert_eq!(outline(&rig.board().await), ["New: c", "Old: b a", "-: e d"]);
    rig.news(1, fail).await;
    rig.news(4, fail).await;
    assert_eq!(outline(&rig.board().await), ["Old: a b", "-: d", "New: c", "-: e"]);
    rig.archive(&new).await;
    rig.news(1, merge).await;
    assert_eq!(outline(&rig.board().await), ["-: d c", "Old: b", "-: e"]);

    rig.advance(TimeDelta::days(4));
    assert_eq!(outline(&rig.board().await)[1], "Old: b", "a settled lead still heads its crew");
}

#[tokio::test]
async fn search_takes_words_literally_in_any_case_and_a_pasted_url() {
    let rig = Rig::new().await;
    for n in 1..=11 {
        rig.worker(None, &format!("work-{n}")).await;
    }
    rig.lead("Größe 100%").await;
    rig.lead("snake_case\\").await;
    rig.refresh().await;
    for (search, found) in [
        ("GRÖßE", "Größe 100%"),
        ("%", "Größe 100%"),
        ("_", "snake_case\\"),
        ("\\", "snake_case\\"),
        ("shop #7", "work-7"),
        (" https://GitHub.com/acme/shop/pull/1/files ", "work-1"),
    ] {
        let board = rig
            .engine
            .board(&rig.admin, &BoardFilter { search: search.into(), ..Default::default() })
            .await
            .unwrap();
        assert_eq!((outline(&board), board.matching), (vec![format!("-: {found}")], 1), "{search}");
    }
}

#[tokio::test]
async fn a_page_takes_the_same_queries_at_any_size_and_a_crew_goes_on_across_pages() {
    let rig = Rig::new().await;
    let statements = async || {
        let before = rig.engine.statements_run();
        rig.board().await;
        rig.engine.statements_run() - before
    };
    let when_empty = statements().await;
    let lead = rig.lead("Lead").await;
    for n in 0..=PAGE_ROWS {
        rig.create(NewThread { lead_id: Some(lead.clone()), ..titled(&n.to_string()) }).await;
    }
    assert_eq!(statements().await, when_empty);
    let last =
        rig.engine.board(&rig.admin, &BoardFilter { page: u64::MAX, ..Default::default() }).await.unwrap();
    assert_eq!((outline(&last), last.page), (vec!["Lead: 1 0".to_owned()], 1));
}

#[tokio::test]
async fn after_any_changes_the_stored_board_equals_the_rules() {
    let (rig, mut rng) = (Rig::new().await, fastrand::Rng::with_seed(7));
    let mut ids = Vec::new();
    for n in 0..12 {
        ids.push(if n < 4 {
            rig.lead("Lead").await
        } else {
            rig.worker(Some(&ids[n % 4]), &format!("work-{n}")).await
        });
    }
    for step in 0..150 {
        let (id, number, mut change) = (&ids[rng.usize(..12)], rng.u32(1..=8), ThreadChange::default());
        match rng.u8(..11) {
            0 => change.archived = Some(rng.bool()),
            1 => change.pinned = Some(rng.u8(..4) == 0),
            2 => change.lead_id = Some(ids.get(rng.usize(..16)).cloned()),
            3 => change.pr_url = Some(rng.bool().then(|| url(SHOP, number))),
            4 => change.watched = Some(rng.bool()),
            5 => change.settled = Some(rng.bool().then(|| rng.bool())),
            6 => _ = rig.engine.set_trashed(&rig.admin, id, rng.u8(..3) == 0).await,
            7 => _ = rig.engine.put_lease(&rig.admin, id, "run", 50_000).await,
            8 => rig.advance(TimeDelta::hours(9)),
            _ => _ = rig.news(number, [fail, fail, pass, pass, merge][rng.usize(..5)]).await,
        }
        // Cycles and edits in the trash are refused, which is part of the test.
        _ = rig.engine.change_thread(&rig.admin, id, change).await;

        let (now, threads) = (rig.engine.now(), rig.threads().await);
        let active: Vec<_> =
            threads.iter().filter(|thread| Shelf::of(thread, now) == Shelf::Active).collect();
        let count = |wanted: &dyn Fn(&crewdeck_model::thread::Thread) -> bool| {
            active.iter().filter(|thread| wanted(thread)).count() as u64
        };
        let expected = Counts {
            active: active.len() as u64,
            attention: count(&|thread| Standing::of(thread) == Standing::Attention),
            review: count(&|thread| Standing::of(thread) == Standing::Review),
            merge: 0,
            unheard: count(&|thread| thread.is_unheard()),
            running: count(&|thread| thread.is_running(now)),
            settled: (threads.len() - active.len()) as u64,
            trashed: 12 - threads.len() as u64,
        };
        let board = rig.board().await;
        assert_eq!(board.counts, expected, "step {step}");
        for thread in &active {
            let leads =
                active.iter().any(|worker| worker.recipient() == Some(&thread.id) && worker.id != thread.id);
            let under =
                if leads { Some(&thread.id) } else { thread.recipient().filter(|lead| **lead != thread.id) };
            let holds = |group: &&crewdeck_engine::board::Group| {
                group
                    .threads
                    .iter()
                    .chain(group.lead.as_ref().map(|crew| &crew.lead))
                    .any(|each| each.id == thread.id)
            };
            let groups: Vec<_> = board
                .groups
                .iter()
                .filter(holds)
                .map(|group| group.lead.as_ref().map(|crew| &crew.lead.id))
                .collect();
            assert_eq!(groups, [under], "step {step}");
        }
        let trash = rig
            .engine
            .board(&rig.admin, &BoardFilter { show: Some(Show::Trash), ..Default::default() })
            .await
            .unwrap();
        assert_eq!(
            trash.groups.iter().map(|group| group.threads.len() as u64).sum::<u64>(),
            expected.trashed
        );
    }
}
