use std::sync::mpsc::{self, Receiver};

use loona_hpack::Encoder;
use proptest::collection::vec;
use proptest::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use super::frame::*;
use super::*;
use crate::wire;

const LAST: u8 = END_HEADERS | END_STREAM;

/// A frame's kind, flags, stream and payload.
type Parts<'a> = (u8, u8, u32, &'a [u8]);

fn call(session: &mut Session, text: &str) -> Receiver<Heard> {
    let (deliver, heard) = mpsc::channel();
    let listener = Box::new(move |news| drop(deliver.send(news)));
    session.call(request_headers("/a.B/C"), wire::frame(&text.to_owned()), listener);
    heard
}

fn message(text: &str) -> Heard {
    Heard::Message(prost::Message::encode_to_vec(&text.to_owned()).into())
}

fn block(fields: &[(&str, &str)]) -> Vec<u8> {
    Encoder::new().encode(fields.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())))
}

fn encode(frames: &[Parts]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &(kind, flags, stream, payload) in frames {
        Frame { kind, flags, stream, payload }.write(&mut bytes);
    }
    bytes
}

fn feed(session: &mut Session, frames: &[Parts]) -> Result<(), String> {
    let outcome = session.receive(&mut &encode(frames)[..]);
    drop(session.take_ended());
    outcome
}

/// The kind and stream of each frame that has become ready to write.
fn sent(session: &mut Session) -> Vec<(u8, u32)> {
    let bytes = std::mem::take(session.outgoing());
    let mut rest = bytes.strip_prefix(PREFACE).unwrap_or(&bytes);
    std::iter::from_fn(|| Frame::take(&mut rest)).map(|frame| (frame.kind, frame.stream)).collect()
}

fn all(heard: &Receiver<Heard>) -> Vec<Heard> {
    heard.try_iter().collect()
}

fn refused(reason: &str) -> Heard {
    Heard::End(Err(CallError::Refused(reason.into())))
}

/// A strict server with tight limits, which gives each request back.
async fn echo(stream: DuplexStream) -> Result<(), h2::Error> {
    let mut builder = h2::server::Builder::new();
    builder.initial_window_size(3000).max_concurrent_streams(2).header_table_size(0);
    let mut connection = builder.handshake::<_, Bytes>(stream).await?;
    while let Some((request, mut respond)) = connection.accept().await.transpose()? {
        assert_eq!((request.method().as_str(), request.uri().path()), ("POST", "/a.B/C"));
        assert_eq!(request.headers()["content-type"], "application/grpc");
        tokio::spawn(async move {
            let mut body = request.into_body();
            let mut answer = respond.send_response(http::Response::new(()), false)?;
            while let Some(chunk) = body.data().await.transpose()? {
                body.flow_control().release_capacity(chunk.len())?;
                answer.send_data(chunk, false)?;
            }
            answer.send_trailers([("grpc-status".parse().unwrap(), 0.into())].into_iter().collect())
        });
    }
    Ok(())
}

#[tokio::test]
async fn calls_keep_within_the_limits_of_another_implementation() {
    let (mut stream, served) = tokio::io::duplex(1 << 20);
    tokio::spawn(echo(served));
    let (mut session, mut unread) = (Session::new(), Vec::new());
    // The first call brings the server's settings.
    for lengths in [&[1][..], &[200_000, 0, 2990, 16_384, 70_000, 5]] {
        let texts: Vec<_> = lengths.iter().map(|&length| "x".repeat(length)).collect();
        let calls: Vec<_> = texts.iter().map(|text| call(&mut session, text)).collect();
        while !session.calls.is_empty() {
            stream.write_all(&std::mem::take(session.outgoing())).await.unwrap();
            assert_ne!(stream.read_buf(&mut unread).await.unwrap(), 0);
            let mut rest = &unread[..];
            session.receive(&mut rest).unwrap();
            unread = rest.to_vec();
        }
        drop(session.take_ended());
        for (text, heard) in texts.iter().zip(&calls) {
            assert_eq!(all(heard), [message(text), Heard::End(Ok(()))]);
        }
    }
}

#[test]
fn an_answer_may_be_padded_continued_and_cut_anywhere() {
    let padded = [&[2], &wire::frame(&"answer".to_owned())[..], &[0, 0]].concat();
    let prioritised = [&[0; 5], &block(&[(":status", "200")])[..]].concat();
    let trailers = block(&[("grpc-status", "0")]);
    let bytes = encode(&[
        (HEADERS, END_HEADERS | PRIORITY, 1, &prioritised),
        (0xfe, 0, 1, b"an extension"),
        (DATA, PADDED, 1, &padded),
        (HEADERS, END_STREAM, 1, &trailers[..3]),
        (CONTINUATION, 0, 1, &trailers[3..6]),
        (CONTINUATION, END_HEADERS, 1, &trailers[6..]),
    ]);
    for cut in 0..bytes.len() {
        let mut session = Session::new();
        let (heard, mut first) = (call(&mut session, ""), &bytes[..cut]);
        session.receive(&mut first).unwrap();
        session.receive(&mut &bytes[cut - first.len()..]).unwrap();
        drop(session.take_ended());
        assert_eq!(all(&heard), [message("answer"), Heard::End(Ok(()))]);
    }
}

#[test]
fn only_status_zero_is_success() {
    let failed = block(&[("grpc-status", "2"), ("grpc-message", "50%25 off")]);
    let no_status = || refused("it ended the call without a gRPC status");
    for (kind, payload, expected) in [
        (HEADERS, failed, refused("50% off (gRPC status 2)")),
        (HEADERS, block(&[("grpc-status", "12")]), Heard::End(Err(CallError::Unimplemented))),
        (HEADERS, block(&[(":status", "404")]), no_status()),
        (DATA, Vec::new(), no_status()),
        (RST_STREAM, vec![0, 0, 0, 7], refused("it broke the call off (HTTP/2 error 7)")),
    ] {
        let mut session = Session::new();
        let (heard, other) = (call(&mut session, ""), call(&mut session, ""));
        feed(&mut session, &[(kind, LAST, 1, &payload)]).unwrap();
        assert_eq!((all(&heard), all(&other)), (vec![expected], vec![]));
    }
}

#[test]
fn a_request_that_is_answered_early_is_cancelled() {
    let mut session = Session::new();
    let _heard = call(&mut session, &"x".repeat(100_000));
    sent(&mut session);
    let (refusal, more) = (block(&[("grpc-status", "8")]), 100_000_u32.to_be_bytes());
    feed(&mut session, &[(HEADERS, LAST, 1, &refusal), (WINDOW_UPDATE, 0, 0, &more)]).unwrap();
    assert_eq!(sent(&mut session), [(RST_STREAM, 1)]);
}

#[test]
fn a_server_that_goes_away_still_answers_the_calls_it_took() {
    let mut session = Session::new();
    let (taken, left) = (call(&mut session, ""), call(&mut session, ""));
    feed(&mut session, &[(GOAWAY, 0, 0, &[0, 0, 0, 1, 0, 0, 0, 0])]).unwrap();
    let late = call(&mut session, "");
    feed(&mut session, &[(HEADERS, LAST, 1, &block(&[("grpc-status", "0")]))]).unwrap();
    let lost = || vec![Heard::End(Err(CallError::Lost("it takes no more calls".into())))];
    assert_eq!(
        [taken, left, late].map(|heard| all(&heard)),
        [vec![Heard::End(Ok(()))], lost(), lost()]
    );
}

#[test]
fn pings_are_answered_on_request_unless_the_server_is_leaving() {
    let mut session = Session::new();
    sent(&mut session);
    feed(&mut session, &[(PING, 0, 0, b"12345678")]).unwrap();
    assert!(session.is_pinged() && session.outgoing().is_empty());
    session.answer_pings();
    assert_eq!(std::mem::take(session.outgoing()), encode(&[(PING, ACK, 0, b"12345678")]));
    feed(&mut session, &[(GOAWAY, 0, 0, &[0; 8]), (PING, 0, 0, &[0; 8])]).unwrap();
    assert_eq!(sent(&mut session), [(PING, 0)]);
}

#[test]
fn the_window_is_widened_before_it_runs_out() {
    let mut session = Session::new();
    let _heard = call(&mut session, "");
    sent(&mut session);
    session.unacknowledged = WINDOW / 2;
    session.calls.get_mut(&1).unwrap().unacknowledged = WINDOW / 2;
    feed(&mut session, &[(DATA, 0, 1, &[0]), (DATA, 0, 1, &[0])]).unwrap();
    assert_eq!(sent(&mut session), [(WINDOW_UPDATE, 0), (WINDOW_UPDATE, 1)]);
}

#[test]
fn malformed_frames_end_the_connection() {
    let cases: [&[Parts]; 6] = [
        &[(DATA, PADDED, 1, &[9, 0])],
        &[(CONTINUATION, END_HEADERS, 1, &[])],
        &[(HEADERS, 0, 1, &[]), (DATA, 0, 1, &[])],
        &[(HEADERS, LAST, 1, &[0xff])],
        &[(PUSH_PROMISE, END_HEADERS, 1, &[0, 0, 0, 2])],
        &[(WINDOW_UPDATE, 0, 0, &[1])],
    ];
    for frames in cases {
        assert!(feed(&mut Session::new(), frames).unwrap_err().contains("malformed"), "{frames:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(5000))]

    #[test]
    fn no_headers_make_the_reader_panic(blocks in vec(vec(any::<u8>(), 0..24), 1..4)) {
        let mut reader = StatusReader::new();
        for block in blocks {
            prop_assert_ne!(reader.read(&block), Ok(Some(Ok(()))));
        }
    }

    #[test]
    fn every_call_ends_once_whatever_arrives(
        frames in vec((0..10_u8, any::<u8>(), 0..6_u32, vec(prop_oneof![0..5_u8, any::<u8>()], 0..14)), 0..8)
    ) {
        let mut session = Session::new();
        let calls = [call(&mut session, &"x".repeat(70_000)), call(&mut session, "")];
        for (kind, flags, stream, payload) in &frames {
            let _ = feed(&mut session, &[(*kind, *flags, *stream, payload)]);
        }
        drop(session);
        for heard in calls.iter().map(all) {
            let first_end = heard.iter().position(|news| matches!(news, Heard::End(_)));
            prop_assert_eq!(first_end.map(|at| at + 1), Some(heard.len()));
        }
    }
}
