//! The buttons with which an admin answers the offer to list a review bot.

use leptos::prelude::*;

use super::forms::{Button, Hidden, ServerForm};
use crate::actions::settings::AnswerBotOffer;
use crate::markup::{Draw, Markup};

#[component]
pub fn BotOfferButton<'a>(repo_key: &'a str, bot: &'a str, lists_it: bool) -> Markup {
    let label = if lists_it { "Pass its comments on" } else { "Dismiss" };
    view! {
        <ServerForm<AnswerBotOffer>>
            <Hidden name=field!(AnswerBotOffer.repo) value=repo_key />
            <Hidden name=field!(AnswerBotOffer.bot) value=bot />
            <Hidden name=field!(AnswerBotOffer.listed) value=lists_it.to_string() />
            <Button small=true label subject=format!("({bot})") />
        </ServerForm<AnswerBotOffer>>
    }
    .draw()
}
