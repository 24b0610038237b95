//! All that a reviewer needs of one PR before opening it.

use crewdeck_model::Time;
use crewdeck_model::cause::Cause;
use crewdeck_model::pr::{Check, Details, Outcome};

use super::Item;
use crate::code_review::causes_seen_by;
use crate::steps::reader::{self, Audience, Gist};
use crate::store::tables::threads;
use crate::store::{Db, Json};
use crate::{Caller, Result};

pub struct Card {
    pub item: Item,
    /// The PR's details, and when they were read.
    pub details: Option<(Details, Time)>,
    /// The PR has changed since then.
    pub is_outdated: bool,
    pub failing: Vec<Check>,
    /// `None` for whoever may not see the code.
    pub causes: Option<Vec<Cause>>,
    /// The caller may see its worker's evidence.
    pub is_shared: bool,
    pub asked: Option<String>,
    pub answered: Option<String>,
}

pub async fn load(db: &mut Db<'_>, caller: &Caller, item: Item) -> Result<Card> {
    type Stored =
        (Option<Json<Vec<Check>>>, Option<Json<Details>>, Option<Time>, Option<String>, Option<String>);
    let (checks, details, read_at, mark, details_mark): Stored = db
        .optional(sql!(
            "SELECT p.checks, d.details, p.details_at, p.change_mark, p.details_mark FROM prs p \
             LEFT JOIN pr_details d ON d.pr_id = p.id WHERE p.id = ?",
            item.pr.id
        ))
        .await?
        .unwrap_or_default();
    let thread = &item.workers[0].id;
    let reader = Audience::of_evidence(&threads::get(db, thread).await?, caller);
    let gist = match reader {
        Some(reader) => reader::gist(db, thread, reader).await?,
        None => Gist::default(),
    };
    let is_failing = |check: &Check| check.outcome == Outcome::Failed && !check.ignored;
    let causes = causes_seen_by(db, caller, &item.pr).await?;
    Ok(Card {
        causes,
        details: details.map(|json| json.0).zip(read_at),
        is_outdated: mark != details_mark,
        failing: checks.into_iter().flat_map(|json| json.0).filter(is_failing).collect(),
        is_shared: reader.is_some(),
        asked: gist.task,
        answered: gist.answer,
        item,
    })
}
