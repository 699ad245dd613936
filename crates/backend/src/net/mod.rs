//! HTTP as the backends use it: one attempt, whole bodies, errors that hold no secret.

mod signing;
mod verbatim;

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{NoProxy, Proxy, Url};
use serde::de::DeserializeOwned;
use terrane_state::StoreError;
use terrane_tls::Trust;

pub use self::signing::{Cached, PATH_SEPARATOR, context, credential_error};
use crate::names::has_dot_segment;
use crate::settings::Environment;

pub type Request = http::Request<Bytes>;

const AGENT: &str = concat!("terrane/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const METADATA_HOSTS: [&str; 5] = [
    "169.254.169.254",
    "169.254.170.2",
    "169.254.170.23",
    "[fd00:ec2::254]",
    "metadata.google.internal",
];

/// How to reach servers. The connections are made on first use, and shared by clones.
#[derive(Clone)]
pub struct Client {
    options: Options,
    pools: Arc<[OnceLock<Result<reqwest::blocking::Client, String>>; 2]>,
}

#[derive(Clone)]
pub struct Options {
    pub trust: Trust,
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<String>,
    pub timeout: Duration,
    #[cfg(test)]
    mock: Option<String>,
}

impl Options {
    pub fn new(environment: &Environment) -> Self {
        let variable = |names| environment.first(names).map(str::to_owned);
        Self {
            trust: Trust::default(),
            http_proxy: variable(&["HTTP_PROXY", "http_proxy"]),
            https_proxy: variable(&["HTTPS_PROXY", "https_proxy"]),
            no_proxy: variable(&["NO_PROXY", "no_proxy"]),
            timeout: Duration::from_secs(300),
            #[cfg(test)]
            mock: variable(&[crate::tests::MOCK]),
        }
    }

    fn unproxied_hosts(&self) -> String {
        format!("localhost,127.0.0.0/8,::1,{}", self.no_proxy.as_deref().unwrap_or_default())
    }

    /// A metadata service is never behind a proxy, and is either there at once or not at all.
    fn pool(&self, for_metadata: bool) -> Result<reqwest::blocking::Client, String> {
        let mut builder = reqwest::blocking::Client::builder()
            .user_agent(AGENT)
            .tls_backend_preconfigured(self.trust.config()?)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(if for_metadata { Duration::from_secs(2) } else { CONNECT_TIMEOUT })
            .timeout(if for_metadata { Duration::from_secs(20) } else { self.timeout })
            .no_proxy();
        let exempt = self.unproxied_hosts();
        let proxies = [
            self.http_proxy.as_ref().map(Proxy::http),
            self.https_proxy.as_ref().map(Proxy::https),
        ];
        for proxy in proxies.into_iter().flatten().filter(|_| !for_metadata) {
            builder = builder.proxy(
                proxy
                    .map_err(|_| "a proxy's address is not a URL")?
                    .no_proxy(NoProxy::from_string(&exempt)),
            );
        }
        builder.build().map_err(describe)
    }
}

impl Client {
    pub fn new(options: Options) -> Self {
        Self { options, pools: Arc::default() }
    }

    /// Any status is a response. Only a failure to get one is an error.
    pub fn send(&self, request: Request) -> Result<Response, StoreError> {
        #[cfg(test)]
        let request = crate::tests::keep_on_loopback(request, self.options.mock.as_deref());
        let host = request.uri().host().unwrap_or_default().to_owned();
        if has_dot_segment(request.uri().path()) {
            return verbatim::send(&self.options, request)
                .map_err(|error| unanswered(&host, &innermost(&*error)));
        }
        let for_metadata = METADATA_HOSTS.contains(&host.as_str());
        let [usual, metadata] = &*self.pools;
        let pool = if for_metadata { metadata } else { usual }
            .get_or_init(|| self.options.pool(for_metadata));
        let pool = pool.as_ref().map_err(StoreError::permanent)?;
        let failed = |error| unanswered(&host, &describe(error));
        let has_body =
            !request.body().is_empty() || matches!(request.method().as_str(), "PUT" | "POST");
        let mut request = reqwest::blocking::Request::try_from(request).map_err(failed)?;
        request.body_mut().take_if(|_| !has_body);
        let response = pool.execute(request).map_err(failed)?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Response { status, headers, body: response.bytes().map_err(failed)? })
    }
}

fn unanswered(host: &str, cause: &str) -> StoreError {
    let message = format!("no answer from {host}: {cause}");
    if is_about_certificates(cause) {
        StoreError::permanent(message)
    } else {
        StoreError::transient(message)
    }
}

/// Whether we refused the server's certificate, or it ours. Trying again would change neither.
pub fn is_about_certificates(cause: &str) -> bool {
    ["certificate", "Certificate", "UnknownCA"].iter().any(|word| cause.contains(word))
}

/// The URL is left out, since it may hold a token.
fn describe(error: reqwest::Error) -> String {
    innermost(&error.without_url())
}

fn innermost(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

pub struct Response {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: Bytes,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json<T: DeserializeOwned>(&self, service: &str) -> Result<T, StoreError> {
        serde_json::from_slice(&self.body).map_err(|_| unexpected(service))
    }

    pub fn xml<T: DeserializeOwned>(&self, service: &str) -> Result<T, StoreError> {
        quick_xml::de::from_reader(&*self.body).map_err(|_| unexpected(service))
    }

    /// An empty body counts as no state, as it does for the references.
    pub fn into_state(self) -> Option<Vec<u8>> {
        (!self.body.is_empty()).then(|| self.body.into())
    }

    /// The error for this status. `detail` is the server's explanation.
    pub fn failure(&self, service: &str, detail: &str) -> StoreError {
        let detail: String = detail
            .lines()
            .next()
            .unwrap_or_default()
            .chars()
            .filter(|c| !c.is_control())
            .take(400)
            .collect();
        let separator = if detail.is_empty() { "" } else { ": " };
        let message = format!("{service} answered {}{separator}{detail}", self.status);
        match self.status {
            408 | 429 | 500 | 502..=599 => StoreError::transient(message),
            _ => StoreError::permanent(message),
        }
    }
}

pub fn unexpected(service: &str) -> StoreError {
    StoreError::permanent(format!("{service} gave an answer that terrane does not understand"))
}

pub type Headers = Vec<(String, String)>;

pub fn headers<const N: usize>(pairs: [(&str, &str); N]) -> Headers {
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

pub fn request(
    method: &str,
    url: &str,
    headers: &[(String, String)],
    body: impl Into<Bytes>,
) -> Result<Request, StoreError> {
    let builder = http::Request::builder().method(method).uri(url);
    let builder =
        headers.iter().fold(builder, |builder, (name, value)| builder.header(name, value));
    builder.body(body.into()).map_err(|error| {
        StoreError::permanent(format!("a setting cannot go into a request: {error}"))
    })
}

pub fn post_form(
    url: &str,
    fields: &[(impl AsRef<str>, impl AsRef<str>)],
) -> Result<Request, StoreError> {
    request(
        "POST",
        url,
        &headers([("content-type", "application/x-www-form-urlencoded")]),
        query(fields),
    )
}

pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, UNRESERVED).to_string()
}

/// Escapes each segment.
pub fn escape_path(path: &str) -> String {
    path.split('/').map(escape).collect::<Vec<_>>().join("/")
}

pub fn query(fields: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
    let pairs = fields
        .iter()
        .map(|(name, value)| format!("{}={}", escape(name.as_ref()), escape(value.as_ref())));
    pairs.collect::<Vec<_>>().join("&")
}

/// The URL that an endpoint setting gives; a bare host name means https.
pub fn endpoint(setting: &str, text: &str) -> Result<Url, String> {
    let url = if text.contains("://") {
        Url::parse(text)
    } else {
        Url::parse(&format!("https://{text}"))
    };
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("{setting} is not an http or https URL"))
}

/// The URL without a final slash, ready to have a path added.
pub fn base(url: &Url) -> String {
    url.as_str().trim_end_matches('/').to_owned()
}

pub fn md5_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}
