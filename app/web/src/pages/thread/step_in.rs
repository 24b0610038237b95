//! Going on with a thread by hand, in a terminal or an editor.

use crewdeck_host::calls::Resumption;
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;
use leptos::prelude::*;
use url::Url;

use crate::markup::{Draw, Markup};
use crate::parts::{Card, Copyable, Hint};
use crate::site::Visit;

const EDITORS: [(&str, &str); 3] = [("VS Code", "vscode"), ("Cursor", "cursor"), ("Zed", "zed")];

/// Only the machine's owner has the folder.
#[component]
pub fn StepInCard<'a>(
    thread: &'a Thread,
    resumption: Option<Resumption>,
    visit: &'a Visit,
) -> Option<Markup> {
    let worktree = thread.worktree.as_ref().filter(|worktree| {
        worktree.state == WorktreeState::Present && thread.host_owner == visit.caller.id
    })?;
    let folder = Url::from_file_path(worktree.path.as_str()).ok()?;
    let editors = EDITORS.map(|(name, scheme)| {
        view! {
            <a class="button small" href=format!("{scheme}://file{}", folder.path())>
                {name}
            </a>
        }
    });
    let terminal = resumption.map(|resumption| {
        let advice = if thread.is_running(visit.overview.now) {
            "Once its turn has ended, resume it in a terminal:"
        } else {
            "Resume it in a terminal:"
        };
        view! {
            <p class="muted">{advice}</p>
            <Copyable id="resume" text=resumption.command_line() />
        }
    });
    let body = view! {
        <div class="card-body">
            {terminal} <div class="cluster">
                <span class="muted">"Open in"</span>
                {editors}
            </div>
        </div>
    };
    Some(
        view! {
            <Card
                id="step-in"
                title="Step in"
                beside=view! { <Hint text=format!("On {}", thread.host) /> }.draw()
            >
                {body}
            </Card>
        }
        .draw(),
    )
}
