//! What stands between the hosts and the replicas: it picks one that is up, and can cut a link.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Default)]
pub struct Rules {
    /// Each new connection goes to the next that is up.
    pub replicas: Vec<String>,
    /// Cuts the link just after the host has been sent this text.
    pub cut_after: Option<&'static str>,
    /// Cuts the link once hosts have sent this many more bytes.
    pub cut_upload_after: Option<usize>,
    pub cuts: usize,
}

pub async fn start(rules: Arc<Mutex<Rules>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((host, _)) = listener.accept().await {
            let replicas = {
                let mut rules = rules.lock().unwrap();
                rules.replicas.rotate_left(1);
                rules.replicas.clone()
            };
            for replica in replicas {
                if let Ok(server) = TcpStream::connect(replica.trim_start_matches("http://")).await {
                    tokio::spawn(carry(host, server, rules.clone()));
                    break;
                }
            }
        }
    });
    url
}

async fn carry(mut host: TcpStream, mut server: TcpStream, rules: Arc<Mutex<Rules>>) -> Option<()> {
    let mut up = vec![0; 16 << 10];
    let mut down = vec![0; 16 << 10];
    loop {
        let is_cut = tokio::select! {
            read = host.read(&mut up) => {
                let read = read.ok().filter(|read| *read > 0)?;
                server.write_all(&up[..read]).await.ok()?;
                let left = &mut rules.lock().unwrap().cut_upload_after;
                *left = left.map(|left| left.saturating_sub(read));
                left.take_if(|left| *left == 0).is_some()
            }
            read = server.read(&mut down) => {
                let sent = &down[..read.ok().filter(|read| *read > 0)?];
                host.write_all(sent).await.ok()?;
                rules.lock().unwrap().cut_after.take_if(|text| String::from_utf8_lossy(sent).contains(*text)).is_some()
            }
        };
        if is_cut {
            rules.lock().unwrap().cuts += 1;
            return None;
        }
    }
}
