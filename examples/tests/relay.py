"""A TCP relay between a game server and a gateway, which reads the messages and can lose any of them."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator
from typing import BinaryIO

PREFACE_BYTES = 24
FRAME_HEADER_BYTES = 9
MESSAGE_HEADER_BYTES = 5
DATA_FRAME = 0
# HTTP/2 numbers a connection's first call 1, and a game server's first is Play.
PLAY_STREAM = 1

# Says whether a message may pass.
Filter = Callable[[bytes], bool]


class Relay:
    """A response that may not pass is lost, and the connection with it. A request that may not pass is lost
    with all that the game server sends after it, but the connection stays open."""

    def __init__(self, gateway: str, pass_request: Filter, pass_response: Filter) -> None:
        host, port = gateway.rsplit(":", 1)
        self.gateway, self.filters = (host, int(port)), (pass_request, pass_response)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.links: list[Link] = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            game, _ = self.listener.accept()
            self.links.append(Link(game, socket.create_connection(self.gateway), *self.filters))

    def cut(self) -> None:
        for link in self.links[:]:
            link.cut()


class Link:
    def __init__(
        self, game: socket.socket, gateway: socket.socket, pass_request: Filter, pass_response: Filter
    ) -> None:
        self.game, self.gateway = game, gateway
        self.pass_request, self.pass_response = pass_request, pass_response
        for end in game, gateway:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for carry in self.carry_requests, self.carry_responses:
            threading.Thread(target=self.run, args=[carry], daemon=True).start()

    def run(self, carry: Callable[[], None]) -> None:
        with contextlib.suppress(OSError):
            carry()
        self.cut()

    def cut(self) -> None:
        for end in self.game, self.gateway:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def carry_requests(self) -> None:
        source = self.game.makefile("rb")
        self.gateway.sendall(source.read(PREFACE_BYTES))
        carry_frames(source, self.gateway, self.pass_request)
        source.read()

    def carry_responses(self) -> None:
        carry_frames(self.gateway.makefile("rb"), self.game, self.pass_response)


def carry_frames(source: BinaryIO, destination: socket.socket, may_pass: Filter) -> None:
    """Returns at the end of the source, or at the first message that may not pass."""
    unread = bytearray()
    while len(header := source.read(FRAME_HEADER_BYTES)) == FRAME_HEADER_BYTES:
        body = source.read(int.from_bytes(header[:3]))
        if header[3] == DATA_FRAME and int.from_bytes(header[5:]) == PLAY_STREAM:
            unread += body
            if not all(map(may_pass, take_messages(unread))):
                return
        destination.sendall(header + body)


def take_messages(unread: bytearray) -> Iterator[bytes]:
    while len(unread) >= (end := MESSAGE_HEADER_BYTES + int.from_bytes(unread[1:MESSAGE_HEADER_BYTES])):
        yield bytes(unread[MESSAGE_HEADER_BYTES:end])
        del unread[:end]
