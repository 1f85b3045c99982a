"""What secrets and personal data look like in text.

Every pattern runs in linear time: it begins at a fixed word or at the start of a run, and never gives back what it
took. Its group ``value`` is the part to replace.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

_PASSWORD = r"pass(?:word|wd|phrase)|pwd"
_KEY = (
    r"(?:account|access|api|app|application|auth|client|encryption|functions?|instrumentation|master|primary|private"
    r"|secondary|secret|shared|signing|storage|subscription)[ _-]?key|secret"
)
_TOKEN = r"token|cookie|credentials?"
_SECRET_NAME = re.compile(
    rf"(?i)(?:(?P<password>{_PASSWORD})|(?P<key>{_KEY})|(?P<token>{_TOKEN})|(?P<authorization>authorization)"
    r"|(?P<signature>^sig|sharedaccesssignature))$"
)
_SECRET_SETTING = re.compile(
    r"(?i)(?:(?P<password>[_.:-]pass)|(?P<key>(?<!cache|group)(?<!partition)(?<!public)(?<!routing)[_.:-]key))$"
)
_VERSION_BEFORE = re.compile(r"(?i)(?:(?:version|release|build|\bver)s?(?: in| is| from| to)?\W{0,7}|[a-z]/)$")
# What follows "Failed to acquire token:" is often the very cause.
_DIAGNOSIS = re.compile(r"(?:(?:AADSTS|IDX)\d{5,9}|(?:[A-Z][a-z]{1,15}){1,6}(?:Credential|Exception|Error))[.,:]?")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_QUOTED = r"""(?:\\*+["']|\{)"""
UNTIL_ITS_QUOTE = (
    r"""(?<=\\")(?:(?!\\++")(?:[^\n\\]|\\++))++"""
    r"""|(?<=")(?:[^"\\\n]|\\.)++|(?<=')(?:[^'\\\n]|\\.|'')++|(?<=\{)[^}"\n]++"""
)
_WORD = r"""(?:[^\s"';&<\\]|&(?![\w.-]{1,40}[=;])|\\(?![nrt"']))++"""
# What may stand in the first part of an address in a URL: # ' + - . _ and the bytes of other alphabets.
_ENCODED = r"(?i:(?:25)?(?:2[37bde]|5f|[89a-f][\da-f]))"


class Shape(NamedTuple):
    category: str
    clue: str
    """A quicker pattern, which the text in lower case must hold for the full one to be tried."""
    pattern: re.Pattern[str]
    confirm: Callable[[re.Match[str]], bool] | None = None


def secret_category(name: str) -> str | None:
    """What a column or key of this name holds, if it is a secret."""
    return match.lastgroup if (match := _SECRET_NAME.search(name[-40:])) else None


def setting_category(name: str) -> str | None:
    """The same for the name of a setting, where JWT_KEY and DB_PASS_2 are secrets too."""
    name = name[-60:].rstrip("0123456789_-")
    return secret_category(name) or (match.lastgroup if (match := _SECRET_SETTING.search(name)) else None)


def _assigned(name: str, bare: str) -> re.Pattern[str]:
    """``name=value``, ``name: value`` or ``<name>value<``, quoted or not; ``bare`` matches an unquoted value."""
    sign = r"[ \t]{0,3}(?:[=!]=|=~|=>|[=:]|%3d)[ \t]{0,3}|>(?=[^<>\n]{1,200}</)"
    # Source code and queries assign the result of a call, which is no secret; a password may hold a bracket too.
    code = r"(?:null|true|false)\b|(?:await )?[a-z_.]{1,60}(?:\([a-z_.\"'()]|\[[\"'])"
    regex = r"\(?(?:\\[dsw]|\.|\[[^\]\n]{1,30}\])[*+]"
    block = r"[|>][+-]?\d?[ \t\r]*+(?:\n|$)"  # In YAML the value follows on the next lines.
    value = rf"(?(quote)(?:{UNTIL_ITS_QUOTE})|(?!{code}|{regex}|{block}){bare})"
    return re.compile(rf"""(?i)(?P<name>{name})(?:\\*+["']\]?)?(?:{sign})(?P<quote>{_QUOTED})?+(?P<value>{value})""")


def _option(program: str, flag: str) -> re.Pattern[str]:
    """The argument after ``flag``, in a command that may go on over several lines."""
    command = rf"(?i:\b(?:{program})(?:\.exe)?)(?=[\s\"'])(?:[^\n|]|(?<=[\\`^])\n|(?<=[\\`^]\r)\n){{0,400}}?"
    value = rf"(?(quote)(?:{UNTIL_ITS_QUOTE})|(?![-$]){_WORD})"
    return re.compile(rf"""{command if program else ""}(?:{flag})(?P<quote>\\*+["'])?+(?P<value>{value})""")


def _is_address(match: re.Match[str]) -> bool:
    try:
        address = ipaddress.ip_address(match["value"])
    except ValueError:
        return False
    # These name no machine in particular, and an investigator knows them by sight.
    if address.is_loopback or address.is_unspecified or (address.version == 4 and address.is_link_local):
        return False
    if address.version == 6:
        # Scoped names such as Feed::add are valid addresses too, but seldom hold a digit.
        return any(character.isdigit() for character in match["value"])
    # 4.0.0.0 is an assembly's version or a network, never a host.
    before = match.string[max(0, match.start() - 24) : match.start()]
    version = _VERSION_BEFORE.search(before) and (not before.endswith("/") or _is_product(match))
    return not (version or match["value"].endswith(".0.0"))


def _is_product(match: re.Match[str]) -> bool:
    """Edg/120.0.2.91 names a product's version, while /clients/10.1.2.3 is a path with an address in it."""
    word = re.split(r"[\s(\"']", match.string[max(0, match.start() - 60) : match.start() - 1])[-1]
    return "/" not in word and word.lower() not in ("tcp", "udp", "host") and "." not in word


def _is_random(match: re.Match[str]) -> bool:
    """Tells `token: 9f8a7b6c5d` from `token: expired`, which an investigator needs to read."""
    value = match["value"]
    if match.string.endswith("PublicKey", 0, match.start("name")):  # Part of an assembly's name in a stack trace.
        return False
    is_word = len(value) < 20 and value.rstrip(".,").replace("-", "").isalpha()
    prose = match.string[match.start("value") - 1] in ": " and (is_word or _DIAGNOSIS.fullmatch(value))
    return not prose and not (value.isdigit() and len(value) < 8)


def _is_not_code(match: re.Match[str]) -> bool:
    """`Email = model.Email` copies a variable and names nobody."""
    spellings = match["name"], match["value"], match["value"].rpartition(".")[2]
    name, *variable = (re.sub(r"[\W_]", "", spelling).lower() for spelling in spellings)
    return bool(match["quote"]) or match.string[match.start("value") - 1] != " " or name not in variable


@cache
def multiline_shapes() -> tuple[Shape, ...]:
    """Those whose secret can stand on a later line than what gives it away."""
    options = (
        ("mysql|mariadb", r"mysql[a-z]{0,8}|mariadb(?:-[a-z]{1,8})?", r"""[\s"']-p"""),
        ("sshpass", "sshpass", r"(?<=sshpass) -p ?"),
        ("login|mongo", r"(?:az|docker|podman|oc|cf|acr|registry) login|mongo[a-z]{0,7}", r"\s-p[ =]"),
        ("sqlcmd|bcp|sql ", "sqlcmd|bcp|[io]sql", r"\s-P ?"),
        ("redis-cli", "redis-cli", r"\s(?:-a|--pass) "),
        ("ldap", "ldap(?:search|add|modify|delete|whoami)", r"\s-w ?"),
        ("securestring", "ConvertTo-SecureString", r"(?i:(?<=SecureString) |\s-String )"),
    )
    user = r"""\s(?:-[a-zA-Z]{0,6}[uU] ?|--(?:proxy-)?user[ =])(?:\\*+["'])?+[^\s:"']{0,200}+:"""
    return (
        Shape(
            "key",
            "private key",
            re.compile(r"(?s)(?P<value>-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z))"),
        ),
        *(Shape("password", clue, _option(program, flag)) for clue, program, flag in options),
        Shape("password", "curl", _option("curl", user)),
    )


@cache
def secret_shapes() -> tuple[Shape, ...]:
    return (
        *multiline_shapes(),
        Shape("password", "@", re.compile(r"://[^\s/:@]{0,200}+:(?P<value>(?:[^\s/@]++@(?=[^\s/@]*+@))*+[^\s/@]++)@")),
        Shape(
            "token",
            "bearer|basic |sharedkey|negotiate",
            re.compile(
                r"(?i:\b(?:bearer|basic|sharedkey(?:lite)?|negotiate)(?: {1,3}|%20))"
                r"(?P<value>(?![A-Za-z][a-z_-]*+[.:]?(?![\w+/=~.:-]))[\w+/=~.:-]{8,}+)"
            ),
        ),
        Shape("token", "cookie:", re.compile(r"""(?i)cookie: {0,3}(?P<value>[\w.-]++=[^\r\n"]*+)""")),
        Shape("token", "eyj", re.compile(r"(?<![\w-])(?P<value>eyJ[\w-]{8,}+(?:\.[\w-]*+){1,4})")),
        Shape(
            "signature",
            "sig=|sig%3d|signature=",
            re.compile(r"(?i)(?:\b|%26|%3f|u0026)(?:sig|signature)(?:=|%3d)(?P<value>[\w%+/=-]{6,}+)"),
        ),
        Shape("key", "code=|key=", re.compile(r"(?i)[?&](?:code|key)=(?P<value>[\w%+/=.-]{20,}+)")),
        # In a connection string a password runs to the next semicolon, spaces and all.
        Shape(
            "password",
            "pass|pwd",
            re.compile(rf"""(?i); ?(?:{_PASSWORD}) ?= ?(?P<value>(?![\s"'{{\\]|\[removed-)[^;"\r\n]++)"""),
        ),
        Shape("password", "pass|pwd", _assigned(_PASSWORD, _WORD)),
        Shape("key", "key|secret", _assigned(_KEY, _WORD), _is_random),
        Shape("token", "token|authorization|credential", _assigned(f"{_TOKEN}|authorization", _WORD), _is_random),
        Shape(
            "password",
            "--",
            _option("", rf"(?i:--(?:[a-z]{{1,12}}-){{0,2}}(?:{_PASSWORD}|{_KEY}|token)) "),
        ),
        # PowerShell, keytool, openssl and a Dockerfile.
        Shape(
            "password",
            "pass",
            _option("", r"(?i: -(?:[a-z]{0,24}password|storepass|keypass) | pass:)|\bENV \w{0,60}PASSWORD "),
        ),
        # Azure's storage, Cosmos DB and Service Bus keys: 64 or 32 bytes in base 64.
        Shape(
            "key",
            "=",
            re.compile(r"(?<![A-Za-z0-9+/])(?P<value>[A-Za-z0-9+/]{43}(?:[A-Za-z0-9+/]{43}=)?=)(?!=)"),
        ),
        Shape("key", "q~", re.compile(r"(?<![\w~.-])(?P<value>[\w~.-]{3}\dQ~[\w~.-]{30,}+)")),
        Shape("key", "jqqj9", re.compile(r"(?<![A-Za-z0-9])(?P<value>[A-Za-z0-9]{52}JQQJ9[A-Za-z0-9]{20,}+)")),
        Shape(
            "token",
            "ghp_|gho_|ghs_|ghu_|github_pat_|xox|akia|sk-|sk_live_",
            re.compile(
                r"(?<![\w-])(?P<value>(?:gh[posu]_|github_pat_|xox[abprs]-|sk_live_)[\w-]{20,}+|AKIA[A-Z0-9]{16}\b"
                r"|sk-(?=[\w-]*?[A-Z])[\w-]{32,}+)"
            ),
        ),
    )


@cache
def address_shapes() -> tuple[Shape, ...]:
    return (
        Shape(
            "email",
            "@|%40|%2540",
            re.compile(
                rf"(?<![\w.+'#-])(?!(?<=%){_ENCODED})(?:(?<=%)(?:25)?[2-7][\da-fA-F])?+'?+"
                rf"(?P<value>(?:[\w.+'#-]|%{_ENCODED})++(?:@|%(?:25)?40)"
                r"(?:[\w-]{1,63}+\.(?=\w)){1,8}[^\W\d_]{2,24}+)(?![\w-]|\.[^\W\d_])"
            ),
        ),
        Shape(
            "ip",
            r"\.\d{1,3}\.\d{1,3}\.\d",
            re.compile(rf"(?<![A-Za-z\d.])(?P<value>{_OCTET}(?:\.{_OCTET}){{3}})(?![A-Za-z\d]|\.\d)", re.ASCII),
            _is_address,
        ),
        Shape(
            "ip",
            r"::|:(?:[\da-f]{1,4}:){6}",
            re.compile(
                r"(?i)(?<![\w.])(?P<value>(?:[\da-f]{1,4}:){7}[\da-f]{1,4}"
                r"|(?:[\da-f]{1,4}(?::[\da-f]{1,4}){0,6})?::[\da-f]{1,4}(?::[\da-f]{1,4}){0,6})(?![\w(]|\.\d)",
                re.ASCII,
            ),
            _is_address,
        ),
    )


def personal_shape(names: Iterable[str]) -> Shape:
    """``userId=42`` and its like, for each personal name."""
    spelled = [re.findall(r"[A-Z]+(?![a-z])|[^\W_][^\W_A-Z]*", name.rpartition(".")[2]) or [name] for name in names]
    name = "|".join("[_.-]?".join(map(re.escape, parts)) for parts in spelled)
    # After a spaced comparison an unquoted word is a variable and not somebody's ID, and SQL's @p0 is a parameter.
    bare = r"""(?<![=!][=~] )(?![=>]|(?<== )[@?$:%])[^\s"';&,<>()\[\]{}\\]++"""
    return Shape(
        "user",
        "|".join({re.escape(parts[0].lower()) for parts in spelled}),
        _assigned(rf"(?<![a-z\d])(?:{name})", bare),
        _is_not_code,
    )
