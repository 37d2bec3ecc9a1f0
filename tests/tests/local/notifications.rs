//! The outbox of notifications, and the program that sends them.

use std::time::Duration;

use serde_json::json;
use tranche_crds::NotifyEvent::{self, Completed, Failed, Late, Recovered};
use tranche_repository::{NewNotification, Repository, Unsent};
use tranche_tests::{Fixture, Process, Webhook, block_on, free_port, wait_for};

struct Outbox {
    fixture: Fixture,
    repository: Repository,
}

impl Outbox {
    fn new() -> Self {
        let fixture = Fixture::new();
        let repository = Repository::new(fixture.postgres.url().parse().unwrap());
        block_on(repository.migrate()).unwrap();
        Self { fixture, repository }
    }

    fn set_port(&self, secret: &str, port: u16) {
        self.fixture.write(&format!("secrets/{secret}/url"), format!("http://127.0.0.1:{port}/{}\n", Webhook::TOKEN));
    }

    fn add(&self, secret: &str, event: NotifyEvent, occurrence: &str) {
        let (webhook, body) = (format!("{secret}/url"), Some(json!({"id": format!("{event} {occurrence}")})));
        let new = NewNotification { webhook, subject: "day".into(), event, occurrence: occurrence.into(), body };
        block_on(self.repository.add_notification("ns", "job", &new)).unwrap();
    }

    fn unsent(&self) -> Option<Unsent> {
        block_on(self.repository.unsent_notifications("ns", "job", &["chat/url".to_owned()])).unwrap().pop()
    }

    #[track_caller]
    fn wait_for_problem(&self, words: &str) {
        wait_for(words, || self.unsent().and_then(|it| it.problem).is_some_and(|problem| problem.contains(words)));
    }

    fn start(&self) -> Process {
        let arguments =
            "notifier --namespace ns --job job --secrets secrets --webhook chat/url --webhook pager/url --timeout 2";
        Process::start(&mut self.fixture.command(&arguments.split(' ').collect::<Vec<_>>()))
    }
}

fn ids(webhook: &Webhook) -> Vec<String> {
    webhook.taken().iter().map(|body| body["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_event_is_sent_once_and_a_recovery_only_after_trouble() {
    let (outbox, webhook) = (Outbox::new(), Webhook::start(0));
    outbox.set_port("chat", webhook.port);
    let events = [
        (Recovered, "0"),
        (Failed, "1"),
        (Late, "1"),
        (Failed, "1"),
        (Failed, "2"),
        (Completed, "3"),
        (Recovered, "3"),
    ];
    for (event, occurrence) in events.into_iter().chain([(Completed, "3"), (Recovered, "3"), (Failed, "1")]) {
        outbox.add("chat", event, occurrence);
    }
    outbox.start().wait().exits(0);
    outbox.start().wait().exits(0);
    assert_eq!(ids(&webhook), ["Failed 1", "Late 1", "Failed 2", "Completed 3", "Recovered 3", "Failed 1"]);
    assert_eq!(webhook.posts().len(), 6);
}

#[test]
fn a_receiver_that_is_down_gets_all_in_order_and_holds_up_no_other() {
    let (outbox, pager, port) = (Outbox::new(), Webhook::start(0), free_port());
    outbox.set_port("pager", pager.port);
    for (secret, event) in [("chat", Failed), ("chat", Recovered), ("pager", Failed)] {
        outbox.add(secret, event, "1");
    }
    let notifier = outbox.start();
    outbox.wait_for_problem("the Secret chat is missing");
    outbox.set_port("chat", port);
    outbox.wait_for_problem("cannot be reached");
    wait_for("the other webhook", || ids(&pager) == ["Failed 1"]);
    assert_eq!(outbox.unsent().unwrap().count, 2);
    let chat = Webhook::start(port);
    let log = notifier.wait().exits(0).stderr;
    assert_eq!(ids(&chat), ["Failed 1", "Recovered 1"]);
    assert!(!log.contains(Webhook::TOKEN) && !log.contains("127.0.0.1"), "{log}");
}

#[test]
fn a_slow_receiver_is_asked_again_with_the_same_id_and_a_busy_one_when_it_says() {
    let (outbox, webhook) = (Outbox::new(), Webhook::start(0));
    outbox.set_port("chat", webhook.port);
    webhook.answer_with(&["429 Too Many Requests\r\nretry-after: 3", Webhook::SILENCE]);
    outbox.add("chat", Failed, "1");
    let notifier = outbox.start();
    outbox.wait_for_problem("it answers 429");
    // The pause outlives the notifier that was told of it.
    drop(notifier);
    outbox.start().wait().exits(0).says("has not answered within 2 s");
    let posts = webhook.posts();
    assert!(posts.len() >= 3 && posts.iter().all(|post| post.body["id"] == "Failed 1"), "{posts:?}");
    assert!(posts[1].time - posts[0].time >= Duration::from_secs(3));
}

#[test]
fn a_redirect_is_no_delivery() {
    let (outbox, webhook) = (Outbox::new(), Webhook::start(0));
    outbox.set_port("chat", webhook.port);
    webhook.answer_with(&["302 Found\r\nlocation: /login"]);
    outbox.add("chat", Failed, "1");
    outbox.start().wait().exits(0).says("302 Found, and redirects are not followed");
    assert_eq!(ids(&webhook), ["Failed 1"]);
}

#[test]
fn a_namespace_can_neither_read_nor_silence_the_notifications_of_another() {
    let outbox = Outbox::new();
    outbox.add("chat", Failed, "1");
    let other = Repository::new(block_on(outbox.repository.provision("other")).unwrap());
    assert!(block_on(other.unsent_notifications("ns", "job", &["chat/url".to_owned()])).unwrap().is_empty());
    block_on(other.record_try(outbox.unsent().unwrap().number, None)).unwrap();
    assert!(outbox.unsent().is_some());
}
