//! The disk-use bar, and the progress and result of reclaiming a selection.

use crewdeck_engine::worktrees::{Inventory, SelectionResult};
use crewdeck_model::limits::SELECTION;
use crewdeck_model::person::Need;
use crewdeck_model::text::{counted, size};
use leptos::prelude::*;

use super::PREVIEW;
use crate::markup::{Draw, Markup};
use crate::parts::state::Tone;
use crate::parts::{Callout, Prose, link_to};
use crate::site::Visit;

#[component]
pub fn DiskUse<'a>(inventory: &'a Inventory, visit: &'a Visit) -> Markup {
    let disk = &inventory.disk;
    let parts = [
        (disk.reclaimable, "reclaimable", "Finished, with nothing to lose", "disk-reclaimable"),
        (
            disk.idle_build_output,
            "build output",
            "In idle worktrees; the next build makes it again",
            "disk-build",
        ),
        (disk.kept, "kept", "Source, unsaved work and all that is in use", "disk-kept"),
    ];
    let total: u64 = parts.iter().map(|(bytes, ..)| bytes).sum();
    let percent = |bytes: u64| format!("{:.2}%", 100.0 * bytes as f64 / total.max(1) as f64);
    let bars = parts.into_iter().scan(0, |before, (bytes, .., fill)| {
        let start = std::mem::replace(before, *before + bytes);
        Some(view! { <rect class=fill x=percent(start) width=percent(bytes) y="-2" height="18" /> })
    });
    let key = parts.map(|(bytes, name, meaning, fill)| {
        view! {
            <div>
                <dt>
                    <svg width="10" height="10" aria-hidden="true">
                        <rect class=fill width="10" height="10" rx="2" />
                    </svg>
                    <span>
                        <b>{size(bytes)}</b>
                        {format!(" {name}")}
                    </span>
                </dt>
                <dd class="hint">{meaning}</dd>
            </div>
        }
    });
    let measuring = if disk.unmeasured > 0 {
        format!(" Still measuring {}.", counted(disk.unmeasured, "worktree"))
    } else {
        String::new()
    };
    let set_aside = match disk.set_aside {
        0 => String::new(),
        bytes => format!(" Reclaimed worktrees take up {} more.", size(bytes)),
    };
    view! {
        <section class="card" id="disk-card" aria-labelledby="disk">
            <div class="card-body">
                <div class="cluster">
                    <div class="grow">
                        <h2 id="disk">
                            {format!("{} in {}", size(total), counted(disk.worktrees, "worktree"))}
                        </h2>
                        <p class="hint">
                            {format!(
                                "A reclaim checks again at the last moment, and can be undone for 30 \
                                 days.{set_aside}{measuring}",
                            )}
                        </p>
                    </div>
                    {reclaim_all(inventory, visit)}
                </div>
                <svg
                    class="disk-bar"
                    role="img"
                    aria-label=parts.map(|(bytes, name, ..)| format!("{} {name}", size(bytes))).join(", ")
                >
                    <pattern
                        id="hatch"
                        width="5"
                        height="5"
                        patternUnits="userSpaceOnUse"
                        patternTransform="rotate(45)"
                    >
                        <path class="disk-hatch-ground" d="M0 0h5v5H0z" />
                        <path class="disk-hatch" d="M0 0h2v5H0z" />
                    </pattern>
                    {bars.collect_view()}
                </svg>
                <dl class="disk-key">{key.collect_view()}</dl>
            </div>
        </section>
    }
    .draw()
}

#[component]
pub fn CodeCacheNote(bytes: u64) -> Markup {
    view! {
        <p class="hint" id="code-cache">
            {format!("The code under review takes up {} in the server’s ", size(bytes))}
            <a href="/settings/code#cache">"code cache"</a>
            "."
        </p>
    }
    .draw()
}

fn reclaim_all(inventory: &Inventory, visit: &Visit) -> Option<Markup> {
    if let Some((left, of)) = inventory.progress {
        let words = format!("Reclaiming {} of {of}", of - left + 1);
        return Some(
            view! {
                <p class="cluster" role="status">
                    {words.clone()}
                    <progress max=of value=of - left aria-label=words></progress>
                </p>
            }
            .draw(),
        );
    }
    let ids: Vec<_> = inventory.reclaimable.iter().take(SELECTION).map(|id| ("id", id.as_str())).collect();
    let label = format!("Reclaim {}…", counted(ids.len() as u64, "worktree"));
    (!ids.is_empty() && visit.may(Need::OwnerOrAdmin(&inventory.policy.1))).then(|| {
        view! {
            <a class="button primary" href=link_to(PREVIEW, &ids)>
                {label}
            </a>
        }
        .draw()
    })
}

#[component]
pub fn SelectionOutcome<'a>(result: &'a SelectionResult) -> Markup {
    let done = match result.reclaimed {
        0 => "Nothing was reclaimed.".to_owned(),
        count => {
            format!("Reclaimed {}, which freed {}.", counted(count, "worktree"), size(result.freed_bytes))
        }
    };
    let stayed = result.stayed.iter().map(|(path, why)| {
        view! {
            <p>
                <code>{path.clone()}</code>
                " stayed. "
                <Prose text=why />
            </p>
        }
    });
    let (tone, icon) = if result.stayed.is_empty() { (Tone::Good, "pass") } else { (Tone::Warn, "warning") };
    view! {
        <Callout tone icon>
            <div id="selection-result" role="status">
                <b>{done}</b>
                {stayed.collect_view()}
            </div>
        </Callout>
    }
    .draw()
}
