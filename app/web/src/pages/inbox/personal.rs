//! The notices that are for the reader alone.

use crewdeck_engine::code_review::PersonalNotice;
use crewdeck_engine::repo_rules::BotOffer;
use crewdeck_model::comment::PersonalNews;
use leptos::prelude::*;

use crate::actions::notices::DismissNotice;
use crate::markup::{Draw, Markup};
use crate::parts::bot::BotOfferButton;
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::parts::{Age, Card};
use crate::site::Visit;

#[component]
pub fn PersonalNotices<'a>(
    notices: &'a [PersonalNotice],
    bots: &'a [BotOffer],
    visit: &'a Visit,
) -> Option<Markup> {
    let row = |notice: &PersonalNotice| {
        let href = match notice.news {
            PersonalNews::AskedForCode => "/settings/code".to_owned(),
            PersonalNews::AskedForEvidence => format!("/prs/{}#evidence-card", notice.pr.id),
            _ => format!("/prs/{}", notice.pr.id),
        };
        view! {
            <li id=format!("personal-{}", notice.seq) data-row>
                <div class="grow">
                    <a class="title" href=href>
                        {notice.text()}
                    </a>
                    <span class="detail">{format!("{} · {}", notice.title(), notice.pr.reference)}</span>
                </div>
                <span class="muted">
                    <Age since=notice.created_at now=visit.overview.now />
                </span>
                <ServerForm<DismissNotice>>
                    <Hidden name=field!(DismissNotice.seq) value=notice.seq.to_string() />
                    <Button small=true label="Dismiss" subject=notice.text() />
                </ServerForm<DismissNotice>>
            </li>
        }
        .draw()
    };
    let list = view! {
        <ul class="rows">
            {notices.iter().map(row).collect_view()}
            {bots.iter().map(|bot| bot_offer(bot, visit)).collect_view()}
        </ul>
    };
    (!notices.is_empty() || !bots.is_empty()).then(|| {
        view! {
            <Card id="for-you" title="For you">
                {list}
            </Card>
        }
        .draw()
    })
}

fn bot_offer(offer: &BotOffer, visit: &Visit) -> Markup {
    let BotOffer { repo_key, login, pr_id, created_at } = offer;
    view! {
        <li id=format!("bot-{repo_key}-{login}") data-row>
            <div class="grow">
                <a class="title" href=format!("/prs/{pr_id}")>
                    {format!("The bot {login} has commented")}
                </a>
                <span class="detail">
                    {format!("No agent gets its comments unless you list it for {repo_key}.")}
                </span>
            </div>
            <span class="muted">
                <Age since=*created_at now=visit.overview.now />
            </span>
            <BotOfferButton repo_key bot=login lists_it=true />
            <BotOfferButton repo_key bot=login lists_it=false />
        </li>
    }
    .draw()
}
