//! The consent control. Allow and Decline always have one size and one look.

use crewdeck_model::consent::Answer;
use leptos::prelude::*;

use super::forms::action;
use super::icon;
use crate::actions::settings::AnswerConsent;

pub fn banner() -> AnyView {
    let button = |answer: Answer, label: &'static str| view! { <button type="submit" class="button" name="answer" value=answer.as_str()>{label}</button> };
    view! {
        <section class="consent" id="consent" aria-labelledby="ask">
            <div class="grow">
                <h2 id="ask">"May Crewdeck count which pages and actions you use?"</h2>
                <p class="muted">"The counts stay on this server. Nothing is measured until you allow it. " <a href="/privacy">"What is measured"</a></p>
            </div>
            {action::<AnswerConsent>("choice", &[], (button(Answer::Granted, "Allow"), button(Answer::Denied, "Decline")))}
        </section>
    }
    .into_any()
}

/// A button is pressed only by the person's own answer, never by a default.
pub fn control(given: Option<Answer>) -> AnyView {
    let button = |answer: Answer, label: &'static str| {
        let pressed = (given == Some(answer)).to_string();
        view! { <button type="submit" class="button" name="answer" value=answer.as_str() aria-pressed=pressed>{icon("check")} {label}</button> }
    };
    let buttons = view! {
        <div class="choice">{button(Answer::Granted, "Allow")} {button(Answer::Denied, "Decline")}</div>
        <span class="cluster push">
            <span class="hint">"Reset forgets your answer."</span> <button type="submit" class="button" name="answer" value="">"Reset"</button>
        </span>
    };
    action::<AnswerConsent>("cluster", &[], buttons)
}
