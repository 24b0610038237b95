//! Actions on budgets, prices, and who sees evidence.

use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::cost::Price;
use crewdeck_model::cost::budget::Budget;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::live::Done;
use crewdeck_model::text::quoted;
use leptos::prelude::server;

use super::{ActionError, chosen, request_context};

/// An empty cap is none.
#[server(prefix = "/actions", endpoint = "budget")]
pub async fn set_budget(per_day: String, per_pr: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_budget(&caller, Budget { per_day: dollars(&per_day)?, per_pr: dollars(&per_pr)? }).await?;
    Ok(Done::saying("Budget saved."))
}

/// An empty price for the cache is that of input.
#[server(prefix = "/actions", endpoint = "set-price")]
pub async fn set_price(
    model: String,
    input: String,
    output: String,
    cache_read: String,
    cache_write: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let Some((input, output)) = dollars(&input)?.zip(dollars(&output)?) else {
        return Err(ActionError {
            status: 422,
            detail: "A price needs both its input and its output.".into(),
        });
    };
    let price = Price::new([
        input,
        output,
        dollars(&cache_read)?.unwrap_or(input),
        dollars(&cache_write)?.unwrap_or(input),
    ]);
    engine.set_price(&caller, &model, Some(price)).await?;
    Ok(Done::saying("Price saved. It holds for past work too."))
}

#[server(prefix = "/actions", endpoint = "remove-price")]
pub async fn remove_price(model: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_price(&caller, &model, None).await?;
    Ok(Done::default())
}

/// An empty choice leaves it to the owner's choice for all.
#[server(prefix = "/actions", endpoint = "share-evidence")]
pub async fn share_evidence(thread: ThreadId, shared: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let change = ThreadChange { evidence_shared: Some(chosen(shared)?), ..ThreadChange::default() };
    engine.change_thread(&caller, &thread, change).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "share-all-evidence")]
pub async fn share_all_evidence(shared: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.share_all_evidence(&caller, shared).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "ask-for-evidence")]
pub async fn ask_for_evidence(pr: PrId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.ask_for_evidence(&caller, &pr).await?;
    Ok(Done::default())
}

fn dollars(field: &str) -> Result<Option<f64>, ActionError> {
    let amount = field.trim().trim_start_matches('$');
    let refusal = |_| ActionError {
        status: 422,
        detail: format!("{} is no amount. Write dollars like 12.50.", quoted(field, 40)),
    };
    (!amount.is_empty()).then(|| amount.parse().map_err(refusal)).transpose()
}
