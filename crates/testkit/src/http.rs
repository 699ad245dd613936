//! A small HTTP/1.1 server and client for mocks on loopback. One request a connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

pub struct Request {
    pub method: String,
    /// As sent, without the query.
    pub path: String,
    /// As sent, without the question mark.
    pub query: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// A query parameter, still percent-encoded.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Response {
        Response { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: &serde_json::Value) -> Response {
        Response::new(status, body.to_string()).with_header("Content-Type", "application/json")
    }

    /// Closes the connection without an answer.
    pub fn hang_up() -> Response {
        Response::new(0, "")
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Response {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// Serves on a free loopback port until dropped.
pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let address = listener.local_addr().expect("the server's address");
        let (stopped, handler) = (Arc::new(AtomicBool::new(false)), Arc::new(handler));
        let server = Server { address, stopped: stopped.clone() };
        thread::spawn(move || {
            for stream in
                listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst))
            {
                let handler = handler.clone();
                thread::spawn(move || serve(stream, &*handler).ok());
            }
        });
        server
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the accepting thread, so that it sees the flag.
        TcpStream::connect(self.address).ok();
    }
}

fn serve(mut stream: TcpStream, handler: &dyn Fn(&Request) -> Response) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let (first_line, headers) = read_head(&mut reader)?;
    let mut words = first_line.split(' ');
    let (method, target) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let body = read_body(&mut reader, &headers)?;
    let request =
        Request { method: method.into(), path: path.into(), query: query.into(), headers, body };
    let response = handler(&request);
    if response.status == 0 {
        return Ok(());
    }
    let first_line = format!("HTTP/1.1 {} Mock", response.status);
    write_message(&mut stream, &first_line, &response.headers, &response.body)
}

/// Makes one request to an `http://` URL on loopback.
pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
    let rest = url.strip_prefix("http://").filter(|rest| rest.starts_with("127.0.0.1:"));
    let rest = rest.unwrap_or_else(|| panic!("{url} is not on loopback"));
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let headers = headers.iter().copied().chain([("Host", host)]);
    let headers: Vec<_> =
        headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let exchange = || -> io::Result<Response> {
        let mut stream = TcpStream::connect(host)?;
        write_message(&mut stream, &format!("{method} /{path} HTTP/1.1"), &headers, body)?;
        let mut reader = BufReader::new(stream);
        let (first_line, headers) = read_head(&mut reader)?;
        let status = first_line.split(' ').nth(1).and_then(|code| code.parse().ok());
        let body = if method == "HEAD" { Vec::new() } else { read_body(&mut reader, &headers)? };
        Ok(Response { status: status.ok_or(io::ErrorKind::InvalidData)?, headers, body })
    };
    exchange().unwrap_or_else(|error| panic!("{method} {url}: {error}"))
}

fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    reader.lines().next().ok_or(io::ErrorKind::UnexpectedEof)?
}

fn read_head(reader: &mut impl BufRead) -> io::Result<(String, Vec<(String, String)>)> {
    let first_line = read_line(reader)?;
    let mut headers = Vec::new();
    while let Some((name, value)) = read_line(reader)?.split_once(':') {
        headers.push((name.to_owned(), value.trim().to_owned()));
    }
    Ok((first_line, headers))
}

fn read_body(reader: &mut impl BufRead, headers: &[(String, String)]) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    if header(headers, "Transfer-Encoding").is_none() {
        let length = header(headers, "Content-Length").and_then(|text| text.parse().ok());
        body.resize(length.unwrap_or(0), 0);
        return reader.read_exact(&mut body).map(|()| body);
    }
    loop {
        let size = u64::from_str_radix(&read_line(reader)?, 16).map_err(io::Error::other)?;
        reader.take(size).read_to_end(&mut body)?;
        read_line(reader)?;
        if size == 0 {
            return Ok(body);
        }
    }
}

fn write_message(
    stream: &mut TcpStream,
    first_line: &str,
    headers: &[(String, String)],
    body: &[u8],
) -> io::Result<()> {
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "{first_line}\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), body].concat())
}
