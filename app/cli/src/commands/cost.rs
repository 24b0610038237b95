//! `crewdeck cost`: what agents' work has cost, in a terminal.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use crewdeck_api::{CostLine, CostReport};
use crewdeck_host::calls::Command;
use crewdeck_model::cost::Sum;
use crewdeck_model::text::{counted, number, some_of};
use crewdeck_system::Environment;

use super::table::{cell, table};
use crate::client::Client;
use crate::flags::{CostFlags, CostGroup};
use crate::say;

pub async fn cost(flags: CostFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let client = Client::find(&env, &flags.folder.resolve(&env)?)?;
    let report: CostReport =
        client.command(&env, Command::Cost { days: flags.days, thread: flags.thread }).await?;
    if flags.json {
        say(serde_json::to_string(&report)?);
    } else if flags.csv {
        std::io::stdout().write_all(&report.to_csv()?)?;
    } else if report.lines.is_empty() {
        say(format!(
            "Nothing was counted in the last {}. Try more with --days.",
            counted(flags.days.into(), "day")
        ));
    } else {
        say(grouped(&report, flags.by));
        say("\nThis is an estimate at API prices.");
    }
    if !report.total.unpriced.is_empty() {
        let models: Vec<_> = report.total.unpriced.iter().map(|model| cell(model)).collect();
        eprintln!(
            "The cost leaves out {}, which has no price. An admin can set one in Settings.",
            some_of(&models, 5)
        );
    }
    if report.withheld > 0 {
        eprintln!(
            "This leaves out {} whose evidence is not shared with you.",
            counted(report.withheld, "thread")
        );
    }
    Ok(())
}

fn grouped(report: &CostReport, by: CostGroup) -> String {
    let (heading, name): (_, fn(&CostLine) -> String) = match by {
        CostGroup::Day => ("DAY", |line| line.day.to_string()),
        CostGroup::Repo => ("REPOSITORY", |line| line.repo.clone().unwrap_or("none".into())),
        CostGroup::Model => ("MODEL", |line| line.model.clone()),
        CostGroup::Outcome => ("OUTCOME", |line| line.outcome.in_words().into()),
        CostGroup::Thread => ("THREAD", |line| format!("{} {}", line.thread_id, line.title)),
        CostGroup::Pr => {
            ("PR", |line| line.pr_url.as_deref().unwrap_or("no PR").trim_start_matches("https://").into())
        }
    };
    let mut groups = BTreeMap::<String, Sum>::new();
    for line in &report.lines {
        *groups.entry(name(line)).or_default() += &Sum::from(&line.cost);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    if !matches!(by, CostGroup::Day) {
        groups.sort_by(|a, b| b.1.dollars().total_cmp(&a.1.dollars()));
    }
    groups.push(("Total".into(), Sum::from(&report.total)));
    let row = |(name, sum): (String, Sum)| {
        let tokens = sum.tokens;
        [
            cell(&name),
            sum.in_words(),
            number(tokens.input),
            number(tokens.output),
            number(tokens.cache_read),
            number(tokens.cache_write),
        ]
    };
    table([heading, "COST", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE"], groups.into_iter().map(row))
}
