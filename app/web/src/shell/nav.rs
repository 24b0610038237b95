//! The sidebar.

use crewdeck_engine::overview::Overview;
use crewdeck_model::text::number;
pub use crewdeck_model::usage::Section;
use leptos::prelude::*;

use crate::markup::{Draw, Markup};
use crate::parts::Icon;
use crate::site::Visit;

#[component]
pub fn Sidebar<'a>(visit: &'a Visit, current: Section) -> Markup {
    let overview = &visit.overview;
    let item = |section: Section,
                path: &'static str,
                icon_name: &str,
                label: &'static str,
                count: Option<(String, &'static str)>| {
        let place = match (section, current) {
            _ if section == current => Some("page"),
            (Section::Board, Section::Thread) => Some("true"),
            _ => None,
        };
        let count = count.map(|(count, meaning)| {
            view! {
                " "
                <span class="nav-count">{count} <span class="visually-hidden">{meaning}</span></span>
            }
        });
        view! {
            <li>
                <a href=path aria-current=place>
                    <Icon name=icon_name />
                    <span class="nav-label">{label}</span>
                    {count}
                </a>
            </li>
        }
        .draw()
    };
    view! {
        <header class="sidebar">
            <div class="sidebar-inner">
                <a class="brand" href="/">
                    <Icon name="logo" />
                    "Crewdeck"
                </a>
                <nav aria-label="Main">
                    <ul class="nav">
                        {item(
                            Section::Board,
                            "/",
                            "board",
                            "Board",
                            Some((number(overview.threads), " threads")),
                        )}
                        {item(
                            Section::Review,
                            "/review",
                            "eye",
                            "Review",
                            Some((number(overview.to_review), " waiting for a person")),
                        )}
                        {item(
                            Section::Worktrees,
                            "/worktrees",
                            "folder",
                            "Worktrees",
                            Some((number(overview.worktrees), " on disk")),
                        )}
                        {item(
                            Section::Inbox,
                            "/inbox",
                            "inbox",
                            "Inbox",
                            (overview.unread > 0).then(|| (unread(overview), " unread")),
                        )} {item(Section::Cost, "/cost", "coin", "Cost", None)}
                        {item(Section::Privacy, "/privacy", "shield", "Privacy", None)}
                        {item(Section::Settings, "/settings", "settings", "Settings", None)}
                    </ul>
                </nav>
                <p class="account">
                    <Icon name="person" />
                    <span class="account-name">{visit.caller.name.clone()}</span>
                    " "
                    <span class="hint push">{visit.caller.role.as_str()}</span>
                </p>
            </div>
        </header>
    }
    .draw()
}

pub fn unread(overview: &Overview) -> String {
    if overview.unread > 99 { "99+".into() } else { overview.unread.to_string() }
}
