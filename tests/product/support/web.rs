//! A web server on loopback that keeps the bodies it is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub struct WebServer {
    pub port: u16,
    bodies: Arc<Mutex<Vec<String>>>,
    is_away: Arc<AtomicBool>,
}

impl WebServer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            bodies: Arc::default(),
            is_away: Arc::default(),
        };
        let (bodies, is_away) = (server.bodies.clone(), server.is_away.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().filter(|_| !is_away.load(Ordering::SeqCst))
            {
                let _ = answer(&stream, &bodies);
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// While away it hangs up on everyone. It keeps its port, so that no other test can get it.
    pub fn set_away(&self, is_away: bool) {
        self.is_away.store(is_away, Ordering::SeqCst);
    }

    pub fn bodies(&self) -> Vec<String> {
        self.bodies.lock().unwrap().clone()
    }
}

fn answer(mut stream: &TcpStream, bodies: &Mutex<Vec<String>>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let headers: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length =
        headers.iter().find_map(|header| header.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    bodies.lock().unwrap().push(body);
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
}
