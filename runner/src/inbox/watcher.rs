//! What a watcher pod does: it looks at the inbox, moves files, and reports how it fares. The operator does the rest.

use std::{cell::Cell, convert::Infallible, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout},
};
use tranche_model::{Fault, Result};
use tranche_repository::{Arrivals, WATCHER_INTERVAL, WatcherReport};

use super::{Inbox, Look, of_repository};

/// How often it asks whether an instance has ended, while some are open.
const MOVE_INTERVAL: Duration = Duration::from_secs(1);
/// A look that takes longer is reported, since a lost mount may never answer.
const SLOW_LOOK: Duration = Duration::from_secs(600);

/// `name` tells this watcher from others. With an `inbox` that cannot be had, it only reports that.
pub(crate) async fn watch(inbox: Result<Inbox>, arrivals: &Arrivals, name: &str) -> Infallible {
    let (report, busy_since) = (watch::Sender::new(WatcherReport::default()), Cell::new(None));
    let work = async {
        match inbox {
            Ok(inbox) => inbox.keep_looking(&report, &busy_since).await,
            Err(fault) => {
                report.send_modify(|report| report.problem = Some(fault.to_string()));
                std::future::pending().await
            }
        }
    };
    let keep_reporting = async {
        let mut changes = report.subscribe();
        loop {
            let mut report = changes.borrow_and_update().clone();
            if busy_since.get().is_some_and(|since: Instant| since.elapsed() > SLOW_LOOK) {
                let cause = "a look at it has taken more than ten minutes. Check its volume or its server";
                report.problem = Some(cause.to_owned());
            }
            if let Err(error) = arrivals.report(name, &report).await {
                tracing::warn!("{error}");
            }
            let _ = timeout(WATCHER_INTERVAL, changes.changed()).await;
        }
    };
    tokio::select! { never = work => never, never = keep_reporting => never }
}

impl Inbox {
    async fn keep_looking(
        mut self,
        report: &watch::Sender<WatcherReport>,
        busy_since: &Cell<Option<Instant>>,
    ) -> Infallible {
        loop {
            busy_since.set(Some(Instant::now()));
            let mut look = self.move_and_look().await.unwrap_or_else(Look::of_outage);
            busy_since.set(None);
            let next_look = Instant::now() + self.pause_after(&look);
            // A move that fails is not tried again before the next look.
            let mut may_have_moves = true;
            loop {
                let news = WatcherReport { has_looked: true, problem: look.problem(), waiting: look.waiting };
                if report.borrow().problem != news.problem {
                    news.problem.iter().for_each(|problem| tracing::warn!("{}", problem.escape_debug()));
                }
                report.send_if_modified(|known| std::mem::replace(known, news.clone()) != news);
                if !may_have_moves || Instant::now() + MOVE_INTERVAL >= next_look {
                    break;
                }
                sleep(MOVE_INTERVAL).await;
                may_have_moves = self.move_while_open().await.unwrap_or_else(|fault| {
                    if look.problems.is_empty() {
                        look.problems.push(fault);
                    }
                    false
                });
            }
            sleep_until(next_look).await;
        }
    }

    /// Moves what can be moved, and returns whether more instances may end.
    async fn move_while_open(&self) -> Result<bool> {
        let has_open = !self.arrivals.open_among(&[]).await.map_err(of_repository)?.is_empty();
        self.move_files().await?.into_iter().next().map_or(Ok(has_open), Err)
    }

    /// The moves come first, so that one that a crash has cut short is finished before its name is looked at.
    pub(crate) async fn move_and_look(&mut self) -> Result<Look> {
        let problems = self.move_files().await.unwrap_or_else(|fault| vec![fault]);
        let mut look = self.look().await?;
        look.problems.extend(problems);
        Ok(look)
    }

    /// How long to wait for the next look: `every`, unless a file will be ready before that.
    pub(crate) fn pause_after(&self, look: &Look) -> Duration {
        look.next_ready.map_or(Duration::MAX, |ready| ready.max(MOVE_INTERVAL)).min(self.places.spec.every())
    }
}

impl Look {
    pub(crate) fn of_outage(fault: Fault) -> Self {
        let mut look = Self::default();
        look.problems.push(fault);
        look
    }

    /// The first problem, and how many more there are.
    pub(crate) fn problem(&self) -> Option<String> {
        let (first, others) = self.problems.split_first()?;
        Some(if others.is_empty() {
            first.to_string()
        } else {
            format!("{first} (and {} more problems)", others.len())
        })
    }
}
