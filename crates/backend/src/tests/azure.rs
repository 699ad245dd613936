use std::os::unix::fs::PermissionsExt;

use serde_json::{Value as Json, json};
use terrane_testkit::http::Response;

use super::{Mock, assert_has, merged};

const BLOB: &str = "GET https://account.blob.core.windows.net/states/a%20b";
const LOGIN: &str = "POST https://login.microsoftonline.com/tenant/oauth2/v2.0/token";

fn arguments(more: Json) -> Json {
    merged(
        json!({"storage_account_name": "account", "container_name": "states", "key": "a b", "use_cli": false}),
        more,
    )
}

fn as_application(more: Json) -> Json {
    merged(json!({"use_azuread_auth": true, "tenant_id": "tenant", "client_id": "app"}), more)
}

/// One answer that suits every service.
fn azure() -> Mock {
    Mock::start(|_| {
        Response::json(
            200,
            &json!({
                "access_token": "entra", "expires_in": "3600", "value": "github", "oidcToken": "pipeline", "keys": [{"value": "a2V5"}],
                "properties": {"primaryEndpoints": {"blob": "https://account.z1.blob.test/"}},
                "resourceManager": "https://arm.test/", "authentication": {"loginEndpoint": "https://login.test/", "audiences": ["aud"]}, "suffixes": {"storage": "stack.test"},
            }),
        )
    })
}

fn read(mock: &Mock, more: Json, variables: &[(&str, &str)]) -> Result<(), String> {
    mock.store("azurerm", &arguments(more), variables)
        .read()
        .map(drop)
        .map_err(|error| error.message)
}

#[test]
fn access_key_and_sas() {
    let mock = azure();
    read(&mock, json!({}), &[("ARM_ACCESS_KEY", "a2V5")]).unwrap();
    read(&mock, json!({"sas_token": "?sv=1&sig=a%2Bb", "environment": "china"}), &[]).unwrap();
    mock.saw(&[
        &[BLOB, "authorization: SharedKey account:"],
        &["blob.core.chinacloudapi.cn/states/a%20b?sv=1&sig=a%2Bb\n", "!authorization"],
    ]);
}

#[test]
fn a_service_principal_signs_in_or_fetches_the_key() {
    let mock = azure();
    read(&mock, as_application(json!({"client_secret": "s&t"})), &[]).unwrap();
    mock.saw(&[
        &[
            LOGIN,
            "client_id=app",
            "client_secret=s%26t",
            "scope=https%3A%2F%2Fstorage.azure.com%2F.default",
        ],
        &[BLOB, "Bearer entra"],
    ]);
    let by_key = json!({"client_secret_file_path": mock.file("secret", "s\n"), "use_azuread_auth": false, "subscription_id": "sub", "resource_group_name": "rg"});
    read(&mock, as_application(by_key), &[]).unwrap();
    mock.saw(&[
        &[LOGIN, "management.azure.com%2F.default"],
        &["POST https://management.azure.com/subscriptions/sub/resourceGroups/rg/providers/Microsoft.Storage/storageAccounts/account/listKeys", "Bearer entra"],
        &[BLOB, "SharedKey account:"],
    ]);
}

#[test]
fn federated_identities() {
    let mock = azure();
    let github = [
        ("ACTIONS_ID_TOKEN_REQUEST_URL", "https://ci.test/token?v=2"),
        ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job"),
    ];
    read(&mock, as_application(json!({"use_oidc": true})), &github).unwrap();
    mock.saw(&[
        &["GET https://ci.test/token?v=2&audience=api", "Bearer job"],
        &[LOGIN, "client_assertion=github"],
        &[BLOB],
    ]);
    let pipeline =
        [("SYSTEM_OIDCREQUESTURI", "https://ado.test/oidc"), ("SYSTEM_ACCESSTOKEN", "job")];
    read(
        &mock,
        as_application(json!({"use_oidc": true, "ado_pipeline_service_connection_id": "c"})),
        &pipeline,
    )
    .unwrap();
    mock.saw(&[
        &["POST https://ado.test/oidc?", "serviceConnectionId=c"],
        &["client_assertion=pipeline"],
        &[BLOB],
    ]);
    let token = mock.file("token", "pod");
    let pod = [
        ("AZURE_FEDERATED_TOKEN_FILE", token.as_str()),
        ("AZURE_TENANT_ID", "tenant"),
        ("AZURE_CLIENT_ID", "app"),
    ];
    read(&mock, json!({"use_aks_workload_identity": true, "use_azuread_auth": true}), &pod)
        .unwrap();
    mock.saw(&[&[LOGIN, "client_assertion=pod"], &[BLOB]]);
}

#[test]
fn managed_identity() {
    let mock = azure();
    let url = format!("{}/token", mock.server.url());
    read(&mock, as_application(json!({"use_msi": true, "msi_endpoint": url})), &[]).unwrap();
    mock.saw(&[
        &["/token?api-version=2018-02-01", "client_id=app", "metadata: true"],
        &[BLOB, "Bearer entra"],
    ]);
    read(
        &mock,
        as_application(json!({"use_msi": true})),
        &[("IDENTITY_ENDPOINT", &url), ("IDENTITY_HEADER", "h")],
    )
    .unwrap();
    mock.saw(&[&["api-version=2019-08-01", "x-identity-header: h"], &[BLOB]]);
}

#[test]
fn the_cli() {
    let mock = azure();
    let program = mock.file(
        "bin/az",
        "#!/bin/sh\necho \"{\\\"accessToken\\\": \\\"$*\\\", \\\"id\\\": \\\"signed-in\\\"}\"\n",
    );
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    read(
        &mock,
        json!({"use_cli": null, "resource_group_name": "rg"}),
        &[("PATH", program.trim_end_matches("/az"))],
    )
    .unwrap();
    mock.saw(&[
        &[
            "/subscriptions/signed-in/",
            "Bearer account get-access-token --resource https://management.azure.com",
        ],
        &[BLOB],
    ]);
}

#[test]
fn another_cloud_and_a_zonal_endpoint_are_looked_up() {
    let mock = azure();
    let more = json!({"client_secret": "s", "metadata_host": "meta.test", "lookup_blob_endpoint": true, "subscription_id": "sub", "resource_group_name": "rg"});
    read(&mock, as_application(more), &[]).unwrap();
    mock.saw(&[
        &["GET https://meta.test/metadata/endpoints"],
        &["https://login.test/tenant/", "scope=aud"],
        &["GET https://arm.test/subscriptions/"],
        &["https://login.test/tenant/"],
        &["GET https://account.z1.blob.test/states/"],
    ]);
}

#[test]
fn what_cannot_work_is_named() {
    let mock = azure();
    assert_has(
        &read(&mock, as_application(json!({"client_certificate_path": "a.pfx"})), &[]).unwrap_err(),
        &["client_certificate_path"],
    );
    assert_has(
        &read(&mock, json!({"use_azuread_auth": true}), &[]).unwrap_err(),
        &["no way to sign in"],
    );
    for (more, name) in [
        (json!({"endpoint": "x"}), "\"endpoint\""),
        (json!({"environment": "german"}), "german"),
        (json!({"container_name": "a--b"}), "container_name"),
    ] {
        assert_has(&mock.try_backend("azurerm", &arguments(more), &[]).err().unwrap(), &[name]);
    }
    mock.saw(&[]);
}

#[test]
fn workspaces_come_from_every_page() {
    let mock = Mock::start(|request| {
        let (name, next) = if request.contains("marker=m") {
            ("two", "<NextMarker />")
        } else {
            ("one", "<NextMarker>m</NextMarker>")
        };
        Response::new(
            200,
            format!(
                "\u{feff}<?xml version=\"1.0\"?><EnumerationResults><Blobs><Blob><Name>a benv:{name}</Name></Blob></Blobs>{next}</EnumerationResults>"
            ),
        )
    });
    assert_eq!(
        mock.try_backend("azurerm", &arguments(json!({"access_key": "a2V5"})), &[])
            .unwrap()
            .workspaces()
            .unwrap(),
        ["one", "two"]
    );
}
