"""deploy/machines/docker-compose.yml, three times over, with a loopback address for each machine."""

import random
import secrets
from collections.abc import Mapping
from pathlib import Path

import encryption
import exposure
from play import BOTS, SLOW_WORLD_NPCS, WORLDS, stop_bots, wait_for_bots, wait_for_kills, wait_until_even
from stack import Stack
from support import DEPLOY, Check, eventually, run

ROLES = ["nats,node,coordinator", "nats,node,gateway,referee", "nats,node,coordinator"]


class ThreeMachines:
    def __init__(self, project: str, images: Mapping[str, str], throng: Path, certificates: Path) -> None:
        # The ports are fixed, so the addresses are what keeps two runs apart.
        network = f"127.{random.randrange(1, 255)}.{random.randrange(256)}"
        addresses = [f"{network}.{number}" for number in (1, 2, 3)]
        run(throng, "certs", certificates, *addresses[:2])
        # As for a machine that is added later.
        run(throng, "certs", certificates, addresses[2])
        self.addresses, self.certificates = addresses, certificates
        shared = {
            **images,
            **{f"NATS_IP_{number}": address for number, address in enumerate(addresses, 1)},
            "COORDINATOR_IP_1": addresses[0],
            "COORDINATOR_IP_2": addresses[2],
            "THRONG_SECRET": secrets.token_hex(32),
            # With a digit first, which NATS misreads unless it is quoted.
            "NATS_TOKEN": f"1{secrets.token_hex(32)}",
            "THRONG_WORLD": str(WORLDS / "slow-respawn"),
        }
        self.names = [f"machine-{number}" for number in (1, 2, 3)]
        self.stacks = [
            Stack(
                f"{project}-{name}",
                DEPLOY / "machines/docker-compose.yml",
                {
                    **shared,
                    "COMPOSE_PROFILES": roles,
                    "PRIVATE_IP": address,
                    "TLS_DIR": str(certificates / address),
                    "CLIENT_ADDRESS": f"{address}:7401",
                    "THRONG_ADVERTISE": f"{address}:7401",
                    "THRONG_NAME": name,
                },
            )
            for name, address, roles in zip(self.names, addresses, ROLES, strict=True)
        ]
        self.with_coordinator, self.with_gateway, self.spare = self.stacks

    def checks(self) -> list[Check]:
        return [
            ("three machines form one cluster on a three-server NATS", self.start),
            ("gRPC, NATS clients and NATS routes are encrypted", self.check_encryption),
            ("every NATS server syncs what it acknowledges", self.check_sync),
            ("the players' port has no metrics and no admin calls", self.check_listeners),
            (
                "the referee holds only its key",
                lambda: exposure.check_key_holders(self.with_gateway, ["referee"]),
            ),
            ("play goes on when a machine dies", self.lose_machine),
            ("the machine comes back and takes its share", self.regain_machine),
            ("no bot was disconnected", lambda: stop_bots(self.with_gateway)),
        ]

    def even_out(self, names: list[str]) -> str:
        # The audit cannot read while NATS elects a leader.
        share = eventually(lambda: wait_until_even(self.with_coordinator, SLOW_WORLD_NPCS, names))
        wait_for_kills(self.with_coordinator, 5)
        return f"largest share {share:.2f}"

    def start(self) -> str:
        for stack in self.stacks:
            stack.compose("up", "-d")
        for stack in self.stacks:
            eventually(stack.expect_healthy)
        variables = {
            **self.with_gateway.environment,
            "THRONG_TICKET_KEY": exposure.read_key(self.with_gateway, "ticket"),
        }
        options = ["--detach", "--network=host", "--env=THRONG_TICKET_KEY"]
        labels = [f"--{self.with_gateway.filter}", "--label=com.docker.compose.service=bots"]
        bots = ["bots", "--json", f"--count={BOTS}", f"--join=http://{variables['PRIVATE_IP']}:7408"]
        run("docker", "run", *options, *labels, variables["THRONG_IMAGE"], *bots, environment=variables)
        wait_for_bots(self.with_gateway)
        return self.even_out(self.names)

    def check_encryption(self) -> None:
        own = self.certificates / self.addresses[0]
        for address, roles in zip(self.addresses, ROLES, strict=True):
            encryption.check_nats(address, 4222, own)
            encryption.check_nats(address, 6222, own)
            encryption.check_grpc(address, 7402 if "gateway" in roles else 7410, own)

    def check_sync(self) -> None:
        for stack, address in zip(self.stacks, self.addresses, strict=True):
            exposure.check_sync(stack, address)

    def check_listeners(self) -> None:
        host = f"http://{self.addresses[1]}"
        exposure.check_listeners(self.with_gateway, f"{host}:7408", f"{host}:7400")

    def lose_machine(self) -> str:
        run("docker", "kill", *(self.spare.container(service).id for service in ROLES[2].split(",")))
        return self.even_out(self.names[:2])

    def regain_machine(self) -> str:
        self.spare.up()
        return self.even_out(self.names)
