//! The UDP socket, which reads many packets in one system call, and sends one client's packets in one.
//!
//! Packets for different clients are not batched. `sendmmsg` saved only 5% of a send when measured, and cannot give each
//! packet its own source address through a safe interface.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::SocketAddr;
use std::time::Duration;

use bytes::BytesMut;
use mio::net::UdpSocket;
use quinn_proto::Transmit;
use quinn_udp::{BATCH_SIZE, RecvMeta, UdpSocketState};
use socket2::SockRef;
use throng_wire::MAX_SNAPSHOTS_PER_SEND;

/// Room for an answer from every client of a full gateway. The system may grant less.
const KERNEL_BUFFER_BYTES: usize = 8 << 20;
/// Larger than any packet that a client is allowed to send.
const MAX_PACKET_BYTES: usize = 1500;
/// While the network interface is behind, a send waits for it this many times and this long, and is then dropped.
const SEND_TRIES: usize = 20;
const SEND_RETRY: Duration = Duration::from_micros(250);

pub struct Socket {
    pub udp: UdpSocket,
    /// `None` where the system refuses quinn's socket options, as Wine and Proton do. Packets then go one at a time, and
    /// the system chooses their source address.
    state: Option<UdpSocketState>,
}

impl Socket {
    pub fn bind(address: SocketAddr) -> io::Result<Socket> {
        let udp = UdpSocket::bind(address)?;
        let state = UdpSocketState::new((&udp).into())
            .inspect_err(
                |error| tracing::info!(%error, "the system refuses a UDP option, so packets are not batched"),
            )
            .ok();
        // Some systems refuse a size that is over their limit, and the default size still works.
        SockRef::from(&udp).set_recv_buffer_size(KERNEL_BUFFER_BYTES).ok();
        SockRef::from(&udp).set_send_buffer_size(KERNEL_BUFFER_BYTES).ok();
        Ok(Socket { udp, state })
    }

    /// How many packets one [`Self::send`] can take. The system's own limit would allow more than the 64 KiB of one UDP send.
    pub fn max_segments(&self) -> usize {
        self.state.as_ref().map_or(1, UdpSocketState::max_gso_segments).min(MAX_SNAPSHOTS_PER_SEND)
    }

    /// A buffer for [`Self::receive`].
    pub fn receive_buffer(&self) -> Vec<u8> {
        vec![0; BATCH_SIZE * MAX_PACKET_BYTES * self.state.as_ref().map_or(1, UdpSocketState::gro_segments)]
    }

    /// Passes one batch of waiting packets to `handle`. Returns false if none was waiting.
    pub fn receive(&self, buffer: &mut [u8], mut handle: impl FnMut(&RecvMeta, BytesMut)) -> bool {
        let mut chunks = buffer.chunks_mut(buffer.len() / BATCH_SIZE).map(IoSliceMut::new);
        let mut slices: [_; BATCH_SIZE] =
            std::array::from_fn(|_| chunks.next().expect("there are as many chunks"));
        let mut metas = [RecvMeta::default(); BATCH_SIZE];
        let received = match &self.state {
            Some(state) => self.udp.try_io(|| state.recv((&self.udp).into(), &mut slices, &mut metas)),
            None => self.udp.recv_from(&mut slices[0]).map(|(len, addr)| {
                metas[0] = RecvMeta { addr, len, stride: len, ecn: None, dst_ip: None };
                1
            }),
        };
        match received {
            Ok(count) => {
                for (meta, slice) in metas.iter().zip(&slices).take(count) {
                    slice[..meta.len]
                        .chunks(meta.stride.max(1))
                        .for_each(|packet| handle(meta, packet.into()));
                }
                true
            }
            // Any other error reports the fate of an earlier packet, and more packets may be waiting.
            Err(error) => error.kind() != ErrorKind::WouldBlock,
        }
    }

    /// Packets are not marked for congestion notification, because its counts would lengthen every acknowledgement.
    pub fn send(&self, transmit: &Transmit, buffer: &[u8]) {
        let &Transmit { destination, size, segment_size, src_ip, .. } = transmit;
        let transmit =
            quinn_udp::Transmit { destination, ecn: None, contents: &buffer[..size], segment_size, src_ip };
        for _ in 0..SEND_TRIES {
            let sent = match &self.state {
                Some(state) => state.send((&self.udp).into(), &transmit),
                None => SockRef::from(&self.udp).send_to(transmit.contents, &destination.into()).map(drop),
            };
            if !sent.is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                return;
            }
            std::thread::sleep(SEND_RETRY);
        }
    }
}
