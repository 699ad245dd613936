//! Headless Chromium, driven through ChromeDriver. It can resolve no host name.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::needs::{self, Missing};
use crate::{Daemon, Signal, http, platform};

/// Names a folder in which [`Browser::screenshot`] keeps its pictures.
const SCREENSHOTS: &str = "TERRANE_TEST_SCREENSHOTS";

const FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    // The browser then opens no port, and ends when the driver does.
    "--remote-debugging-pipe",
];

/// WebDriver's characters for keys that type nothing.
pub mod key {
    pub const TAB: &str = "\u{e004}";
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const END: &str = "\u{e010}";
    pub const LEFT: &str = "\u{e012}";
    pub const RIGHT: &str = "\u{e014}";
    pub const DOWN: &str = "\u{e015}";
}

pub struct Browser {
    session: String,
    _driver: Daemon,
    _home: TempDir,
}

impl Browser {
    pub fn start() -> Result<Browser, Missing> {
        let (chromium, home) =
            (needs::program("chromium")?, TempDir::new().expect("a home folder"));
        let mut command = Command::new(needs::program("chromedriver")?);
        command.arg("--port=0").env_clear().env("PATH", needs::search_path());
        command.env("HOME", home.path()).env("TMPDIR", home.path());
        let mut driver = Daemon::start(command, Signal::Kill);
        let announcement = driver.wait_for(r"successfully on port \d+\.");
        let port = announcement.trim_matches(|c: char| !c.is_ascii_digit());

        let mut flags = FLAGS.to_vec();
        // Chromium's sandbox refuses to run as root.
        flags.extend(platform::is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": { "binary": chromium, "args": flags },
            "goog:loggingPrefs": { "browser": "ALL" },
        });
        let sessions = format!("http://127.0.0.1:{port}/session");
        let created = post(&sessions, &json!({ "capabilities": { "alwaysMatch": wanted } }));
        let session = format!("{sessions}/{}", created["sessionId"].as_str().expect("a session"));
        let browser = Browser { session, _driver: driver, _home: home };
        browser.emulate(1400, 900, "light");
        Ok(browser)
    }

    /// Sets the size of the window, and whether the system prefers `light` or `dark`.
    pub fn emulate(&self, width: u32, height: u32, scheme: &str) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        for (command, parameters) in
            [("setDeviceMetricsOverride", size), ("setEmulatedMedia", media)]
        {
            let command = format!("Emulation.{command}");
            self.call("goog/cdp/execute", json!({ "cmd": command, "params": parameters }));
        }
    }

    pub fn open(&self, file: &Path) {
        self.call("url", json!({ "url": format!("file://{}", file.display()) }));
    }

    /// The value of a JavaScript expression.
    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// The text of each element that matches a CSS selector.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = self.evaluate(&format!("{all}.map(node => node.textContent)"));
        serde_json::from_value(texts).expect("a list of texts")
    }

    pub fn click(&self, selector: &str) {
        let found = self.call("element", json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().and_then(|reference| reference.values().next()?.as_str());
        self.call(&format!("element/{}/click", id.expect("an element")), json!({}));
    }

    /// Presses a key for each character, wherever the focus is.
    pub fn press(&self, keys: &[&str]) {
        let stroke = |key: char| ["keyDown", "keyUp"].map(|it| json!({ "type": it, "value": key }));
        let strokes: Vec<_> = keys.concat().chars().flat_map(stroke).collect();
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes });
        self.call("actions", json!({ "actions": [keyboard] }));
    }

    /// What the console got since the last call, script errors and refusals by a policy included.
    pub fn complaints(&self) -> Vec<Value> {
        let log = self.call("se/log", json!({ "type": "browser" }));
        serde_json::from_value(log).expect("a list of messages")
    }

    /// Does nothing unless `TERRANE_TEST_SCREENSHOTS` is set.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = env::var_os(SCREENSHOTS) else { return };
        let shot = json!({ "cmd": "Page.captureScreenshot", "params": {} });
        let answer = self.call("goog/cdp/execute", shot);
        let image = BASE64_STANDARD.decode(answer["data"].as_str().expect("an image"));
        fs::write(Path::new(&folder).join(format!("{name}.png")), image.expect("base64"))
            .expect("writing a screenshot");
    }

    fn call(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), &body)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waits for the browser to end, so that its home folder can be removed.
        if !std::thread::panicking() {
            http::request("DELETE", &self.session, &[], b"");
        }
    }
}

fn post(url: &str, body: &Value) -> Value {
    let headers = [("Content-Type", "application/json")];
    let response = http::request("POST", url, &headers, body.to_string().as_bytes());
    let mut answer: Value = serde_json::from_slice(&response.body).expect("an answer in JSON");
    assert!(response.status == 200, "{url} with {body}: {}", answer["value"]["message"]);
    answer["value"].take()
}
