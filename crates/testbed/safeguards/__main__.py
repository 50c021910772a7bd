"""Takes each safeguard out of the real cores in turn, and fails unless its checker then fails.

One copy of the source is built, in which a variable says which safeguard is off. The source itself has no
such switch. Arguments name the checkers whose safeguards to try. The default is every checker.
"""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from safeguards import SAFEGUARDS, Safeguard

ROOT = Path(__file__).resolve().parents[3]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
COPY = TARGET / "safeguards"
# A checker must fail within SEEDS seeds. With every safeguard on, the first CONTROL_SEEDS seeds must pass.
SEEDS = 2000
CONTROL_SEEDS = 30
CHOSEN = [safeguard for safeguard in SAFEGUARDS if safeguard.checker in sys.argv[1:] or not sys.argv[1:]]
SWITCH = """
fn is_without(safeguard: &str) -> bool {
    static WITHOUT: std::sync::LazyLock<Option<String>> =
        std::sync::LazyLock::new(|| std::env::var("WITHOUT").ok());
    WITHOUT.as_deref() == Some(safeguard)
}
"""


def copy_source() -> None:
    """Keeps the files' times, so that Cargo finds the crates that are not edited already built."""
    shutil.rmtree(COPY, ignore_errors=True)
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (COPY / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, COPY / name)
    for directory in COPY.glob("*/**/"):
        shutil.copystat(ROOT / directory.relative_to(COPY), directory)


def replace_once(file: str, old: str, new: str) -> None:
    text = (COPY / file).read_text()
    if text.count(old) != 1:
        sys.exit(f"{file} has {old!r} {text.count(old)} times, not once: bring safeguards.py up to date")
    (COPY / file).write_text(text.replace(old, new))


def add_switches() -> None:
    for name, _, edits in CHOSEN:
        for file, old, new in edits:
            replace_once(file, old, new.replace("OFF", f'crate::is_without("{name}")').replace("THIS", old))
    for crate in {edit.file.partition("/src/")[0] for safeguard in CHOSEN for edit in safeguard.edits}:
        with (COPY / crate / "src/lib.rs").open("a") as library:
            library.write(SWITCH)
        # A different version number keeps Cargo from using this build in place of the real crate.
        replace_once(f"{crate}/Cargo.toml", "\nversion.workspace = true", '\nversion = "0.0.0-unguarded"')


def build() -> str:
    command = ["cargo", "build", "--offline", "--workspace", "--example", "first_failure"]
    command += ["--target-dir", str(TARGET), "--message-format", "json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(command, cwd=COPY, text=True).splitlines())
    return str(next(message["executable"] for message in messages if message.get("executable")))


def first_failure(program: str, without: str, checker: str, seeds: int) -> str | None:
    environment = {**os.environ, "WITHOUT": without}
    run = subprocess.run(
        [program, checker, str(seeds)], env=environment, capture_output=True, text=True, check=True
    )
    return run.stdout.strip() or None


def main() -> None:
    if unknown := set(sys.argv[1:]) - {safeguard.checker for safeguard in SAFEGUARDS}:
        sys.exit(f"no checker is named {' or '.join(sorted(unknown))}")
    copy_source()
    add_switches()
    program = build()
    if failure := first_failure(program, "", "any", CONTROL_SEEDS):
        sys.exit(f"with every safeguard in, {failure}")

    def is_caught(safeguard: Safeguard) -> bool:
        failure = first_failure(program, safeguard.name, safeguard.checker, SEEDS)
        verdict = failure or f"NOT CAUGHT: {SEEDS} seeds pass {safeguard.checker}"
        print(f'Without "{safeguard.name}"\n    {verdict:.200}', flush=True)
        return failure is not None

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        caught = sum(threads.map(is_caught, CHOSEN))
    print(f"The checkers caught the removal of {caught} of {len(CHOSEN)} safeguards.")
    sys.exit(caught != len(CHOSEN))


main()
