//! Lets pods reach a server that stays on loopback: a pod relays to it through a socket in the shared folder.

use std::{
    fs, io,
    net::{Shutdown, TcpStream},
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::Path,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

use super::{Space, eventually, matches, python_image};

const RELAY: &str = "
import socket, sys, threading
def copy(source, target):
    try:
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
    except OSError:
        target.close()
listener = socket.create_server(('', int(sys.argv[1])))
while True:
    near, far = listener.accept()[0], socket.socket(socket.AF_UNIX)
    far.connect('/data/' + sys.argv[2])
    for ends in (near, far), (far, near):
        threading.Thread(target=copy, args=ends, daemon=True).start()";

/// A way from the pods of one namespace to a port on loopback.
pub struct Relay {
    /// The address at which pods reach it.
    pub address: String,
    /// The connections that are open, or `None` while it is cut off.
    connections: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Relay {
    /// The port at which pods reach it.
    pub const PORT: u16 = 2222;

    /// Starts a pod with this name.
    pub fn start(space: &Space, name: &str, port: u16) -> Self {
        let (socket, connections) = (format!("{name}.socket"), Arc::new(Mutex::new(Some(Vec::new()))));
        relay(&space.folder().join(&socket), port, Arc::clone(&connections));
        let container = json!({
            "name": "relay", "image": python_image(), "command": ["python3", "-c", RELAY, Self::PORT.to_string(), socket],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
            "readinessProbe": {"tcpSocket": {"port": Self::PORT}, "periodSeconds": 1, "timeoutSeconds": 30},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        space.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {
            "containers": [container], "terminationGracePeriodSeconds": 0,
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
            "securityContext": {"runAsUser": 65532, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        }}));
        let is_ready = |status: &Value| matches(status, &json!({"conditions": [{"type": "Ready", "status": "True"}]}));
        let address = eventually("the relay", || space.get("pods", name)["status"].take(), is_ready)["podIP"].take();
        let address = address.as_str().unwrap().to_owned();
        Self { address, connections }
    }

    /// Ends all connections, and takes new ones only if it is to be reachable.
    pub fn set_reachable(&self, is_reachable: bool) {
        let open = std::mem::replace(&mut *self.connections.lock().unwrap(), is_reachable.then(Vec::new));
        open.iter().flatten().for_each(|connection| _ = connection.shutdown(Shutdown::Both));
    }
}

fn relay(socket: &Path, port: u16, connections: Arc<Mutex<Option<Vec<TcpStream>>>>) {
    let listener = UnixListener::bind(socket).unwrap();
    fs::set_permissions(socket, fs::Permissions::from_mode(0o666)).unwrap();
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let mut connections = connections.lock().unwrap();
            let Some(open) = connections.as_mut() else { continue };
            // The server may be restarting.
            let Ok(far) = TcpStream::connect(("127.0.0.1", port)) else { continue };
            open.push(far.try_clone().unwrap());
            let (requests, onward) = (near.try_clone().unwrap(), far.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut &requests, &mut &onward), onward.shutdown(Shutdown::Both)));
            thread::spawn(move || (io::copy(&mut &far, &mut &near), near.shutdown(Shutdown::Both)));
        }
    });
}
