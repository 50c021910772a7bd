"""A TCP relay between a game server and a gateway, which reads the responses and can cut at any of them."""

import contextlib
import enum
import socket
import threading
from collections.abc import Callable, Iterator

FRAME_HEADER_BYTES = 9
MESSAGE_HEADER_BYTES = 5
DATA_FRAME = 0
# HTTP/2 numbers a connection's first call 1, and the example's first is Play.
PLAY_STREAM = 1


class Verdict(enum.Enum):
    PASS = enum.auto()
    # The response is lost, and the connection with it.
    CUT = enum.auto()
    # The response arrives, but nothing that the game server sends from now on does.
    DEAFEN = enum.auto()


class Relay:
    """`judge` is called with each response before it is passed on."""

    def __init__(self, gateway: str, judge: Callable[[bytes], Verdict]) -> None:
        host, port = gateway.rsplit(":", 1)
        self.gateway, self.judge = (host, int(port)), judge
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.links: list[Link] = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            game, _ = self.listener.accept()
            self.links.append(Link(game, socket.create_connection(self.gateway), self.judge))

    def cut(self) -> None:
        for link in self.links[:]:
            link.cut()


class Link:
    def __init__(
        self, game: socket.socket, gateway: socket.socket, judge: Callable[[bytes], Verdict]
    ) -> None:
        self.game, self.gateway, self.judge = game, gateway, judge
        self.is_deaf = False
        self.unread = bytearray()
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
        while chunk := self.game.recv(65536):
            if not self.is_deaf:
                self.gateway.sendall(chunk)

    def carry_responses(self) -> None:
        frames = self.gateway.makefile("rb")
        while len(header := frames.read(FRAME_HEADER_BYTES)) == FRAME_HEADER_BYTES:
            body = frames.read(int.from_bytes(header[:3]))
            if header[3] == DATA_FRAME and int.from_bytes(header[5:]) == PLAY_STREAM:
                for verdict in map(self.judge, self.messages_ending_in(body)):
                    if verdict is Verdict.CUT:
                        return
                    self.is_deaf |= verdict is Verdict.DEAFEN
            self.game.sendall(header + body)

    def messages_ending_in(self, body: bytes) -> Iterator[bytes]:
        self.unread += body
        while len(self.unread) >= (
            end := MESSAGE_HEADER_BYTES + int.from_bytes(self.unread[1:MESSAGE_HEADER_BYTES])
        ):
            yield bytes(self.unread[MESSAGE_HEADER_BYTES:end])
            del self.unread[:end]
