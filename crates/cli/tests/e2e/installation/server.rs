//! A loopback HTTPS server that answers from a table, and remembers what it was asked.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, LazyLock, Mutex};

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// One self-signed certificate for all servers, of the kind that `openssl req -x509` makes.
static IDENTITY: LazyLock<(String, Arc<ServerConfig>)> = LazyLock::new(|| {
    let key = KeyPair::generate().unwrap();
    let mut parameters =
        CertificateParams::new(["127.0.0.1".to_owned(), "behind-proxy.test".to_owned()]).unwrap();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let certificate = parameters.self_signed(&key).unwrap();
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )
            .unwrap();
    (certificate.pem(), config.into())
});

pub fn certificate() -> &'static str {
    &IDENTITY.0
}

#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub header: Option<(&'static str, String)>,
    pub body: Arc<Vec<u8>>,
    /// Ends the connection halfway through the body.
    pub is_cut: bool,
    /// Answers 401 to a request without this bearer token.
    pub token: Option<&'static str>,
}

impl Reply {
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, body: Arc::new(body.into()), ..Self::default() }
    }

    pub fn json(body: serde_json::Value) -> Self {
        Self {
            header: Some(("Content-Type", "application/json".into())),
            ..Self::ok(body.to_string())
        }
    }

    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn redirect(to: String) -> Self {
        Self { header: Some(("Location", to)), ..Self::status(302) }
    }
}

#[derive(Clone, Debug)]
pub struct Visit {
    pub path: String,
    pub query: String,
    pub authorization: Option<String>,
    pub body: String,
}

#[derive(Default)]
struct Site {
    /// The last reply of a path stays; those before it are each given once.
    replies: HashMap<String, Vec<Reply>>,
    visits: Vec<Visit>,
}

pub struct Server {
    /// `127.0.0.1:PORT`
    pub host: String,
    site: Arc<Mutex<Site>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { host: listener.local_addr().unwrap().to_string(), site: Arc::default() };
        let site = Arc::downgrade(&server.site);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let Some(site) = site.upgrade() else { return };
                std::thread::spawn(move || answer(connection, &site));
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.host)
    }

    pub fn serve(&self, path: &str, reply: Reply) {
        self.site.lock().unwrap().replies.insert(path.into(), vec![reply]);
    }

    pub fn serve_once(&self, path: &str, reply: Reply) {
        self.site.lock().unwrap().replies.get_mut(path).unwrap().insert(0, reply);
    }

    pub fn reply(&self, path: &str) -> Reply {
        self.site.lock().unwrap().replies[path][0].clone()
    }

    /// The requests whose path holds `part`.
    pub fn visits(&self, part: &str) -> Vec<Visit> {
        self.site
            .lock()
            .unwrap()
            .visits
            .iter()
            .filter(|visit| visit.path.contains(part))
            .cloned()
            .collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.site = Arc::default();
        let _ = TcpStream::connect(&self.host);
    }
}

fn answer(connection: TcpStream, site: &Mutex<Site>) -> io::Result<()> {
    connection.set_nodelay(true)?;
    let mut stream = BufReader::new(StreamOwned::new(
        ServerConnection::new(IDENTITY.1.clone()).unwrap(),
        connection,
    ));
    let visit = read_request(&mut stream)?;
    let reply = {
        let mut site = site.lock().unwrap();
        site.visits.push(visit.clone());
        match site.replies.get_mut(&visit.path) {
            None => Reply::status(404),
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
        }
    };
    let is_allowed =
        reply.token.is_none_or(|token| visit.authorization == Some(format!("Bearer {token}")));
    let Reply { status, header, body, is_cut, .. } =
        if is_allowed { reply } else { Reply::status(401) };
    let header = header.map(|(name, value)| format!("{name}: {value}\r\n")).unwrap_or_default();
    let stream = stream.get_mut();
    write!(
        stream,
        "HTTP/1.1 {status} -\r\n{header}Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    )?;
    stream.write_all(&body[..if is_cut { body.len() / 2 } else { body.len() }])?;
    stream.conn.send_close_notify();
    stream.flush()
}

fn read_request(stream: &mut impl BufRead) -> io::Result<Visit> {
    let head: Vec<_> =
        stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target =
        head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header = |name: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.to_owned())
    };
    let length = header("content-length").map_or(0, |length| length.parse().unwrap());
    let body = io::read_to_string(stream.take(length))?;
    Ok(Visit {
        path: path.into(),
        query: query.into(),
        authorization: header("authorization"),
        body,
    })
}
