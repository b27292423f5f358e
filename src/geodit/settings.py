"""The base of all typed configuration."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Settings(BaseModel):
    """Immutable settings that reject unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def explain(error: ValidationError) -> str:
    """One line that names each wrong key and what is wrong with it."""
    faults = []
    for fault in error.errors():
        key = ".".join(map(str, fault["loc"]))
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        faults.append((f"{key}: " if key else "") + cause.removeprefix("Value error, "))
    return "; ".join(faults)
