//! Reserves a port for a service that starts later.

use std::fmt;
use std::net::SocketAddr;

use tokio::net::TcpSocket;

/// A loopback address that is known before its service starts, and refuses connections until then.
pub struct Port {
    address: SocketAddr,
    /// Linux does not assign a bound port to other sockets, yet lets a service that asks for it by number listen
    /// there.
    _reservation: Option<TcpSocket>,
}

impl Port {
    pub fn reserve() -> Port {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Port {
            address: socket.local_addr().unwrap(),
            _reservation: cfg!(target_os = "linux").then_some(socket),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(formatter)
    }
}
