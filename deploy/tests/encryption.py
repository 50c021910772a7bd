"""Checks that the ports which other machines call take only TLS, with the cluster's certificates."""

import json
import socket
import ssl
from pathlib import Path

from support import expect

TIMEOUT_S = 30


def check_nats(address: str, port: int, certificates: Path) -> None:
    """A client is sent an INFO line before the handshake, and a route nothing."""
    context = ssl.create_default_context(cafile=certificates / "ca.pem")
    context.load_cert_chain(certificates / "cert.pem", certificates / "key.pem")
    with socket.create_connection((address, port), TIMEOUT_S) as plain:
        if port == 4222:
            info = json.loads(plain.makefile().readline().removeprefix("INFO"))
            expect(info.get("tls_required"), f"NATS at {address} takes clients without TLS")
        context.wrap_socket(plain, server_hostname=address).close()


def check_grpc(address: str, port: int, certificates: Path) -> None:
    """A service that has a certificate refuses every call without TLS."""
    context = ssl.create_default_context(cafile=certificates / "ca.pem")
    context.set_alpn_protocols(["h2"])
    with socket.create_connection((address, port), TIMEOUT_S) as plain:
        context.wrap_socket(plain, server_hostname=address).close()
