//! Running a child process to its end, within limits on its time and its output.

use std::io;
use std::process::{Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

/// This is more than any listing of a real repository.
const LARGEST_OUTPUT: u64 = 256 << 20;

/// Runs a command to its end, and stops it if it outlives `limit` or its caller.
pub async fn output(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let mut running = Running(command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?);
    let child = &mut running.0;
    let stdin = child.stdin.take();
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A child that stops reading says why in its exit status.
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let run = async { tokio::try_join!(feed, read_all(stdout), read_all(stderr), child.wait()) };
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {} s", limit.as_secs()));
    let ((), stdout, stderr, status) = tokio::time::timeout(limit, run).await.map_err(late)??;
    Ok(Output { status, stdout, stderr })
}

/// Stops its child with SIGTERM, on which git removes its lock files. SIGKILL would leave them in the
/// user's repository.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // A child that has been waited for has no id.
        if let Some(pid) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process(pid, Signal::TERM);
        }
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(LARGEST_OUTPUT).read_to_end(&mut bytes).await?;
    }
    if (bytes.len() as u64) < LARGEST_OUTPUT {
        return Ok(bytes);
    }
    Err(io::Error::other("it printed more than 256 MB"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Environment;

    #[tokio::test]
    async fn a_command_whose_caller_gives_up_gets_to_clean_up() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Environment::isolated(folder.path()).command("sh");
        command
            .current_dir(&folder)
            .args(["-c", "trap 'rm lock; exit' TERM; touch lock; while :; do sleep 0.01; done"]);
        let lock_is = async |held: bool| {
            while folder.path().join("lock").exists() != held {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            ended = output(&mut command, &[], Duration::from_secs(60)) => panic!("{ended:?}"),
            () = lock_is(true) => {}
        }
        tokio::time::timeout(Duration::from_secs(60), lock_is(false)).await.expect("the lock stayed");
    }
}
