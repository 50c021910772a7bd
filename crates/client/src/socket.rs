//! The client's UDP socket.

use std::io::{self, IoSliceMut};
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, Runtime, UdpPoller};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;

/// Binds a free port of `ip`.
///
/// quinn's own socket needs options that Wine and Proton refuse. A client needs none of those options, so every
/// Windows build uses a [`PlainSocket`], and the same code runs on Windows as under Wine.
pub(crate) fn bind(ip: IpAddr, runtime: &dyn Runtime) -> io::Result<Arc<dyn AsyncUdpSocket>> {
    let udp = std::net::UdpSocket::bind((ip, 0))?;
    if cfg!(windows) { Ok(Arc::new(PlainSocket::new(udp)?)) } else { runtime.wrap_udp_socket(udp) }
}

/// A socket with no options set, which sends or receives one packet in each system call.
#[derive(Debug)]
struct PlainSocket(UdpSocket);

impl PlainSocket {
    fn new(udp: std::net::UdpSocket) -> io::Result<PlainSocket> {
        udp.set_nonblocking(true)?;
        UdpSocket::from_std(udp).map(PlainSocket)
    }
}

impl AsyncUdpSocket for PlainSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    /// A packet that cannot be sent is dropped. QUIC handles that as any other loss, whereas an error would end the
    /// connection during a short loss of the network.
    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        socket2::SockRef::from(&self.0).send_to(transmit.contents, &transmit.destination.into()).ok();
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        loop {
            let mut buffer = ReadBuf::new(&mut buffers[0]);
            // This fails only when the runtime is stopping, which must end the loop.
            ready!(self.0.poll_recv_ready(context))?;
            // An error concerns one packet. For example, Windows reports a reset after a send to a closed port.
            if let Ok(addr) = ready!(self.0.poll_recv_from(context, &mut buffer)) {
                let len = buffer.filled().len();
                metas[0] = RecvMeta { addr, len, stride: len, ecn: None, dst_ip: None };
                return Poll::Ready(Ok(1));
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// [`PlainSocket::try_send`] never asks its caller to wait.
#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use super::*;

    fn loopback() -> std::net::UdpSocket {
        std::net::UdpSocket::bind("127.0.0.1:0").unwrap()
    }

    fn send(from: &PlainSocket, destination: SocketAddr, contents: &[u8]) {
        from.try_send(&Transmit { destination, ecn: None, contents, segment_size: None, src_ip: None })
            .unwrap();
    }

    #[tokio::test]
    async fn plain_socket_carries_packets_after_a_send_that_failed() {
        let [sender, receiver] = [loopback(), loopback()].map(|udp| PlainSocket::new(udp).unwrap());
        let address = receiver.local_addr().unwrap();
        let longer_than_udp_allows = [0; 70_000];
        send(&sender, address, &longer_than_udp_allows);
        send(&sender, address, b"hello");

        let (mut buffer, mut metas) = ([0; 16], [RecvMeta::default()]);
        let received =
            poll_fn(|context| receiver.poll_recv(context, &mut [IoSliceMut::new(&mut buffer)], &mut metas));
        assert_eq!(received.await.unwrap(), 1);
        assert_eq!(&buffer[..metas[0].len], b"hello");
        assert_eq!(metas[0].addr, sender.local_addr().unwrap());
    }
}
