"""A stand-in for a UDP node port."""

import select
import socket
import threading

Address = tuple[str, int]


class NodePort:
    """Forwards datagrams between clients and one pod, until it is closed."""

    def __init__(self, address: Address, target: Address) -> None:
        self.target = target
        self.forwarded = 0
        self.closed = threading.Event()
        self.listener = socket.socket(type=socket.SOCK_DGRAM)
        self.listener.bind(address)
        self.thread = threading.Thread(target=self.forward)
        self.thread.start()

    def forward(self) -> None:
        upstreams: dict[Address, socket.socket] = {}
        clients: dict[socket.socket, Address] = {}
        while not self.closed.is_set():
            for readable in select.select([self.listener, *clients], [], [], 0.2)[0]:
                datagram, sender = readable.recvfrom(65536)
                if readable is not self.listener:
                    self.listener.sendto(datagram, clients[readable])
                    continue
                if sender not in upstreams:
                    upstreams[sender] = socket.socket(type=socket.SOCK_DGRAM)
                    upstreams[sender].bind((self.listener.getsockname()[0], 0))
                    clients[upstreams[sender]] = sender
                upstreams[sender].sendto(datagram, self.target)
                self.forwarded += 1
        for opened in (self.listener, *clients):
            opened.close()

    def close(self) -> None:
        self.closed.set()
        self.thread.join()
