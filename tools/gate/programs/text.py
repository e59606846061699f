"""The small languages of sed, awk and jq, each of which can do more than filter."""

import re

from gaia.tools.gate.call import Call
from gaia.tools.gate.shell.values import UNKNOWN, WILD, bounded

_NUMBER_OR_NAME = UNKNOWN + r"\$(?:\w+|\(+[^)]*\)+)"
_SED_ADDRESS = r"(?:[0-9]+(?:~[0-9]+)?|[+~][0-9]+|\$)"
_SED_FLAGS = r"[gpiImM0-9]*(?=[\s;}]|$)"
_SED_PLAIN = (
    r"[\s;{}!,=dDgGhHnNpPxzF]|[lqQ] *[0-9]*|[:btT] *[\w.-]*+(?![^\s;}])|#[^\n]*|[aic](?:[^\n\\]|\\[\s\S])*"
)
_AWK_TOKEN = r"""\s*?(\n|"(?:[^"\\\n]|\\.)*"|#[^\n]*|[\d.]+(?:[eE]\d+)?|\w+|\|\||&&|\+\+|--|>[>=]?|\\\n|\S)"""
_AWK_REGEX = r"(?:[^/\\\[\n]|\\.|\[\^?\]?(?:\[:\w+:\]|[^\]\n])*+\])*+/"


def _program(call: Call, *inline: str) -> str:
    """The script, with each plain unknown (a line number, a file name) standing as a digit."""
    text = bounded("\n".join(call.options.values(*inline) or call.options.operands[:1]))
    return text if WILD in text else re.sub(_NUMBER_OR_NAME, "1", text)


def _sed(call: Call) -> str:
    options = call.options
    # BSD sed takes the backup suffix as a word of its own.
    if options.has("-i") and options.operands[:1] == ("",):
        call.options = options = options._replace(operands=options.operands[1:])
    script = _program(call, "-e", "--expression")
    if options.may_have("-f", "--file") or UNKNOWN in script or not _sed_only_filters(script):
        call.report("inline-code")
    return "edit-in-place" if options.may_have("-i", "-I", "--in-place") else "text-filter"


def _sed_only_filters(script: str) -> bool:
    plain = re.compile(f"{_SED_ADDRESS}|{_SED_PLAIN}")
    at = 0
    while at < len(script):
        found = plain.match(script, at)
        if not found and (shape := _sed_delimited(script[at : at + 2])):
            found = re.compile(shape).match(script, at)
        if not found:
            return False
        at = found.end()
    return True


def _sed_delimited(start: str) -> str:
    """The shape of an address, `s` or `y` that starts with these two characters."""
    mark = re.escape("/" if start[0] == "/" else start[1:])
    if not mark or (start[1:] in ("\\", "\n", "[") and start[0] != "/"):
        return ""
    regex = rf"(?:[^{mark}\\\[\n]|\\.|\[\^?\]?(?:\[:\w+:\]|[^\]\n])*+\])*+{mark}"
    text = rf"(?:[^{mark}\\]|\\[\s\S])*+{mark}"
    shapes = {
        "/": f"/{regex}[IM]*",
        "\\": rf"\\{mark}{regex}[IM]*",
        "s": f"s{mark}{regex}{text}{_SED_FLAGS}",
        "y": f"y{mark}{text}{text}",
    }
    return shapes.get(start[0], "")


def _awk(call: Call) -> str:
    options = call.options
    program = _program(call, "-e", "--source")
    if re.search(r"\bfor *\(\w+ in ENVIRON\b", program):
        return "block-sensitive-read"
    in_place = options.values("-i", "--include") == ["inplace"]
    plain = all(flag.known and (flag.name not in ("-i", "--include") or in_place) for flag in options.flags)
    if not plain or options.has("-f", "--file") or UNKNOWN in program or not _awk_only_filters(program):
        call.report("inline-code")
    return "edit-in-place" if in_place else "text-filter"


def _awk_only_filters(program: str) -> bool:
    tokens, regex = re.compile(_AWK_TOKEN), re.compile(_AWK_REGEX)
    program = re.sub(r'>\s*"/dev/std(err|out)"(?=\s*[;}\n])', "", program)
    at, depth, previous = 0, 0, ";"
    printing_at: int | None = None
    condition_at: int | None = None
    while found := tokens.match(program, at):
        token, at = found[1], found.end()
        follows_value = (
            (previous[-1] in ')]"+-' and previous not in "+-")
            or previous[-1].isalnum()
            or previous[-1] in "_."
        )
        if token == "/" and (
            not follows_value or previous in ("print", "printf", "return", "else", "case", "do")
        ):
            if not (found := regex.match(program, at)):
                return False
            token, at = '"regex"', found.end()
        elif token in ("system", "|", "@", '"', "ARGV", "ENVIRON") or (
            previous == "getline" and token not in ";})\n"
        ):
            return False
        elif token in ("print", "printf"):
            printing_at = depth
        elif token[0] == ">" and printing_at == depth:
            return False
        elif token in (";", "}") or (token == "\n" and previous not in (",", "&&", "||", "?", ":")):
            printing_at = None
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token in ("if", "while", "for"):
            condition_at = depth
        elif token == ")" and depth == condition_at:  # A statement follows, so a slash starts a regex.
            token, condition_at = ";", None
        if token[0] not in "#\\" and (token != "\n" or printing_at is None):
            previous = token
    return True


def _jq(call: Call) -> str | None:
    words = list(call.argv[1:])
    for at in reversed(range(len(words))):
        if words[at] in ("--arg", "--argjson", "--slurpfile", "--rawfile"):
            if words[at].endswith("file") and words[at + 2 :]:
                call.reads(words[at + 2])
            del words[at : at + 3]
    if call.name == "yq" and words[:1] in (["e"], ["eval"], ["ea"], ["eval-all"]):
        del words[0]
    options = call.reread(words)
    query = bounded(options.operands[0]) if options.operands else ""
    if call.name == "yq" and len(options.operands) == 1 and re.search(r"\.(ya?ml|json)$|^\.env$", query[1:]):
        call.reads(query)
    if re.search(r"^\s*+env\s*($|\|)|\$ENV\b(?![.\[])", query):
        return "block-sensitive-read"
    return None


HANDLERS = {"sed gsed": _sed, "awk gawk mawk nawk": _awk, "jq gojq jaq yq": _jq}
