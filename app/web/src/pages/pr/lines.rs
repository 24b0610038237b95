//! A file's lines, unified or side by side.

use std::ops::RangeInclusive;

use crewdeck_code::file_key;
use crewdeck_code::view::{CONTEXT, FileView, Piece, Row, ShownLine, Syntax};
use crewdeck_model::comment::Lines;
use crewdeck_model::diff::{ChangedFile, Side, label_of_hidden, with_labels};
use crewdeck_model::person::Need;
use crewdeck_model::text::counted;
use leptos::prelude::*;

use super::address::{Address, Editor, line_name};
use super::comments::CommentCard;
use super::editor::NewCommentEditor;
use super::marks::LineMark;
use super::shown::ShownDiff;
use crate::markup::{Draw, Markup};
use crate::parts::Icon;
use crate::site::Visit;

/// A gap opens by this many lines at a time, or whole if it is not much longer.
const STEP: u32 = 20;

struct Table<'a> {
    diff: &'a ShownDiff,
    file: &'a ChangedFile,
    key: String,
    address: &'a Address,
    visit: &'a Visit,
    may_comment: bool,
}

pub fn has_line(view: &FileView, at: Lines) -> bool {
    view.rows.iter().any(|row| matches!(row, Row::Line(line) if number(line, at.side) == Some(at.last)))
}

fn number(line: &ShownLine, side: Side) -> Option<u32> {
    if side == Side::Old { line.old } else { line.new }
}

#[component]
pub fn DiffTable<'a>(
    diff: &'a ShownDiff,
    file: &'a ChangedFile,
    address: &'a Address,
    view: &'a FileView,
    visit: &'a Visit,
) -> Markup {
    let may_comment = diff.summary().is_some() && visit.may(Need::Member) && !file.is_submodule();
    let table = Table { diff, file, key: file_key(&file.path), address, visit, may_comment };
    let is_change = |row: &Row| matches!(row, Row::Line(line) if line.old.is_none() || line.new.is_none());
    let mut rows = Vec::new();
    for run in view.rows.chunk_by(|a, b| is_change(a) && is_change(b)) {
        match run {
            [Row::Gap { lines, can_open }] => {
                rows.push(table.gap(lines, *can_open, rows.is_empty(), run.last() == view.rows.last()))
            }
            _ => table.add_lines(run, &mut rows),
        }
    }
    let headings: &[&str] = if address.is_split {
        &["Old line", "Old code", "New line", "New code"]
    } else {
        &["Old line", "New line", "Code"]
    };
    let columns =
        headings.iter().map(|heading| view! { <col class=heading.ends_with("line").then_some("numbers") /> });
    view! {
        {view.has_crlf.then(|| view! { <p class="file-fold hint">"Its lines end in CRLF."</p> })}
        <table
            class=if address.is_split { "diff split-diff" } else { "diff" }
            aria-label=format!("Changes in {}", with_labels(&file.path))
        >
            <colgroup>{columns.collect_view()}</colgroup>
            <thead>
                <tr>
                    {headings
                        .iter()
                        .map(|heading| {
                            view! {
                                <th scope="col">
                                    <span class="visually-hidden">{*heading}</span>
                                </th>
                            }
                        })
                        .collect_view()}
                </tr>
            </thead>
            <tbody>{rows}</tbody>
        </table>
    }
    .draw()
}

impl Table<'_> {
    /// `run` is one unchanged line, or the removed and added lines of one change.
    fn add_lines(&self, run: &[Row], rows: &mut Vec<Markup>) {
        let lines = || run.iter().filter_map(|row| if let Row::Line(line) = row { Some(line) } else { None });
        let pairs: Vec<[Option<&ShownLine>; 2]> = if self.address.is_split {
            let mut old = lines().filter(|line| line.old.is_some());
            let mut new = lines().filter(|line| line.new.is_some());
            std::iter::repeat_with(|| [old.next(), new.next()])
                .take_while(|pair| *pair != [None, None])
                .collect()
        } else {
            lines().map(|line| [line.old.map(|_| line), line.new.map(|_| line)]).collect()
        };
        for (index, [old, new]) in pairs.into_iter().enumerate() {
            let at = |side, line: Option<&ShownLine>| {
                line.and_then(|line| number(line, side)).map(|last| Lines { side, first: last, last })
            };
            let places = [at(Side::Old, old), at(Side::New, new)];
            let is_context = new.is_some_and(|line| line.old.is_some());
            let begins_change = index == 0 && !is_context;
            let old_number = self.number_cell(places[0], !is_context, begins_change && new.is_none());
            let new_number = self.number_cell(places[1], true, begins_change);
            let cells = if self.address.is_split {
                (old_number, code_cell(old), new_number, code_cell(new)).draw()
            } else {
                (old_number, new_number, code_cell(new.or(old))).draw()
            };
            let id = places[1].or(places[0]).map(|at| format!("{}{}", self.key, line_name(at)));
            rows.push(view! { <tr id=id>{cells}</tr> }.draw());
            rows.extend(places.into_iter().flatten().filter_map(|at| self.under(at)));
        }
    }

    /// Only the line that begins a change is a stop for the tab key.
    fn number_cell(&self, at: Option<Lines>, is_link: bool, begins_change: bool) -> Markup {
        let Some(at) = at else { return view! { <td class="ln"></td> }.draw() };
        let picked = self
            .address
            .lines
            .filter(|picked| picked.side == at.side && (picked.first..=picked.last).contains(&at.last));
        let class = if picked.is_some() { "ln picked" } else { "ln" };
        if !is_link {
            return view! { <td class=class>{at.last}</td> }.draw();
        }
        let link = |lines, editor| self.address.picking(&self.key, Some(lines), editor).link() + "#picked";
        let comment = self.may_comment.then(|| {
            let lines = picked.unwrap_or(at);
            view! {
                <a
                    class="add-comment"
                    href=link(lines, Some(Editor::New))
                    data-in-place
                    data-key="c"
                    tabindex="-1"
                    aria-label=format!("Comment on {}", lines.in_words())
                ></a>
            }
        });
        view! {
            <td class=class>
                <a
                    href=link(at, None)
                    data-in-place
                    data-line
                    data-change=begins_change
                    tabindex=(!begins_change).then_some("-1")
                >
                    {at.last}
                </a>
                {comment}
            </td>
        }
        .draw()
    }

    /// Returns the comments that stand under a line, and the editor or the actions for it if it is picked.
    fn under(&self, at: Lines) -> Option<Markup> {
        let ends_here =
            |lines: Option<Lines>| lines.is_some_and(|lines| (lines.side, lines.last) == (at.side, at.last));
        let here = self.diff.comments_on(self.file).filter(|comment| ends_here(self.diff.lines_of(comment)));
        let marks = self.diff.marks_on(self.file).filter(|mark| ends_here(mark.lines));
        let Self { diff, address, visit, file, .. } = *self;
        let mut parts: Vec<_> = marks.map(|mark| view! { <LineMark diff mark visit /> }.draw()).collect();
        for comment in here {
            parts.extend(view! { <CommentCard diff address comment is_away=false visit /> }.into_inner());
        }
        if ends_here(address.lines) {
            let editor = view! { <NewCommentEditor diff address path=&file.path visit /> }.into_inner();
            parts.extend(editor.or_else(|| self.picked_actions()));
        }
        let id = format!("{}{}-remarks", self.key, line_name(at));
        (!parts.is_empty()).then(|| {
            view! {
                <tr class="remark" id=id>
                    <td colspan=self.columns()>
                        <div class="remarks">{parts}</div>
                    </td>
                </tr>
            }
            .draw()
        })
    }

    fn picked_actions(&self) -> Option<Markup> {
        let (Some(lines), None) = (self.address.lines, &self.address.editor) else { return None };
        let href = self.address.picking(&self.key, Some(lines), Some(Editor::New)).link() + "#picked";
        let comment = self.may_comment.then(|| {
            view! {
                <a class="button small primary" href=href data-in-place>
                    <Icon name="comment" />
                    {format!("Comment on {}", lines.in_words())}
                </a>
            }
        });
        Some(
            view! {
                <p class="cluster" id="picked">
                    {comment}
                    <a class="button small ghost" href=self.address.unpicked().link() data-in-place>
                        "Close"
                    </a>
                    <span class="hint">
                        "The address now links here."
                        <span class="keys">" Shift-click another number for a range."</span>
                    </span>
                </p>
            }
            .draw(),
        )
    }

    fn gap(&self, lines: &RangeInclusive<u32>, can_open: bool, is_first: bool, is_last: bool) -> Markup {
        let (first, last) = (*lines.start(), *lines.end());
        let count = counted(u64::from(last - first + 1), "line");
        let open = |label: String, from: u32, to: u32| {
            let mut address = self.address.opening(format!("{}:{from}-{to}", self.key));
            address.file.clone_from(&self.key);
            view! {
                <a href=format!("{}#f-{}", address.link(), self.key) data-in-place>
                    <Icon name="unfold" />
                    {label}
                </a>
            }
            .draw()
        };
        // The lines that are asked for come with their own context.
        let reach = STEP - CONTEXT as u32 - 1;
        let links = if !can_open {
            vec![format!("{count} not read, since the file is very large").draw()]
        } else if last - first < 2 * STEP {
            vec![open(format!("Show {count}"), first, last)]
        } else {
            let below = (!is_first).then(|| open(format!("{STEP} lines below"), first, first + reach));
            let above = (!is_last).then(|| open(format!("{STEP} lines above"), last - reach, last));
            below.into_iter().chain(above).chain([open(format!("All {count}"), first, last)]).collect()
        };
        view! {
            <tr class="gap">
                <td colspan=self.columns()>
                    <div>{links}</div>
                </td>
            </tr>
        }
        .draw()
    }

    fn columns(&self) -> u8 {
        if self.address.is_split { 4 } else { 3 }
    }
}

/// The style sheet puts a sign before a changed line, so that copied code has none.
fn code_cell(line: Option<&ShownLine>) -> Markup {
    let Some(line) = line else { return view! { <td class="src none"></td> }.draw() };
    let class = match (line.old, line.new) {
        (None, _) => "src added",
        (_, None) => "src removed",
        _ => "src",
    };
    let mark = |text: String| view! { <span class="odd">{text}</span> }.draw();
    view! {
        <td class=class>
            {line.pieces.iter().map(|each| piece(each, line.old.is_none())).collect_view()}
            {(line.cut > 0).then(|| mark(format!("{} cut", counted(line.cut as u64, "more character"))))}
            {line.lacks_newline.then(|| mark("no newline at the end".into()))}
        </td>
    }
    .draw()
}

fn piece(piece: &Piece, is_added: bool) -> Markup {
    let class = piece.syntax.map(|syntax| match syntax {
        Syntax::Comment => "syn-comment",
        Syntax::String => "syn-string",
        Syntax::Keyword => "syn-keyword",
        Syntax::Number => "syn-number",
        Syntax::Type => "syn-type",
        Syntax::Call => "syn-call",
    });
    let text = view! { <CodeText text=&piece.text /> }.draw();
    match (piece.is_changed, class) {
        (true, _) if is_added => view! { <ins class=class>{text}</ins> }.draw(),
        (true, _) => view! { <del class=class>{text}</del> }.draw(),
        (false, Some(class)) => view! { <span class=class>{text}</span> }.draw(),
        (false, None) => text,
    }
}

/// Draws code with a label in place of each hidden character.
#[component]
pub fn CodeText<'a>(text: &'a str) -> Markup {
    let part =
        |part: &str| match part.chars().next_back().and_then(|last| Some((last, label_of_hidden(last)?))) {
            Some((last, label)) => {
                let before = part.strip_suffix(last).filter(|before| !before.is_empty());
                view! {
                    {before.map(Draw::draw)}
                    <span class="odd">{label}</span>
                }
                .to_html()
            }
            None => part.to_html(),
        };
    Markup::new(
        text.split_inclusive(|letter| label_of_hidden(letter).is_some()).map(part).collect::<String>(),
    )
}
