"""The base of every model that is read from a caller, a configuration or a record."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # Unknown keys are errors, so a typo never passes as a default. Deferred building keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
