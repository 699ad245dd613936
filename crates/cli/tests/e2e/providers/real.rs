//! Published providers.

use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};
use terrane_testkit::http::{Request, Response, Server};
use terrane_testkit::{TestResult, Trial, needs, trials};

pub fn trials() -> Vec<Trial> {
    trials![a_protocol_6_provider_creates_updates_and_deletes]
}

/// A REST collection that holds one object.
#[derive(Default)]
struct Api {
    object: Option<Json>,
    writes: Vec<String>,
}

impl Api {
    fn answer(&mut self, request: &Request) -> Response {
        if request.method != "GET" {
            self.writes.push(format!("{} {}", request.method, request.path));
            self.object = serde_json::from_slice(&request.body).ok();
        }
        match &self.object {
            Some(object) => Response::json(200, object),
            None if request.method == "DELETE" => Response::json(200, &json!({})),
            None => Response::new(404, "no such object"),
        }
    }
}

fn a_protocol_6_provider_creates_updates_and_deletes() -> TestResult {
    needs::provider("Mastercard/restapi@3.0.0")?;
    let api = Arc::new(Mutex::new(Api::default()));
    let served = api.clone();
    let server = Server::start(move |request| served.lock().unwrap().answer(request));
    let mut project = crate::project();
    project.env("TF_VAR_url", server.url()).write(
        "main.tf",
        r#"terraform {
             required_providers {
               restapi = { source = "Mastercard/restapi", version = "3.0.0" }
             }
           }
           variable "url" {}
           variable "colour" { default = "red" }
           provider "restapi" {
             uri                  = var.url
             write_returns_object = true
           }
           resource "restapi_object" "ball" {
             path = "/balls"
             data = jsonencode({ id = "7", colour = var.colour })
           }"#,
    );
    project.run("init").success();
    project.run("apply -auto-approve").success().has("1 added");
    project.run("plan -detailed-exitcode").success();
    project.run("apply -auto-approve -var colour=blue").success().has("1 changed");
    assert_eq!(api.lock().unwrap().object, Some(json!({ "id": "7", "colour": "blue" })));
    project.run("destroy -auto-approve -var colour=blue").success().has("1 destroyed");
    assert_eq!(api.lock().unwrap().writes, ["POST /balls", "PUT /balls/7", "DELETE /balls/7"]);
    Ok(())
}
