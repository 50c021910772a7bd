//! The network's thread: reads the socket, takes the core's commands, and has workers serve the connections that are due.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use mio::{Events, Poll};
use quinn_proto::{ConnectionHandle, DatagramEvent, Endpoint};
use throng_cluster::WorldClock;
use throng_spatial::TickRate;
use throng_wire::{CloseCode, IDLE_TIMEOUT};

use super::connection::QuicConnection;
use super::handshakes::Handshakes;
use super::outbox::{AddressedCommand, Outbox};
use super::socket::Socket;
use crate::Workers;
use crate::shell::connections::Acceptor;

/// After reading packets, the thread leaves the socket alone for a part of a tick, because waking costs as much as ten packets.
const READS_PER_TICK: u64 = 6;
const LONGEST_READ_GAP: Duration = Duration::from_millis(17);
/// The most that this gap times the number of connections may be, so that a small kernel buffer holds what arrives meanwhile.
const READ_GAP_BUDGET: Duration = Duration::from_secs(8);
/// With fewer connections than this, every packet is read at once.
const FEW_CONNECTIONS: usize = 32;
/// The most batches of packets that are read between two rounds of sending.
const BATCHES_PER_ROUND: usize = 32;
/// The most connections that each thread serves between two reads. Clients answer while a send is still under way, and
/// their packets would overflow a small kernel buffer.
const CONNECTIONS_PER_ROUND: usize = 256;
/// How long a stopping gateway waits for its clients to receive the reason.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

/// The connections, by handle, and the order in which they are to be served.
#[derive(Default)]
struct ConnectionTable {
    connections: Vec<Option<Box<QuicConnection>>>,
    /// For each connection, when it is next due. `None` if it is in `queue`, or if there is no connection.
    due_at: Vec<Option<Instant>>,
    queue: VecDeque<usize>,
}

impl ConnectionTable {
    fn insert(&mut self, connection: QuicConnection) {
        let index = connection.handle.0;
        self.connections.resize_with(self.connections.len().max(index + 1), || None);
        self.due_at.resize(self.connections.len(), None);
        self.connections[index] = Some(Box::new(connection));
        self.queue.push_back(index);
    }

    /// Puts a connection in the queue, unless it is there already.
    fn enqueue(&mut self, ConnectionHandle(index): ConnectionHandle) -> Option<&mut QuicConnection> {
        self.queue.extend(self.due_at.get_mut(index)?.take().map(|_| index));
        self.connections[index].as_deref_mut()
    }

    /// Queues every connection that is due, and returns when the next will be.
    fn enqueue_due(&mut self, now: Instant) -> Instant {
        for (index, due_at) in self.due_at.iter_mut().enumerate() {
            self.queue.extend(due_at.take_if(|due_at| *due_at <= now).map(|_| index));
        }
        self.due_at.iter().flatten().copied().fold(now + IDLE_TIMEOUT, Instant::min)
    }
}

pub struct EventLoop {
    poll: Poll,
    socket: Socket,
    endpoint: Endpoint,
    handshakes: Handshakes,
    table: ConnectionTable,
    /// No connection is due before this time.
    scan_at: Instant,
    outbox: Arc<Outbox>,
    acceptor: Acceptor,
    workers: Workers,
    clock: WorldClock,
    read_gap: Duration,
    receive_buffer: Vec<u8>,
    /// One for each worker.
    send_buffers: Vec<Vec<u8>>,
    commands: Vec<AddressedCommand>,
}

impl EventLoop {
    pub fn new(
        (poll, socket, endpoint): (Poll, Socket, Endpoint),
        outbox: Arc<Outbox>,
        acceptor: Acceptor,
        workers: Workers,
        clock: WorldClock,
        rate: TickRate,
    ) -> EventLoop {
        EventLoop {
            receive_buffer: socket.receive_buffer(),
            handshakes: Handshakes::new(acceptor.pending_logins.clone()),
            poll,
            socket,
            endpoint,
            table: ConnectionTable::default(),
            scan_at: Instant::now(),
            outbox,
            acceptor,
            workers,
            clock,
            read_gap: Duration::from_micros(rate.period_us() / READS_PER_TICK).min(LONGEST_READ_GAP),
            send_buffers: Vec::new(),
            commands: Vec::new(),
        }
    }

    /// Runs until the outbox is stopped, and then closes every connection.
    pub fn run(mut self) {
        let mut events = Events::with_capacity(2);
        while !self.outbox.is_stopping() {
            self.run_round(&mut events, None);
        }
        let now = Instant::now();
        self.execute_commands(now);
        self.endpoint.set_server_config(None);
        self.handshakes.ignore_all(&mut self.endpoint);
        for index in 0..self.table.connections.len() {
            if let Some(connection) = self.table.enqueue(ConnectionHandle(index)) {
                connection.close(now, CloseCode::Stopping, "the gateway is stopping");
            }
        }
        while self.endpoint.open_connections() > 0 && now.elapsed() < CLOSE_TIMEOUT {
            self.run_round(&mut events, Some(now + CLOSE_TIMEOUT));
        }
    }

    /// Does one round of work, and then waits for more until `wait_until` at the latest.
    fn run_round(&mut self, events: &mut Events, wait_until: Option<Instant>) {
        let now = Instant::now();
        let batches = (0..BATCHES_PER_ROUND).take_while(|_| self.receive_batch(now)).count();
        self.execute_commands(now);
        let is_overloaded = self.outbox.refuses_logins.load(Ordering::Relaxed);
        if let Some(connection) = self.handshakes.poll(now, &mut self.endpoint, &self.socket, is_overloaded) {
            self.table.insert(connection);
        }
        if now >= self.scan_at {
            self.scan_at = self.table.enqueue_due(now);
        }
        self.serve_queued();
        self.outbox.add_busy(now.elapsed());
        let connections = self.endpoint.open_connections();
        if batches == BATCHES_PER_ROUND
            || !self.table.queue.is_empty()
            || wait_until.is_some() && connections == 0
        {
            return;
        }
        if batches > 0 && connections >= FEW_CONNECTIONS && self.handshakes.due_at().is_none() {
            self.outbox.wait_for_commands(self.read_gap.min(READ_GAP_BUDGET / connections as u32));
        }
        let wake_at = self.handshakes.due_at().into_iter().chain(wait_until).fold(self.scan_at, Instant::min);
        // The only likely error is an interruption by a signal.
        self.poll.poll(events, Some(wake_at.saturating_duration_since(Instant::now()))).ok();
    }

    fn receive_batch(&mut self, now: Instant) -> bool {
        self.socket.receive(&mut self.receive_buffer, |meta, packet| {
            let mut response = Vec::new();
            match self.endpoint.handle(now, meta.addr, meta.dst_ip, None, packet, &mut response) {
                Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                    if let Some(connection) = self.table.enqueue(handle) {
                        connection.received.push(event);
                    }
                }
                Some(DatagramEvent::NewConnection(incoming)) => {
                    self.handshakes.handle_incoming(now, &mut self.endpoint, &self.socket, incoming);
                }
                Some(DatagramEvent::Response(transmit)) => self.socket.send(&transmit, &response),
                None => {}
            }
        })
    }

    fn execute_commands(&mut self, now: Instant) {
        self.outbox.take_into(&mut self.commands);
        for (handle, id, command) in self.commands.drain(..) {
            if let Some(connection) = self.table.enqueue(handle) {
                connection.execute(now, id, command, &self.acceptor);
            }
        }
    }

    fn serve_queued(&mut self) {
        let ConnectionTable { connections, due_at, queue } = &mut self.table;
        let indexes = queue.drain(..queue.len().min(CONNECTIONS_PER_ROUND * self.workers.threads()));
        let mut served: Vec<_> = indexes.filter_map(|index| connections[index].take()).collect();
        self.workers.run(
            &mut served,
            &mut self.send_buffers,
            |it| it.cost_us(),
            |share, buffer| {
                share
                    .iter_mut()
                    .for_each(|connection| connection.exchange_packets(Instant::now(), &self.socket, buffer));
            },
        );
        let now = Instant::now();
        for mut connection in served {
            connection.forward_input(now, &self.acceptor, &self.outbox, &self.clock, &self.socket);
            while let Some(event) = connection.quic.poll_endpoint_events() {
                if let Some(reply) = self.endpoint.handle_event(connection.handle, event) {
                    connection.quic.handle_event(reply);
                }
            }
            if !connection.quic.is_drained() {
                let index = connection.handle.0;
                self.scan_at = self.scan_at.min(connection.due_at());
                (due_at[index], connections[index]) = (Some(connection.due_at()), Some(connection));
            }
        }
    }
}
