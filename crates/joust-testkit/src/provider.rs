//! The server: one thread accepts, and one more serves each connection.

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::{Call, Reply, Step};

/// Answers every request with what its script returns. It stops when dropped.
pub struct Provider {
    address: SocketAddr,
    shared: Arc<ProviderState>,
    acceptor: Option<JoinHandle<()>>,
}

struct ProviderState {
    script: Box<dyn Fn(&Call) -> Reply + Send + Sync>,
    state: Mutex<State>,
    stopping: Condvar,
}

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    connections: Vec<Weak<TcpStream>>,
    stopped: bool,
}

impl Provider {
    pub fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port is free");
        let address = listener.local_addr().expect("a bound socket has an address");
        let shared = Arc::new(ProviderState {
            script: Box::new(script),
            state: Mutex::default(),
            stopping: Condvar::new(),
        });
        let acceptor = thread::spawn({
            let shared = shared.clone();
            move || shared.accept(&listener)
        });
        Self { address, shared, acceptor: Some(acceptor) }
    }

    /// The base URL, ending in `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Every request so far, answered or not.
    pub fn calls(&self) -> Vec<Call> {
        self.shared.state().calls.clone()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let mut state = self.shared.state();
        state.stopped = true;
        for connection in state.connections.iter().filter_map(Weak::upgrade) {
            let _ = connection.shutdown(Shutdown::Both);
        }
        drop(state);
        self.shared.stopping.notify_all();
        // Only a connection wakes a thread that waits in `accept`.
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect(self.address), self.acceptor.take()) {
            let _ = acceptor.join();
        }
    }
}

impl ProviderState {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no script runs under the lock")
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for connection in listener.incoming().flatten().map(Arc::new) {
            let mut state = self.state();
            if state.stopped {
                return;
            }
            state.connections.push(Arc::downgrade(&connection));
            let shared = self.clone();
            thread::spawn(move || shared.serve(&connection));
        }
    }

    fn serve(&self, connection: &TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let mut reader = BufReader::new(connection);
        while let Some(mut call) = Call::read(&mut reader) {
            let mut state = self.state();
            call.index = state.calls.len();
            state.calls.push(call.clone());
            drop(state);
            self.answer(&call, connection)?;
        }
        Ok(())
    }

    fn answer(&self, call: &Call, mut connection: &TcpStream) -> io::Result<()> {
        let reply = (self.script)(call);
        let (content_type, steps) = reply.render(call);
        let mut head = format!("HTTP/1.1 {} Scripted\r\n", reply.status);
        for (name, value) in &reply.headers {
            head += &format!("{name}: {value}\r\n");
        }
        head += &format!("content-type: {content_type}\r\ntransfer-encoding: chunked\r\n\r\n");
        self.pause(reply.delay);
        connection.write_all(head.as_bytes())?;
        for step in steps {
            match step {
                // An empty chunk would end the body.
                Step::Send(text) if text.is_empty() => {}
                Step::Send(text) => {
                    connection.write_all(format!("{:x}\r\n{text}\r\n", text.len()).as_bytes())?;
                }
                Step::Pause(time) => self.pause(time),
                Step::Cut => return Err(io::ErrorKind::ConnectionAborted.into()),
            }
        }
        connection.write_all(b"0\r\n\r\n")
    }

    fn pause(&self, time: Duration) {
        drop(self.stopping.wait_timeout_while(self.state(), time, |state| !state.stopped));
    }
}
