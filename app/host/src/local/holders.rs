//! Which processes hold something open in a folder, wherever they work from.

use std::fs;
use std::path::Path;

use crewdeck_model::reclaim::Process;
use crewdeck_model::text::one_line;
use crewdeck_system::child::output;

use super::{LocalHost, blocking};
use crate::{HostError, Result};

const NAMED: usize = 20;

impl LocalHost {
    /// Crewdeck's own walks and git calls do not count, but its data folder does.
    pub(super) async fn holders(&self, folder: &Path) -> Result<Vec<Process>> {
        let this = std::process::id();
        if self
            .data_dir
            .iter()
            .flat_map(|data_dir| data_dir.canonicalize())
            .any(|data_dir| data_dir.starts_with(folder))
        {
            return Ok(vec![Process { pid: this, name: "crewdeck".into() }]);
        }
        let holders = if cfg!(target_os = "linux") {
            let folder = folder.to_owned();
            blocking(move || from_proc(&folder).map_err(|error| HostError::Failed(format!("/proc: {error}"))))
                .await
        } else {
            let mut lsof = self.env.command("/usr/sbin/lsof");
            let listing =
                output(lsof.args(["-n", "-P", "-w", "-FpRcn"]), &[], std::time::Duration::from_secs(60))
                    .await;
            listing
                .map(|listing| from_lsof(&listing.stdout, folder))
                .map_err(|error| HostError::Failed(format!("lsof: {error}")))
        };
        let holders = holders.map_err(|cause| {
            HostError::Failed(format!("the open files on this machine cannot be seen ({cause})"))
        })?;
        let is_ours = |holder: &Holder| holder.pid == this || holder.parent == this && holder.name == "git";
        let others = holders.into_iter().filter(|holder| !is_ours(holder)).take(NAMED);
        Ok(others.map(|holder| Process { pid: holder.pid, name: one_line(&holder.name, 60) }).collect())
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Holder {
    pid: u32,
    parent: u32,
    name: String,
}

fn from_proc(folder: &Path) -> std::io::Result<Vec<Holder>> {
    let holder = |process: fs::DirEntry| {
        let pid = process.file_name().to_str()?.parse().ok()?;
        let process = process.path();
        let open = fs::read_dir(process.join("fd")).ok()?.flatten().map(|descriptor| descriptor.path());
        open.chain([process.join("exe")])
            .find(|link| fs::read_link(link).is_ok_and(|file| file.starts_with(folder)))?;
        // `PID (NAME) STATE PARENT …`, where the name can hold anything.
        let stat = String::from_utf8_lossy(&fs::read(process.join("stat")).ok()?).into_owned();
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        Some(Holder { pid, parent: rest.split_whitespace().nth(1)?.parse().ok()?, name: name.into() })
    };
    Ok(fs::read_dir("/proc")?.flatten().filter_map(holder).collect())
}

/// Each line is one field, named by its first letter.
fn from_lsof(listing: &[u8], folder: &Path) -> Vec<Holder> {
    let mut holders = Vec::new();
    let mut process = Holder::default();
    for line in String::from_utf8_lossy(listing).lines() {
        match line.split_at_checked(1) {
            Some(("p", pid)) => {
                process = Holder { pid: pid.parse().unwrap_or_default(), ..Holder::default() }
            }
            Some(("R", parent)) => process.parent = parent.parse().unwrap_or_default(),
            Some(("c", name)) => process.name = name.into(),
            Some(("n", file)) if Path::new(file).starts_with(folder) => holders.push(process.clone()),
            _ => {}
        }
    }
    holders.dedup();
    holders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lsof_names_each_holder_once() {
        let listing =
            b"p7\nR1\nctail\nf3\nn/wt/fix/log\nf4\nn/wt/fix/other\np8\nR1\ncvim\nf3\nn/wt/fix-2/notes\n";
        assert_eq!(
            from_lsof(listing, Path::new("/wt/fix")),
            [Holder { pid: 7, parent: 1, name: "tail".into() }]
        );
    }
}
