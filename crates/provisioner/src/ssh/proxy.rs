//! TCP connections, direct or through an HTTP proxy's CONNECT.

use std::io;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::connection::Host;
use crate::failure::{Failure, Result};
use crate::settings::Settings;

/// A machine that is still starting drops packets; a fresh attempt then gets through sooner.
const DIAL_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_REPLY: usize = 16 << 10;

pub struct Proxy {
    host: String,
    port: u16,
    authorization: String,
}

impl Proxy {
    pub fn read(block: Settings) -> Result<Option<Self>> {
        let Some(host) = block.text("proxy_host") else {
            return Ok(None);
        };
        let port = block
            .port("proxy_port")?
            .ok_or_else(|| Failure::new("proxy_host needs proxy_port."))?;
        let authorization = block.text("proxy_user_name").map_or_else(String::new, |user| {
            let pair = format!("{user}:{}", block.text("proxy_user_password").unwrap_or(""));
            format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(pair))
        });
        Ok(Some(Self { host: host.to_owned(), port, authorization }))
    }

    async fn tunnel(&self, to: &Host) -> io::Result<TcpStream> {
        let mut stream = TcpStream::connect((self.host.as_str(), self.port)).await?;
        let name = if to.name.contains(':') { format!("[{}]", to.name) } else { to.name.clone() };
        let target = format!("{name}:{}", to.port);
        let request =
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", self.authorization);
        stream.write_all(request.as_bytes()).await?;
        // Byte by byte, because the server's greeting follows at once.
        let mut reply = Vec::new();
        while !reply.ends_with(b"\r\n\r\n") && reply.len() < LONGEST_REPLY {
            reply.push(stream.read_u8().await?);
        }
        match String::from_utf8_lossy(&reply).split_whitespace().nth(1).map(str::parse::<u16>) {
            Some(Ok(200..300)) => Ok(stream),
            Some(Ok(status)) => {
                Err(io::Error::other(format!("the proxy answered with status {status}")))
            }
            _ => Err(io::Error::other("the proxy's answer is not HTTP")),
        }
    }
}

pub async fn dial(host: &Host, proxy: Option<&Proxy>) -> Result<TcpStream> {
    let connect = async {
        let stream = match proxy {
            Some(proxy) => proxy.tunnel(host).await?,
            None => TcpStream::connect((host.name.as_str(), host.port)).await?,
        };
        stream.set_nodelay(true).map(|()| stream)
    };
    let result = tokio::time::timeout(DIAL_TIMEOUT, connect).await;
    result
        .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
        .map_err(|error| Failure::new(format!("{} can't be reached: {error}.", host.label)))
}
