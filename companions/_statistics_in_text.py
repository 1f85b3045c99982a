"""Finds statistics in prose, and leaves identifiers (2.4.1, HTTP 503, web-03, 14:05) alone.

A number is a statistic only by the words around it, so this is a net for honest slips, not a proof.
"""

import re

# A whole number token: not a piece of a version, a host name, a date, a path or a clock time.
_NUMBER = r"(?<![\w.:/,-])[-+]?(?:\d{1,15}(?:,\d{3}){0,5}(?:\.\d{1,20})?|\.\d{1,20})(?:e[-+]?\d{1,3})?(?![.:-]?\d)"
_STATED = rf"(?:\s?(?:[=<>≤≥≈:]=?|of|is|was|below|under)?\s?{_NUMBER})"
_THINGS = (
    r"(?:requests|rows|calls|errors|failures|exceptions|timeouts|events|samples|units|hosts|instances|pods|users"
    r"|buckets|cases|observations|restarts|times)"
)
_INFERENCE = [
    rf"\b[pq][- ]?val(?:ue)?s?\b{_STATED}?",
    rf"(?<![\w-])(?:p|q|t|z|n|r|df|alpha)\s?[=<>≤≥≈]=?\s?{_NUMBER}",
    r"\bstatistical(?:ly)?[- ](?:in)?significan\w+|\b(?:highly|not|non)[- ]significant\b",
    r"\bsignifican(?:ce\s(?:level|test|threshold)|t\sat\b)|\b(?:test|result|difference)\s(?:is|was)\s(?:in)?significant",
    rf"(?:{_NUMBER}\s?%\s(?:CI\b|(?:confidence\s)?interval)|\b(?:confidence|credible)\sintervals?)"
    rf"(?:\s?[\[(][^\])]{{1,60}}[\])]|{_STATED}\sto\s{_NUMBER})?",
    rf"\b(?:effect\ssizes?|sample\ssizes?|(?:odds|risk|hazard)\sratios?|[zt][- ](?:score|statistic|test)s?"
    rf"|standard\s(?:deviation|error)s?(?!\s(?:stream|output|log|page))|null\shypothesis|cohen.s\sd"
    rf"|(?:boschloo|barnard|fisher|welch|permutation)(?:.s)?\s(?:exact\s)?test)\b{_STATED}?",
    rf"{_NUMBER}\s?sigmas?\b",
]
# A status code names the errors that follow it: "503 errors" is no count.
_STATUS = r"(?:40[0-9]|41[0-8]|42[2-9]|499|50[0-4])\s(?:errors|failures|timeouts|exceptions)"
_NAMED = r"(?<!http\s)(?<!status\s)(?<!code\s)(?<!version\s)(?<!port\s)(?<!build\s)(?<!release\s)"
_AMOUNT = rf"{_NUMBER}\s?(?:ms|s|seconds|milliseconds|[kmg]i?b)\b"
_SIZES = [
    rf"{_NUMBER}\s?(?:%|percent(?:age\spoints?)?\b|per\scent\b|pp\b|[x\u00d7](?!\w)|-?fold\b)",
    rf"{_NAMED}{_NUMBER}\s(?:out\s)?of\s(?:the\s)?{_NUMBER}",
    rf"{_NAMED}(?!50[0-4]/50[0-4]|40\d/40\d){_NUMBER}/\d{{1,15}}\b(?![/.]\d)",
    rf"{_NAMED}(?!{_STATUS}){_NUMBER}[km]?\s(?:(?:more|fewer|failed|slow|affected)\s)?{_THINGS}\b",
    rf"\b(?:score|mean|median|average|rate|ratio|count|correlation|p\d\d){_STATED}(?:\s?(?:%|m?s\b))?",
    rf"\bfrom\s(?:{_AMOUNT}|{_NUMBER})\sto\s{_AMOUNT}|{_AMOUNT}\s(?:slower|faster|higher|lower|longer|more|less)\b",
    rf"{_AMOUNT}\s(?:against|versus|vs\.?)\s{_AMOUNT}",
    rf"\b(?:rose|fell|grew|dropped|increased|decreased|jumped|up|down)\s(?:by|to)\s(?:{_AMOUNT}|{_NUMBER}(?:\s?%)?)",
]


def _pattern(inference_only: bool) -> re.Pattern[str]:
    return re.compile("|".join(_INFERENCE if inference_only else _INFERENCE + _SIZES), re.IGNORECASE)


def find_statistic(text: str, *, inference_only: bool = False) -> str | None:
    """The first statistic in the text. ``inference_only`` lets plain sizes and counts pass."""
    found = _pattern(inference_only).search(" ".join(text.split()))
    return found[0] if found else None


def without_statistics(text: str) -> str:
    return _pattern(inference_only=False).sub("[withheld]", text)
