//! Blocking gRPC calls over one HTTP/2 connection.
//!
//! The connection has no thread of its own. Whichever caller is waiting drives it for everyone,
//! so a lone call is never handed to another thread.

use std::io;

use bytes::Bytes;
use h2::RecvStream;
use h2::client::{ResponseFuture, SendRequest};
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Request, Uri};
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::Runtime;

use super::handshake::{Address, Handshake};
use super::tls::ClientIdentity;
use crate::platform;
use crate::wire::{self, MessageBuffer, Method};

/// Large enough that a schema of many megabytes never waits for flow control.
const WINDOW: u32 = 1 << 30;

const STATUS_UNIMPLEMENTED: u32 = 12;

#[derive(Debug)]
pub(super) enum CallError {
    /// The provider does not have this call.
    Unimplemented,
    /// The provider is alive, but refused the call or gave a malformed answer.
    Refused(String),
    /// The connection is gone.
    Lost(String),
}

impl From<h2::Error> for CallError {
    fn from(error: h2::Error) -> Self {
        if error.is_reset() && error.is_remote() {
            Self::Refused(error.to_string())
        } else {
            Self::Lost(error.to_string())
        }
    }
}

pub(super) struct Channel {
    sender: SendRequest<Bytes>,
    /// Indexed by `Method`.
    uris: Vec<Uri>,
    runtime: Runtime,
}

impl Channel {
    pub fn connect(server: &Handshake, identity: Option<&ClientIdentity>) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let tls = identity.zip(server.certificate.as_deref());
        let sender = runtime.block_on(async {
            match &server.address {
                Address::Unix(path) => open(platform::connect_unix(path).await?, tls).await,
                Address::Tcp(address) => {
                    let stream = tokio::net::TcpStream::connect(address).await?;
                    stream.set_nodelay(true)?;
                    open(stream, tls).await
                }
            }
        })?;
        let uris = Method::ALL
            .iter()
            .map(|method| format!("http://localhost{}", method.path(server.protocol)).parse())
            .collect::<Result<_, _>>()
            .map_err(io::Error::other)?;
        Ok(Self { sender, uris, runtime })
    }

    /// Makes a call with a single answer, and returns it still encoded.
    pub fn call(&self, method: Method, request: &impl Message) -> Result<Bytes, CallError> {
        let request = wire::frame(request);
        self.runtime.block_on(async {
            let mut answers = Answers::read(self.send(method, request).await?).await?;
            let answer = answers.next().await?;
            while answers.next().await?.is_some() {}
            answer.ok_or_else(|| CallError::Refused("it sent no answer".into()))
        })
    }

    /// Makes a call with many answers, and passes each on as it arrives.
    pub fn stream(
        &self,
        method: Method,
        request: &impl Message,
        mut each: impl FnMut(Bytes),
    ) -> Result<(), CallError> {
        let response = self.runtime.block_on(self.send(method, wire::frame(request)))?;
        let mut answers = self.runtime.block_on(Answers::read(response))?;
        while let Some(answer) = self.runtime.block_on(answers.next())? {
            each(answer);
        }
        Ok(())
    }

    /// Opens a stream whose answers are passed on whenever some other call is waiting.
    pub fn subscribe(&self, method: Method, each: impl Fn(Bytes) + Send + 'static) {
        let Ok(response) = self.runtime.block_on(self.send(method, wire::frame(&()))) else {
            return;
        };
        self.runtime.spawn(async move {
            let Ok(mut answers) = Answers::read(response).await else { return };
            while let Ok(Some(answer)) = answers.next().await {
                each(answer);
            }
        });
    }

    async fn send(&self, method: Method, body: Bytes) -> Result<ResponseFuture, CallError> {
        let mut request = Request::new(());
        *request.method_mut() = http::Method::POST;
        *request.uri_mut() = self.uris[method as usize].clone();
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        request.headers_mut().insert(TE, HeaderValue::from_static("trailers"));
        let mut sender = self.sender.clone().ready().await?;
        let (response, mut stream) = sender.send_request(request, false)?;
        // If the provider has already refused the call, its response says why.
        let _ = stream.send_data(body, true);
        Ok(response)
    }
}

async fn open(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    tls: Option<(&ClientIdentity, &[u8])>,
) -> io::Result<SendRequest<Bytes>> {
    match tls {
        Some((identity, certificate)) => {
            start_http(identity.secure(stream, certificate).await?).await
        }
        None => start_http(stream).await,
    }
}

async fn start_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> io::Result<SendRequest<Bytes>> {
    let (sender, connection) = h2::client::Builder::new()
        .initial_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .handshake(stream)
        .await
        .map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(sender)
}

/// The messages of one response.
struct Answers {
    body: RecvStream,
    buffer: MessageBuffer,
}

impl Answers {
    async fn read(response: ResponseFuture) -> Result<Self, CallError> {
        let (head, body) = response.await?.into_parts();
        // A call that fails outright carries its status in the headers.
        check_status(&head.headers)?;
        Ok(Self { body, buffer: MessageBuffer::default() })
    }

    async fn next(&mut self) -> Result<Option<Bytes>, CallError> {
        loop {
            if let Some(message) = self.buffer.pop() {
                return Ok(Some(message));
            }
            let Some(chunk) = self.body.data().await.transpose()? else {
                self.body.trailers().await?.as_ref().map(check_status).transpose()?;
                return Ok(None);
            };
            self.body.flow_control().release_capacity(chunk.len())?;
            self.buffer.push(&chunk);
        }
    }
}

fn check_status(headers: &HeaderMap) -> Result<(), CallError> {
    let Some(status) = headers.get("grpc-status").filter(|status| *status != "0") else {
        return Ok(());
    };
    let status = String::from_utf8_lossy(status.as_bytes());
    if status.parse() == Ok(STATUS_UNIMPLEMENTED) {
        return Err(CallError::Unimplemented);
    }
    let message = headers.get("grpc-message").map(HeaderValue::as_bytes).unwrap_or_default();
    let message = percent_encoding::percent_decode(message).decode_utf8_lossy();
    Err(CallError::Refused(format!("{message} (gRPC status {status})")))
}
