"""The errors of ``companions``."""


class CompanionsError(ValueError):
    """Input that cannot be analysed. ``message`` names the cause and ``advice`` the fix."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(f"{message} {advice}".strip())
        self.message = message
        self.advice = advice
