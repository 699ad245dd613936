//! The client's side of gRPC over HTTP/2, as bytes in and bytes out. It does no I/O.
//!
//! It needs little of a general client: a request is one message, and nothing is pushed,
//! prioritised or retried. With quick providers, the `h2` crate takes a quarter more engine CPU.

mod frame;
mod headers;
mod outbox;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use bytes::Bytes;

use self::frame::Frame;
use self::headers::StatusReader;
pub use self::headers::request_headers;
use self::outbox::{Outbox, Request};
use crate::wire::MessageBuffer;

/// What the server may send ahead. A schema of many megabytes never waits for flow control.
const WINDOW: u32 = 1 << 30;
/// No pushing (2), and the window of each stream (4).
const SETTINGS: [(u16, u32); 2] = [(2, 0), (4, WINDOW)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallError {
    /// The provider does not have this call.
    Unimplemented,
    /// The provider is alive, but refused the call or gave a malformed answer.
    Refused(String),
    /// The connection is gone.
    Lost(String),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Heard {
    Message(Bytes),
    /// Comes once for each call, and last.
    End(Result<(), CallError>),
}

pub type Listener = Box<dyn FnMut(Heard) + Send>;

pub struct Session {
    outbox: Outbox,
    calls: BTreeMap<u32, Call>,
    next_stream: u32,
    /// Set once no more calls can be made.
    closed: Option<String>,
    statuses: StatusReader,
    /// The stream, flags and content of headers that the next frame has to continue.
    partial_headers: Option<(u32, u8, Vec<u8>)>,
    unacknowledged: u32,
    /// The answers to the server's pings, as frames.
    pongs: Vec<u8>,
    ended: Ended,
}

struct Call {
    listener: Listener,
    messages: MessageBuffer,
    /// Bytes by which the server's window has yet to be widened again.
    unacknowledged: u32,
}

/// Calls whose listeners have yet to hear of their end. Dropping it tells them.
#[derive(Default)]
pub struct Ended(Vec<(Listener, Result<(), CallError>)>);

impl Drop for Ended {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|(mut listener, outcome)| listener(Heard::End(outcome)));
    }
}

impl Session {
    pub fn new() -> Self {
        let mut outbox = Outbox::new();
        let setting =
            |(name, value): (u16, u32)| [&name.to_be_bytes()[..], &value.to_be_bytes()].concat();
        outbox.put(frame::SETTINGS, 0, 0, &SETTINGS.map(setting).concat());
        outbox.put(frame::WINDOW_UPDATE, 0, 0, &WINDOW.to_be_bytes());
        Self {
            outbox,
            calls: BTreeMap::new(),
            next_stream: 1,
            closed: None,
            statuses: StatusReader::new(),
            partial_headers: None,
            unacknowledged: 0,
            pongs: Vec::new(),
            ended: Ended::default(),
        }
    }

    /// `headers` come from [`request_headers`], and `body` is a framed message.
    pub fn call(&mut self, headers: Bytes, body: Bytes, mut listener: Listener) {
        if self.next_stream > frame::MAX_NUMBER {
            self.closed.get_or_insert_with(|| "it has carried all the calls that one can".into());
        }
        if let Some(reason) = &self.closed {
            return listener(Heard::End(Err(CallError::Lost(reason.clone()))));
        }
        let stream = self.next_stream;
        self.next_stream += 2;
        let call = Call { listener, messages: MessageBuffer::default(), unacknowledged: 0 };
        self.calls.insert(stream, call);
        self.outbox.send(Request { stream, headers, body });
    }

    /// The bytes to write, which the caller takes.
    pub fn outgoing(&mut self) -> &mut Vec<u8> {
        &mut self.outbox.bytes
    }

    /// Consumes the whole frames at the front of `bytes`. An error ends the connection.
    pub fn receive(&mut self, bytes: &mut &[u8]) -> Result<(), String> {
        while let Some(frame) = Frame::take(bytes) {
            self.handle(frame)?;
        }
        Ok(())
    }

    /// Lets the caller choose when the listeners hear of it, such as after it has released a lock.
    pub fn take_ended(&mut self) -> Ended {
        std::mem::take(&mut self.ended)
    }

    pub fn is_pinged(&self) -> bool {
        !self.pongs.is_empty()
    }

    pub fn answer_pings(&mut self) {
        self.outbox.bytes.append(&mut self.pongs);
    }

    /// Ends every call, now and later, as lost.
    pub fn close(&mut self, reason: String) {
        self.close_after(0, reason);
    }

    fn close_after(&mut self, last_stream: u32, reason: String) {
        let lost = Err(CallError::Lost(self.closed.get_or_insert(reason).clone()));
        let first_unsent = self.outbox.drop_queued().fold(last_stream + 1, u32::min);
        let calls = self.calls.split_off(&first_unsent).into_values();
        self.ended.0.extend(calls.map(|call| (call.listener, lost.clone())));
    }

    fn handle(&mut self, frame: Frame<'_>) -> Result<(), String> {
        let Frame { kind, flags, stream, payload } = frame;
        let malformed = || format!("it sent a malformed HTTP/2 frame of type {kind}");
        match (kind, self.partial_headers.take()) {
            (frame::CONTINUATION, Some((first, opening, mut block))) if first == stream => {
                block.extend_from_slice(payload);
                self.hear_headers(stream, opening | (flags & frame::END_HEADERS), &block)?;
            }
            (frame::CONTINUATION | frame::PUSH_PROMISE, _) | (_, Some(_)) => {
                return Err(malformed());
            }
            (frame::HEADERS, _) => {
                self.hear_headers(stream, flags, frame.content().ok_or_else(malformed)?)?;
            }
            (frame::DATA, _) => self.hear_data(frame, frame.content().ok_or_else(malformed)?),
            (frame::RST_STREAM, _) => {
                let code = frame.number().ok_or_else(malformed)?;
                let reason = format!("it broke the call off (HTTP/2 error {code})");
                self.end(stream, Err(CallError::Refused(reason)), true);
            }
            (frame::SETTINGS, _) if !frame.has(frame::ACK) => self.outbox.adopt_settings(payload),
            (frame::PING, _) if !frame.has(frame::ACK) => {
                Frame { flags: frame::ACK, ..frame }.write(&mut self.pongs);
                // A server that is stopping waits for the answer.
                if self.closed.is_some() {
                    self.answer_pings();
                }
            }
            (frame::GOAWAY, _) => {
                let last_stream = frame.number().ok_or_else(malformed)?;
                self.close_after(last_stream, "it takes no more calls".into());
            }
            (frame::WINDOW_UPDATE, _) => {
                self.outbox.widen(stream, frame.number().ok_or_else(malformed)?);
            }
            // Acknowledgements, priorities and extensions.
            _ => {}
        }
        Ok(())
    }

    fn hear_headers(&mut self, stream: u32, flags: u8, block: &[u8]) -> Result<(), String> {
        if flags & frame::END_HEADERS == 0 {
            self.partial_headers = Some((stream, flags, block.to_vec()));
            return Ok(());
        }
        let status = self.statuses.read(block)?;
        if flags & frame::END_STREAM != 0 {
            self.end(stream, status.unwrap_or_else(without_status), false);
        }
        Ok(())
    }

    fn hear_data(&mut self, frame: Frame<'_>, content: &[u8]) {
        let mut acknowledge = |stream, unacknowledged: &mut u32| {
            *unacknowledged += frame.payload.len() as u32;
            if *unacknowledged >= WINDOW / 2 {
                let bytes = std::mem::take(unacknowledged).to_be_bytes();
                self.outbox.put(frame::WINDOW_UPDATE, 0, stream, &bytes);
            }
        };
        acknowledge(0, &mut self.unacknowledged);
        let Some(call) = self.calls.get_mut(&frame.stream) else { return };
        acknowledge(frame.stream, &mut call.unacknowledged);
        call.messages.push(content);
        while let Some(message) = call.messages.pop() {
            (call.listener)(Heard::Message(message));
        }
        if frame.has(frame::END_STREAM) {
            self.end(frame.stream, without_status(), false);
        }
    }

    fn end(&mut self, stream: u32, outcome: Result<(), CallError>, was_reset: bool) {
        if let Some(call) = self.calls.remove(&stream) {
            self.ended.0.push((call.listener, outcome));
            self.outbox.close(stream, was_reset);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.close("it has been closed".into());
    }
}

fn without_status() -> Result<(), CallError> {
    Err(CallError::Refused("it ended the call without a gRPC status".into()))
}
