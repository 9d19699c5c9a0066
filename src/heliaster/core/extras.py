"""Optional dependencies."""

from importlib.util import find_spec

from heliaster.errors import MissingExtraError

_MODULES = {"deep": ("torch", "timm", "safetensors", "imblearn"), "cluster": ("distributed",)}


def require_extra(extra: str, purpose: str) -> None:
    """Say how to install `extra` if it is missing. `purpose` starts the message: "The LSTM"."""
    if not all(find_spec(module) for module in _MODULES[extra]):
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra. In Heliaster's folder, run: pip install \".[{extra}]\""
        )
