//! Archives in S3 and Google Cloud Storage. The caller supplies the signing.

use url::Url;

use super::fetch::take_parameter;
use crate::error::{Error, Result, fail};
use crate::net::http::{self, Request};
use crate::settings::Environment;

/// Header names and values.
pub type Headers = Vec<(String, String)>;

/// Finds cloud credentials, and gives the headers that authorise one `GET`.
pub trait CloudSigner: Sync {
    fn sign_s3(&self, url: &str, access: &S3Access) -> Result<Headers, String>;

    fn sign_gcs(&self, url: &str) -> Result<Headers, String>;
}

/// What a source's URL says about credentials. With neither keys nor profile, the usual ones apply.
pub struct S3Access {
    pub region: String,
    pub profile: Option<String>,
    /// The key's ID and its secret.
    pub keys: Option<(String, String)>,
    pub session_token: Option<String>,
}

pub(super) fn s3_request(mut url: Url, signer: &dyn CloudSigner, retries: u32) -> Result<Request> {
    let region = url.host_str().and_then(region_in_host).map(String::from);
    let mut take = |name| take_parameter(&mut url, name);
    let access = S3Access {
        region: take("region").or(region).unwrap_or_else(|| "us-east-1".into()),
        profile: take("aws_profile"),
        keys: take("aws_access_key_id").zip(take("aws_access_key_secret")),
        session_token: take("aws_access_token"),
    };
    let version = take("version");
    url.set_query(None);
    if let Some(version) = version {
        url.query_pairs_mut().append_pair("versionId", &version);
    }
    let headers = signer.sign_s3(url.as_str(), &access);
    signed(url, headers, retries)
}

/// Reads `[BUCKET.]s3.REGION.amazonaws.com` and `[BUCKET.]s3-REGION.amazonaws.com`.
fn region_in_host(host: &str) -> Option<&str> {
    let before = host.strip_suffix(".amazonaws.com").or(host.strip_suffix(".amazonaws.com.cn"))?;
    let last = before.rsplit('.').next().filter(|last| *last != "s3")?;
    Some(last.strip_prefix("s3-").unwrap_or(last))
}

pub(super) fn gcs_request(
    url: &Url,
    environment: &Environment,
    signer: &dyn CloudSigner,
    retries: u32,
) -> Result<Request> {
    let is_google = url.host_str().is_some_and(|host| host.ends_with(".googleapis.com"));
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
    let (true, ["", "storage", _, bucket, object]) =
        (is_google, &path.splitn(5, '/').collect::<Vec<_>>()[..])
    else {
        fail!("a gcs source has the form gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH");
    };
    let emulator = environment.get("STORAGE_EMULATOR_HOST");
    let service = match emulator {
        Some(host) if host.contains("://") => host.to_owned(),
        Some(host) => format!("http://{host}"),
        None => "https://storage.googleapis.com".into(),
    };
    let Ok(service) = Url::parse(&service) else {
        fail!("STORAGE_EMULATOR_HOST is not a host or URL")
    };
    let mut media = http::below(&service, &["storage", "v1", "b", bucket, "o", object]);
    media
        .query_pairs_mut()
        .append_pair("alt", "media")
        .extend_pairs(url.fragment().map(|number| ("generation", number)));
    let headers = match environment.get("GOOGLE_OAUTH_ACCESS_TOKEN") {
        Some(token) => Ok(vec![("authorization".into(), format!("Bearer {token}"))]),
        None if emulator.is_some() => Ok(Vec::new()),
        None => signer.sign_gcs(media.as_str()),
    };
    signed(media, headers, retries)
}

fn signed(url: Url, headers: Result<Headers, String>, retries: u32) -> Result<Request> {
    let headers = headers.map_err(Error::new)?;
    headers.iter().try_fold(Request::new(url, retries), |request, (name, value)| {
        request.with_private_header(name, value)
    })
}

#[cfg(test)]
mod tests {
    use super::region_in_host;

    #[test]
    fn the_region_is_read_from_the_host() {
        assert_eq!(region_in_host("s3-eu-west-1.amazonaws.com"), Some("eu-west-1"));
        assert_eq!(region_in_host("my.bucket.s3.eu-west-2.amazonaws.com"), Some("eu-west-2"));
        assert_eq!(region_in_host("bucket.s3.amazonaws.com"), None);
        assert_eq!(region_in_host("minio.example.test"), None);
    }
}
