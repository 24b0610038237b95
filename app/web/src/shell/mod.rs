//! What surrounds a page's own content.

mod bare;
mod footer;
mod nav;
mod status;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use crewdeck_engine::Error;
use leptos::prelude::*;

use self::footer::{KeyList, PageFooter};
pub use self::nav::Section;
use self::nav::Sidebar;
use self::status::{Freshness, Problems};
use crate::Site;
use crate::markup::{Draw, Markup};
use crate::parts::consent::ConsentBanner;
use crate::parts::recovery::RecoveryNotice;
use crate::parts::state::Tone;
use crate::parts::{Callout, EmptyState, Prose};
use crate::site::{Visit, status_of};

const ICONS: &str = include_str!("../../../../style/icons.svg");

pub struct Page {
    pub title: String,
    /// The left of the top bar: a heading or a trail, and any filters.
    pub top: Markup,
    pub content: Markup,
    /// The keys that do something here, beside `?`.
    pub keys: &'static [(&'static str, &'static str)],
}

impl Visit {
    /// Draws the page from what was loaded for it, or says why that failed.
    pub fn respond<T>(
        &self,
        section: Section,
        loaded: Result<T, Error>,
        draw: impl FnOnce(T) -> Page,
    ) -> Response {
        let status = loaded.as_ref().map_or_else(status_of, |_| StatusCode::OK);
        self.send(status, section, loaded.map_or_else(|error| refusal(status, &error), draw))
    }

    fn send(&self, status: StatusCode, section: Section, page: Page) -> Response {
        let title = if self.overview.unread > 0 {
            format!("({}) {}", nav::unread(&self.overview), page.title)
        } else {
            page.title.clone()
        };
        self.site.document(status, true, &title, self.frame(section, page))
    }

    fn frame(&self, section: Section, page: Page) -> Markup {
        let demo = view! {
            <b>"This is a demo."</b>
            " Its repositories are in a temporary folder, and its GitHub is a stand-in, so its links to \
             GitHub are not real."
        };
        view! {
            <a class="skip-link" href="#main">
                "Skip to content"
            </a>
            <div
                class="app"
                id="app"
                data-revision=self.overview.revision
                data-assets=self.site.assets
                data-page=section.as_str()
                data-consent=self.consent.word()
                data-consent-cookie=self.session.is_some().then(|| self.site.consent_cookie.clone())
            >
                <Sidebar visit=self current=section />
                <div class="content">
                    <main id="main">
                        <header class="topbar">{page.top} <Freshness visit=self /></header>
                        <div class="page stack">
                            {self
                                .site
                                .is_demo
                                .then(|| {
                                    view! {
                                        <Callout tone=Tone::Live slim=true icon="running">
                                            {demo}
                                        </Callout>
                                    }
                                        .draw()
                                })} <RecoveryNotice recoveries=&self.overview.recoveries />
                            <Problems overview=&self.overview section /> {page.content}
                            <PageFooter site=&self.site keys=page.keys />
                        </div>
                    </main>
                    {(self.consent.ask && section != Section::Privacy)
                        .then(|| view! { <ConsentBanner /> }.draw())}
                </div>
            </div>
            <KeyList keys=page.keys />
        }
        .draw()
    }
}

fn refusal(status: StatusCode, error: &Error) -> Page {
    let title = bare::heading(status);
    let content = view! {
        <EmptyState heading="This page cannot be shown">
            <Prose text=error.report() />
            " "
            <a href="/">"Go to the board"</a>
        </EmptyState>
    }
    .draw();
    Page { title: title.into(), top: view! { <h1>{title}</h1> }.draw(), content, keys: &[] }
}

impl Site {
    /// All data is loaded by now, so nothing streams or suspends.
    fn document(&self, status: StatusCode, scripted: bool, title: &str, body: Markup) -> Response {
        let assets = self.assets;
        let html = view! {
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <title>{format!("{title} · Crewdeck")}</title>
                    <link rel="icon" href=format!("{assets}/favicon.svg") type="image/svg+xml" />
                    <link rel="stylesheet" href=format!("{assets}/crewdeck.css") />
                    {(scripted && self.has_browser_code)
                        .then(|| view! { <script type="module" src=format!("{assets}/boot.js")></script> })}
                </head>
                <body>{body} <div class="sprite" inner_html=ICONS></div></body>
            </html>
        }
        .to_html();
        (status, Html(format!("<!DOCTYPE html>{html}"))).into_response()
    }
}
