//! CPU time in user and system mode, in seconds. Linux counts it in hundredths, so measure many of them.

use std::time::Duration;

use crate::harness::Server;

const TICKS_A_SECOND: f64 = 100.0;

/// With the children that it has waited for, such as git.
pub fn of(server: &Server) -> f64 {
    seconds(&server.process.id().unwrap().to_string()).iter().sum()
}

/// Waits for what a server still does after it has answered, which would count as the cost of the next work.
pub async fn wait_until_idle(server: &Server) {
    for _ in 0..1_000 {
        let before = of(server);
        tokio::time::sleep(Duration::from_millis(300)).await;
        if of(server) == before {
            return;
        }
    }
    panic!("the server was still busy after five minutes");
}

/// Of the commands that this process has waited for.
pub fn of_finished_commands() -> f64 {
    seconds("self")[1]
}

/// The process's own, and its children's.
fn seconds(pid: &str) -> [f64; 2] {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"))
        .expect("CPU time is read from /proc, which only Linux has");
    // The program's name can hold spaces. After it, utime, stime, cutime and cstime follow eleven fields.
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4);
    let ticks: Vec<_> = fields.map(|field| field.parse::<f64>().unwrap()).collect();
    [ticks[0] + ticks[1], ticks[2] + ticks[3]].map(|ticks| ticks / TICKS_A_SECOND)
}
