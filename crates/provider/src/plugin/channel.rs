//! Blocking gRPC calls over one connection.
//!
//! One thread does all the reading and writing, so concurrent calls share system calls. A caller
//! queues an encoded request and is woken once, with the answer.

use std::io;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use parking_lot::Mutex;
use prost::Message;
use terrane_platform as platform;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::runtime::Builder;
use tokio::sync::{Notify, oneshot};

use super::handshake::{Address, Handshake};
use super::tls::ClientIdentity;
use crate::http2::{self, CallError, Heard, Session};
use crate::wire::{self, Method};

const READ_BYTES: usize = 64 << 10;

/// A Go server measures bandwidth with a new ping as soon as the last is answered, which would
/// wake both sides once more for each round of calls. Servers give a ping many seconds.
const PONG_DELAY: Duration = Duration::from_millis(250);

pub(super) struct Channel {
    link: Arc<Link>,
    /// Indexed by `Method`.
    headers: Vec<Bytes>,
    /// Dropping it ends the thread.
    _running: oneshot::Sender<()>,
}

/// What the callers share with the connection's thread.
struct Link {
    session: Mutex<Session>,
    has_outgoing: Notify,
    is_pinged: Notify,
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

impl Channel {
    pub fn connect(server: &Handshake, identity: Option<&ClientIdentity>) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let stream = runtime.block_on(open(server, identity))?;
        let link = Arc::new(Link {
            session: Mutex::new(Session::new()),
            has_outgoing: Notify::new(),
            is_pinged: Notify::new(),
        });
        let (running, dropped) = oneshot::channel();
        let served = link.clone();
        std::thread::Builder::new()
            .name("provider calls".into())
            .spawn(move || runtime.block_on(served.serve(stream, dropped)))?;
        let headers = |method: &Method| http2::request_headers(method.path(server.protocol));
        Ok(Self { link, headers: Method::ALL.iter().map(headers).collect(), _running: running })
    }

    /// Starts a call that has a single answer.
    pub fn call(&self, method: Method, request: &impl Message) -> Answer {
        let answer = Arc::new(OnceLock::new());
        let (deliver, mut last) = (answer.clone(), None);
        self.start(method, request, move |heard| match heard {
            Heard::Message(message) => last = Some(message),
            Heard::End(outcome) => {
                let missing = || CallError::Refused("it sent no answer".into());
                let _ = deliver.set(outcome.and_then(|()| last.take().ok_or_else(missing)));
            }
        });
        Answer(answer)
    }

    /// Makes a call with many answers, and passes each on as it arrives.
    pub fn stream(
        &self,
        method: Method,
        request: &impl Message,
        mut each: impl FnMut(Bytes),
    ) -> Result<(), CallError> {
        let (deliver, delivered) = mpsc::channel();
        self.start(method, request, move |heard| drop(deliver.send(heard)));
        loop {
            match delivered.recv().map_err(|error| CallError::Lost(error.to_string()))? {
                Heard::Message(message) => each(message),
                Heard::End(outcome) => return outcome,
            }
        }
    }

    /// Makes a call without arguments and doesn't wait. `each` runs on the connection's thread,
    /// and must make no call itself.
    pub fn call_in_background(&self, method: Method, mut each: impl FnMut(Bytes) + Send + 'static) {
        self.start(method, &(), move |heard| {
            if let Heard::Message(message) = heard {
                each(message);
            }
        });
    }

    fn start(
        &self,
        method: Method,
        request: &impl Message,
        listener: impl FnMut(Heard) + Send + 'static,
    ) {
        let (headers, body) = (self.headers[method as usize].clone(), wire::frame(request));
        let listener = Box::new(listener);
        self.link.session.lock().call(headers, body, listener);
        self.link.has_outgoing.notify_one();
    }
}

pub(super) struct Answer(Arc<OnceLock<Result<Bytes, CallError>>>);

impl Answer {
    /// Gives it still encoded.
    pub fn wait(self) -> Result<Bytes, CallError> {
        self.0.wait().clone()
    }
}

async fn open(
    server: &Handshake,
    identity: Option<&ClientIdentity>,
) -> io::Result<Box<dyn Stream>> {
    let plain: Box<dyn Stream> = match &server.address {
        Address::Unix(path) => Box::new(platform::connect_unix(path).await?),
        Address::Tcp(address) => {
            let stream = tokio::net::TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Box::new(stream)
        }
    };
    Ok(match identity.zip(server.certificate.as_deref()) {
        Some((identity, certificate)) => Box::new(identity.secure(plain, certificate).await?),
        None => plain,
    })
}

impl Link {
    async fn serve(&self, stream: Box<dyn Stream>, dropped: oneshot::Receiver<()>) {
        let (reader, writer) = tokio::io::split(stream);
        // A failed write leaves the end to the reader, which may still have answers to deliver.
        let writing = async {
            let _ = self.write(writer).await;
            std::future::pending().await
        };
        let reason = tokio::select! {
            biased;
            Err(error) = self.read(reader) => error.to_string(),
            reason = writing => reason,
            reason = self.answer_pings() => reason,
            _ = dropped => "it has been closed".to_owned(),
        };
        let mut session = self.session.lock();
        session.close(reason);
        drop(session.take_ended());
    }

    /// Ends only with an error.
    async fn read(&self, mut reader: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut buffer = BytesMut::new();
        loop {
            buffer.reserve(READ_BYTES);
            if reader.read_buf(&mut buffer).await? == 0 {
                return Err(io::Error::other("the provider closed it"));
            }
            let (mut session, mut unread) = (self.session.lock(), &buffer[..]);
            session.receive(&mut unread).map_err(io::Error::other)?;
            buffer.advance(buffer.len() - unread.len());
            if !session.outgoing().is_empty() {
                self.has_outgoing.notify_one();
            }
            if session.is_pinged() {
                self.is_pinged.notify_one();
            }
            // The callers that this wakes will want the lock.
            let ended = session.take_ended();
            drop(session);
            drop(ended);
        }
    }

    async fn write(&self, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut bytes = Vec::new();
        loop {
            std::mem::swap(&mut bytes, self.session.lock().outgoing());
            writer.write_all(&bytes).await?;
            writer.flush().await?;
            bytes.clear();
            self.has_outgoing.notified().await;
        }
    }

    async fn answer_pings(&self) -> String {
        loop {
            self.is_pinged.notified().await;
            tokio::time::sleep(PONG_DELAY).await;
            self.session.lock().answer_pings();
            self.has_outgoing.notify_one();
        }
    }
}
