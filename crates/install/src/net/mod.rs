//! Service discovery, and requests that carry a registry's token.

pub(crate) mod http;

use std::sync::Arc;

use reqwest::StatusCode;
use serde_json::{Map, Value};
use url::Url;

use self::http::{Document, Http, Request};
use crate::error::{Context, Error, Result, fail};
use crate::parallel::OnceMap;
use crate::settings::{Host, Settings};

/// What a host offers, by service name.
pub(crate) struct Services {
    /// Relative URLs start here.
    pub base: Url,
    pub offered: Map<String, Value>,
}

/// The address of one service, and the host whose token it may see.
pub(crate) struct Endpoint {
    pub url: Url,
    token_of: Option<Host>,
}

impl Endpoint {
    /// An endpoint that sees only the token of its own host, and only over HTTPS.
    pub fn at(url: Url) -> Self {
        Self { token_of: Host::of_url(&url).filter(|_| url.scheme() == "https"), url }
    }
}

/// The CLI configuration, with the connections made under it. Nothing is contacted until needed.
pub struct Network {
    pub(crate) settings: Arc<Settings>,
    pub(crate) http: Http,
    discovered: OnceMap<Host, Result<Arc<Services>>>,
}

impl Network {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { http: Http::default(), settings, discovered: OnceMap::default() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn services(&self, host: &Host) -> Result<Arc<Services>> {
        self.discovered.get(host.clone(), || self.discover(host).map(Arc::new))
    }

    fn discover(&self, host: &Host) -> Result<Services> {
        let root = Url::parse(&format!("https://{host}/"))
            .context(|| format!("{host} is not a host name"))?;
        let path = [".well-known", "terraform.json"];
        if let Some(offered) = self.settings.hosts.get(host) {
            return Ok(Services { base: http::below(&root, &path), offered: offered.clone() });
        }
        match self.ask(&Endpoint::at(root), &path)? {
            Some(document) => Ok(Services { offered: document.json()?, base: document.url }),
            None => fail!("{host} is not a registry: it has no /.well-known/terraform.json"),
        }
    }

    pub(crate) fn endpoint(&self, host: &str, service: &str) -> Result<Endpoint> {
        let host = Host::parse(host)?;
        let services = self.services(&host)?;
        let Some(reference) = services.offered.get(service).and_then(Value::as_str) else {
            fail!("{host} does not offer the service {service}");
        };
        let mut endpoint = Endpoint::at(http::resolve(&services.base, reference)?);
        // A `host` block is the user's own word on where that host lives.
        if self.settings.hosts.contains_key(&host)
            && self.settings.credentials.token(&host)?.is_some()
        {
            endpoint.token_of = Some(host);
        }
        Ok(endpoint)
    }

    /// Asks a service for a document; `None` if it has none by that name.
    pub(crate) fn ask(&self, endpoint: &Endpoint, path: &[&str]) -> Result<Option<Document>> {
        let token = match &endpoint.token_of {
            Some(host) => self.settings.credentials.token(host)?,
            None => None,
        };
        let request = self.request(http::below(&endpoint.url, path)).with_token(token.as_ref())?;
        let document = self.http.get(&request)?;
        match (document.status, &endpoint.token_of) {
            (StatusCode::NOT_FOUND, _) => Ok(None),
            (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), Some(host)) => {
                let fault =
                    if token.is_some() { "did not accept the token" } else { "needs a token" };
                let url = http::shown(&document.url);
                Err(Error::new(format!(
                    "{host} {fault} ({url} answered {status}); run `terrane login {host}`"
                )))
            }
            _ => document.successful().map(Some),
        }
    }

    /// A request for a small document, without credentials.
    pub(crate) fn request(&self, url: Url) -> Request {
        let mut request = Request::new(url, self.settings.registry_retries);
        request.timeout = Some(self.settings.registry_timeout);
        request
    }
}
