//! Blocking gRPC calls over one HTTP/2 connection.
//!
//! One thread does all the work on the connection, so its lock is never contended and concurrent
//! calls share writes. A caller hands over an encoded request and is woken once, with the answer.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use h2::client::{ResponseFuture, SendRequest};
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Request, Uri};
use prost::Message;
use terrane_platform as platform;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{mpsc, oneshot};

use super::handshake::{Address, Handshake};
use super::tls::ClientIdentity;
use crate::wire::{self, MessageBuffer, Method};

/// Large enough that a schema of many megabytes never waits for flow control.
const WINDOW: u32 = 1 << 30;

const WRITE_BYTES: usize = 64 << 10;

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

impl CallError {
    fn lost(reason: impl ToString) -> Self {
        Self::Lost(reason.to_string())
    }
}

impl From<h2::Error> for CallError {
    fn from(error: h2::Error) -> Self {
        if error.is_reset() && error.is_remote() {
            Self::Refused(error.to_string())
        } else {
            Self::lost(error)
        }
    }
}

pub(super) struct Channel {
    /// Shared, because cloning it would take the connection's lock.
    sender: Arc<SendRequest<Bytes>>,
    /// Indexed by `Method`.
    uris: Vec<Uri>,
    runtime: Handle,
    /// Dropping it ends the thread.
    _running: oneshot::Sender<()>,
}

impl Channel {
    pub fn connect(server: &Handshake, identity: Option<&ClientIdentity>) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().build()?;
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
        let (running, dropped) = oneshot::channel();
        let handle = runtime.handle().clone();
        std::thread::Builder::new()
            .name("provider calls".into())
            .spawn(move || runtime.block_on(dropped))?;
        Ok(Self { sender: Arc::new(sender), uris, runtime: handle, _running: running })
    }

    /// Starts a call that has a single answer.
    pub fn call(&self, method: Method, request: &impl Message) -> Answer {
        let (deliver, delivered) = oneshot::channel();
        let exchange = self.exchange(method, request);
        self.runtime.spawn(async move {
            let mut answer = None;
            let outcome = exchange.run(|message| answer = Some(message)).await;
            let _ = deliver.send(outcome.map(|()| answer));
        });
        Answer(delivered)
    }

    /// Makes a call with many answers, and passes each on as it arrives.
    pub fn stream(
        &self,
        method: Method,
        request: &impl Message,
        mut each: impl FnMut(Bytes),
    ) -> Result<(), CallError> {
        let (deliver, mut delivered) = mpsc::unbounded_channel();
        let exchange = self.exchange(method, request);
        let outcome = self.runtime.spawn(exchange.run(move |message| drop(deliver.send(message))));
        while let Some(message) = delivered.blocking_recv() {
            each(message);
        }
        self.runtime.block_on(outcome).map_err(CallError::lost)?
    }

    /// Makes a call without arguments and doesn't wait. `each` runs on the connection's thread.
    pub fn call_in_background(&self, method: Method, each: impl FnMut(Bytes) + Send + 'static) {
        self.runtime.spawn(self.exchange(method, &()).run(each));
    }

    fn exchange(&self, method: Method, request: &impl Message) -> Exchange {
        let uri = self.uris[method as usize].clone();
        Exchange { sender: self.sender.clone(), uri, body: wire::frame(request) }
    }
}

pub(super) struct Answer(oneshot::Receiver<Result<Option<Bytes>, CallError>>);

impl Answer {
    /// Gives it still encoded.
    pub fn wait(self) -> Result<Bytes, CallError> {
        let answer = self.0.blocking_recv().map_err(CallError::lost)??;
        answer.ok_or_else(|| CallError::Refused("it sent no answer".into()))
    }
}

/// One call, ready to be made.
struct Exchange {
    sender: Arc<SendRequest<Bytes>>,
    uri: Uri,
    body: Bytes,
}

impl Exchange {
    async fn run(self, mut each: impl FnMut(Bytes)) -> Result<(), CallError> {
        let (head, mut body) = self.send().await?.await?.into_parts();
        // A call that fails outright carries its status in the headers.
        check_status(&head.headers)?;
        let mut buffer = MessageBuffer::default();
        while let Some(chunk) = body.data().await.transpose()? {
            body.flow_control().release_capacity(chunk.len())?;
            buffer.push(&chunk);
            std::iter::from_fn(|| buffer.pop()).for_each(&mut each);
        }
        body.trailers().await?.as_ref().map_or(Ok(()), check_status)
    }

    async fn send(self) -> Result<ResponseFuture, CallError> {
        let mut request = Request::new(());
        *request.method_mut() = http::Method::POST;
        *request.uri_mut() = self.uri;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        request.headers_mut().insert(TE, HeaderValue::from_static("trailers"));
        let mut sender = SendRequest::clone(&self.sender).ready().await?;
        let (response, mut stream) = sender.send_request(request, false)?;
        // If the provider has already refused the call, its response says why.
        let _ = stream.send_data(self.body, true);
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
    // h2 flushes after each request. Through a pipe, all that are ready go out in one write.
    let (reader, mut writer) = tokio::io::split(stream);
    let (requests, queued) = tokio::io::duplex(WRITE_BYTES);
    let mut queued = BufReader::with_capacity(WRITE_BYTES, queued);
    tokio::spawn(async move { tokio::io::copy_buf(&mut queued, &mut writer).await });
    let (sender, connection) = h2::client::Builder::new()
        .initial_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .handshake(tokio::io::join(reader, requests))
        .await
        .map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(sender)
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
