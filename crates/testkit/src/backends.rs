//! A project whose state is in one of the backends, with the service that it needs.

use std::any::Any;

use crate::services::{Azurite, CloudStorage, HttpState, Moto, Postgres};
use crate::{Missing, Project};

/// Keeps the service running.
pub struct Backend(#[expect(dead_code, reason = "it is only dropped")] Box<dyn Any>);

const LOCK_TABLE: &str = r#"{"TableName": "locks", "BillingMode": "PAY_PER_REQUEST",
    "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
    "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}]}"#;

impl Backend {
    /// Starts an empty service, points the project at it and writes `backend.tf`. The names are
    /// the backends' own, and `dynamodb` for s3 with a lock table.
    pub fn start(name: &str, project: &mut Project) -> Result<Backend, Missing> {
        let (environment, service): (_, Box<dyn Any>) = match name {
            "s3" | "dynamodb" => {
                let moto = Moto::start()?;
                moto.call("s3", "PUT /states", "");
                moto.call("dynamodb", "DynamoDB_20120810.CreateTable", LOCK_TABLE);
                (moto.environment(), Box::new(moto))
            }
            "pg" => {
                Postgres::start().map(|server| (server.environment(), Box::new(server) as _))?
            }
            "azurerm" => Azurite::start().map(|server| {
                server.create_container("states");
                (server.environment(), Box::new(server) as _)
            })?,
            "gcs" => {
                let server = CloudStorage::start();
                (server.environment(), Box::new(server))
            }
            "http" => {
                let server = HttpState::start();
                (server.environment(), Box::new(server))
            }
            _ => (Vec::new(), Box::new(())),
        };
        let (kind, arguments) = Self::block(name);
        project.envs(environment).write(
            "backend.tf",
            format!("terraform {{\nbackend {kind:?} {{\n{arguments}\n}}\n}}\n"),
        );
        Ok(Backend(service))
    }

    /// The backend's type, and its arguments one to a line.
    pub fn block(name: &str) -> (&str, &'static str) {
        match name {
            "s3" => ("s3", "bucket = \"states\"\nkey = \"team/app\"\nuse_lockfile = true"),
            "dynamodb" => {
                ("s3", "bucket = \"states\"\nkey = \"team/app\"\ndynamodb_table = \"locks\"")
            }
            "azurerm" => (
                name,
                "storage_account_name = \"testing\"\ncontainer_name = \"states\"\nkey = \"team/app\"\nsnapshot = true",
            ),
            "gcs" => (name, "bucket = \"states\"\nprefix = \"team/app\""),
            "local" | "pg" | "http" => (name, ""),
            other => panic!("there is no backend named {other}"),
        }
    }
}
