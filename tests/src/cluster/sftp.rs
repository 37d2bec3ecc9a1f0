//! OpenSSH's server, as pods reach it. It stays on loopback: a pod relays to it through a socket in the shared folder.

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
use crate::SftpServer;

const PORT: u16 = 2222;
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
    far.connect('/data/sftp.socket')
    for ends in (near, far), (far, near):
        threading.Thread(target=copy, args=ends, daemon=True).start()";

/// A server for the pods of one namespace.
pub struct RelayedSftp {
    /// The server.
    pub server: SftpServer,
    address: Value,
    /// The connections that are open, or `None` while it is cut off.
    connections: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl RelayedSftp {
    /// Starts it, and gives the namespace its Secret.
    pub fn start(space: &Space) -> Self {
        let (server, connections) = (SftpServer::openssh(), Arc::new(Mutex::new(Some(Vec::new()))));
        relay(&space.folder().join("sftp.socket"), server.port, Arc::clone(&connections));
        let folder = format!("--from-file={}/{}", server.secrets(), SftpServer::SECRET);
        space.kubectl(&["create", "secret", "generic", SftpServer::SECRET, &folder]).exits(0);
        let container = json!({
            "name": "relay", "image": python_image(), "command": ["python3", "-c", RELAY, PORT.to_string()],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
            "readinessProbe": {"tcpSocket": {"port": PORT}, "periodSeconds": 1, "timeoutSeconds": 30},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        space.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "sftp"}, "spec": {
            "containers": [container], "terminationGracePeriodSeconds": 0,
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
            "securityContext": {"runAsUser": 65532, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        }}));
        let is_ready = |status: &Value| matches(status, &json!({"conditions": [{"type": "Ready", "status": "True"}]}));
        let address = eventually("the relay", || space.get("pods", "sftp")["status"].take(), is_ready)["podIP"].take();
        Self { server, address, connections }
    }

    /// An entry for `spec.connections`.
    pub fn connection(&self, name: &str) -> Value {
        let mut connection = self.server.connection_through(name, PORT);
        connection["sftp"]["host"] = self.address.clone();
        connection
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
            let Ok(far) = TcpStream::connect(("127.0.0.1", port)) else { return };
            open.push(far.try_clone().unwrap());
            let (requests, onward) = (near.try_clone().unwrap(), far.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut &requests, &mut &onward), onward.shutdown(Shutdown::Both)));
            thread::spawn(move || (io::copy(&mut &far, &mut &near), near.shutdown(Shutdown::Both)));
        }
    });
}
