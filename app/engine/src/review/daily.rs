//! The queue's size by day.

use crewdeck_model::Time;

use crate::steps::queue::{DAYS_SHOWN, Item, by_turn};
use crate::store::Db;
use crate::{Result, days};

pub async fn days(db: &mut Db<'_>, items: &[Item], now: Time) -> Result<Vec<(Time, Option<[u64; 4]>)>> {
    let today = days::of(now);
    let stored: Vec<(i64, u64, u64, u64, u64)> =
        db.all(sql!("SELECT day, reviewer, merger, agent, waiting FROM review_days")).await?;
    let day = |(day, start)| {
        let counted = stored.iter().find(|row| row.0 == day).map(|row| [row.1, row.2, row.3, row.4]);
        (start, if day == today { Some(by_turn(items)) } else { counted })
    };
    Ok(days::last(DAYS_SHOWN, now).map(day).collect())
}
