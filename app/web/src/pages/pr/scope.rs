//! The choice of what to compare, and of the layout.

use crewdeck_engine::code_review::{Comparison, PrSummary};
use crewdeck_model::diff::short;
use crewdeck_model::text::counted;
use leptos::prelude::*;

use super::address::{Address, BASE};
use super::shown::{Code, ShownDiff};
use crate::markup::{Draw, Markup};
use crate::parts::Icon;

#[component]
pub fn ScopePicker<'a>(diff: &'a ShownDiff) -> Markup {
    let address = &diff.address;
    let (commits, hint) = match &diff.code {
        Code::Pr(summary, comparison) => {
            (Some(commits(address, summary, comparison)), hint(summary, comparison))
        }
        Code::Worktree(worktree) => {
            let changes = &worktree.changes;
            (
                None,
                format!(
                    "All that it has changed since it left {} at {}, committed or not",
                    changes.branch,
                    short(&changes.base)
                ),
            )
        }
    };
    let layout = |label: &str, is_split| {
        view! {
            <ScopeLink
                label=label.to_owned()
                address=Address {
                    is_split,
                    ..address.clone()
                }
                is_current=is_split == address.is_split
            />
        }
        .draw()
    };
    let whitespace = Address { ignores_whitespace: !address.ignores_whitespace, ..address.clone() };
    view! {
        <div class="scope" id="scope">
            {commits}
            <p class="hint">{hint}</p>
            <a
                class="button small"
                href=whitespace.link()
                aria-current=address.ignores_whitespace.then_some("true")
            >
                {address.ignores_whitespace.then(|| view! { <Icon name="check" /> })}
                "Ignore whitespace"
            </a>
            <nav class="segmented layout" aria-label="Layout">
                {layout("Unified", false)}
                {layout("Split", true)}
            </nav>
            <a class="button small jump" href="#side">
                "Files and comments"
            </a>
        </div>
    }
    .draw()
}

#[component]
fn ScopeLink(label: String, address: Address, is_current: bool) -> Markup {
    view! {
        <a href=address.link() aria-current=is_current.then_some("true")>
            {label}
        </a>
    }
    .draw()
}

fn commits(address: &Address, summary: &PrSummary, comparison: &Comparison) -> Markup {
    let head = &comparison.whole.head;
    let files = |count: usize| counted(count as u64, "file");
    let shown = comparison.since.as_ref().and_then(|since| since.as_ref().ok());
    let since = match (shown, &summary.reviewed) {
        (Some(since), reviewed) => {
            let name =
                if reviewed.as_ref() == Some(&since.commit) { "your review" } else { short(&since.commit) };
            Some(
                view! {
                    <ScopeLink
                        label=format!("Since {name} ({})", files(since.diff.files.len()))
                        address=address.comparing(&since.commit, head)
                        is_current=true
                    />
                }
                .draw(),
            )
        }
        (None, Some(reviewed)) if reviewed != head => Some(
            view! {
                <ScopeLink
                    label="Since your review".into()
                    address=address.comparing(reviewed, head)
                    is_current=false
                />
            }
            .draw(),
        ),
        (None, _) => None,
    };
    let whole = view! {
        <ScopeLink
            label=format!("Whole PR ({})", files(comparison.whole.files.len()))
            address=address.comparing(BASE, head)
            is_current=shown.is_none()
        />
    }
    .draw();
    view! {
        <nav class="segmented" aria-label="What to show">
            {since}
            {whole}
        </nav>
    }
    .draw()
}

fn hint(summary: &PrSummary, comparison: &Comparison) -> String {
    let base = summary.pr.last_known().map_or("the base", |status| &status.base);
    match &comparison.since {
        Some(Ok(since)) if since.diff.left_out > 0 => {
            format!(
                "Rebased or merged since. Left out: {} that only {base} changed",
                counted(since.diff.left_out as u64, "file")
            )
        }
        _ if summary.reviewed.as_ref() == Some(&comparison.whole.head) => {
            "You have reviewed this commit".into()
        }
        _ => String::new(),
    }
}
