//! Headless Chromium, driven through ChromeDriver.

use std::{
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Process, free_port, http, wait_for};

const TIMEOUT: Duration = Duration::from_secs(90);

/// One window. It can reach only 127.0.0.1.
pub struct Browser {
    port: u16,
    session: String,
    _driver: Process,
    _profile: TempDir,
}

impl Browser {
    /// Opens a window at an address.
    pub fn open(url: &str) -> Self {
        let (port, profile) = (free_port(), tempfile::tempdir().unwrap());
        let driver = Process::start_logging(Command::new("chromedriver").arg(format!("--port={port}")), Stdio::null());
        wait_for("ChromeDriver", || http(port, "127.0.0.1", "GET /status", "").is_ok());
        let profile_flag = format!("--user-data-dir={}", profile.path().display());
        let mut flags = vec![
            "--headless",
            "--window-size=1280,900",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-quic",
            "--no-first-run",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            &profile_flag,
        ];
        // Chromium does not start as root with its sandbox on.
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let logs = json!({"browser": "WARNING", "performance": "ALL"});
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": logs});
        let started = post(port, "/session", &json!({"capabilities": {"alwaysMatch": wanted}}));
        let session = format!("/session/{}", started["sessionId"].as_str().unwrap());
        let browser = Self { port, session, _driver: driver, _profile: profile };
        browser.command("url", json!({"url": url}));
        browser
    }

    /// Sends a WebDriver command, such as `refresh`.
    #[track_caller]
    pub fn command(&self, name: &str, arguments: Value) -> Value {
        post(self.port, &format!("{}/{name}", self.session), &arguments)
    }

    /// The value of a JavaScript expression, which sees `all(SELECTOR)` as an array of elements.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = format!("const all = (selector) => [...document.querySelectorAll(selector)]; return {expression}");
        self.command("execute/sync", json!({"script": script, "args": []}))
    }

    /// Waits until an expression has a value.
    #[track_caller]
    pub fn wait(&self, expression: &str, wanted: Value) {
        let started = Instant::now();
        loop {
            let seen = self.evaluate(expression);
            if seen == wanted {
                return;
            }
            if started.elapsed() > TIMEOUT {
                panic!("{expression} is {seen}, not {wanted}, in: {}", self.evaluate("document.body.innerText"));
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits until the elements that fit a selector have these texts.
    #[track_caller]
    pub fn shows(&self, selector: &str, texts: &[&str]) {
        self.wait(&format!("all({}).map((element) => element.textContent)", json!(selector)), json!(texts));
    }

    /// Waits until an element that fits a selector has this among its text.
    #[track_caller]
    pub fn says(&self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        self.wait(&format!("all({selector}).some((element) => element.textContent.includes({text}))"), json!(true));
    }

    /// Waits for an element that fits a selector, and clicks the first.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.wait(&format!("all({}).slice(0, 1).map((element) => element.click()).length", json!(selector)), json!(1));
    }

    /// Presses keys, among which `\t` is Tab and `\n` is Enter.
    pub fn press(&self, keys: &str) {
        let keys = keys.replace('\t', "\u{e004}").replace('\n', "\u{e007}");
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Value>()});
        self.command("actions", json!({"actions": [keyboard]}));
    }

    /// The warnings and errors in the console since the last call. Whatever a content policy blocks is one.
    pub fn complaints(&self) -> Vec<String> {
        self.log("browser")
    }

    /// Each request since the last call from a document under this address, with its `url` and `headers`.
    pub fn requests_from(&self, address: &str) -> Vec<Value> {
        let events = self.log("performance").into_iter().map(|entry| entry.parse::<Value>().unwrap()["message"].take());
        let sent = events.filter(|event| event["method"] == "Network.requestWillBeSent");
        let own = sent.filter(|event| event["params"]["documentURL"].as_str().unwrap().starts_with(address));
        own.map(|mut event| event["params"]["request"].take()).collect()
    }

    fn log(&self, kind: &str) -> Vec<String> {
        let entries = self.command("se/log", json!({"type": kind}));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].as_str().unwrap().to_owned()).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = http(self.port, "127.0.0.1", &format!("DELETE {}", self.session), "");
    }
}

#[track_caller]
fn post(port: u16, path: &str, arguments: &Value) -> Value {
    let reply = http(port, "127.0.0.1", &format!("POST {path}"), &arguments.to_string()).unwrap();
    assert_eq!(reply.status, 200, "{path} {arguments}: {}", reply.body);
    reply.body.parse::<Value>().unwrap()["value"].take()
}
