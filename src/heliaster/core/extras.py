"""Dependencies that may be missing."""

from importlib.util import find_spec
from types import ModuleType

from heliaster.errors import MissingExtraError

_MODULES = {
    "deep": ("torch", "timm", "safetensors", "imblearn"),
    "cluster": ("distributed",),
    "notify": ("apprise",),
}


def require_extra(extra: str, purpose: str) -> None:
    """Say how to install `extra` if it is missing. `purpose` starts the message: "The LSTM"."""
    if not all(find_spec(module) for module in _MODULES[extra]):
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra. In Heliaster's folder, run: pip install \".[{extra}]\""
        )


def import_xgboost() -> ModuleType:
    """Import XGBoost, or say how to get the OpenMP library that its macOS wheel leaves out."""
    try:
        import xgboost
    except ValueError as error:  # XGBoostError, which cannot be imported either
        raise MissingExtraError(
            "XGBoost cannot load, most likely for want of OpenMP. On macOS, run: brew install libomp. "
            "On Linux, install libgomp."
        ) from error
    return xgboost
