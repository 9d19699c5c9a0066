"""What the methods of every subject have in common: a name, checked settings and a stored state."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from inspect import get_annotations
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import numpy as np

from heliaster.core.model_file import ModelFile
from heliaster.core.plugins import MODULE_PREFIX
from heliaster.errors import InputError

State: TypeAlias = tuple[dict[str, np.ndarray], dict[str, bytes]]
"""What a method learned: numeric arrays, and weights in their library's own safe format, each by name."""

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(default: float, low: float, high: float) -> Any:
    """Declare a numeric setting and its range. It must be whole if its default is."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass
class BaseMethod:
    """A method in scikit-learn's manner: its dataclass fields are its settings, and what it learns ends in `_`.

    Settings must be JSON types, because the model file records them.
    """

    registry: ClassVar["Registry[Any]"]

    def __post_init__(self) -> None:
        _refuse_undeclared_defaults(type(self))
        for declared in fields(self):
            value, kind = getattr(self, declared.name), type(declared.default)
            if isinstance(value, np.generic):
                setattr(self, declared.name, value := value.item())
            if kind not in _KINDS:
                continue
            if value not in (choices := declared.metadata.get("choices", [value])):
                raise InputError(f"{declared.name} cannot be {value}. Choose {' or '.join(choices)}.")
            limits = declared.metadata.get("range")
            right_kind = type(value) is kind or (kind is float and type(value) is int)
            if not right_kind or (limits and not limits[0] <= value <= limits[1]):
                wanted = _KINDS[kind] + (f" from {limits[0]} to {limits[1]}" if limits else "")
                raise InputError(f"{declared.name} cannot be {value}. Give {wanted}.")

    @property
    def name(self) -> str:
        """The name that it is registered under, or else its class's."""
        return self.registry.name_of(type(self)) or type(self).__name__

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings."""
        return {declared.name: getattr(self, declared.name) for declared in fields(self) if declared.init}

    def set_params(self, **settings: Any) -> Self:
        """Check and change settings."""
        _check_names(self.name, type(self), settings)
        vars(self).update(replace(self, **settings).get_params())
        return self

    def dump(self) -> State:
        """Return what was learned: by default, the numbers and arrays whose names end in `_`."""
        arrays = {
            name[:-1]: np.asarray(value)
            for name, value in vars(self).items()
            if name.endswith("_") and value is not None
        }
        if objects := [name for name, array in arrays.items() if array.dtype.hasobject]:
            raise InputError(
                f"The method {self.name} cannot be saved: {objects[0]}_ is no array of numbers. "
                "Give the class its own `dump` and `restore`."
            )
        return arrays, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        """Take back what `dump` gave."""
        vars(self).update({f"{name}_": array[()] for name, array in arrays.items()})


Method = TypeVar("Method", bound=BaseMethod)
Class = TypeVar("Class", bound=type)


class Registry(Generic[Method]):
    """A subject's methods by name. A class is imported only when it is asked for.

    `built_in` maps each name to "module:Class". Installed packages add theirs in the entry-point group
    `heliaster.SUBJECT`, and scripts with `register`.
    """

    def __init__(self, subject: str, built_in: Mapping[str, str]) -> None:
        self.subject = subject
        self._built_in = dict(built_in)
        self._registered: dict[str, type] = {}

    def names(self) -> list[str]:
        """List the methods that can be asked for."""
        return sorted({*self._built_in, *self._registered, *self._installed})

    def register(self, name: str, method: Class | None = None) -> Class | Callable[[Class], Class]:
        """Let a class of your own be trained, saved and opened under `name`. Also a class decorator.

        >>> from heliaster import cycle
        >>> @cycle.register("same-again")
        ... class SameAgain(cycle.Forecaster):
        ...     def fit(self, monthly):
        ...         return self
        ...
        ...     def predict(self, monthly):
        ...         return monthly[-132:]
        >>> SameAgain().name
        'same-again'
        """
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]*", name)):
            raise InputError(f"{name!r} cannot name a method. Use letters, digits and hyphens: 'my-method'.")
        if name.lower() in self._built_in:
            raise InputError(f"Heliaster has its own method {name!r}. Choose another name.")

        def add(method: Class) -> Class:
            self._registered[name.lower()] = self._checked(name, method)
            return method

        return add if method is None else add(method)

    def name_of(self, method: type) -> str | None:
        """Return the name of a class, if it has one."""
        # By path, so that an object outlives the notebook cell that defined its class being run again.
        paths = {name: _path(known) for name, known in self._registered.items()} | self._built_in
        return _key_of(paths, _path(method)) or next(
            (name for name in self._installed if _may_be(self._installed[name], method)), None
        )

    def make(self, name: str, /, **settings: Any) -> Method:
        """Return the method called `name`, unfitted."""
        method = self._find(name.lower())
        if method is None:
            raise InputError(f"There is no method {name!r}. Choose from: {', '.join(self.names())}.")
        _check_names(name, method, settings)
        return method(**settings)

    def store(self, method: Method) -> ModelFile:
        """Return a fitted method as the content of a model file, for the subject to add to."""
        if (name := self.name_of(type(method))) is None:
            raise InputError(
                f"A model of {method.name} could not be opened again, because the class has no name. First "
                f'call heliaster.{self.subject}.register("my-method", {method.name}).'
            )
        card = {"method": name, "settings": method.get_params()}
        if name not in self._built_in:
            card["defined_in"] = type(method).__module__  # only ever quoted in a message
        return ModelFile(card, *method.dump())

    def restore(self, file: ModelFile) -> Method:
        """Return the fitted method that `store` made a file of."""
        name = file.card["method"]
        if self._find(name) is None:
            module = str(file.card.get("defined_in", ""))
            remedy = "Run the code that defines and registers it (on a command, with --plugin FILE.py)"
            if not module.startswith(("__main__", MODULE_PREFIX)) and re.fullmatch(r"[\w.]{1,100}", module):
                remedy = f"Install or import {module}, which registers it"
            raise InputError(
                f"The model's method, {name!r}, is not registered. {remedy}, before you open the model."
            )
        method = self.make(name, **file.card["settings"])
        method.restore(file.arrays, file.weights)
        return method

    def _find(self, name: str) -> Any:
        if name in self._built_in:
            return resolve_name(self._built_in[name])
        if name in self._registered or name not in self._installed:
            return self._registered.get(name)
        try:
            return self._checked(name, resolve_name(self._installed[name]))
        except (ImportError, AttributeError) as error:
            raise InputError(f"The method {name!r} cannot be imported ({error}). Reinstall it.") from error

    def _checked(self, name: str, method: Class) -> Class:
        if not isinstance(method, type) or getattr(method, "registry", None) is not self:
            raise InputError(f"{name!r} must be a subclass of the method class of heliaster.{self.subject}.")
        return method

    @cached_property
    def _installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name.lower(): point.value for point in entry_points(group=f"heliaster.{self.subject}")}


def _path(method: type) -> str:
    return f"{method.__module__}:{method.__qualname__}"


def _key_of(paths: Mapping[str, str], path: str) -> str | None:
    return next((name for name in reversed(list(paths)) if paths[name] == path), None)


def _may_be(entry_point: str, method: type) -> bool:
    """An entry point may name a class where its package exports it, not where it is defined."""
    return entry_point.endswith(f":{method.__qualname__}") and resolve_name(entry_point) is method


def _check_names(name: str, method: type[BaseMethod], settings: Mapping[str, Any]) -> None:
    known = [declared.name for declared in fields(method) if declared.init]
    if unknown := [given for given in settings if given not in known]:
        raise InputError(
            f"The method {name} has no setting {unknown[0]}. It has: {', '.join(known) or 'none'}."
        )


def _refuse_undeclared_defaults(method: type[BaseMethod]) -> None:
    """Refuse a subclass that assigns to a setting without declaring it, since a dataclass would ignore the value."""
    for declared in fields(method):
        owner = next((parent for parent in method.__mro__ if declared.name in vars(parent)), None)
        if owner is None or not declared.init or not issubclass(owner, BaseMethod):
            continue
        is_own_dataclass = "__dataclass_fields__" in vars(owner)
        if not (is_own_dataclass and declared.name in get_annotations(owner)):
            raise InputError(
                f"The class {owner.__name__} gives the setting {declared.name} a value that would be ignored. Put "
                f"@dataclass above the class, and annotate the setting, as in '{declared.name}: TYPE = VALUE'."
            )
