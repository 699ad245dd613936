//! The arguments that the s3 backend and the aws_kms key provider share.

use crate::settings::{Setting, Shape, number, setting, switch, text};

pub const COMMON: &[Setting] = &[
    text("region").env(&["AWS_REGION", "AWS_DEFAULT_REGION"]),
    text("sts_region"),
    text("access_key"),
    text("secret_key"),
    text("token"),
    text("profile"),
    setting("shared_credentials_files", Shape::TextSet),
    setting("shared_config_files", Shape::TextSet),
    setting("assume_role", Shape::Group(ASSUME_ROLE)),
    setting("assume_role_with_web_identity", Shape::Group(WEB_IDENTITY)),
    setting("allowed_account_ids", Shape::TextSet),
    setting("forbidden_account_ids", Shape::TextSet),
    // terrane makes neither of the calls that these two skip.
    switch("skip_credentials_validation"),
    switch("skip_requesting_account_id"),
    switch("skip_metadata_api_check"),
    text("ec2_metadata_service_endpoint"),
    text("ec2_metadata_service_endpoint_mode"),
    number("max_retries"),
    text("retry_mode"),
    text("custom_ca_bundle").env(&["AWS_CA_BUNDLE"]),
    switch("insecure"),
    text("http_proxy"),
    text("https_proxy"),
    text("no_proxy"),
    switch("use_dualstack_endpoint").env(&["AWS_USE_DUALSTACK_ENDPOINT"]),
    switch("use_fips_endpoint").env(&["AWS_USE_FIPS_ENDPOINT"]),
];

const ASSUME_ROLE: &[Setting] = &[
    text("role_arn").required(),
    text("session_name"),
    text("duration"),
    text("external_id"),
    text("policy"),
    setting("policy_arns", Shape::TextSet),
    setting("tags", Shape::TextMap),
    setting("transitive_tag_keys", Shape::TextSet),
    text("source_identity").terraform_only(),
];

const WEB_IDENTITY: &[Setting] = &[
    text("role_arn").env(&["AWS_ROLE_ARN"]).required(),
    text("session_name").env(&["AWS_ROLE_SESSION_NAME"]),
    text("duration"),
    text("policy"),
    setting("policy_arns", Shape::TextSet),
    text("web_identity_token").env(&["AWS_WEB_IDENTITY_TOKEN"]),
    text("web_identity_token_file").env(&["AWS_WEB_IDENTITY_TOKEN_FILE"]),
];
