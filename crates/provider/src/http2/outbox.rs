//! The sending side: requests become frames as fast as the server's limits allow.

use std::collections::{BTreeMap, VecDeque};

use bytes::{Buf, Bytes};

use super::frame::{self, Frame};

const DEFAULT_WINDOW: i64 = 65_535;

const SETTING_MAX_STREAMS: u16 = 3;
const SETTING_WINDOW: u16 = 4;
const CANCEL: u32 = 8;

pub struct Outbox {
    /// Ready to be written.
    pub bytes: Vec<u8>,
    /// Requests that wait for others to end.
    queued: VecDeque<Request>,
    /// By stream, the bodies that wait for a window.
    unsent: BTreeMap<u32, Unsent>,
    open_streams: u32,
    max_streams: u32,
    /// How much more the connection may carry, and how much a new stream may.
    window: i64,
    stream_window: i64,
}

pub struct Request {
    pub stream: u32,
    /// Encoded, and small enough for one frame.
    pub headers: Bytes,
    pub body: Bytes,
}

struct Unsent {
    body: Bytes,
    window: i64,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            bytes: frame::PREFACE.to_vec(),
            queued: VecDeque::new(),
            unsent: BTreeMap::new(),
            open_streams: 0,
            max_streams: u32::MAX,
            window: DEFAULT_WINDOW,
            stream_window: DEFAULT_WINDOW,
        }
    }

    pub fn put(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        Frame { kind, flags, stream, payload }.write(&mut self.bytes);
    }

    /// Streams must come in rising order, and bodies must not be empty.
    pub fn send(&mut self, request: Request) {
        self.queued.push_back(request);
        self.advance();
    }

    /// Lets go of a stream that the server has answered in full, or has reset.
    pub fn close(&mut self, stream: u32, was_reset: bool) {
        if self.unsent.remove(&stream).is_some() && !was_reset {
            self.put(frame::RST_STREAM, 0, stream, &CANCEL.to_be_bytes());
        }
        self.open_streams = self.open_streams.saturating_sub(1);
        self.advance();
    }

    /// Gives up the requests of which nothing has been sent, and names their streams.
    pub fn drop_queued(&mut self) -> impl Iterator<Item = u32> {
        self.queued.drain(..).map(|request| request.stream)
    }

    /// Stream 0 stands for the connection.
    pub fn widen(&mut self, stream: u32, bytes: u32) {
        let window = match self.unsent.get_mut(&stream) {
            Some(unsent) => &mut unsent.window,
            None if stream == 0 => &mut self.window,
            None => return,
        };
        *window = window.saturating_add(bytes.into());
        self.advance();
    }

    /// The other settings only allow what is never done here: larger frames, compressed headers.
    pub fn adopt_settings(&mut self, mut settings: &[u8]) {
        while let (Ok(name), Ok(value)) = (settings.try_get_u16(), settings.try_get_u32()) {
            if name == SETTING_MAX_STREAMS {
                self.max_streams = value;
            } else if name == SETTING_WINDOW {
                let before = std::mem::replace(&mut self.stream_window, value.into());
                for unsent in self.unsent.values_mut() {
                    unsent.window = unsent.window.saturating_add(self.stream_window - before);
                }
            }
        }
        self.put(frame::SETTINGS, frame::ACK, 0, &[]);
        self.advance();
    }

    fn advance(&mut self) {
        while let Some(Request { stream, headers, body }) =
            self.queued.pop_front_if(|_| self.open_streams < self.max_streams)
        {
            self.open_streams += 1;
            self.put(frame::HEADERS, frame::END_HEADERS, stream, &headers);
            self.unsent.insert(stream, Unsent { body, window: self.stream_window });
        }
        self.unsent.retain(|&stream, Unsent { body, window }| {
            while let room @ 1.. = self.window.min(*window).min(frame::MAX_PAYLOAD as i64)
                && !body.is_empty()
            {
                let payload = &body[..body.len().min(room as usize)];
                let flags = if payload.len() == body.len() { frame::END_STREAM } else { 0 };
                Frame { kind: frame::DATA, flags, stream, payload }.write(&mut self.bytes);
                self.window -= payload.len() as i64;
                *window -= payload.len() as i64;
                body.advance(payload.len());
            }
            !body.is_empty()
        });
    }
}
