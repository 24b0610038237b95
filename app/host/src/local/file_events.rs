//! Hearing of changes in folders, where the system tells of every one. Nothing runs in the background: the events wait
//! in the kernel until a scan asks, so a scan misses no change that was made before it.

#[cfg(target_os = "linux")]
pub use self::linux::FileEvents;
#[cfg(not(target_os = "linux"))]
pub use self::other::FileEvents;

/// One folder that is watched, until its first event.
pub type Watch = i32;

#[cfg(target_os = "linux")]
mod linux {
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::{fs, io};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    use super::Watch;

    /// ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. A network or a shared folder can change with no event here.
    const LOCAL_FILE_SYSTEMS: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];

    pub struct FileEvents(OwnedFd);

    impl FileEvents {
        pub fn new() -> Option<Self> {
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
        }

        /// Editors and build tools share the user's watches, so only a third of them are taken.
        pub fn most_watches() -> usize {
            let limit = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
            limit.trim().parse::<usize>().unwrap_or_default() / 3
        }

        pub fn covers(folder: &Path) -> bool {
            rustix::fs::statfs(folder)
                .is_ok_and(|system| LOCAL_FILE_SYSTEMS.contains(&(system.f_type as u32)))
        }

        /// Returns `None` when there is no such folder.
        pub fn watch(&self, folder: &Path) -> io::Result<Option<Watch>> {
            let changes = WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MODIFY
                | WatchFlags::CLOSE_WRITE
                | WatchFlags::ATTRIB
                | WatchFlags::MOVE
                | WatchFlags::MOVE_SELF;
            match inotify::add_watch(&self.0, folder, changes | WatchFlags::ONESHOT | WatchFlags::ONLYDIR) {
                Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
                watch => Ok(Some(watch?)),
            }
        }

        pub fn unwatch(&self, watch: Watch) {
            // This fails for one that has had its event.
            let _ = inotify::remove_watch(&self.0, watch);
        }

        /// Returns the watches that have ended since the last call, or `None` if events were lost.
        pub fn ended(&self) -> Option<Vec<Watch>> {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut reader = Reader::new(&self.0, &mut buffer);
            let mut ended = Vec::new();
            loop {
                match reader.next() {
                    Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => {
                        ended.push(event.wd())
                    }
                    Err(Errno::WOULDBLOCK) => return Some(ended),
                    _ => return None,
                }
            }
        }
    }
}

/// Other systems have no events here, so each scan looks at every worktree.
#[cfg(not(target_os = "linux"))]
mod other {
    use std::io;
    use std::path::Path;

    use super::Watch;

    pub enum FileEvents {}

    impl FileEvents {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn most_watches() -> usize {
            0
        }

        pub fn covers(_: &Path) -> bool {
            false
        }

        pub fn watch(&self, _: &Path) -> io::Result<Option<Watch>> {
            match *self {}
        }

        pub fn unwatch(&self, _: Watch) {}

        pub fn ended(&self) -> Option<Vec<Watch>> {
            None
        }
    }
}
