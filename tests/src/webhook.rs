//! A receiver of notifications, on loopback.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

use serde_json::{Value, json};

use crate::cluster::{Relay, Space};

/// It answers 200, unless it has been given other answers.
#[derive(Clone)]
pub struct Webhook {
    /// Its port.
    pub port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    answers: VecDeque<&'static str>,
    posts: Vec<Post>,
}

/// A request that has arrived.
#[derive(Clone, Debug)]
pub struct Post {
    /// Its body.
    pub body: Value,
    /// When it came.
    pub time: Instant,
    /// Whether it was answered with 200.
    pub is_taken: bool,
}

impl Webhook {
    /// The part of its URL that is a secret.
    pub const TOKEN: &str = "T0KEN";
    /// In place of an answer: say nothing until the sender gives up.
    pub const SILENCE: &str = "silence";

    /// Starts it on this port, or with 0 on any.
    pub fn start(port: u16) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let webhook = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let serving = webhook.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serving = serving.clone();
                thread::spawn(move || serving.answer(&stream));
            }
        });
        webhook
    }

    /// Starts it for a namespace, whose Secret `chat` gets its URL under the key `url`.
    pub fn for_pods(space: &Space) -> (Self, Relay) {
        let webhook = Self::start(0);
        let relay = Relay::start(space, "webhook", webhook.port);
        let url = format!("http://{}:{}/{}", relay.address, Relay::PORT, Self::TOKEN);
        space.apply(
            &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "chat"}, "stringData": {"url": url}}),
        );
        (webhook, relay)
    }

    /// Sets the next answers: each is a status, perhaps with lines of headers.
    pub fn answer_with(&self, answers: &[&'static str]) {
        self.state.lock().unwrap().answers = answers.iter().copied().collect();
    }

    /// All requests so far.
    pub fn posts(&self) -> Vec<Post> {
        self.state.lock().unwrap().posts.clone()
    }

    /// The notifications that it has taken, each once.
    pub fn taken(&self) -> Vec<Value> {
        let mut bodies: Vec<_> = self.posts().into_iter().filter(|post| post.is_taken).map(|post| post.body).collect();
        bodies.dedup();
        bodies
    }

    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        // A probe of the relay sends nothing.
        let Some(length) = head.iter().find_map(|line| line.strip_prefix("content-length: ")) else { return Ok(()) };
        assert!(head[0].starts_with(&format!("POST /{} ", Self::TOKEN)), "{head:?}");
        assert!(head.contains(&"content-type: application/json".to_owned()), "{head:?}");
        let body = serde_json::from_reader((&mut reader).take(length.parse().unwrap()))?;
        let mut state = self.state.lock().unwrap();
        let answer = state.answers.pop_front();
        state.posts.push(Post { body, time: Instant::now(), is_taken: answer.is_none() });
        drop(state);
        match answer.unwrap_or("200 OK") {
            Self::SILENCE => io::copy(&mut reader, &mut io::sink()).map(drop),
            answer => write!(stream, "HTTP/1.1 {answer}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"),
        }
    }
}
