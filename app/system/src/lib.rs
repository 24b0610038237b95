//! The plumbing that every other crate with effects shares: the environment, child processes, private
//! files, paths and the clock. It knows nothing of threads, git or agents.

pub mod child;
mod clock;
mod environment;
pub mod files;
mod paths;
pub mod private;

pub use self::clock::SystemClock;
pub use self::environment::Environment;
pub use self::paths::{host_path, local_path, path_from};
