//! What the demo and the tests run against: a GitHub on loopback, throw-away git repositories, and
//! transcripts.
#![recursion_limit = "256"]

pub mod clock;
pub mod git;
pub mod github;
mod sink;
pub mod transcript;

pub use self::sink::Sink;

use std::io;
use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// A server on a free loopback port, which stops when this is dropped.
struct Loopback {
    address: SocketAddr,
    task: JoinHandle<io::Result<()>>,
}

impl Loopback {
    async fn serve(router: axum::Router) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        Ok(Self {
            address: listener.local_addr()?,
            task: tokio::spawn(async { axum::serve(listener, router).await }),
        })
    }

    fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Loopback {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A failed assertion that held the lock must not hide itself behind a second panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
