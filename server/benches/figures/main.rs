//! The benchmarks behind `docs/performance.md`. Times are only ever compared within one run.
#![allow(clippy::unwrap_used)]

mod agents;
mod board;
mod cpu;
mod fleet;
mod gh;
mod growth;
#[path = "../../tests/binary/harness.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod harness;
mod idle;
mod log;
mod messages;
mod polling;
mod quota;
mod scan;
mod simulated_host;
mod slow;
mod transcripts;
mod year;

use std::process::ExitCode;
use std::time::Duration;

const ALL: [&str; 17] = [
    "refresh",
    "gh",
    "quota",
    "slow",
    "log",
    "board",
    "worktrees",
    "messages",
    "scan",
    "reader",
    "import",
    "year",
    "growth",
    "idle",
    "agents",
    "fleet",
    "replicas",
];

#[tokio::main]
async fn main() -> ExitCode {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let mut figures = Figures::default();
    for name in if chosen.is_empty() { ALL.map(String::from).into() } else { chosen } {
        println!("\n{name}");
        match name.as_str() {
            "refresh" => polling::refresh(&mut figures).await,
            "gh" => gh::gh(&mut figures).await,
            "quota" => quota::quota(&mut figures).await,
            "slow" => slow::slow(&mut figures).await,
            "worktrees" => fleet::worktrees(&mut figures).await,
            "messages" => messages::messages(&mut figures).await,
            "year" => year::year(&mut figures).await,
            "replicas" => fleet::replicas(&mut figures).await,
            "log" => log::log(&mut figures).await,
            "board" => board::board(&mut figures).await,
            "scan" => scan::scan(&mut figures).await,
            "reader" => transcripts::reader(&mut figures).await,
            "import" => transcripts::import(&mut figures).await,
            "growth" => growth::growth(&mut figures).await,
            "idle" => idle::idle(&mut figures).await,
            "agents" => agents::agents(&mut figures).await,
            "fleet" => fleet::fleet(&mut figures).await,
            "diff" => println!("  scripts/bench runs it in a browser."),
            _ => panic!("There is no benchmark {name:?}. See docs/performance.md for their names."),
        }
    }
    if figures.missed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

#[derive(Default)]
struct Figures {
    missed: bool,
}

impl Figures {
    fn note(&self, what: &str, value: f64) {
        println!("  {what:<66} {:>8}", (value * 100.0).round() / 100.0);
    }

    fn at_most(&mut self, what: &str, value: f64, target: f64) {
        self.judge(what, value, &format!("at most {target}"), value <= target);
    }

    fn at_least(&mut self, what: &str, value: f64, target: f64) {
        self.judge(what, value, &format!("at least {target}"), value >= target);
    }

    /// A ratio to a cost that read as zero proves nothing.
    fn judge(&mut self, what: &str, value: f64, target: &str, is_met: bool) {
        let is_met = is_met && value.is_finite();
        self.missed |= !is_met;
        println!(
            "  {what:<66} {:>8}  target: {target}{}",
            (value * 100.0).round() / 100.0,
            if is_met { "" } else { "  MISSED" }
        );
    }
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1_000.0
}

fn resident_mb(server: &harness::Server) -> f64 {
    let pid = server.process.id().unwrap().to_string();
    let printed = std::process::Command::new("ps").args(["-o", "rss=", "-p", &pid]).output().unwrap().stdout;
    String::from_utf8(printed).unwrap().trim().parse::<f64>().unwrap() * 1_024.0 / 1e6
}

fn peak_kb(status_file: &str) -> Option<f64> {
    let status = std::fs::read_to_string(status_file).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().trim_end_matches(" kB").parse().ok()
}
