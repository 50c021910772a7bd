"""Running commands and checks, and waiting for conditions."""

import subprocess
import time
import traceback
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"

# A name, and a function that may return a note for the report.
Check = tuple[str, Callable[[], str | None]]

# Only a failing run waits this long. Evening out may rightly take over a minute.
PATIENCE_S = 180.0
COMMAND_TIMEOUT_S = 600.0


class Failure(Exception):
    pass


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def run(
    *command: str | Path,
    environment: Mapping[str, str] | None = None,
    stdin: str = "",
    with_stderr: bool = False,
) -> str:
    """Returns the output of a command, which must succeed."""
    done = subprocess.run(
        command, env=environment, input=stdin, capture_output=True, text=True, timeout=COMMAND_TIMEOUT_S
    )
    everything = done.stdout + done.stderr
    expect(done.returncode == 0, f"`{' '.join(map(str, command))}` exited {done.returncode}:\n{everything}")
    return everything if with_stderr else done.stdout


def fetch(url: str, key: str | None = None) -> str:
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {key}"} if key else {})
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(request, timeout=30) as response:
        return str(response.read().decode())


def http_status(url: str, key: str | None = None) -> int:
    try:
        fetch(url, key)
    except urllib.error.HTTPError as error:
        return error.code
    return 200


def eventually(attempt: Callable[[], T]) -> T:
    """Repeats `attempt` until it stops failing, and raises its last failure if it never does."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return attempt()
        except (Failure, OSError):
            if time.monotonic() > deadline:
                raise
        time.sleep(0.3)


def run_checks(checks: list[Check], print_logs: Callable[[], None]) -> int:
    """Stops at the first failure, since each check builds on the last. Returns the exit status."""
    for passed, (name, check) in enumerate(checks):
        started = time.monotonic()
        try:
            note = check()
        except Exception as error:
            print_logs()
            print(f"FAILED {name}: {error if isinstance(error, Failure) else traceback.format_exc()}")
            skipped = len(checks) - passed - 1
            print(f"{passed} passed, 1 failed" + (f", {skipped} skipped" if skipped else ""))
            return 1
        print(f"ok {time.monotonic() - started:5.1f} s  {name}" + (f" ({note})" if note else ""))
    print(f"{len(checks)} passed, 0 failed")
    return 0
