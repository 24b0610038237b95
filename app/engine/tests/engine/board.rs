//! The board's order, filters and counts.

use crewdeck_engine::board::{Board, BoardFilter, PAGE_ROWS};
use crewdeck_engine::threads::NewThread;
use crewdeck_model::TimeDelta;
use crewdeck_model::board::Show;
use crewdeck_standin::github::Fault;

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
    let old = rig.lead("Old").await;
    let new = rig.lead("New").await;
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
    let board = rig.board().await;
    assert_eq!(outline(&board)[1], "Old: b");
    assert!(board.settled.iter().all(|thread| thread.id != old), "a lead with open workers does not settle");
    assert!(!rig.thread(&old).await.is_settled(rig.engine.now()));
    rig.news(2, merge).await;
    assert!(rig.board().await.settled.iter().any(|thread| thread.id == old));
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
        ("shop #1", "work-1"),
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
async fn a_search_keeps_the_boards_order_and_figures_whether_or_not_it_fills_a_page() {
    let rig = Rig::new().await;
    let lead = rig.lead("Fix the shop").await;
    for branch in ["fix-broken", "fix-ready", "other"] {
        rig.worker(Some(&lead), branch).await;
    }
    let twin = NewThread { lead_id: Some(lead), pr_url: Some(url(SHOP, 1)), ..titled("Fix again") };
    rig.create(twin).await;
    rig.news(1, fail).await;
    rig.news(2, approve).await;
    rig.news(3, fail).await;
    let search = async |show| {
        let filter = BoardFilter { search: "fix".into(), show, ..Default::default() };
        rig.engine.board(&rig.admin, &filter).await.unwrap()
    };
    for more in [0, PAGE_ROWS] {
        for n in 0..more {
            rig.lead(&format!("Fix {n}")).await;
        }
        let board = search(None).await;
        assert_eq!(outline(&board)[0], "Fix the shop: Fix again fix-broken fix-ready");
        let counts = board.counts;
        assert_eq!((board.matching, counts.attention, counts.merge), (4 + more, 1, 1));
        let crew = board.groups[0].lead.as_ref().unwrap().workers;
        assert_eq!((crew.active, crew.attention, crew.merge), (4, 2, 1));
        let urgent = search(Some(Show::Attention)).await;
        assert_eq!(
            (outline(&urgent), urgent.matching),
            (vec!["Fix the shop: Fix again fix-broken".into()], 2)
        );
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
async fn a_repository_is_one_entry_in_the_filters_however_it_is_spelled() {
    let mut rig = Rig::new().await;
    rig.worker(None, "by-url").await;
    let clone = rig.repo("shop", Some("git@github.com:Acme/Shop.git")).await;
    rig.worktree(&clone, "no-pr");
    rig.create(NewThread { pr_url: Some(url("ACME/shop", 9)), ..titled("Not there") }).await;
    rig.refresh().await;
    let repos = rig.board().await.repos;
    assert_eq!((repos.len(), rig.queue(&rig.admin).await.repos.len()), (1, 1));
    let filter = BoardFilter { repo: Some(repos[0].clone()), ..Default::default() };
    assert_eq!(rig.engine.board(&rig.admin, &filter).await.unwrap().matching, 3);
}

#[tokio::test]
async fn after_a_nights_stop_nothing_counts_as_ready_or_broken_until_it_is_read_again() {
    let mut rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    for branch in ["ready", "broken"] {
        rig.worker(Some(&lead), branch).await;
    }
    rig.news(1, approve).await;
    rig.news(2, fail).await;
    let figures = async |rig: &Rig| {
        let board = rig.board().await;
        let overview = rig.overview().await;
        assert_eq!(board.groups[0].lead.as_ref().unwrap().workers.unknown, board.counts.unknown);
        [
            board.counts.merge,
            board.counts.attention,
            overview.to_review,
            board.counts.unknown,
            overview.stale_prs,
        ]
    };
    assert_eq!(figures(&rig).await, [1, 1, 1, 0, 0]);
    rig.advance(TimeDelta::hours(10));
    rig.restart().await;
    assert_eq!(figures(&rig).await, [0, 0, 0, 2, 2]);
    rig.engine.loops().poller.tick().await.unwrap();
    assert_eq!(figures(&rig).await, [1, 1, 1, 0, 0]);
}

#[tokio::test]
async fn a_worktree_has_no_pr_only_once_github_has_said_so() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let worktree = rig.worktree(&shop, "fix").path.to_str().map(Into::into);
    let thread = rig.create(NewThread { worktree, ..titled("Fix") }).await;
    let doubt = async || {
        let why = rig.thread(&thread).await.why_pr_is_unknown().map(str::to_owned);
        assert_eq!(rig.board().await.counts.unknown, u64::from(why.is_some()));
        why
    };
    assert_eq!(doubt().await.as_deref(), Some("not looked for yet"));
    rig.world().lasting_fault = Some(Fault::Status(502));
    rig.refresh().await;
    assert_says(doubt().await.unwrap(), "502");
    rig.world().lasting_fault = None;
    rig.refresh().await;
    assert_eq!(doubt().await, None);
}

#[tokio::test]
async fn a_store_that_cannot_save_a_failure_does_not_go_on_showing_a_pass() {
    let rig = Rig::new().await;
    let worker = rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    rig.news(1, approve).await;
    fail(rig.world().pr(SHOP, 1));
    rig.setup.execute("ALTER TABLE history RENAME TO away").await;
    assert!(rig.engine.refresh(&rig.admin).await.is_err());
    let overview = rig.overview().await;
    assert_eq!(
        (rig.pr(&worker).await.current(), rig.board().await.counts.merge, overview.to_review),
        (None, 0, 0)
    );
    assert_says(overview.store_failure.unwrap(), "cannot be written to");

    rig.setup.execute("ALTER TABLE away RENAME TO history").await;
    rig.refresh().await;
    assert_eq!(
        (rig.verdict(&worker).await.as_str(), rig.overview().await.store_failure),
        ("agent: test fails", None)
    );
}

#[tokio::test]
async fn pinned_threads_come_first_and_bring_their_crews() {
    let rig = Rig::new().await;
    let alone = rig.lead("alone").await;
    let lead = rig.lead("lead").await;
    let worker = rig.worker(Some(&lead), "older").await;
    rig.worker(Some(&lead), "newer").await;
    rig.worker(None, "broken").await;
    rig.news(3, fail).await;
    for (id, pinned, order) in [
        (&alone, true, "alone broken newer older"),
        (&worker, true, "older newer alone broken"),
        (&worker, false, "alone broken newer older"),
    ] {
        rig.change(id, crewdeck_engine::threads::ThreadChange { pinned: Some(pinned), ..Default::default() })
            .await;
        let threads = rig.board().await.groups.into_iter().flat_map(|group| group.threads);
        assert_eq!(threads.map(|thread| thread.title).collect::<Vec<_>>().join(" "), order);
    }
}

#[tokio::test]
async fn many_boards_at_once_with_a_broken_pr_do_not_use_up_the_connections() {
    let rig = Rig::new().await;
    rig.worker(None, "fix").await;
    rig.news(1, fail).await;
    // Each search differs, so that no two share a connection.
    let board = async |n: usize| {
        let filter = BoardFilter { search: "fix ".repeat(n), ..Default::default() };
        rig.engine.board(&rig.admin, &filter).await.unwrap().matching
    };
    assert_eq!(futures_util::future::join_all((1..=30).map(board)).await, [1; 30]);
}
