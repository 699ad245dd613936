use serde_json::{Value as Json, json};
use terrane_testkit::http::Response;

use super::{Mock, assert_has, merged};

const KEYS: &[(&str, &str)] =
    &[("AWS_ACCESS_KEY_ID", "ENVKEY"), ("AWS_SECRET_ACCESS_KEY", "secret")];
const LATER: &str = "2999-01-01T00:00:00Z";

fn arguments(more: Json) -> Json {
    merged(json!({"bucket": "b", "key": "a b/s", "region": "eu-west-1"}), more)
}

/// A role's key is named after the role.
fn aws() -> Mock {
    Mock::start(|request| {
        let field = |name| {
            request.split(['&', '\n']).find_map(|pair| pair.strip_prefix(name)).unwrap_or_default()
        };
        let machine = json!({"Code": "Success", "AccessKeyId": "MACHINE", "SecretAccessKey": "s", "Token": "t", "Expiration": LATER});
        match (field("Action="), field("RoleArn=").to_uppercase()) {
            ("", _) if request.contains("/federation/") => Response::json(
                200,
                &json!({"roleCredentials": {"accessKeyId": "SSO", "secretAccessKey": "s", "sessionToken": "t", "expiration": 32_000_000_000_000_u64}}),
            ),
            ("", _) if request.contains("/the-role\n") => Response::json(200, &machine),
            ("", _) if request.contains("/latest/") => Response::new(200, "the-role"),
            ("", _) => Response::new(200, "state"),
            (action, role) => Response::new(
                200,
                format!(
                    "<{action}Response xmlns=\"x\"><{action}Result><Account>111</Account><Credentials><AccessKeyId>{role}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>\
                 <SessionToken>t</SessionToken><Expiration>{LATER}</Expiration></Credentials></{action}Result></{action}Response>"
                ),
            ),
        }
    })
}

fn read(mock: &Mock, more: Json, variables: &[(&str, &str)]) -> Result<(), String> {
    mock.store("s3", &arguments(more), variables).read().map(drop).map_err(|error| error.message)
}

#[test]
fn endpoints() {
    let mock = aws();
    let cases = [
        (json!({}), "https://b.s3.eu-west-1.amazonaws.com/a%20b/s"),
        (json!({"use_path_style": true}), "https://s3.eu-west-1.amazonaws.com/b/a%20b/s"),
        (json!({"bucket": "a.b"}), "https://s3.eu-west-1.amazonaws.com/a.b/"),
        (json!({"region": "cn-north-1"}), "https://b.s3.cn-north-1.amazonaws.com.cn/"),
        (
            json!({"use_fips_endpoint": true, "use_dualstack_endpoint": true}),
            "https://b.s3-fips.dualstack.eu-west-1.amazonaws.com/",
        ),
        (json!({"endpoints": {"s3": "http://store.test:9000"}}), "http://b.store.test:9000/"),
        (
            json!({"endpoint": "store.test", "force_path_style": true, "region": "auto", "skip_region_validation": true}),
            "https://store.test/b/",
        ),
    ];
    for (more, url) in cases {
        read(&mock, more, KEYS).unwrap();
        mock.saw(&[&[&format!("GET {url}"), "Credential=ENVKEY/"]]);
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let cases = [
        (json!({"key": "/a"}), "slash"),
        (json!({"region": "mars"}), "skip_region_validation"),
        (json!({"region": null}), "\"region\" is required"),
        (json!({"kms_key_id": "k", "sse_customer_key": "hunter2"}), "only one of"),
        (json!({"encrypt": true, "sse_customer_key": "hunter2"}), "32 bytes"),
        (json!({"assume_role": {"duration": "1h"}}), "role_arn"),
        (json!({"assume_role": {"role_arn": "r", "duration": "soon"}}), "duration"),
        (json!({"max_retries": -1}), "max_retries"),
    ];
    for (more, expected) in cases {
        assert_has(
            &aws().try_backend("s3", &arguments(more), &[]).err().unwrap(),
            &[expected, "!hunter2"],
        );
    }
}

#[test]
fn writes_carry_encryption_acl_and_tags() {
    let mock = aws();
    let write = |more| mock.store("s3", &arguments(more), KEYS).write(b"x").unwrap();
    write(
        json!({"encrypt": true, "kms_key_id": "alias/k", "acl": "private", "state_tags": {"a b": "c&d"}}),
    );
    write(
        json!({"encrypt": true, "sse_customer_key": format!("{}=", "A".repeat(43)), "skip_s3_checksum": true}),
    );
    mock.saw(&[
        &[
            "encryption: aws:kms",
            "kms-key-id: alias/k",
            "x-amz-acl: private",
            "x-amz-tagging: a%20b=c%26d",
            "x-amz-checksum-sha256: LXEW",
        ],
        &["customer-algorithm: AES256", "customer-key-md5: cLyPS3KoaSFGi/joRB3OUQ==", "!checksum"],
    ]);
}

#[test]
fn a_kill_never_leaves_a_stale_digest() {
    let mock = Mock::start(|_| Response::new(200, "{}"));
    mock.store("s3", &arguments(json!({"dynamodb_table": "t"})), KEYS).write(b"x").unwrap();
    mock.saw(&[
        &["DeleteItem", "b/a b/s-md5"],
        &["PUT https://b.s3"],
        &["PutItem", "9dd4e461268c8034f5c8564e155c67a6"],
    ]);
}

#[test]
fn only_a_missing_object_is_no_state() {
    let outcome = |status, code: &'static str| {
        let mock = Mock::start(move |_| {
            Response::new(status, format!("<Error><Code>{code}</Code><Message>m</Message></Error>"))
        });
        mock.store("s3", &arguments(json!({})), KEYS).read().map_err(|error| error.is_transient())
    };
    assert_eq!(outcome(404, "NoSuchKey"), Ok(None));
    assert_eq!(
        [
            outcome(404, "NoSuchBucket"),
            outcome(403, "AccessDenied"),
            outcome(301, "PermanentRedirect")
        ],
        [Err(false), Err(false), Err(false)]
    );
    assert_eq!([outcome(503, "SlowDown"), outcome(400, "RequestTimeout")], [Err(true), Err(true)]);
}

#[test]
fn workspaces_come_from_every_page() {
    let mock = Mock::start(|request| {
        let page = match request.contains("continuation-token=t%2B1") {
            false => {
                "<Contents><Key>env:/one/a b/s</Key></Contents><Contents><Key>env:/other/x</Key></Contents><NextContinuationToken>t+1</NextContinuationToken>"
            }
            true => "<Contents><Key>env:/t&amp;o/a b/s</Key></Contents>",
        };
        Response::new(200, format!("<ListBucketResult>{page}</ListBucketResult>"))
    });
    assert_eq!(
        mock.try_backend("s3", &arguments(json!({})), KEYS).unwrap().workspaces().unwrap(),
        ["one", "t&o"]
    );
}

#[test]
fn a_role_is_assumed_once_with_all_its_settings() {
    let mock = aws();
    let role = json!({"role_arn": "deploy", "duration": "1h30m", "external_id": "x", "tags": {"k": "v"}, "transitive_tag_keys": ["k"], "policy_arns": ["p"]});
    let store = mock.store(
        "s3",
        &arguments(
            json!({"assume_role": role, "sts_region": "us-east-2", "allowed_account_ids": ["111"]}),
        ),
        KEYS,
    );
    store.read().and(store.read()).unwrap();
    mock.saw(&[
        &[
            "POST https://sts.us-east-2.amazonaws.com/",
            "ENVKEY/",
            "/us-east-2/sts/",
            "DurationSeconds=5400",
            "ExternalId=x",
            "Tags.member.1.Value=v",
            "TransitiveTagKeys.member.1=k",
            "PolicyArns.member.1.arn=p",
        ],
        &["GetCallerIdentity", "Credential=DEPLOY/"],
        &["Credential=DEPLOY/", "x-amz-security-token: t"],
        &["Credential=DEPLOY/"],
    ]);
    assert_has(
        &read(&mock, json!({"forbidden_account_ids": ["111"]}), KEYS).unwrap_err(),
        &["111", "forbidden"],
    );
}

#[test]
fn web_identity() {
    let mock = aws();
    let token = mock.file("token", "jwt\n");
    read(&mock, json!({}), &[("AWS_ROLE_ARN", "ci"), ("AWS_WEB_IDENTITY_TOKEN_FILE", &token)])
        .unwrap();
    mock.saw(&[
        &["AssumeRoleWithWebIdentity", "WebIdentityToken=jwt&", "!authorization"],
        &["Credential=CI/"],
    ]);
    read(&mock, json!({"assume_role_with_web_identity": {"role_arn": "ci", "web_identity_token": "given"}, "role_arn": "next"}), KEYS).unwrap();
    mock.saw(&[&["WebIdentityToken=given"], &["Credential=CI/"], &["Credential=NEXT/"]]);
}

#[test]
fn profiles() {
    let mock = aws();
    let process = mock.file(
        "process.json",
        r#"{"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "s"}"#,
    );
    mock.file(".aws/credentials", "[base]\naws_access_key_id = BASE\naws_secret_access_key = s\n");
    mock.file(".aws/config", &format!(
        "[profile chained]\nrole_arn = outer\nsource_profile = middle\nregion = ap-south-1\n[profile middle]\nrole_arn = inner\nsource_profile = base\n\
         [profile loop]\nrole_arn = r\nsource_profile = loop\n[profile process]\ncredential_process = cat {process}\n\
         [profile sso]\nsso_start_url = https://start.test\nsso_region = us-east-1\nsso_account_id = 111\nsso_role_name = Admin\n"
    ));
    let cached =
        ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, b"https://start.test");
    let cached: String = cached.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    mock.file(
        &format!(".aws/sso/cache/{cached}.json"),
        &json!({"accessToken": "session", "expiresAt": LATER}).to_string(),
    );

    // A profile in the block comes before keys in the environment, and one in the environment after.
    read(&mock, json!({"profile": "chained", "region": null}), KEYS).unwrap();
    mock.saw(&[
        &["Credential=BASE/"],
        &["Credential=INNER/"],
        &["Credential=OUTER/", "s3.ap-south-1"],
    ]);
    read(&mock, json!({}), &[KEYS, &[("AWS_PROFILE", "base")]].concat()).unwrap();
    mock.saw(&[&["Credential=ENVKEY/"]]);
    read(&mock, json!({"profile": "process"}), &[]).unwrap();
    mock.saw(&[&["Credential=PROCESS/"]]);
    read(&mock, json!({"profile": "sso"}), &[]).unwrap();
    mock.saw(&[
        &["https://portal.sso.us-east-1.amazonaws.com/federation/credentials", "session", "Admin"],
        &["Credential=SSO/"],
    ]);
    let other =
        mock.file("other", "[base]\naws_access_key_id = OTHER\naws_secret_access_key = s\n");
    read(
        &mock,
        json!({"profile": "base", "shared_credentials_files": [other, "/nonexistent"]}),
        &[],
    )
    .unwrap();
    mock.saw(&[&["Credential=OTHER/"]]);
    for (profile, expected) in [
        ("typo", "does not exist"),
        ("loop", "its own source_profile"),
        ("default", "no AWS credentials"),
    ] {
        assert_has(&read(&mock, json!({"profile": profile}), &[]).unwrap_err(), &[expected]);
    }
    mock.saw(&[]);
}

#[test]
fn the_machines_role() {
    let mock = aws();
    let url = mock.server.url();
    read(&mock, json!({}), &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{url}/the-role"))])
        .unwrap();
    mock.saw(&[&["/the-role"], &["Credential=MACHINE/"]]);
    read(
        &mock,
        json!({"skip_metadata_api_check": false, "ec2_metadata_service_endpoint": url}),
        &[],
    )
    .unwrap();
    mock.saw(&[
        &["PUT", "/latest/api/token"],
        &["security-credentials"],
        &["/the-role"],
        &["Credential=MACHINE/"],
    ]);
}
