//! The prices by which cost is estimated where an agent records none.

use axum::response::Response;
use crewdeck_engine::cost::PriceListing;
use crewdeck_model::cost::{PRICES_DATE, Price};
use leptos::prelude::*;

use crate::actions::cost::{RemovePrice, SetPrice};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, DollarInput, Field, Hidden, ServerForm, TextInput};
use crate::parts::state::Tone;
use crate::parts::{Card, Fold, Hint, Tag};
use crate::shell::Section;
use crate::site::Visit;

pub async fn prices(visit: Visit) -> Response {
    visit.respond(Section::Settings, visit.site.engine.prices(&visit.caller).await, |all| {
        let another = view! {
            <ServerForm<SetPrice> class="card-body">
                <Field label="Model, as its agent names it">
                    <TextInput name=field!(SetPrice.model) placeholder="gpt-5.5" required=true />
                </Field>
                {fields(None)}
            </ServerForm<SetPrice>>
        }
        .draw();
        let body = view! {
            <p class="card-body">
                {format!(
                    "Where an agent records its own cost, that counts. The rest is priced by a table of {PRICES_DATE}, or by what you set here.",
                )}
            </p>
            {all.iter().map(model).collect_view()}
            <Fold class="rows-fold" id="price-new".into() summary="Another model".draw()>
                {another}
            </Fold>
        };
        let beside = view! { <Hint text="Dollars for a million tokens" /> }.draw();
        super::page("Prices", view! {
            <Card id="prices" title="Prices" beside>
                {body}
            </Card>
        }.draw(), &visit)
    })
}

fn model(PriceListing { model, price, is_own }: &PriceListing) -> Markup {
    let state = match price {
        Some(price) => {
            let source = if *is_own { "set here" } else { "from the table" };
            view! { <Hint text=format!("${} in, ${} out, {source}", price.input, price.output) /> }.draw()
        }
        None => view! {
            <Tag tone=Tone::Warn icon="warning">
                "Unpriced"
            </Tag>
        }
        .draw(),
    };
    let remove = is_own.then(|| {
        view! {
            <ServerForm<RemovePrice> class="card-body">
                <Hidden name=field!(RemovePrice.model) value=model />
                <div>
                    <Button small=true label="Remove this price" subject=format!("of {model}") />
                </div>
            </ServerForm<RemovePrice>>
        }
        .draw()
    });
    let forms = view! {
        <ServerForm<SetPrice> class="card-body">
            <Hidden name=field!(SetPrice.model) value=model />
            {fields(*price)}
        </ServerForm<SetPrice>>
        {remove}
    };
    let summary = view! {
        <span class="model">
            <b>{model.clone()}</b>
            " "
            {state}
        </span>
    }
    .draw();
    view! {
        <Fold class="rows-fold" id=format!("price-{}", crewdeck_code::file_key(model)) summary>
            {forms}
        </Fold>
    }
    .draw()
}

fn fields(price: Option<Price>) -> Markup {
    let field = |label: &'static str, name, amount: fn(Price) -> f64, placeholder: &'static str| {
        view! {
            <Field label>
                <DollarInput name value=price.map(amount) placeholder />
            </Field>
        }
        .draw()
    };
    view! {
        <div class="caps prices">
            {field("Input", field!(SetPrice.input), |price| price.input, "")}
            {field("Output", field!(SetPrice.output), |price| price.output, "")}
            {field("Cache reads", field!(SetPrice.cache_read), |price| price.cache_read, "As input")}
            {field("Cache writes", field!(SetPrice.cache_write), |price| price.cache_write, "As input")}
            <Button label="Save" />
        </div>
    }
    .draw()
}
