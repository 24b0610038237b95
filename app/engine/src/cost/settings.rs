//! Each person's budget, and the prices that an admin sets.

use std::collections::BTreeSet;

use crewdeck_model::cost::budget::Budget;
use crewdeck_model::cost::{Price, Sum, money};
use crewdeck_model::limits::{DOLLARS, MESSAGE_ID_CHARS, OWN_PRICES};
use crewdeck_model::person::Need;
use crewdeck_model::text::one_line;

use crate::steps::budget;
use crate::store::tables::audit::{self, Topic};
use crate::store::tables::{people, prices};
use crate::{Caller, Engine, Error, Result, boxed};

pub struct BudgetStatus {
    pub budget: Budget,
    /// What the person's runs cost in the last 24 hours.
    pub spent: Sum,
}

pub struct PriceListing {
    pub model: String,
    pub price: Option<Price>,
    /// An admin has set it.
    pub is_own: bool,
}

impl Engine {
    #[boxed]
    pub async fn budget(&self, caller: &Caller) -> Result<BudgetStatus> {
        let mut db = self.read().await?;
        Ok(BudgetStatus {
            budget: budget::of(&mut db, &caller.id).await?,
            spent: budget::spent_in_a_day(&mut db, &caller.id).await?,
        })
    }

    #[boxed]
    pub async fn set_budget(&self, caller: &Caller, new: Budget) -> Result<()> {
        caller.require(Need::Member, "set a budget")?;
        if [new.per_day, new.per_pr].iter().flatten().any(|cap| !(0.01..=DOLLARS).contains(cap)) {
            return Err(Error::Invalid(format!(
                "A cap is from $0.01 to {}, or none. Nothing was changed.",
                money(DOLLARS)
            )));
        }
        let mut tx = self.write().await?;
        if budget::of(&mut tx, &caller.id).await? == new {
            return Ok(());
        }
        people::set_budget(&mut tx, &caller.id, new).await?;
        let [day, pr] = [new.per_day, new.per_pr].map(|cap| cap.map_or("no cap".into(), money));
        audit::record(
            &mut tx,
            Some(&caller.id),
            Topic::Settings,
            format!("set their budget to {day} a day and {pr} a PR"),
        )
        .await?;
        tx.commit().await
    }

    /// Returns the models that an admin has priced, and those that any agent here has used without recording their cost.
    #[boxed]
    pub async fn prices(&self, caller: &Caller) -> Result<Vec<PriceListing>> {
        caller.require(Need::Admin, "see the table of prices")?;
        let mut db = self.read().await?;
        let prices = prices::load(&mut db).await?;
        let used = sql!(
            "SELECT DISTINCT model FROM spending WHERE recorded IS NULL ORDER BY model LIMIT ?",
            OWN_PRICES
        );
        let mut models: BTreeSet<String> = db.column(used).await?;
        models.extend(prices.own.keys().cloned());
        let listing = |model: String| PriceListing {
            price: prices.get(&model),
            is_own: prices.own.contains_key(&model),
            model,
        };
        Ok(models.into_iter().map(listing).collect())
    }

    /// It holds for past work too. `None` goes back to the built-in price, if there is one.
    #[boxed]
    pub async fn set_price(&self, caller: &Caller, model: &str, price: Option<Price>) -> Result<()> {
        caller.require(Need::Admin, "set a price")?;
        let model = model.trim();
        if model.is_empty() || one_line(model, MESSAGE_ID_CHARS) != model {
            return Err(Error::Invalid(format!(
                "Name the model as its agent does, on one line of at most {MESSAGE_ID_CHARS} characters."
            )));
        }
        let mut amounts =
            price.iter().flat_map(|price| [price.input, price.output, price.cache_read, price.cache_write]);
        if amounts.any(|amount| !(0.0..=DOLLARS).contains(&amount)) {
            return Err(Error::Invalid(format!(
                "A price is from $0 to {} for a million tokens.",
                money(DOLLARS)
            )));
        }
        let mut tx = self.write().await?;
        let own = prices::load(&mut tx).await?.own;
        if own.get(model) == price.as_ref() {
            return Ok(());
        }
        if own.len() >= OWN_PRICES && !own.contains_key(model) {
            return Err(Error::Conflict(format!(
                "{OWN_PRICES} prices are set, which is the limit. Remove one first."
            )));
        }
        prices::set(&mut tx, model, price).await?;
        let verb = if price.is_some() { "set" } else { "removed" };
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, format!("{verb} the price of {model}"))
            .await?;
        tx.commit().await
    }
}
