//! Beside the diff: its files, its evidence, its comments, and its pushes.

use crewdeck_code::file_key;
use crewdeck_engine::code_review::{SeenPush, Viewed};
use crewdeck_model::comment::Comment;
use crewdeck_model::diff::{ChangedFile, short, with_labels};
use crewdeck_model::person::Need;
use crewdeck_model::text::{age, counted, number};
use leptos::prelude::*;

use super::address::{BASE, Editor, WHOLE_PR};
use super::comments::{key_of, opening, state};
use super::files::{FilePath, counts};
use super::shown::{FILES_A_PAGE, ShownDiff};
use crate::markup::{Draw, FieldName, Markup};
use crate::parts::forms::{Button, Hidden};
use crate::parts::{Card, Hint, Meter, Tag};
use crate::site::Visit;

const PUSHES_OFFERED: usize = 100;

#[component]
pub fn SidePanel<'a>(diff: &'a ShownDiff, evidence: Option<Markup>, visit: &'a Visit) -> Markup {
    (files(diff), evidence, comments(diff, visit), pushes(diff, visit)).draw()
}

fn files(diff: &ShownDiff) -> Markup {
    let is_viewed = |key: &str| diff.viewed.get(key) == Some(&Viewed::Yes);
    let row = |file: &ChangedFile| {
        let key = file_key(&file.path);
        let is_viewed = is_viewed(&key);
        let open = diff
            .comments_on(file)
            .filter(|comment| !comment.state.is_closed() && !comment.is_blank())
            .count()
            + diff.marks_on(file).filter(|mark| !mark.is_a_test_change()).count();
        let open = (open > 0).then(|| view! { <Tag icon="comment">{open} <span class="visually-hidden">" open comments"</span></Tag> }.draw());
        view! {
            <li>
                <a
                    class=if is_viewed { "file-row is-viewed" } else { "file-row" }
                    href=format!("#f-{key}")
                    title=with_labels(&file.path)
                >
                    <span class="path">
                        <bdi>
                            <FilePath path=&file.path />
                        </bdi>
                    </span>
                    {is_viewed.then(|| view! { <span class="visually-hidden">" viewed "</span> })}
                    {open}
                    <span class="count">
                        {if file.is_binary { "binary".into() } else { counts(std::slice::from_ref(file)) }}
                    </span>
                </a>
            </li>
        }
        .draw()
    };
    let (page, shown) = diff.page();
    let unchanged = diff.unchanged_files();
    let all = diff.files().len() + unchanged.len();
    let viewed = diff
        .files()
        .iter()
        .chain(unchanged.iter().copied())
        .filter(|file| is_viewed(&file_key(&file.path)))
        .count();
    let progress = format!("{} of {} viewed", number(viewed as u64), number(all as u64));
    let beside = match diff.summary() {
        Some(_) => view! {
            <span class="hint push">{progress.clone()}</span>
            <Meter value=viewed as u64 max=all as u64 label=progress />
        }
        .draw(),
        None => view! { <Hint text=format!("{}, {}", counted(all as u64, "file"), counts(diff.files())) /> }
            .draw(),
    };
    let is_last_page = (page + 1) * FILES_A_PAGE >= diff.files().len();
    let unchanged = (is_last_page && !unchanged.is_empty()).then(|| {
        view! {
            <li class="hint">"Unchanged since then"</li>
            {unchanged.into_iter().take(FILES_A_PAGE).map(row).collect_view()}
        }
    });
    let list = view! { <ul class="file-list">{shown.iter().map(row).collect_view()} {unchanged}</ul> };
    view! {
        <Card id="files" title="Files" beside>
            {list}
        </Card>
    }
    .draw()
}

fn comments(diff: &ShownDiff, visit: &Visit) -> Option<Markup> {
    diff.summary()?;
    let row = |comment: &Comment| {
        let (tone, icon, word) = state(comment);
        let href =
            format!("{}#{}", diff.address.picking(&key_of(diff, comment), None, None).link(), comment.id);
        let file = comment
            .path()
            .and_then(|path| path.rsplit('/').next())
            .map_or("The whole PR".into(), with_labels);
        let line = comment.lines().map(|lines| format!(":{}", lines.last)).unwrap_or_default();
        view! {
            <li>
                <a class="title" href=href>
                    {file + &line}
                </a>
                <Tag tone icon>
                    {word}
                </Tag>
                <span class="detail">{format!("{}: {}", comment.author, opening(comment))}</span>
            </li>
        }
        .draw()
    };
    let mut listed: Vec<_> = diff.comments.iter().filter(|comment| !comment.is_blank()).collect();
    listed.sort_by_key(|comment| {
        (comment.state.is_closed(), comment.path(), diff.lines_of(comment).map(|lines| lines.last))
    });
    let href = diff.address.picking(WHOLE_PR, None, Some(Editor::New)).link() + "#picked";
    let add = visit.may(Need::Member).then(|| {
        view! {
            <a class="push" href=href data-in-place data-key="a">
                "On the whole PR"
            </a>
        }
    });
    let body = match (listed.is_empty(), add.is_some()) {
        (false, _) => {
            view! { <ul class="comment-list">{listed.into_iter().map(row).collect_view()}</ul> }.draw()
        }
        (true, true) => {
            view! { <p class="card-body hint">"None yet. Pick a line’s number to write one."</p> }.draw()
        }
        (true, false) => view! { <p class="card-body hint">"None yet. Members can write them."</p> }.draw(),
    };
    Some(
        view! {
            <Card id="comments" title="Comments" beside=add.draw()>
                {body}
            </Card>
        }
        .draw(),
    )
}

fn pushes(diff: &ShownDiff, visit: &Visit) -> Option<Markup> {
    let summary = diff.summary().filter(|summary| summary.pushes.len() > 1)?;
    let address = &diff.address;
    let options = |chosen: &str| {
        let option = |seen: &SeenPush| {
            let head = &seen.push.head;
            let reviewed = if summary.reviewed.as_ref() == Some(head) { ", reviewed" } else { "" };
            let label = format!(
                "{}, {} ago{reviewed}",
                short(head),
                age((visit.overview.now - seen.seen_at).num_seconds())
            );
            view! {
                <option value=head.clone() selected=head == chosen>
                    {label}
                </option>
            }
        };
        summary.pushes.iter().take(PUSHES_OFFERED).map(option).collect_view().draw()
    };
    let form = view! {
        <form class="card-body compare" action=address.path.clone()>
            <label>
                "From" <span class="select">
                    <select class="input" name="since">
                        <option value=BASE>"The base"</option>
                        {options(&address.since)}
                    </select>
                </span>
            </label>
            <label>
                "To" <span class="select">
                    <select class="input" name="head">
                        {options(&address.head)}
                    </select>
                </span>
            </label>
            {address.is_split.then(|| view! { <Hidden name=FieldName::unchecked("view") value="split" /> })}
            {address
                .ignores_whitespace
                .then(|| view! { <Hidden name=FieldName::unchecked("w") value="1" /> })}
            <Button label="Compare" />
        </form>
    };
    Some(
        view! {
            <Card id="pushes" title="Compare pushes">
                {form}
            </Card>
        }
        .draw(),
    )
}
