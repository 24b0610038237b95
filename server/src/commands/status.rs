//! `crewdeck status`: the board or the review queue, in a terminal.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use chrono::{DateTime, Utc};
use crewdeck_engine::Environment;
use crewdeck_model::pr::PrRef;
use crewdeck_model::text::{age, one_line, some_of};
use serde_json::{Value, json};

use super::say;
use crate::cli::StatusFlags;
use crate::client::Client;
use crate::config::{self, Sources};

const CELL_CHARS: usize = 60;

pub async fn status(flags: StatusFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let client = Client::find(&env, &config::data_dir(flags.data_dir, &Sources::with_file(&env, None)?)?)?;
    let mut items = client.list(if flags.review { "review" } else { "threads" }).await?;
    items.retain(|item| flags.review || flags.all || item["on_board"] == true);
    match (flags.json, flags.review, items.is_empty()) {
        (true, ..) => say(json!({ "items": items, "next": null })),
        (_, true, true) => say("No pull request is open, apart from any that you have snoozed."),
        (_, false, true) => {
            say("No thread is on the board. `crewdeck status --all` also lists the settled ones.")
        }
        (_, true, false) => {
            say(table(["TURN", "WAITING", "PR", "WHY", "WHO", "TITLE"], items.iter().map(queued)))
        }
        (_, false, false) => say(table(
            ["THREAD", "STATUS", "PR", "STATE", "CHECKS", "REVIEW", "TITLE"],
            in_crews(&items).map(thread),
        )),
    }
    let errors = items.iter().filter_map(|item| item["pr"]["error"].as_str()).filter(|_| !flags.json);
    for error in BTreeSet::from_iter(errors) {
        eprintln!("Not refreshed: {}", one_line(error, 400));
    }
    Ok(())
}

/// Other people's text must not move the cursor.
fn text(value: &Value) -> String {
    one_line(value.as_str().unwrap_or_default(), CELL_CHARS)
}

fn short(url: &Value) -> String {
    PrRef::from_url(url.as_str().unwrap_or_default())
        .map(|pr| format!("{}#{}", pr.repo.name, pr.number))
        .unwrap_or_default()
}

fn queued(item: &Value) -> [String; 6] {
    let since = item["waiting_since"].as_str().and_then(|time| time.parse::<DateTime<Utc>>().ok());
    let waiting = since.map(|since| age((Utc::now() - since).num_seconds())).unwrap_or_default();
    let who = if item["stuck"] == true { "stuck".into() } else { text(&item["claimed_by"]) };
    [text(&item["turn"]), waiting, short(&item["pr_url"]), text(&item["why"]), who, text(&item["title"])]
}

/// Each worker after its lead, with its depth.
fn in_crews(threads: &[Value]) -> impl Iterator<Item = (usize, &Value)> {
    let ids: HashSet<_> = threads.iter().map(|thread| &thread["id"]).collect();
    let mut waiting: Vec<_> = threads
        .iter()
        .rev()
        .filter(|thread| !ids.contains(&thread["lead_id"]))
        .map(|thread| (0, thread))
        .collect();
    std::iter::from_fn(move || {
        let (depth, lead) = waiting.pop()?;
        waiting.extend(
            threads
                .iter()
                .rev()
                .filter(|thread| thread["lead_id"] == lead["id"])
                .map(|worker| (depth + 1, worker)),
        );
        Some((depth, lead))
    })
}

fn thread((depth, thread): (usize, &Value)) -> [String; 7] {
    let pr = &thread["pr"];
    let flag = ["running", "archived", "settled"].into_iter().find(|flag| thread[flag] == true);
    let offline = thread["host_offline_since"].as_str().map(|_| "offline");
    let status = offline.or(thread["waits_for"].as_str()).or(flag).unwrap_or("idle");
    let state = match pr["state"].as_str() {
        _ if !pr["error"].is_null() || !thread["pr_unknown"].is_null() => "unknown".into(),
        Some("open") if pr["turn"] == "merger" && pr["ready_to_merge"] == false => "held".into(),
        Some("open") if pr["conflict"] == true => "conflict".into(),
        Some("open") if pr["draft"] == true => "draft".into(),
        _ => text(&pr["state"]),
    };
    let failing = Vec::from_iter(pr["failing"].as_array().into_iter().flatten().map(text));
    let is_unknown = !pr["error"].is_null() || pr["state"] == "unknown";
    let checks = match pr["checks"].as_str() {
        _ if is_unknown => "unknown".into(),
        Some("failing") => format!("failing: {}", some_of(&failing, 2)),
        _ if !pr["checks_wait_for"].is_null() => format!("waiting: {}", text(&pr["checks_wait_for"])),
        _ => text(&pr["checks"]),
    };
    let review = if is_unknown {
        "unknown".into()
    } else if pr["pushed_since_review"] == true {
        "pushed since review".into()
    } else {
        text(&pr["review"])
    };
    let title = format!("{}{}", "  ".repeat(depth), text(&thread["title"]));
    [text(&thread["id"]), status.into(), short(&pr["url"]), state, checks, review.replace('_', " "), title]
}

fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(head.map(str::to_owned)).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
    });
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
