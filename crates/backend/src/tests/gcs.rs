use std::process::Command;

use serde_json::{Value as Json, json};
use terrane_testkit::http::Response;
use terrane_testkit::{needs, or_skip};

use super::{Mock, merged};

const OBJECT: &str =
    "GET https://storage.googleapis.com/storage/v1/b/b/o/team%2Fapp%2Fdefault.tfstate?alt=media";

fn arguments(more: Json) -> Json {
    merged(json!({"bucket": "b", "prefix": "/team/app"}), more)
}

/// One answer that suits every service.
fn google() -> Mock {
    let answer = json!({"access_token": "issued", "token_type": "Bearer", "expires_in": 3600, "accessToken": "borrowed", "expireTime": "2999-01-01T00:00:00Z"});
    Mock::start(move |_| Response::json(200, &answer))
}

fn read(mock: &Mock, more: Json, variables: &[(&str, &str)]) {
    mock.store("gcs", &arguments(more), variables).read().unwrap();
}

#[test]
fn a_token_and_impersonation() {
    let mock = google();
    read(&mock, json!({}), &[("GOOGLE_OAUTH_ACCESS_TOKEN", "own")]);
    mock.saw(&[&[OBJECT, "Bearer own"]]);
    read(
        &mock,
        json!({"access_token": "own", "impersonate_service_account": "a@p.test", "impersonate_service_account_delegates": ["d@p.test"]}),
        &[],
    );
    mock.saw(&[&["https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/a%40p.test:generateAccessToken", "Bearer own", "serviceAccounts/d@p.test"], &[OBJECT, "Bearer borrowed"]]);
}

#[test]
fn a_service_accounts_key() {
    or_skip(|| {
        let key = Command::new(needs::program("openssl")?)
            .args(["genpkey", "-algorithm", "RSA"])
            .output()
            .unwrap()
            .stdout;
        let file = json!({"type": "service_account", "client_email": "a@p.test", "private_key": String::from_utf8(key).unwrap(), "token_uri": "https://tokens.test/t"});
        let mock = google();
        read(&mock, json!({"credentials": file.to_string()}), &[]);
        mock.saw(&[
            &["POST https://tokens.test/t", "jwt-bearer", "assertion=ey"],
            &[OBJECT, "Bearer issued"],
        ]);
        Ok(())
    });
}

#[test]
fn application_default_credentials() {
    let mock = google();
    read(
        &mock,
        json!({}),
        &[("GCE_METADATA_HOST", mock.server.url().trim_start_matches("http://"))],
    );
    mock.saw(&[
        &["/computeMetadata/v1/instance/service-accounts/default/token"],
        &[OBJECT, "Bearer issued"],
    ]);

    let user = json!({"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "refresh"});
    mock.file(".config/gcloud/application_default_credentials.json", &user.to_string());
    read(&mock, json!({}), &[]);
    mock.saw(&[
        &["POST https://oauth2.googleapis.com/token", "refresh"],
        &[OBJECT, "Bearer issued"],
    ]);

    let federation = json!({"type": "external_account", "audience": "pool", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": "https://sts.googleapis.com/v1/token", "credential_source": {"file": mock.file("jwt", "from-ci"), "format": {"type": "text"}}});
    read(
        &mock,
        json!({}),
        &[(
            "GOOGLE_APPLICATION_CREDENTIALS",
            &mock.file("federation.json", &federation.to_string()),
        )],
    );
    mock.saw(&[
        &["POST https://sts.googleapis.com/v1/token", "from-ci"],
        &[OBJECT, "Bearer issued"],
    ]);
}

#[test]
fn writes_carry_their_keys() {
    let mock = google();
    let write = |more| {
        mock.store("gcs", &arguments(more), &[("GOOGLE_OAUTH_ACCESS_TOKEN", "own")])
            .write(b"x")
            .unwrap()
    };
    write(json!({"kms_encryption_key": "projects/p/k"}));
    write(json!({"encryption_key": format!("{}=", "A".repeat(43))}));
    mock.saw(&[
        &["POST https://storage.googleapis.com/upload/storage/v1/b/b/o?uploadType=media&name=team%2Fapp%2Fdefault.tfstate&kmsKeyName=projects%2Fp%2Fk"],
        &["x-goog-encryption-key-sha256: Zmh6rfhivXdsj8GLjp+OIAiXFIVu4jOzkCpZHQ1fKSU="],
    ]);
}

#[test]
fn a_missing_bucket_is_not_an_empty_state() {
    let mock = Mock::start(|_| Response::new(404, "The specified bucket does not exist."));
    assert!(mock.store("gcs", &arguments(json!({"access_token": "own"})), &[]).read().is_err());
}
