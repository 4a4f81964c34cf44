"""Keeps a copy of the tree, builds mutants in it, and tries the suites on them."""

import hashlib
import json
import math
import os
import re
import resource
import shlex
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mutants import Mutant
from sandbox import HANG, first_failure

SUITES = re.compile(r"(core|interleave|config)/(?!report/http)")  # that one needs nginx
LIBRARY = "lib/libballast-core.a"
IDLE_SECONDS = 2.0
LINK_SECONDS = 0.05
LIKELIEST = 3  # how many suites run before the optimised code is compared, which costs more

# The suites leave leaks and missing locks to the sanitizers. A mutant whose line or function has
# these words is linked with a checker, if the suite passes with that checker and no mutant.
CHECKERS = [
    (r"free|destroy|release|discard", ["-fsanitize=leak"]),
    (r"(\b|_)lock\w*\(", ["unlock.o", "-Wl,--wrap=pthread_mutex_unlock"]),
]

Line = tuple[str, int]


@dataclass
class Suite:
    name: str
    link: list[str]
    env: dict[str, str]
    cpu_seconds: float = 0


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def copy_tree(root: Path, tree: Path) -> None:
    """Writes only the files that differ, so that the last run's build is still of use."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=root, text=True).splitlines():
        old, new = tree / name, root / name
        if new.is_file() and not (old.exists() and old.read_bytes() == new.read_bytes()):
            old.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(new, old)


class Workshop:
    def __init__(self, tree: Path) -> None:
        self.tree = tree
        self.build = tree / "build"
        self.suites = self.build_suites()
        self.members = [
            word
            for word in self.run("ninja", "-t", "commands", "-s", LIBRARY).split()
            if word.endswith(".o")
        ]
        used = set(self.members).union(*(suite.link for suite in self.suites))
        entries = json.loads((self.build / "compile_commands.json").read_text())
        self.sources = {e["output"]: self.in_tree(e["file"]) for e in entries if e["output"] in used}
        self.compiles = {e["output"]: shlex.split(e["command"]) for e in entries}
        # A few suites compile some of the core's sources again for themselves.
        self.core = {name for name, file in self.sources.items() if file.startswith("lib/core/")}
        self.objects_of_file: dict[str, set[str]] = defaultdict(set)
        for block in self.run("ninja", "-t", "deps", *self.sources).strip().split("\n\n"):
            head, *files = block.splitlines()
            for file in files:
                self.objects_of_file[self.in_tree(file.strip())].add(head.split(":")[0])

        self.objects_of_line: dict[Line, set[str]] = defaultdict(set)
        self.suites_of_line: dict[Line, set[str]] = defaultdict(set)
        self.suites_of_object: dict[str, set[str]] = defaultdict(set)
        self.optimised: dict[str, bytes] = {}
        self.run("cc", "-c", "../tests/mutation/unlock.c")
        self.survey()

    def run(self, *command: str) -> str:
        return subprocess.run(
            command, cwd=self.build, check=True, capture_output=True, text=True
        ).stdout

    def in_tree(self, file: str) -> str:
        return os.path.relpath(self.build / file, self.tree)

    def build_suites(self) -> list[Suite]:
        if not (self.build / "build.ninja").exists():
            self.build.mkdir(exist_ok=True)
            self.run("meson", "setup", "-Dauto_features=enabled", "-Doptimization=0",
                     "-Ddebug=false", ".", "..")  # fmt: skip
        self.run("ninja", "build.ninja", "tests/core/base/tr_TR")
        suites = []
        for test in json.loads(self.run("meson", "introspect", "--tests", ".")):
            program = os.path.relpath(test["cmd"][0], self.build)
            if SUITES.match(test["name"]) and not program.startswith(".."):
                link = shlex.split(self.run("ninja", "-t", "commands", "-s", program))
                suites.append(Suite(test["name"], link, test["env"]))
        self.run("ninja", "-j1", *(s.link[s.link.index("-o") + 1] for s in suites))
        return suites

    def compile(self, objects: Iterable[str], folder: str, *flags: str) -> dict[str, str]:
        """Compiles them again into `folder`, and returns what stands in for each."""
        (self.build / folder).mkdir(exist_ok=True)
        made = {}
        for name in objects:
            made[name] = f"{folder}/{name.replace('/', '-')}"
            renamed = {name: made[name], name + ".d": made[name] + ".d"}
            self.run(*(renamed.get(word, word) for word in self.compiles[name]), "-w", *flags)
        return made

    def with_library(self, stand_ins: dict[str, str]) -> dict[str, str]:
        (self.build / "trial.a").unlink(missing_ok=True)
        self.run("ar", "qcsT", "trial.a", *(stand_ins.get(name, name) for name in self.members))
        return {**stand_ins, LIBRARY: "trial.a"}

    def link(self, suite: Suite, stand_ins: dict[str, str], *flags: str) -> Path:
        command = [stand_ins.get(word, word) for word in suite.link]
        command[command.index("-o") + 1] = "trial"
        self.run(*command, "-fuse-ld=gold", *flags)  # mold 1.10 can hang, or link a dud
        return self.build / "trial"

    def survey(self) -> None:
        """Finds which lines each suite runs. The answer is kept until its program changes."""
        counting: dict[str, str] = {}
        (self.build / "surveys").mkdir(exist_ok=True)
        core = b"".join(f.read_bytes() for f in sorted(self.tree.glob("lib/core/**/*.[ch]")))
        for suite in self.suites:
            program = self.build / suite.link[suite.link.index("-o") + 1]
            digest = hashlib.sha256(core + program.read_bytes()).hexdigest()
            kept = self.build / "surveys" / digest
            if not kept.exists():
                counting = counting or self.with_library(
                    self.compile(self.core, "counting", "--coverage")
                )
                kept.write_text(json.dumps([self.time(suite, program), self.cover(suite, counting)]))
            suite.cpu_seconds, lines = json.loads(kept.read_text())
            for name, path, number, ran in lines:
                self.objects_of_line[path, number].add(name)
                self.suites_of_object[name].add(suite.name)
                if ran:
                    self.suites_of_line[path, number].add(suite.name)

    def time(self, suite: Suite, program: Path) -> float:
        before = children_cpu()
        if failure := first_failure(program, self.tree, suite.env, 300, IDLE_SECONDS * 0.75):
            raise SystemExit(f"{suite.name} fails in the sandbox with no mutant: {failure}")
        return children_cpu() - before

    def cover(self, suite: Suite, counting: dict[str, str]) -> list[tuple[str, str, int, bool]]:
        for old in self.build.glob("counting/*.gcda"):
            old.unlink()
        program = self.link(suite, counting, "--coverage")
        subprocess.run(program, env={**os.environ, **suite.env}, capture_output=True, check=False)
        names = {made.removesuffix(".o") + ".gcda": name for name, made in counting.items()}
        counts = [file for file in names if (self.build / file).exists()]
        reports = self.run("gcov", "--json-format", "--stdout", *counts) if counts else ""
        return [
            (names[report["data_file"]], path, line["line_number"], line["count"] != 0)
            for report in map(json.loads, reports.splitlines())
            for file in report["files"]
            for path in [self.in_tree(file["file"])]
            for line in file["lines"]
        ]

    @contextmanager
    def planted(self, mutant: Mutant) -> Iterator[None]:
        file = self.tree / mutant.path
        source, stat = file.read_text(), file.stat()
        try:
            file.write_text(mutant.apply(source))
            yield
        finally:
            file.write_text(source)
            os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    def optimises_away(self, mutant: Mutant, objects: list[str]) -> bool:
        def code(name: str) -> bytes:
            return (self.build / self.compile([name], "optimised", "-O2")[name]).read_bytes()

        for name in objects:
            if name not in self.optimised:
                self.optimised[name] = code(name)
            with self.planted(mutant):
                if code(name) != self.optimised[name]:
                    return False
        return True

    def objects_with(self, mutant: Mutant) -> list[str]:
        """Those of the core that hold its line, and any suite that calls it inline."""
        including = self.objects_of_file[mutant.path]
        calling = {
            name
            for name in including - self.core
            if f"{mutant.function}(" in (self.tree / self.sources[name]).read_text()
        }
        holding = self.objects_of_line[mutant.path, mutant.line] or including & self.core
        return sorted(holding | calling)

    def likeliest_first(self, mutant: Mutant, objects: list[str]) -> list[Suite]:
        """The suites that run its line, or else all that may link its code."""
        everyone = {suite.name for suite in self.suites}  # an object of data alone has no counts
        names = self.suites_of_line[mutant.path, mutant.line] or set().union(
            *(self.suites_of_object[name] or everyone for name in objects if name in self.core)
        )
        callers = set(objects) - self.core
        names = names | {suite.name for suite in self.suites if callers & set(suite.link)}
        file = Path(mutant.path)

        def cost(suite: Suite) -> float:
            near = suite.name.startswith(f"core/{file.parent.name}/") + (file.stem in suite.name)
            return (suite.cpu_seconds + LINK_SECONDS) / (1 + 5 * near)

        return sorted((suite for suite in self.suites if suite.name in names), key=cost)

    def failure(self, suite: Suite, stand_ins: dict[str, str], *flags: str) -> str | None:
        """A failure counts only if it comes a second time, so that a flaky test kills nothing."""
        program = self.link(suite, stand_ins, *flags)
        cpu_seconds = math.ceil(0.5 + 3 * suite.cpu_seconds)
        failure = first_failure(program, self.tree, suite.env, cpu_seconds, IDLE_SECONDS)
        if failure is None or failure == HANG:
            return failure
        alone = {**suite.env, "CK_RUN_CASE": failure}
        return first_failure(program, self.tree, alone, cpu_seconds, IDLE_SECONDS)

    def judge(self, mutant: Mutant) -> tuple[str, str]:
        """Returns "invalid", "identical", "killed" or "survived", and the test that killed it."""
        objects = self.objects_with(mutant)
        try:
            with self.planted(mutant):
                stand_ins = self.with_library(self.compile(objects, "mutated"))
        except subprocess.CalledProcessError:
            return "invalid", ""

        about = f"{mutant.function} {mutant.before}"
        flags = [flag for words, added in CHECKERS if re.search(words, about) for flag in added]

        def killer(suites: list[Suite]) -> str | None:
            for suite in suites:
                failure = self.failure(suite, stand_ins, *flags)
                if failure and not (flags and self.failure(suite, {}, *flags)):
                    return f"{suite.name} {failure}"
            return None

        suites = self.likeliest_first(mutant, objects)
        test = killer(suites[:LIKELIEST])
        if not test and self.optimises_away(mutant, objects):
            return "identical", ""
        test = test or killer(suites[LIKELIEST:])
        return ("killed", test) if test else ("survived", "")
