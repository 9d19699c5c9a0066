"""Check for optional packages, and tell the user how to install a missing one."""

from importlib.util import find_spec
from types import ModuleType

from heliaster.errors import MissingExtraError

_MODULES = {
    "deep": ("torch", "timm", "safetensors", "imblearn"),
    "cluster": ("distributed",),
    "notify": ("apprise",),
}


def require_extra(extra: str, purpose: str) -> None:
    """Raise a `MissingExtraError` unless the packages of an optional extra, such as "deep", are installed.

    `purpose` names the feature that needs the packages, such as "The LSTM", and begins the message.
    """
    if not all(find_spec(module) for module in _MODULES[extra]):
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra, a set of optional packages. To install them, run this in "
            f'Heliaster\'s source folder: pip install ".[{extra}]"'
        )


def import_xgboost() -> ModuleType:
    """Import XGBoost, or say how to get the OpenMP library that its macOS wheel leaves out."""
    try:
        import xgboost
    except ValueError as error:  # XGBoostError, which cannot be imported either
        raise MissingExtraError(
            "XGBoost cannot load, most likely because the OpenMP library is missing. On macOS, run: "
            "brew install libomp. On Linux, install libgomp."
        ) from error
    return xgboost
