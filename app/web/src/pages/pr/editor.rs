//! The forms in which a comment is written. The browser saves one with `data-autosave` at each pause in typing.

use crewdeck_engine::code_review::{Draft, NewComment};
use crewdeck_model::comment::{Anchor, Comment, Lines};
use crewdeck_model::diff::Side;
use crewdeck_model::person::Need;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use super::address::{Address, Editor, line_name};
use super::shown::ShownDiff;
use crate::actions::comments::{DiscardDraft, EditDraft, ReopenComment, SaveDraft, SuggestChange};
use crate::markup::{Draw, Markup};
use crate::parts::Icon;
use crate::parts::forms::{Button, Hidden, Look, ServerForm, for_textarea};
use crate::site::Visit;

/// Returns what a comment on the picked lines is about. Between two pushes, a removed line is in neither the
/// base nor the head, so a comment on it is about its file.
fn picked(diff: &ShownDiff, address: &Address, path: Option<&str>) -> NewComment {
    let lines = address.lines.filter(|lines| lines.side == Side::New || !diff.is_since());
    NewComment {
        head: address.head.clone(),
        anchor: path.map(|path| Anchor { path: path.to_owned(), lines }),
    }
}

/// Whether the editor on the picked lines has this draft in it.
pub fn has_taken(diff: &ShownDiff, address: &Address, comment: &Comment) -> bool {
    address.editor == Some(Editor::New)
        && draft_in(diff, picked(diff, address, comment.path())).is_some_and(|draft| draft.id == comment.id)
}

fn draft_in(diff: &ShownDiff, new: NewComment) -> Option<&Comment> {
    let draft = Draft::At(new);
    diff.comments.iter().rfind(|comment| draft.is(comment))
}

/// `path` is the picked file's. Without it, the comment is on the whole PR.
#[component]
pub fn NewCommentEditor<'a>(
    diff: &'a ShownDiff,
    address: &'a Address,
    #[prop(optional)] path: Option<&'a str>,
    visit: &'a Visit,
) -> Option<Markup> {
    let pr = &diff.summary()?.pr.id;
    if address.editor != Some(Editor::New) || !visit.may(Need::Member) {
        return None;
    }
    let new = picked(diff, address, path);
    let lines = new.anchor.as_ref().and_then(|anchor| anchor.lines);
    let draft = draft_in(diff, new);
    let stored_first = draft.and_then(Comment::lines).map(|lines| lines.first);
    let lines = lines.map(|lines| Lines {
        first: if lines.first < lines.last { lines.first } else { stored_first.unwrap_or(lines.first) },
        ..lines
    });
    let place = format!("{}{}", address.file, address.lines.map(line_name).unwrap_or_default());
    let about = match (path, lines) {
        (None, _) => "Draft on the whole PR".draw(),
        (Some(_), None) => "Draft on this file".draw(),
        (Some(_), Some(lines)) => range(&place, lines),
    };
    let text = match (draft, address.lines, lines) {
        (Some(draft), ..) => draft.body.clone(),
        (None, Some(removed), None) => {
            format!("About removed {} of the earlier push: ", Lines { side: Side::New, ..removed }.in_words())
        }
        _ => String::new(),
    };
    let fields = view! {
        <Hidden name=field!(SaveDraft.pr) value=pr.as_str() />
        <Hidden name=field!(SaveDraft.head) value=&address.head />
        <Hidden name=field!(SaveDraft.path) value=path.unwrap_or_default() />
        <Hidden name=field!(SaveDraft.line) value=lines.map(line_name).unwrap_or_default() />
        {lines.is_none().then(|| view! { <Hidden name=field!(SaveDraft.start) value="" /> })}
        <Hidden name=field!(SaveDraft.back) value=back(address) />
    };
    let suggest = lines.is_some_and(|lines| lines.side == Side::New).then(|| {
        view! {
            <button type="submit" class="button small suggest" formaction=SuggestChange::PATH>
                "Suggest a change"
            </button>
        }
        .draw()
    });
    let content = (fields.draw(), writing(about, &place, &text), buttons(suggest)).draw();
    Some(framed(
        view! {
            <ServerForm<SaveDraft> class="talk editor" autosaves=true>
                {content}
            </ServerForm<SaveDraft>>
        }
        .draw(),
    ))
}

#[component]
pub fn DraftEditor<'a>(diff: &'a ShownDiff, address: &'a Address, draft: &'a Comment) -> Option<Markup> {
    let fields = view! {
        <Hidden name=field!(EditDraft.pr) value=diff.summary()?.pr.id.as_str() />
        <Hidden name=field!(EditDraft.comment) value=draft.id.as_str() />
        <Hidden name=field!(EditDraft.back) value=back(address) />
    };
    let about = format!("Draft on {}", draft.anchor.as_ref().map_or("the whole PR".into(), Anchor::in_words));
    let content =
        (fields.draw(), writing(about.draw(), draft.id.as_str(), &draft.body), buttons(None)).draw();
    Some(framed(
        view! {
            <ServerForm<EditDraft> class="talk editor" autosaves=true>
                {content}
            </ServerForm<EditDraft>>
        }
        .draw(),
    ))
}

#[component]
pub fn ReopenEditor<'a>(diff: &'a ShownDiff, address: &'a Address, comment: &'a Comment) -> Option<Markup> {
    let pr = diff.summary()?.pr.id.as_str();
    let fields = view! {
        <Hidden name=field!(EditDraft.pr) value=pr />
        <Hidden name=field!(EditDraft.comment) value=comment.id.as_str() />
        <Hidden name=field!(EditDraft.is_reply) value="true" />
        <Hidden name=field!(EditDraft.back) value=back(address) />
    };
    let buttons = view! {
        <div class="editor-actions">
            <button type="submit" class="button small primary" formaction=ReopenComment::PATH>
                "Put back among my drafts"
            </button>
            <Button small=true look=Look::Ghost label="Not now" />
        </div>
    };
    let content = (
        fields.draw(),
        writing("What is still to do".draw(), comment.id.as_str(), &comment.unsent_reply),
        buttons.draw(),
    )
        .draw();
    Some(framed(
        view! {
            <ServerForm<EditDraft> class="editor" autosaves=true>
                {content}
            </ServerForm<EditDraft>>
        }
        .draw(),
    ))
}

fn framed(form: Markup) -> Markup {
    view! { <div id="picked">{form}</div> }.draw()
}

fn back(address: &Address) -> String {
    format!("{}#f-{}", address.picking(&address.file, None, None).link(), address.file)
}

/// `place` goes into each control's id, so that no redraw carries typed text to another place.
fn range(place: &str, lines: Lines) -> Markup {
    view! {
        {if lines.side == Side::Old { "Draft from old line " } else { "Draft from line " }}
        <input
            class="input first-line"
            type="number"
            id=format!("start-{place}")
            name=field!(SaveDraft.start).as_str()
            value=lines.first
            min="1"
            max=lines.last
            aria-label="First line"
        />
        {format!(" to {}", lines.last)}
    }
    .draw()
}

fn writing(about: Markup, place: &str, text: &str) -> Markup {
    view! {
        <p class="editor-head">
            <Icon name="draft" />
            <b>{about}</b>
            <span class="hint">"Only you see it until you send it"</span>
            <span
                class="hint push"
                id=format!("saved-{place}")
                role="status"
                data-saved
                data-browser-state
            ></span>
        </p>
        {text_box(place, "Comment", text)}
    }
    .draw()
}

fn text_box(place: &str, label: &'static str, text: &str) -> Markup {
    view! {
        <textarea
            class=if text.contains("```") { "input has-code" } else { "input" }
            id=format!("text-{place}")
            name=field!(SaveDraft.body).as_str()
            rows="3"
            aria-label=label
            placeholder=label
            autofocus
            inner_html=for_textarea(text)
        ></textarea>
    }
    .draw()
}

/// Enter in a field presses a form's first button, so that is the one that saves.
fn buttons(suggest: Option<Markup>) -> Markup {
    view! {
        <div class="editor-actions">
            <Button small=true look=Look::Primary label="Save draft" />
            <button type="submit" class="button small ghost" formaction=DiscardDraft::PATH formnovalidate>
                "Discard"
            </button>
            {suggest}
            <span class="hint keys push">
                <kbd>"Ctrl"</kbd>
                " "
                <kbd>"Enter"</kbd>
                " saves"
            </span>
        </div>
    }
    .draw()
}
