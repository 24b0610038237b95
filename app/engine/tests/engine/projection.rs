//! The stored board against the rules that it follows.

use crewdeck_engine::Database;
use crewdeck_engine::board::BoardFilter;
use crewdeck_model::clock::Clock;
use sqlx::{AnyConnection, Connection, Executor, Row};

use crate::rig::{Rig, Setup, fail};

/// Each row of the projection as one text, less the time at which a thread reached its shelf.
const PROJECTION: &str = "SELECT 'row ' || thread_id || ' ' || shelf || ' attention ' || \
        COALESCE(attention_for, \
        '-') || ' running ' || running || ' unheard ' || unheard || ' unknown ' || pr_unknown || ' ' || \
        repo || ' ' || owner || ' lead ' || COALESCE(live_lead_id, \
        '-') || ' crew ' || crew_id || ' tier ' || tier || ' ' || crew_place || ' ' || urgency || ' ' || \
        place || ' ' || search || ' until ' || COALESCE(valid_until, 0) \
    FROM board_rows UNION ALL \
    SELECT 'count ' || shelf || ' ' || pr_unknown || running || unheard || ' ' || repo || ' ' || owner || \
        ' ' || n \
    FROM board_counts WHERE n <> 0 UNION ALL \
    SELECT 'verdict ' || pr_id || ' ' || readiness || ' until ' || COALESCE(valid_until, 0) \
    FROM pr_verdicts UNION ALL SELECT 'prs ' || readiness || ' ' || n FROM pr_counts WHERE n <> 0 UNION ALL \
    SELECT 'worktree ' || search || ' stage ' || stage || ' ' || repo || ' ' || size_place || ' ' || on_disk || \
        unmeasured || ' ' || reclaimable || ' ' || idle_build_output || ' ' || kept || ' ' || set_aside \
    FROM worktree_rows UNION ALL \
    SELECT 'worktrees ' || stage || ' ' || repo || ' ' || host_id || ' ' || n || ' ' || on_disk || ' ' || \
        unmeasured || ' ' || reclaimable || ' ' || idle_build_output || ' ' || kept || ' ' || set_aside \
    FROM worktree_counts WHERE n <> 0 \
    ORDER BY 1";

const OUTDATED: &str = "SELECT 1 FROM board_rows WHERE valid_until <= $1 \
    UNION ALL SELECT 1 FROM pr_verdicts WHERE valid_until <= $1";

/// It has a thread and a runtime of its own, since a test's runtime cannot be entered while it drops the rig.
pub fn assert_equals_a_fresh_one(setup: &Setup) {
    let compare = async || {
        let (setup, mut connection) = without_other_writers(setup).await;
        let setup = &setup;
        let outdated = sqlx::query(OUTDATED).bind(setup.clock.now().timestamp_millis());
        if outdated.fetch_optional(&mut connection).await.unwrap().is_some() {
            read_the_board(setup).await;
        }
        let stored = rows(&mut connection).await;
        connection
            .execute(
                "DELETE FROM board_rows; DELETE FROM board_counts; DELETE FROM pr_verdicts; DELETE \
                 FROM pr_counts; DELETE FROM worktree_rows; DELETE FROM worktree_counts; \
                 UPDATE store_state SET rules_version = NULL",
            )
            .await
            .unwrap();
        read_the_board(setup).await;
        let fresh = rows(&mut connection).await;
        connection.close().await.unwrap();
        let only_in = |these: &[String], those: &[String]| -> Vec<String> {
            these.iter().filter(|row| !those.contains(row)).cloned().collect()
        };
        assert_eq!(
            only_in(&stored, &fresh),
            only_in(&fresh, &stored),
            "the stored board (left) is not what the rules give"
        );
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(compare())
        });
    });
}

/// The test's runtime stands still during the comparison, so it cannot end a transaction that one of its tasks has open.
/// PostgreSQL can end those. On SQLite, a copy of what is committed takes the store's place.
async fn without_other_writers(setup: &Setup) -> (Setup, AnyConnection) {
    let mut setup = setup.clone();
    let mut connection = AnyConnection::connect(&setup.database_url()).await.unwrap();
    if let Database::Sqlite(file) = &mut setup.database {
        file.set_extension("compared");
        sqlx::query("VACUUM INTO $1").bind(file.to_str().unwrap()).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        connection = AnyConnection::connect(&setup.database_url()).await.unwrap();
    } else {
        let end_others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
            WHERE datname = current_database() AND pid <> pg_backend_pid()";
        connection.execute(end_others).await.unwrap();
    }
    (setup, connection)
}

/// This redoes the rows that time has outdated, or all of them if other rules made them.
async fn read_the_board(setup: &Setup) {
    let engine = setup.open().await.unwrap();
    engine.board(&engine.local_owner().await.unwrap(), &BoardFilter::default()).await.unwrap();
    engine.close().await;
}

async fn rows(connection: &mut AnyConnection) -> Vec<String> {
    let rows = sqlx::query(PROJECTION).fetch_all(connection).await.unwrap();
    rows.iter().map(|row| row.get(0)).collect()
}

#[tokio::test]
async fn a_start_with_other_rules_makes_the_board_anew() {
    let mut rig = Rig::new().await;
    rig.worker(None, "broken").await;
    rig.news(1, fail).await;
    rig.setup.execute("UPDATE board_rows SET attention_for = NULL").await;
    rig.restart().await;
    assert_eq!(rig.board().await.counts.attention, 0);

    rig.setup.execute("UPDATE store_state SET rules_version = 'older'").await;
    rig.restart().await;
    assert_eq!(rig.board().await.counts.attention, 1);
}

#[tokio::test]
#[should_panic(expected = "a scoped thread panicked")]
async fn a_test_that_leaves_the_board_wrong_fails() {
    let rig = Rig::new().await;
    rig.lead("Lead").await;
    rig.setup.execute("UPDATE threads SET archived = 1").await;
}
