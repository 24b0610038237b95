//! Finding a thread by any name that a person would type for it.

use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::URL_CHARS;
use crewdeck_model::pr::PrRef;
use crewdeck_model::text::{one_line, quoted};

use crate::store::like;
use crate::store::tables::threads;
use crate::{Caller, Engine, Error, Result, boxed};

const LISTED: usize = 6;

impl Engine {
    /// Takes an id, a PR's URL or number, a branch, or the start of an id, in that order. Of several threads with one
    /// PR or branch, the caller's own on the board is meant.
    #[boxed]
    pub async fn find_thread(&self, caller: &Caller, name: &str) -> Result<ThreadId> {
        let name = name.trim();
        if name.is_empty() || name.len() > URL_CHARS {
            return Err(Error::Invalid(
                "Name the thread by its id, its branch, or its pull request's URL or number.".into(),
            ));
        }
        let with_pr = |which| {
            sql!("t.id IN (SELECT tp.thread_id FROM thread_prs tp JOIN prs p ON p.id = tp.pr_id WHERE tp.detached = 0 AND ").then(which).then(sql!(")"))
        };
        let of_pr = match (PrRef::from_url(name), name.trim_start_matches('#').parse::<u32>()) {
            (Ok(pr), _) => Some(with_pr(sql!("p.repo_key = ? AND p.number = ?", pr.repo.key(), pr.number))),
            (_, Ok(number)) => Some(with_pr(sql!("p.number = ?", number))),
            _ => None,
        };
        let of_branch = sql!(
            "COALESCE(t.session_branch, (SELECT branch FROM worktrees WHERE id = t.worktree_id), (SELECT branch FROM prs WHERE id = t.pr_id)) = ?",
            name
        );
        let start = if name.starts_with("t-") { name.to_owned() } else { format!("t-{name}") };
        let of_start = sql!("t.id LIKE ? ESCAPE '\\'", like(&start).trim_start_matches('%'));

        let mut db = self.read().await?;
        for (is_a_start, condition) in [
            (false, Some(sql!("t.id = ?", name))),
            (false, of_pr),
            (false, Some(of_branch)),
            (true, Some(of_start)),
        ] {
            let Some(condition) = condition else { continue };
            let select = sql!(
                "SELECT t.id, t.title, CAST(CASE WHEN t.owner_id = ? THEN 0 ELSE 2 END + CASE WHEN b.shelf = 'active' THEN 0 ELSE 1 END AS BIGINT) AS distance \
                 FROM threads t JOIN board_rows b ON b.thread_id = t.id WHERE t.trashed = 0 AND ",
                caller.id
            );
            let mut found: Vec<(ThreadId, String, i64)> = db
                .all(
                    select
                        .then(condition)
                        .then_unless_null(sql!(" AND t.host_id = ?", caller.host))
                        .then(sql!(" ORDER BY 3, t.seq DESC LIMIT ?", LISTED)),
                )
                .await?;
            let nearest = found.first().map(|(.., distance)| *distance);
            found.retain(|(.., distance)| is_a_start || Some(*distance) == nearest);
            if found.len() > 1 {
                threads::title_as_seen_by(
                    &mut db,
                    &caller.id,
                    found.iter_mut().map(|(id, title, _)| (&*id, title)).collect(),
                )
                .await?;
                let listed: Vec<_> =
                    found.iter().map(|(id, title, _)| format!("{id} ({})", one_line(title, 40))).collect();
                return Err(Error::Conflict(format!(
                    "{} could be several threads: {}. Give an id.",
                    quoted(name, 100),
                    listed.join(", ")
                )));
            }
            if let Some((id, ..)) = found.pop() {
                return Ok(id);
            }
        }
        Err(Error::NotFound(format!(
            "There is no thread {}. `crewdeck status --all` lists them.",
            quoted(name, 100)
        )))
    }
}
