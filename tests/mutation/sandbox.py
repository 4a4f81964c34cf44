"""Runs a suite where a mutant can do no harm, and stops at its first failure."""

import os
import re
import select
import subprocess
from contextlib import suppress
from pathlib import Path

MEMORY_BYTES = 2 << 30
SCRATCH_BYTES = 256 << 20
TICK_SECONDS = 0.2
HANG = "(hang)"


def is_busy(root: int) -> bool:
    """Whether a thread of the process or its descendants is running, or waits for a processor."""

    def fields(pattern: str) -> list[tuple[int, list[str]]]:
        found = []
        with suppress(OSError):
            for folder in Path("/proc").glob(pattern):
                with suppress(OSError):
                    stat = (folder / "stat").read_text()
                    found.append((int(folder.name), stat.rpartition(")")[2].split()))
        return found

    parents = {pid: int(stat[1]) for pid, stat in fields("[0-9]*")}
    family = [root]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return any(stat[0] in "RD" for pid in family for _, stat in fields(f"{pid}/task/*"))


def first_failure(
    program: Path, visible: Path, env: dict[str, str], cpu_seconds: int, idle_seconds: float
) -> str | None:
    """Returns the name of the first test that fails, or HANG, or None if all pass.

    Neither limit is on wall time, so a busy machine cannot make a healthy suite fail. A test may
    use `cpu_seconds` of processor time, and may have all its threads asleep for `idle_seconds`.
    """
    command = [
        "prlimit", f"--cpu={cpu_seconds}", f"--data={MEMORY_BYTES}", "--core=0",
        "bwrap", "--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL",
        "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
        "--size", str(SCRATCH_BYTES), "--tmpfs", "/tmp",
        "--ro-bind", str(visible), str(visible), "--chdir", "/tmp", str(program),
    ]  # fmt: skip
    env = {"PATH": os.environ["PATH"], "MALLOC_PERTURB_": "165", **env}
    with subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        try:
            output, idle = b"", 0.0
            while idle < idle_seconds:
                if not select.select([process.stdout], [], [], TICK_SECONDS)[0]:
                    idle += 0 if is_busy(process.pid) else TICK_SECONDS
                    continue
                more = os.read(process.stdout.fileno(), 65536)
                if not more:
                    # Each test has a process of its own, so this is not the mutant's doing.
                    if process.wait():
                        raise subprocess.CalledProcessError(process.returncode, command)
                    return None
                output, idle = output[-1000:] + more, 0.0
                if failed := re.search(rb"^not ok \d+ - [^:]*:(\w+):", output, re.M):
                    return failed[1].decode()
            return HANG
        finally:
            process.kill()
