//! HTTP with retries and size limits. Redirects are followed here, so that each credential goes
//! only to the origin that it was given for.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, LOCATION, RETRY_AFTER};
use serde::de::DeserializeOwned;
use terrane_tls::Trust;
use url::{Origin, Url};

use crate::error::{Context, Error, Result, fail};
use crate::progress::Progress;
use crate::settings::Token;

const MOST_REDIRECTS: usize = 10;
const LARGEST_DOCUMENT: u64 = 64 << 20;
const LARGEST_DOWNLOAD: u64 = 4 << 30;
/// How long a download may stand still.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// A URL without the parts that may be secret.
pub fn shown(url: &Url) -> String {
    let mut url = url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url.into()
}

/// Resolves a reference that a server gave.
pub fn resolve(base: &Url, reference: &str) -> Result<Url> {
    let url = base.join(reference).context(|| format!("{} gave an invalid URL", shown(base)))?;
    if !matches!(url.scheme(), "http" | "https") {
        fail!("{} gave a URL that is neither HTTP nor HTTPS", shown(base));
    }
    Ok(url)
}

/// Appends path segments, escaping each.
pub fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub retries: u32,
    /// For the whole exchange.
    pub timeout: Option<Duration>,
    origin: Origin,
    private: HeaderMap,
}

impl Request {
    pub fn new(url: Url, retries: u32) -> Self {
        Self { origin: url.origin(), url, retries, timeout: None, private: HeaderMap::new() }
    }

    /// Adds a header that only the request's own origin will see.
    pub fn with_private_header(mut self, name: &str, value: &str) -> Result<Self> {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            fail!(
                "the credentials for {} hold characters that HTTP cannot carry",
                shown(&self.url)
            );
        };
        value.set_sensitive(true);
        self.private.insert(name, value);
        Ok(self)
    }

    pub fn with_token(self, token: Option<&Token>) -> Result<Self> {
        let Some(token) = token else { return Ok(self) };
        self.with_private_header(
            AUTHORIZATION.as_str(),
            &format!("Bearer {}", token.reveal().trim()),
        )
    }
}

/// A response that was read whole.
pub struct Document {
    /// Where the redirects ended.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Document {
    pub fn successful(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(refusal(&self.url, self.status)) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            Error::new(format!(
                "{} did not answer with the JSON expected (line {line}, column {column})",
                shown(&self.url)
            ))
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }
}

fn refusal(url: &Url, status: StatusCode) -> Error {
    Error::new(format!("{} answered {status}", shown(url)))
}

enum Failure {
    /// Worth another try, after the pause that the server asked for.
    Passing(Error, Option<Duration>),
    Lasting(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}

fn unreachable_error(url: &Url, error: reqwest::Error) -> Error {
    let cause = root_cause(&error.without_url());
    let hint = if cause.contains("certificate") {
        " (SSL_CERT_FILE names further certificates to trust)"
    } else {
        ""
    };
    Error::new(format!("cannot reach {}: {cause}{hint}", shown(url)))
}

#[derive(Default)]
pub struct Http {
    /// With and without the environment's proxies; each is made on first use.
    clients: [OnceLock<Result<Client>>; 2],
}

impl Http {
    fn client(&self, url: &Url) -> Result<&Client> {
        let is_loopback = match url.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(url::Host::Domain("localhost")),
        };
        let build = || {
            let builder = Client::builder()
                .user_agent(concat!("Terrane/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(30))
                .timeout(LONGEST_SILENCE)
                .tls_backend_preconfigured(Trust::default().config().map_err(Error::new)?);
            let builder = if is_loopback { builder.no_proxy() } else { builder };
            builder.build().context(|| "cannot set up HTTP".into())
        };
        self.clients[usize::from(is_loopback)].get_or_init(build).as_ref().map_err(Clone::clone)
    }

    /// Fetches a small document. Only a server's error is an error here; 404 is an answer.
    pub fn get(&self, request: &Request) -> Result<Document> {
        retrying(request.retries, || read_whole(self.open(request)?))
    }

    /// Posts a form once, following no redirect.
    pub fn post_form(&self, url: &Url, fields: &[(&str, &str)]) -> Result<Document> {
        let post =
            self.client(url)?.post(url.clone()).header("Accept", "application/json").form(fields);
        let response = post.send().map_err(|error| unreachable_error(url, error))?;
        read_whole(response).map_err(|(Failure::Passing(error, _) | Failure::Lasting(error))| error)
    }

    pub fn download(
        &self,
        request: &Request,
        to: &Path,
        name: &str,
        progress: &dyn Progress,
    ) -> Result<()> {
        retrying(request.retries, || {
            let mut response = self.open(request)?;
            if response.status() != StatusCode::OK {
                return Err(refusal(response.url(), response.status()).into());
            }
            let transfer = progress.transfer(name, response.content_length());
            let mut file = File::create(to).on("create", to)?;
            read_body(&mut response, LARGEST_DOWNLOAD, |bytes| {
                transfer.advance(bytes.len() as u64);
                file.write_all(bytes).on("write", to)
            })
        })
    }

    fn open(&self, request: &Request) -> Result<Response, Failure> {
        let mut url = request.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            // Some registries choose their answer by this header.
            let mut get =
                self.client(&url)?.get(url.clone()).header("X-Terraform-Version", "1.11.5");
            if url.origin() == request.origin {
                get = get.headers(request.private.clone());
            }
            if let Some(timeout) = request.timeout {
                get = get.timeout(timeout);
            }
            let response = get
                .send()
                .map_err(|error| Failure::Passing(unreachable_error(&url, error), None))?;
            let status = response.status();
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
                let pause = header(RETRY_AFTER)
                    .and_then(|seconds| seconds.parse().ok())
                    .map(Duration::from_secs);
                return Err(Failure::Passing(refusal(&url, status), pause));
            }
            let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) else {
                return Ok(response);
            };
            let next = resolve(&url, location)?;
            if url.scheme() == "https" && next.scheme() != "https" {
                return Err(Error::new(format!(
                    "{} redirects from HTTPS to plain HTTP",
                    shown(&url)
                ))
                .into());
            }
            url = next;
        }
        Err(Error::new(format!(
            "{} redirects more than {MOST_REDIRECTS} times",
            shown(&request.url)
        ))
        .into())
    }
}

fn retrying<T>(retries: u32, attempt: impl Fn() -> Result<T, Failure>) -> Result<T> {
    let mut failures = 0;
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(Failure::Passing(_, pause)) if failures < retries => {
                let pause = pause.unwrap_or(Duration::from_millis(250 << failures.min(6)));
                std::thread::sleep(pause.min(LONGEST_SILENCE));
                failures += 1;
            }
            Err(Failure::Passing(error, _) | Failure::Lasting(error)) => return Err(error),
        }
    }
}

fn read_whole(mut response: Response) -> Result<Document, Failure> {
    let mut body = Vec::new();
    read_body(&mut response, LARGEST_DOCUMENT, |bytes| {
        body.extend_from_slice(bytes);
        Ok(())
    })?;
    Ok(Document {
        url: response.url().clone(),
        status: response.status(),
        headers: response.headers().clone(),
        body,
    })
}

fn read_body(
    response: &mut Response,
    limit: u64,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<(), Failure> {
    let url = shown(response.url());
    let mut buffer = vec![0; 128 * 1024];
    let mut total = 0;
    loop {
        let count = response.read(&mut buffer).map_err(|error| {
            let cause = root_cause(&error);
            Failure::Passing(
                Error::new(format!("the download of {url} was cut after {total} bytes: {cause}")),
                None,
            )
        })?;
        total += count as u64;
        if total > limit {
            return Err(Error::new(format!(
                "{url} is larger than the limit of {} MiB",
                limit >> 20
            ))
            .into());
        }
        if count == 0 {
            return Ok(());
        }
        take(&buffer[..count])?;
    }
}
