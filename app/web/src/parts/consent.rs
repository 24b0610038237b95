//! The consent control. Allow and Decline always have one size and one look.

use crewdeck_model::consent::Answer;
use leptos::prelude::*;

use crate::actions::settings::AnswerConsent;
use crate::markup::{Draw, Markup};
use crate::parts::Icon;
use crate::parts::forms::ServerForm;

#[component]
pub fn ConsentBanner() -> Markup {
    let button = |answer: Answer, label: &'static str| {
        view! {
            <button
                type="submit"
                class="button"
                name=field!(AnswerConsent.answer).as_str()
                value=answer.as_str()
            >
                {label}
            </button>
        }
    };
    let answers = (button(Answer::Granted, "Allow"), button(Answer::Denied, "Decline"));
    view! {
        <section class="consent" id="consent" aria-labelledby="ask">
            <div class="grow">
                <h2 id="ask">"May Crewdeck count which pages and actions you use?"</h2>
                <p class="muted">
                    "The counts stay on this server. Nothing is measured until you allow it. "
                    <a href="/privacy">"What is measured"</a>
                </p>
            </div>
            <ServerForm<AnswerConsent> class="choice">{answers}</ServerForm<AnswerConsent>>
        </section>
    }
    .draw()
}

/// A button is pressed only by the person's own answer, never by a default.
#[component]
pub fn ConsentControl(given: Option<Answer>) -> Markup {
    let button = |answer: Answer, label: &'static str| {
        let pressed = (given == Some(answer)).to_string();
        view! {
            <button
                type="submit"
                class="button"
                name=field!(AnswerConsent.answer).as_str()
                value=answer.as_str()
                aria-pressed=pressed
            >
                <Icon name="check" />
                {label}
            </button>
        }
    };
    let buttons = view! {
        <div class="choice">{button(Answer::Granted, "Allow")} {button(Answer::Denied, "Decline")}</div>
        <span class="cluster push">
            <span class="hint">"Reset forgets your answer."</span>
            <button type="submit" class="button" name=field!(AnswerConsent.answer).as_str() value="">
                "Reset"
            </button>
        </span>
    };
    view! { <ServerForm<AnswerConsent> class="cluster">{buttons}</ServerForm<AnswerConsent>> }.draw()
}
