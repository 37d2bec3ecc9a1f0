//! A TCP proxy on loopback that breaks a connection around a chunk's commit, turns to another server, counts round
//! trips, or stands in for a distant server.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

/// How the connection breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// It closes, and the server never gets the commit.
    BeforeCommit,
    /// The server commits, and it closes before the client hears that.
    AfterCommit,
    /// It stays open at both ends, and carries nothing more.
    Silently,
}

/// A proxy in front of one server. Its threads end with the process.
pub struct Proxy {
    port: u16,
    plan: Arc<Mutex<Plan>>,
}

#[derive(Default)]
struct Plan {
    /// The port that connections go to.
    server: u16,
    /// The cut, and how many commits pass before it.
    armed: Option<(Cut, usize)>,
    has_cut: bool,
    /// For a proxy that counts bytes: how many may pass before a cut, and how many have passed.
    bytes_left: Option<u64>,
    bytes_passed: u64,
    round_trips: usize,
}

impl Proxy {
    /// Starts to pass connections on to this port.
    pub fn start(server: u16) -> Self {
        Self::serving(server, relay)
    }

    /// A proxy that breaks nothing, and delays each direction without limiting its rate.
    pub fn with_delay(server: u16, delay: Duration) -> Self {
        Self::serving(server, move |client, server, _| {
            thread::scope(|scope| {
                scope.spawn(|| relay_late(client, server, delay));
                relay_late(server, client, delay);
            });
        })
    }

    /// A proxy for any protocol, which counts bytes and breaks a connection where [`Self::cut_after_bytes`] says.
    pub fn counting(server: u16) -> Self {
        Self::serving(server, |client, server, plan| {
            thread::scope(|scope| {
                scope.spawn(|| relay_counted(client, server, plan));
                relay_counted(server, client, plan);
            });
        })
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Lets so many more bytes through, of both directions together, and then closes one connection.
    pub fn cut_after_bytes(&self, bytes: u64) {
        let mut plan = self.plan.lock().unwrap();
        (plan.bytes_left, plan.has_cut) = (Some(bytes), false);
    }

    /// How many bytes it has passed on since the last call.
    pub fn take_bytes(&self) -> u64 {
        std::mem::take(&mut self.plan.lock().unwrap().bytes_passed)
    }

    fn serving(server: u16, serve: impl Fn(&TcpStream, &TcpStream, &Mutex<Plan>) + Copy + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), plan: Arc::default() };
        proxy.redirect(server);
        let plan = Arc::clone(&proxy.plan);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = plan.lock().unwrap().server;
                if let Ok(server) = TcpStream::connect(("127.0.0.1", server)) {
                    let plan = Arc::clone(&plan);
                    let _ = [&client, &server].map(|stream| stream.set_nodelay(true));
                    thread::spawn(move || serve(&client, &server, &plan));
                }
            }
        });
        proxy
    }

    /// The superuser's URL through the proxy.
    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres?sslmode=disable", self.port)
    }

    /// Passes connections on to another port. Those to the old one break at their next message.
    pub fn redirect(&self, server: u16) {
        self.plan.lock().unwrap().server = server;
    }

    /// Lets `passing` commits of chunks through, and breaks the connection of the next.
    pub fn arm(&self, cut: Cut, passing: usize) {
        let mut plan = self.plan.lock().unwrap();
        (plan.armed, plan.has_cut) = (Some((cut, passing)), false);
    }

    /// How often a client has spoken first or after an answer, since this was last asked.
    pub fn take_round_trips(&self) -> usize {
        std::mem::take(&mut self.plan.lock().unwrap().round_trips)
    }

    /// Disarms it, and says whether it has broken a connection since it was armed.
    pub fn has_cut(&self) -> bool {
        let mut plan = self.plan.lock().unwrap();
        (plan.armed, plan.bytes_left) = (None, None);
        std::mem::take(&mut plan.has_cut)
    }
}

impl Plan {
    /// How many of these bytes may pass.
    fn admit(&mut self, length: usize) -> usize {
        let admitted = self.bytes_left.map_or(length, |left| length.min(left as usize));
        self.bytes_left = self.bytes_left.and_then(|left| left.checked_sub(length as u64));
        self.bytes_passed += admitted as u64;
        self.has_cut |= admitted < length;
        admitted
    }

    fn cut_for(&mut self, message: &[u8]) -> Option<Cut> {
        let (cut, passing) = self.armed.as_mut().filter(|_| message.ends_with(b";commit\0"))?;
        let cut = *cut;
        if let Some(fewer) = passing.checked_sub(1) {
            *passing = fewer;
            return None;
        }
        (self.armed, self.has_cut) = (None, true);
        Some(cut)
    }
}

fn relay(mut client: &TcpStream, mut server: &TcpStream, plan: &Mutex<Plan>) {
    let (drops_answer, mut is_silent) = (AtomicBool::new(false), false);
    let has_answered = &AtomicBool::new(true);
    let close = move || [client, server].map(|stream| stream.shutdown(Shutdown::Both));
    thread::scope(|scope| {
        let drops_answer = &drops_answer;
        scope.spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = server.read(&mut buffer) {
                has_answered.store(true, Ordering::SeqCst);
                if drops_answer.load(Ordering::SeqCst) || client.write_all(&buffer[..length]).is_err() {
                    break;
                }
            }
            close()
        });
        let mut buffer = [0; 1 << 16];
        let port = server.peer_addr().map_or(0, |address| address.port());
        while let Ok(length @ 1..) = client.read(&mut buffer)
            && plan.lock().unwrap().server == port
        {
            plan.lock().unwrap().round_trips += usize::from(has_answered.swap(false, Ordering::SeqCst));
            let cut = plan.lock().unwrap().cut_for(&buffer[..length]);
            is_silent |= cut == Some(Cut::Silently);
            drops_answer.fetch_or(cut == Some(Cut::AfterCommit), Ordering::SeqCst);
            if cut == Some(Cut::BeforeCommit) || (!is_silent && server.write_all(&buffer[..length]).is_err()) {
                break;
            }
        }
        if !is_silent {
            let _ = close();
        }
    });
}

fn relay_counted(mut from: &TcpStream, mut to: &TcpStream, plan: &Mutex<Plan>) {
    let mut buffer = [0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let admitted = plan.lock().unwrap().admit(length);
        if to.write_all(&buffer[..admitted]).is_err() || admitted < length {
            break;
        }
    }
    let _ = [from, to].map(|stream| stream.shutdown(Shutdown::Both));
}

fn relay_late(mut from: &TcpStream, mut to: &TcpStream, delay: Duration) {
    let (sender, in_flight) = std::sync::mpsc::sync_channel::<(Instant, Vec<u8>)>(1_000);
    thread::scope(|scope| {
        scope.spawn(move || {
            let _ = in_flight.iter().try_for_each(|(due, bytes)| {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&bytes)
            });
            to.shutdown(Shutdown::Write)
        });
        let (sender, mut buffer) = (sender, [0; 1 << 14]);
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && sender.send((Instant::now() + delay, buffer[..length].to_vec())).is_ok()
        {}
    });
}
