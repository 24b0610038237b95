//! Each changed file: its name, what kind of change it is, its tick, and its body.

use crewdeck_code::file_key;
use crewdeck_engine::code_review::Viewed;
use crewdeck_model::comment::Comment;
use crewdeck_model::diff::{ChangedFile, FileStatus, Mode, with_labels};
use crewdeck_model::person::Need;
use crewdeck_model::text::{number, size};
use leptos::prelude::*;

use super::address::{Address, BASE, Editor};
use super::comments::CommentCard;
use super::editor::NewCommentEditor;
use super::lines;
use super::lines::DiffTable;
use super::marks::LineMark;
use super::shown::{Body, Code, FILES_A_PAGE, ShownDiff};
use crate::actions::code::MarkViewed;
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Hidden, ServerForm};
use crate::parts::state::Tone;
use crate::parts::{Callout, EmptyState, Icon, Pager, Prose, Tag};
use crate::site::Visit;

/// The height of a line of code, by which a body that is not drawn yet keeps its room.
const LINE_PIXELS: u64 = 20;

#[component]
pub fn FileSections<'a>(diff: &'a ShownDiff, bodies: Vec<Body>, visit: &'a Visit) -> Markup {
    let (page, files) = diff.page();
    let pages = diff.files().len().div_ceil(FILES_A_PAGE);
    let sections = files.iter().zip(bodies).map(|(file, drawn)| {
        section(diff, file, &diff.address, view! { <FileBody diff file body=drawn visit /> }.draw(), visit)
    });
    let page_link = |page: &str| Address { page: page.into(), ..diff.address.unpicked() }.link();
    view! {
        {viewed_forms(diff)}
        {conflicts_without_lines(diff)}
        {files.is_empty().then(|| nothing(diff))}
        {sections.collect_view()}
        <Pager page=page as u64 pages=pages as u64 link=page_link />
        {(page + 1 >= pages).then(|| unchanged(diff, visit))}
    }
    .draw()
}

fn nothing(diff: &ShownDiff) -> Markup {
    let (heading, text) = match &diff.code {
        Code::Worktree(_) => ("No changes yet", "Files show here as soon as the agent writes them."),
        Code::Pr(_, comparison) if !comparison.shown().conflicts.is_empty() => return ().draw(),
        Code::Pr(..) if diff.address.since == diff.address.head => {
            ("That is the same commit", "Choose two different pushes to compare.")
        }
        Code::Pr(..) if diff.is_since() => (
            "The author changed nothing since",
            "Whatever differs came from the base. Mark it reviewed, and go on.",
        ),
        Code::Pr(..) => ("No file differs", "This commit has the same files as its base."),
    };
    view! {
        <div class="card" id="no-files">
            <EmptyState heading>{text}</EmptyState>
        </div>
    }
    .draw()
}

/// An author can resolve a conflict by keeping one side whole, and the diff then has no line for it.
fn conflicts_without_lines(diff: &ShownDiff) -> Option<Markup> {
    let Code::Pr(_, comparison) = &diff.code else { return None };
    let diff = comparison.shown();
    let paths = diff.conflicts.iter().filter(|path| diff.files.iter().all(|file| file.path != **path));
    let paths: Vec<_> = paths.map(|path| with_labels(path)).collect();
    let text = format!(
        "The base conflicted in {}. The author kept one side as it was: check that in the whole PR.",
        paths.join(", ")
    );
    (!paths.is_empty()).then(|| {
        view! {
            <Callout tone=Tone::Warn slim=true icon="conflict">
                {text}
            </Callout>
        }
        .draw()
    })
}

fn unchanged(diff: &ShownDiff, visit: &Visit) -> Option<Markup> {
    let files = diff.unchanged_files();
    let whole = diff.address.comparing(BASE, &diff.address.head);
    let sections = files.iter().take(FILES_A_PAGE).map(|file| {
        section(diff, file, &whole, view! { <FileBody diff file body=Body::Collapsed visit /> }.draw(), visit)
    });
    (!files.is_empty()).then(|| {
        view! {
            <h3 class="hint rule" id="unchanged">
                "Unchanged since then"
            </h3>
            <div class="stack folded" id="unchanged-files">
                {sections.collect_view()}
            </div>
        }
        .draw()
    })
}

/// All ticks share two forms, since a page can have hundreds of files.
fn viewed_forms(diff: &ShownDiff) -> Option<Markup> {
    let pr = &diff.summary()?.pr.id;
    let form = |id: &'static str, viewed: &str| {
        view! {
            <ServerForm<MarkViewed> id class="shared-form">
                <Hidden name=field!(MarkViewed.pr) value=pr.as_str() />
                <Hidden name=field!(MarkViewed.head) value=&diff.address.head />
                <Hidden name=field!(MarkViewed.viewed) value=viewed />
                <Hidden name=field!(MarkViewed.back) value=diff.address.link() />
            </ServerForm<MarkViewed>>
        }
        .draw()
    };
    Some((form("tick", "true"), form("untick", "false")).draw())
}

/// `opens_in` is the view that has the file's lines.
fn section(diff: &ShownDiff, file: &ChangedFile, opens_in: &Address, body: Markup, visit: &Visit) -> Markup {
    let key = file_key(&file.path);
    let name = with_labels(&file.path);
    let viewed = diff.viewed.get(&key).copied();
    let is_elsewhere = opens_in.since != diff.address.since;
    let target = opens_in.for_file(&key).picking(&key, None, None);
    let target =
        if is_elsewhere || viewed == Some(Viewed::Yes) { target.opening(key.clone()) } else { target };
    let comment = (diff.summary().is_some() && visit.may(Need::Member)).then(|| {
        let href = diff.address.for_file(&key).picking(&key, None, Some(Editor::New)).link() + "#picked";
        view! {
            <a
                class="button small ghost"
                href=href
                data-in-place
                data-key="c"
                title="Comment on this file"
                aria-label=format!("Comment on {name}")
            >
                <Icon name="comment" />
            </a>
        }
    });
    let is_ticked = viewed == Some(Viewed::Yes);
    let tick = diff.summary().map(|_| {
        view! {
            <button
                type="submit"
                class="viewed"
                role="checkbox"
                aria-checked=is_ticked.to_string()
                form=if is_ticked { "untick" } else { "tick" }
                name=field!(MarkViewed.file).as_str()
                value=key.clone()
                data-key="v"
                aria-label=format!("Viewed {name}")
            >
                "Viewed"
            </button>
        }
    });
    view! {
        <section class="card file" id=format!("f-{key}") data-row>
            <header class="file-head">
                <h3>
                    <a class="path" href=format!("{}#f-{key}", target.link()) data-in-place=!is_elsewhere>
                        <FilePath path=&file.path />
                    </a>
                </h3>
                <span class="count">{(!file.is_binary).then(|| counts(std::slice::from_ref(file)))}</span>
                {notes(diff, file, viewed)}
                <div class="file-actions">{comment} {tick}</div>
            </header>
            {body}
        </section>
    }
    .draw()
}

#[component]
pub fn FilePath<'a>(path: &'a str) -> Markup {
    let path = with_labels(path);
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    view! {
        {(!folder.is_empty()).then(|| view! { <span class="muted">{folder}</span> })}
        {name}
    }
    .draw()
}

pub fn counts(files: &[ChangedFile]) -> String {
    let sum = |count: fn(&ChangedFile) -> u64| number(files.iter().map(count).sum());
    format!("+{} −{}", sum(|file| file.additions), sum(|file| file.deletions))
}

fn notes(diff: &ShownDiff, file: &ChangedFile, viewed: Option<Viewed>) -> Markup {
    let mut notes = kinds(file);
    notes.extend(match viewed {
        Some(Viewed::ChangedSince) => Some("Changed since you viewed it".into()),
        Some(Viewed::Unknown) => Some("Viewed on a commit that cannot be compared now".into()),
        Some(Viewed::Yes) | None => None,
    });
    view! {
        {diff
            .has_conflict(file)
            .then(|| {
                view! {
                    <Tag tone=Tone::Warn icon="conflict">
                        "Conflict resolved"
                    </Tag>
                }
                    .draw()
            })}
        {file.is_generated.then(|| view! { <Tag icon="archive">"Generated"</Tag> }.draw())}
        <span class="hint file-note">{notes.join(" · ")}</span>
    }
    .draw()
}

/// Says what the lines alone would not.
fn kinds(file: &ChangedFile) -> Vec<String> {
    let kind = |mode| match mode {
        Mode::File => "Plain file",
        Mode::Executable => "Executable",
        Mode::Link => "Symbolic link",
        Mode::Submodule => "Submodule",
    };
    let mut notes = Vec::new();
    match file.status() {
        FileStatus::Added => notes.push("New".to_owned()),
        FileStatus::Removed => notes.push("Removed".into()),
        FileStatus::Renamed => notes.push(format!("Renamed from {}", with_labels(file.path_before()))),
        FileStatus::Modified => {}
    }
    match file.versions().map(|version| version.mode).collect::<Vec<_>>()[..] {
        [old, new] if old != new => notes.push(format!("{} → {}", kind(old), kind(new).to_lowercase())),
        [mode, ..] if mode != Mode::File => notes.push(kind(mode).into()),
        _ => {}
    }
    if file.is_binary {
        let sizes: Vec<_> =
            file.versions().filter(|version| version.bytes > 0).map(|version| size(version.bytes)).collect();
        notes.push(format!("Binary, {}", sizes.join(" → ")));
    } else if file.changed_lines() == 0 && file.versions().count() == 1 {
        notes.push("Empty".into());
    }
    notes
}

/// Every comment of the file is in it: under its line where that is drawn, and else at the top.
#[component]
pub fn FileBody<'a>(diff: &'a ShownDiff, file: &'a ChangedFile, body: Body, visit: &'a Visit) -> Markup {
    let key = file_key(&file.path);
    let address = diff.address.for_file(&key);
    let id = format!("b-{key}");
    let source = address.link_under("/file");
    let source = format!("{source}{}file={key}", if source.contains('?') { '&' } else { '?' });
    let at_top = |comment: &&Comment| match &body {
        Body::Lines(view) => diff.lines_of(comment).is_none_or(|at| !lines::has_line(view, at)),
        Body::Collapsed => !comment.state.is_closed() || address.file == key,
        _ => true,
    };
    let is_editor_at_top = match (&body, address.lines) {
        (Body::Lines(view), Some(at)) => !lines::has_line(view, at),
        _ => true,
    };
    let editor = is_editor_at_top
        .then(|| view! { <NewCommentEditor diff address=&address path=&file.path visit /> }.into_inner())
        .flatten();
    let marks = diff.marks_on(file).filter(|mark| match (&body, mark.lines) {
        (Body::Lines(view), Some(at)) => !lines::has_line(view, at),
        _ => true,
    });
    let top: Vec<_> = marks
        .map(|mark| view! { <LineMark diff mark visit /> }.draw())
        .chain(diff.comments_on(file).filter(at_top).filter_map(|comment| {
            view! { <CommentCard diff address=&address comment is_away=true visit /> }.into_inner()
        }))
        .chain(editor)
        .collect();
    let top = (!top.is_empty()).then(|| view! { <div class="remarks">{top}</div> });
    let note = |text: String, link: Option<Markup>| {
        view! {
            <p class="file-fold">
                <Prose text />
                " "
                {link}
            </p>
        }
        .draw()
    };
    let link = |label: &'static str, to: Address| {
        view! {
            <a href=format!("{}#f-{key}", to.link()) data-in-place>
                {label}
            </a>
        }
        .draw()
    };
    let content = match &body {
        Body::Later => {
            return view! {
                <div
                    class="file-body"
                    id=id
                    data-source=source
                    data-version=diff.version(file, visit)
                    data-later
                >
                    <p class="file-fold">{link("Show this file", address.picking(&key, None, None))}</p>
                    <svg
                        class="room"
                        width="1"
                        height=(file.changed_lines().min(500) + 6) * LINE_PIXELS
                        aria-hidden="true"
                    ></svg>
                </div>
            }
            .draw();
        }
        Body::Collapsed => ().draw(),
        Body::Folded(fold) => note(
            fold.reason(),
            fold.can_unfold()
                .then(|| link("Show it anyway", address.picking(&key, None, None).opening(key.clone()))),
        ),
        Body::Failed(cause) => {
            note(cause.clone(), Some(link("Try again", address.picking(&key, None, None))))
        }
        Body::Lines(view) if view.rows.is_empty() => note("Only whitespace changed.".into(), None),
        Body::Lines(view) => view! { <DiffTable diff file address=&address view visit /> }.draw(),
    };
    // A fold that only reading the file has shown is kept like its lines.
    let was_read = matches!(body, Body::Lines(_) | Body::Folded(_) | Body::Failed(_));
    let version = was_read.then(|| diff.version(file, visit));
    let drawn = if matches!(body, Body::Failed(_)) { None } else { version.clone() };
    view! {
        <div
            class="file-body"
            id=id
            data-source=was_read.then_some(source)
            data-version=version
            data-drawn=drawn
        >
            {top}
            {content}
        </div>
    }
    .draw()
}
