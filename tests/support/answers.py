"""An assessor's answer that passes, for tests to vary."""

ANSWER = {
    "if_true": "A leak on version 2.4.1 would drain the pool, pin the CPU at 100% and return HTTP 503.",
    "if_false": "Both versions share the database, so they would fail alike.",
    "strongest_alternative": "The new version runs only on web-03.",
    "band": "Strongly supports",
    "reasoning_confidence": "Medium",
    "dependence": "None known.",
    "would_change": "A failure rate above 5% on the old version.",
}
