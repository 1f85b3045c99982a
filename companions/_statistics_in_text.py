"""Finds statistics in prose, and leaves identifiers (2.4.1, HTTP 503, web-03, 14:05) alone.

A number is a statistic only by the words around it, so this is a net for honest slips, not a proof.
"""

import re

# A whole number, not a piece of a version, a host name, a date, a path or a clock time.
_NUMBER = r"(?<![\w.:-])[-+]?(?:\d{1,15}(?:,\d{3}){0,5}(?:\.\d{1,20})?|\.\d{1,20})(?:e[-+]?\d{1,3})?(?![.:-]?\d)"
_STATED = rf"(?:\s?(?:[=<>≤≥≈:]=?|of|is|was|below|under)?\s?{_NUMBER})"
_AMOUNT = rf"{_NUMBER}\s?(?:ms|s|seconds|milliseconds|[kmg]i?b)\b"
_UNNAMED = "".join(rf"(?<!{word}\s)" for word in ("http", "status", "code", "version", "port", "build", "release"))
_STATUS = r"(?:40\d|41[0-8]|42[2-9]|499|50[0-4])"
_FAULTS = "errors|failures|exceptions|timeouts|responses"
_THINGS = f"{_FAULTS}|requests|rows|calls|events|samples|units|hosts|instances|pods|users|buckets|cases|restarts|times"

_INFERENCE = [
    rf"\b[pq][- ]?val(?:ue)?s?\b{_STATED}?",
    rf"(?<![\w?&-])(?:p|q|t|z|n|r|df|alpha)\s?[=<>≤≥≈]=?\s?{_NUMBER}",
    r"\bstatistical(?:ly)?[- ](?:in)?significan\w+|\b(?:highly|not|non)[- ]significant\b",
    r"\bsignifican(?:ce\s(?:level|test|threshold)|t\sat\b)|\b(?:test|result|difference)\s(?:is|was)\s(?:in)?significant",
    rf"(?:{_NUMBER}\s?%\s(?:CI\b|(?:confidence\s)?interval)|\b(?:confidence|credible)\sintervals?)"
    rf"(?::?\s?[\[(][^\])]{{1,60}}[\])]|{_STATED}\sto\s{_NUMBER})?",
    rf"\b(?:effect\ssizes?|sample\ssizes?|(?:odds|risk|hazard)\sratios?|[zt][- ](?:score|statistic|test)s?"
    rf"|standard\sdeviations?|null\shypothesis|cohen.s\sd"
    rf"|(?:boschloo|barnard|fisher|welch|permutation)(?:.s)?\s(?:exact\s)?test)\b{_STATED}?",
    rf"{_NUMBER}\s?sigmas?\b",
]
_SHARES = [
    # All and none describe a mechanism ("CPU at 100%") more often than a measurement.
    rf"(?!(?:0|100)\s?%){_NUMBER}\s?(?:%|percent(?:age\spoints?)?\b|per\scent\b|pp\b|[x\u00d7](?!\w)|-?fold\b)",
    rf"{_UNNAMED}{_NUMBER}\s(?:out\s)?of\s(?:the\s)?{_NUMBER}",
    rf"{_UNNAMED}(?<!/)(?!{_STATUS}/{_STATUS}\b|24/7|\d+\.)(?:{_NUMBER})/\d{{1,15}}\b(?![/.]\d)",
]
_AMOUNTS = [
    rf"{_NUMBER}\s?%",
    # A status code names the errors that follow it: "503 errors" is no count.
    rf"{_UNNAMED}(?<!/)(?!{_STATUS}\s(?:{_FAULTS})){_NUMBER}[km]?"
    rf"\s(?:(?:more|fewer|failed|slow|affected)\s)?(?:{_THINGS})\b",
    rf"\b(?:score|mean|median|average|rate|ratio|count|correlation|p\d\d)(?:\s(?:latency|duration))?{_STATED}"
    rf"(?:\s?(?:%|m?s))?(?:\s(?:against|versus|vs\.?)\s{_NUMBER})?",
    rf"\bfrom\s(?:{_AMOUNT}|{_NUMBER})\sto\s{_AMOUNT}|{_AMOUNT}\s(?:against|versus|vs\.?)\s{_AMOUNT}",
    rf"{_AMOUNT}\s(?:slower|faster|higher|lower|longer|more|less)\b",
    rf"\b(?:rose|fell|grew|dropped|increased|decreased|jumped|climbed)\s(?:from\s{_NUMBER}\s?%?\s)?(?:by|to)\s{_NUMBER}",
]
_GAUGE = r"(?:cpu|memory|heap|disk|pool|quota|dtu|utili[sz]ation)"
_STANDS = "usage|use|is|was|would|will|be|sits?|sat|stays?|stayed|pinned|stuck|reach(?:e[sd])?|hits?|at|near|above|over"
_NOT_COMPARED = r"(?!,?\s(?:to|against|versus|vs|higher|lower|more|less|slower|faster|longer|above|below)\b)"
# How full a resource is, like all and none, is a state of the system and no size of an effect.
_LEVELS = [
    rf"\b{_GAUGE}(?:\s(?:{_STANDS}|(?:on|of|in)\s[\w.-]{{1,60}})){{0,5}}\s{_NUMBER}\s?%(?!\sof\b){_NOT_COMPARED}",
    "".join(rf"(?<!\b{word}\s)" for word in ("from", "to", "by", "against", "versus", "vs", r"vs\."))
    + rf"(?:{_NUMBER}\s?%\s(?:full|{_GAUGE})\b|(?=(?:0|100)\s?%){_NUMBER}\s?%){_NOT_COMPARED}",
]
_WITHHELD = "[withheld]"


def find_statistic(text: str, *, shares: bool = False) -> str | None:
    """The first p-value, interval or other term of inference; with ``shares``, also a percentage or a ratio."""
    text = " ".join(text.split())
    found = re.search("|".join(_INFERENCE), text, re.IGNORECASE)
    if shares and not found:
        found = next((size for size in _sizes(_SHARES).finditer(text) if not size["level"]), None)
    return found[0] if found else None


def without_statistics(text: str) -> str:
    """The text on one line, without terms of inference or the figures of sizes and counts. Their words stay."""
    text = re.sub("|".join(_INFERENCE), _WITHHELD, " ".join(text.split()), flags=re.IGNORECASE)
    return _sizes(_SHARES + _AMOUNTS).sub(lambda size: size["level"] or re.sub(_NUMBER, _WITHHELD, size[0]), text)


def _sizes(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join([f"(?P<level>{'|'.join(_LEVELS)})", *patterns]), re.IGNORECASE)
