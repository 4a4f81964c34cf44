"""Finds the mutants of a C file. It relies on clang-format's layout in place of a parser."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

Edit = tuple[int, int, str]  # start, end, new text

SWAPS = {
    "<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"],
    "==": ["!="], "!=": ["=="], "&&": ["||"], "||": ["&&"],
    "+": ["-"], "-": ["+"], "*": ["/"], "/": ["*"], "%": ["/"],
    "+=": ["-="], "-=": ["+="], "*=": ["/="], "/=": ["*="],
    "&": ["|"], "|": ["&"], "^": ["|"], "<<": [">>"], ">>": ["<<"],
    "&=": ["|="], "|=": ["&="], "^=": ["|="],
}  # fmt: skip
OPPOSITES = {"++": "--", "--": "++", "true": "false", "false": "true"}

NOT_CODE = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|^\#(?!define)[^\n]*""", re.S | re.M
)
NUMBER = re.compile(r"(?<![\w.])(0x[\da-fA-F]+(?:p-?\d+)?|\d+\.?\d*(?:e-?\d+)?)[uUlLf]*(?![\w.])")
ARRAY_SIZE = re.compile(r"\b(?!return)\w+ \**\w+\[$")
STATEMENT = re.compile(
    r"(?<=[;{}):e])\s*\n +"
    r"((?:[*(+-]*\w[\w.>\[\])-]*(?:\(|\+\+|--| [-+*/%&|^]?= )[^;]*|break|continue|return);)"
)
FUNCTION = re.compile(r"^\w[^;{}=#]*?\b(\w+)\((?!\()[^;{}]*\)\n\{.*?^\}", re.S | re.M)


@dataclass(frozen=True)
class Mutant:
    key: str  # stays the same until its own line or the function's name changes
    path: str
    line: int
    function: str
    edit: Edit
    before: str
    after: str

    def apply(self, source: str) -> str:
        start, end, new = self.edit
        return source[:start] + new + source[end:]


def blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", "$" if match[0][0] in "\"'" else " ", match[0])


def closing(code: str, opening: int) -> int:
    depth = 0
    for at in range(opening, len(code)):
        depth += (code[at] == "(") - (code[at] == ")")
        if depth == 0:
            return at
    raise ValueError("unbalanced parentheses")


def other_number(text: str) -> str:
    """0 and 1 trade places, and any other number doubles."""
    if text.startswith("0x"):
        value = float.fromhex(text) if "p" in text else int(text, 16)
    else:
        value = int(text) if text.isdigit() else float(text)
    if value in (0, 1):
        return str(1 - value)
    return str(value * 2 if value < 2**31 or isinstance(value, float) else value // 2)


def edits(source: str, code: str) -> Iterator[Edit]:
    # Only a binary operator has space on both sides.
    for found in re.finditer(r"(?<= )[-+*/%<>=!&|^]+(?=\s)", code):
        for new in SWAPS.get(found[0], []):
            yield *found.span(), new
    for found in re.finditer(r"\+\+|--|\btrue\b|\bfalse\b", code):
        yield *found.span(), OPPOSITES[found[0]]
    for found in re.finditer(r"!(?!=)", code):
        yield *found.span(), ""
    for found in re.finditer(r"\b(?:if|while) (?=\((?!0\)))", code):
        start, end = found.end(), closing(code, found.end()) + 1
        yield start, end, f"(!{source[start:end]})"
    for found in NUMBER.finditer(code):
        start, end = found.span(1)
        if code[start - 1 : end + 1] != "{0}" and not ARRAY_SIZE.search(code[start - 40 : start]):
            yield start, end, other_number(found[1])
    for found in re.finditer(r"\breturn (?!(?:0|1|NULL|true|false);)([^;]+);", code):
        yield *found.span(1), "0"
    for found in STATEMENT.finditer(code):
        yield *found.span(1), ";"


def mutants_of(path: str, source: str) -> Iterator[Mutant]:
    code = NOT_CODE.sub(blank, source)
    functions = list(FUNCTION.finditer(code))
    seen: Counter[str] = Counter()
    for start, end, new in sorted(edits(source, code)):
        function = next((f[1] for f in functions if f.start() <= start < f.end()), "-")
        left = source[source.rfind("\n", 0, start) + 1 : start]
        right = source[end : source.index("\n", end)]
        before, after = (" ".join((left + s + right).split()) for s in (source[start:end], new))
        name = f"{path} {function} {before} {after}"
        seen[name] += 1
        key = hashlib.sha256(f"{name} {seen[name]}".encode()).hexdigest()[:8]
        line = source.count("\n", 0, start) + 1
        yield Mutant(key, path, line, function, (start, end, new), before, after)
