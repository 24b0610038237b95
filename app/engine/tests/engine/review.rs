//! The review queue: its order, claims, details, shared failures and the merge order.

use crewdeck_engine::history::Posted;
use crewdeck_engine::review::{ReviewFilter, Trial};
use crewdeck_engine::threads::{NewThread, ThreadChange};
use crewdeck_engine::{Caller, PageRequest};
use crewdeck_model::TimeDelta;
use crewdeck_model::person::Role;
use crewdeck_standin::github::{Check, Fault, Pr};
use futures_util::future::join_all;

use crate::rig::*;

impl Rig {
    /// Each PR's turn and number, with `!` when it is stuck.
    async fn turns(&self, caller: &Caller, filter: ReviewFilter) -> Vec<String> {
        let mut turns = Vec::new();
        let mut cursor = Some(String::new());
        while let Some(at) = cursor {
            let page = self
                .engine
                .review_items(caller, &filter, PageRequest::new(Some(2), Some(&at)).unwrap())
                .await
                .unwrap();
            turns.extend(page.items.iter().map(|item| {
                format!(
                    "{} {}{}",
                    item.verdict.turn(),
                    item.pr.reference.number,
                    if item.is_stuck { "!" } else { "" }
                )
            }));
            cursor = page.next;
        }
        turns
    }

    fn details_read(&self) -> Vec<String> {
        std::mem::take(&mut self.world().requests).into_iter().flat_map(|request| request.details).collect()
    }
}

#[tokio::test]
async fn each_open_pr_is_listed_once_by_turn_and_wait() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    let other = rig.person("dev-c", Role::Member).await;
    let changes: [fn(&mut Pr); 8] = [
        fail,
        fail,
        |_| (),
        |pr| pr.created_at -= TimeDelta::hours(3),
        approve,
        |pr| pr.draft = true,
        merge,
        |_| (),
    ];
    let mut threads = Vec::new();
    for (number, change) in (1..).zip(changes) {
        threads.push(rig.worker((number <= 3).then_some(&lead), &format!("b{number}")).await);
        change(rig.world().pr(SHOP, number));
    }
    rig.engine
        .create_thread(&other, NewThread { pr_url: Some(url(SHOP, 3)), ..titled("Twin") })
        .await
        .unwrap();
    rig.engine.put_lease(&rig.admin, &threads[1], "run", 60).await.unwrap();
    rig.engine.set_trashed(&rig.admin, &threads[7], true).await.unwrap();
    rig.archive(&threads[0]).await;
    rig.refresh().await;

    let all = ReviewFilter::default;
    assert_eq!(
        rig.turns(&other, all()).await,
        ["reviewer 4", "reviewer 3", "merger 5", "agent 1!", "agent 2", "waiting 6"]
    );
    assert_eq!(rig.turns(&other, ReviewFilter { mine: true, ..all() }).await, ["reviewer 3", "merger 5"]);
    assert_eq!(
        rig.turns(&other, ReviewFilter { lead: Some(lead), ..all() }).await,
        ["reviewer 3", "agent 1!", "agent 2"]
    );
    assert_eq!(rig.turns(&other, ReviewFilter { repo: Some("acme/other".into()), ..all() }).await, NOTHING);
    assert_eq!(rig.engine.overview(&other).await.unwrap().to_review, 3);

    rig.advance(TimeDelta::days(2));
    rig.news(4, merge).await;
    let days: Vec<_> = rig.queue(&other).await.days[27..].iter().map(|(_, counts)| *counts).collect();
    assert_eq!(days, [Some([2, 1, 2, 1]), None, Some([1, 1, 2, 1])]);
}

#[tokio::test]
async fn one_person_holds_a_claim_until_it_lapses_or_a_review_comes() {
    let rig = Rig::new().await;
    rig.worker(None, "fix").await;
    rig.refresh().await;
    let pr = rig.queue(&rig.admin).await.items[0].pr.id.clone();
    let people = [rig.person("dev-b", Role::Member).await, rig.person("dev-c", Role::Member).await];
    let holder = async || rig.queue(&rig.admin).await.items.remove(0).claim.map(|claim| claim.person);
    let outcomes = join_all(people.iter().map(|person| rig.engine.claim(person, &pr))).await;
    assert_eq!((outcomes[0].is_ok(), holder().await.as_deref()), (true, Some("dev-b")));
    assert_says(outcomes[1].as_ref().unwrap_err(), "dev-b is on it already");
    assert_says(rig.engine.release_claim(&people[1], &pr).await.unwrap_err(), "Only an admin");

    rig.advance(TimeDelta::hours(1));
    assert_eq!(holder().await, None);
    rig.engine.claim(&people[1], &pr).await.unwrap();
    rig.refresh().await;
    assert_eq!(holder().await.as_deref(), Some("dev-c"));
    rig.news(1, approve).await;
    assert_eq!(holder().await, None);
}

#[tokio::test]
async fn a_snooze_is_one_person_s_and_ends_with_any_change() {
    let rig = Rig::new().await;
    let viewer = rig.person("dev-b", Role::Viewer).await;
    let thread = rig.worker(None, "fix").await;
    rig.refresh().await;
    let pr = rig.queue(&viewer).await.items[0].pr.id.clone();
    rig.engine.put_lease(&rig.admin, &thread, "run", 30).await.unwrap();
    rig.engine.snooze(&viewer, &pr, true).await.unwrap();
    rig.advance(TimeDelta::seconds(30));
    assert_eq!(rig.queue(&viewer).await.items.len(), 1);
    let changes: [fn(&mut Pr); 3] = [
        |pr| pr.head = "new".into(),
        |pr| pr.mergeable = "CONFLICTING".into(),
        |pr| _ = pr.open_thread("dev-c", "a", 1, "Why?"),
    ];
    for change in changes {
        rig.engine.snooze(&viewer, &pr, true).await.unwrap();
        rig.run_for(120).await;
        let theirs = rig.queue(&viewer).await;
        let others = rig.queue(&rig.admin).await;
        assert_eq!((theirs.items.len(), theirs.snoozed, others.items.len()), (0, 1, 1));
        rig.news(1, change).await;
        assert_eq!(rig.queue(&viewer).await.items.len(), 1);
    }
}

#[tokio::test]
async fn a_snooze_outlasts_an_outage_and_once_ended_stays_ended() {
    let rig = Rig::new().await;
    let thread = rig.worker(None, "fix").await;
    rig.refresh().await;
    let pr = rig.pr(&thread).await.id;
    let snoozed = async || rig.queue(&rig.admin).await.snoozed;

    for is_snoozed_in_the_outage in [false, true] {
        rig.engine.snooze(&rig.admin, &pr, !is_snoozed_in_the_outage).await.unwrap();
        rig.world().lasting_fault = Some(Fault::Status(502));
        rig.run_for(120).await;
        if is_snoozed_in_the_outage {
            rig.engine.snooze(&rig.admin, &pr, true).await.unwrap();
        }
        assert_eq!(snoozed().await, 1);
        rig.world().lasting_fault = None;
        rig.run_for(120).await;
        assert_eq!((snoozed().await, rig.overview().await.to_review), (1, 0));
    }

    let run = async || rig.engine.put_lease(&rig.admin, &thread, "run", 30).await.unwrap();
    run().await;
    rig.engine.snooze(&rig.admin, &pr, true).await.unwrap();
    rig.advance(TimeDelta::seconds(30));
    assert_eq!(snoozed().await, 0);
    run().await;
    assert_eq!(snoozed().await, 0, "the worker's next run does not bring it back");
}

#[tokio::test]
async fn a_snooze_ends_when_a_pr_that_was_behind_can_be_merged() {
    let rig = Rig::new().await;
    let thread = rig.worker(None, "fix").await;
    rig.news(1, |pr| pr.review("dev-c", "APPROVED").merge_state = "BEHIND".into()).await;
    rig.engine.snooze(&rig.admin, &rig.pr(&thread).await.id, true).await.unwrap();
    rig.news(1, |pr| pr.merge_state = "UNKNOWN".into()).await;
    assert_eq!(rig.queue(&rig.admin).await.snoozed, 1, "GitHub only has not worked it out again");
    rig.news(1, |pr| pr.merge_state = "CLEAN".into()).await;
    assert_eq!(rig.turns(&rig.admin, ReviewFilter::default()).await, ["merger 1"]);
}

#[tokio::test]
async fn a_pasted_url_finds_that_pr_alone() {
    let rig = Rig::new().await;
    for number in 1..=11 {
        rig.worker(None, &format!("b{number}")).await;
    }
    rig.refresh().await;
    for search in
        [url(SHOP, 1), url("Acme/Shop", 1) + "/files", url(SHOP, 1) + "#discussion_r7", "shop#1".into()]
    {
        let filter = ReviewFilter { search, ..ReviewFilter::default() };
        assert_eq!(rig.turns(&rig.admin, filter).await, ["reviewer 1"]);
    }
}

#[tokio::test]
async fn the_card_has_the_details_which_are_read_only_after_a_change() {
    let rig = Rig::new().await;
    let thread = rig.worker(None, "fix").await;
    let viewer = rig.person("dev-b", Role::Viewer).await;
    rig.worker(None, "quiet").await;
    rig.engine
        .post_turns(&rig.admin, &thread, vec![Posted { id: None, content: "Fix it".into() }])
        .await
        .unwrap();
    rig.refresh().await;
    assert_eq!(rig.details_read(), ["PR_0_1", "PR_0_2"]);
    rig.run_for(600).await;
    rig.refresh().await;
    assert_eq!(rig.details_read(), NOTHING);

    rig.news(1, |pr| {
        pr.checks = vec![Check { summary: Some("1 of 48\nfailed".into()), ..Check::new("unit", "FAILURE") }];
        pr.files = vec![("cart.js".into(), 5, 2)];
        pr.open_thread("dev-c", "cart.js", 3, "Why?")
            .open_thread("dev-c", "cart.js", 9, "And this?")
            .threads[1]
            .is_resolved = true;
    })
    .await;
    assert_eq!(rig.details_read(), ["PR_0_1"]);
    let pr = rig.pr(&thread).await.id;
    let filter = ReviewFilter::default();
    let card = async || rig.engine.review_queue(&viewer, &filter, 0, Some(&pr)).await.unwrap().card.unwrap();
    let (details, _) = card().await.details.unwrap();
    assert_eq!(
        (details.size.additions, details.unresolved.len(), details.summaries["unit"].as_str()),
        (5, 1, "1 of 48\nfailed")
    );
    assert_eq!((card().await.failing.len(), card().await.asked), (1, None));
    rig.change(&thread, ThreadChange { shared: Some(Some(true)), ..ThreadChange::default() }).await;
    assert_eq!(card().await.asked.as_deref(), Some("Fix it"));
}

#[tokio::test]
async fn a_diff_that_github_cannot_finish_costs_no_fact_and_no_other_pr_its_details() {
    let rig = Rig::new().await;
    for branch in ["a", "huge", "c"] {
        rig.worker(None, branch).await;
    }
    rig.world().pr(SHOP, 2).details_time_out = true;
    assert_eq!(rig.refresh().await.errors, NOTHING);
    for _ in 0..12 {
        rig.run_for(30).await;
        assert_eq!(
            rig.turns(&rig.admin, ReviewFilter::default()).await,
            ["reviewer 1", "reviewer 2", "reviewer 3"]
        );
    }
    assert_eq!(
        rig.queue(&rig.admin).await.items.iter().map(|item| item.size.is_some()).collect::<Vec<_>>(),
        [true, false, true]
    );
    assert_eq!(rig.details_read().iter().filter(|id| *id == "PR_0_2").count(), 2);
}

#[tokio::test]
async fn one_check_on_many_prs_is_one_failure_and_a_broken_base_is_nobody_s_turn() {
    let rig = Rig::new().await;
    for (number, failing) in (1..).zip([&["e2e"][..], &["e2e", "lint"], &["lint", "unit"]]) {
        rig.worker(None, &format!("b{number}")).await;
        rig.world().pr(SHOP, number).checks =
            failing.iter().map(|name| Check::new(name, "FAILURE")).collect();
    }
    rig.world().repo(SHOP).branch_checks.insert("main".into(), vec![Check::new("e2e", "FAILURE")]);
    rig.refresh().await;
    let failures = rig.queue(&rig.admin).await.failures;
    let seen = failures.iter().map(|failure| {
        (
            failure.check.as_str(),
            failure.broken_base.as_deref(),
            failure.prs.iter().map(|pr| pr.number).collect::<Vec<_>>(),
        )
    });
    assert_eq!(
        seen.into_iter().collect::<Vec<_>>(),
        [("e2e", Some("main"), vec![1, 2]), ("lint", None, vec![2, 3])]
    );
    assert_eq!(rig.turns(&rig.admin, ReviewFilter::default()).await, ["agent 2!", "agent 3!", "waiting 1"]);
}

#[tokio::test]
async fn a_trial_merge_tells_a_conflict_from_an_overlap_and_leaves_the_repository_as_it_was() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let lines = |first: &str, last: &str| format!("{first}\n{}{last}\n", "middle\n".repeat(9));
    shop.commit("cart.js", &lines("a", "z")).unwrap();
    for (branch, text) in [
        ("top", lines("1", "z")),
        ("top-too", lines("2", "z")),
        ("bottom", lines("a", "3")),
        ("elsewhere", String::new()),
    ] {
        let tree = rig.worktree(&shop, branch);
        let head = if text.is_empty() { "e".repeat(40) } else { tree.commit("cart.js", &text).unwrap() };
        let mut world = rig.world();
        let pr = world.open(SHOP, branch);
        (pr.head, pr.files) = (head, vec![("cart.js".into(), 1, 1)]);
        approve(pr);
    }
    let objects = shop.git(["count-objects", "--verbose"]).unwrap();
    rig.refresh().await;
    let partners = rig.queue(&rig.admin).await.merges.remove(0).partners;
    let trials: Vec<_> = partners.into_iter().map(|partner| (partner.pr.number, partner.trial)).collect();
    assert_eq!(
        trials,
        [(2, Trial::Conflicts(vec!["cart.js".into()])), (3, Trial::Clean), (4, Trial::Untried)]
    );
    assert_eq!(shop.git(["count-objects", "--verbose"]).unwrap(), objects);
}

#[tokio::test]
async fn a_thousand_prs_take_as_many_queries_as_ten_and_few_trial_merges() {
    let mut rig = Rig::new().await;
    rig.shop().await;
    let mut queries = Vec::new();
    for numbers in [1..=10, 11..=1_000] {
        for number in numbers {
            rig.worker(None, &format!("b{number}")).await;
            let mut world = rig.world();
            world.pr(SHOP, number).review("dev-c", "APPROVED").files =
                vec![("package-lock.json".into(), 1, 1)];
        }
        let trials = rig.setup.trial_merges();
        rig.refresh().await;
        assert!((1..=20).contains(&(rig.setup.trial_merges() - trials)));
        let before = rig.engine.statements_run();
        let queue = rig.queue(&rig.admin).await;
        queries.push((rig.engine.statements_run() - before, queue.merges.len()));
    }
    assert_eq!(queries, [(queries[0].0, 10), (queries[0].0, 1_000)]);
}
