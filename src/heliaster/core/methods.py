"""The base class and the registry of the methods that forecast flares, forecast the cycle or measure spectra."""

import re
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import cached_property
from inspect import get_annotations
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import numpy as np

from heliaster.core.model_file import ModelFile
from heliaster.core.plugins import MODULE_PREFIX
from heliaster.errors import InputError

State: TypeAlias = tuple[dict[str, np.ndarray], dict[str, bytes]]
"""The fitted state of a method: NumPy arrays by name, and XGBoost or safetensors weights as bytes by name."""

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(default: float, low: float, high: float) -> Any:
    """Declare a dataclass field as a numeric setting that must lie from `low` to `high`, inclusive.

    If the default is an integer, the setting accepts only integers.
    """
    return field(default=default, metadata={"range": (low, high)})


@dataclass
class BaseMethod:
    """The base class of all methods, which follows scikit-learn's conventions.

    A method is a dataclass whose fields are its settings. The settings must be JSON types, because a model file
    records them. The attributes that a method learns in `fit` have names that end in an underscore.
    """

    registry: ClassVar["Registry[Any]"]

    def __post_init__(self) -> None:
        _refuse_undeclared_defaults(type(self))
        for declared in fields(self):
            value = getattr(self, declared.name)
            if isinstance(value, np.generic):  # JSON cannot hold NumPy's scalars
                value = value.item()
                setattr(self, declared.name, value)
            _check_value(declared, value)

    @property
    def name(self) -> str:
        """The name that the method is registered under, or the name of its class if it is not registered."""
        return self.registry.name_of(type(self)) or type(self).__name__

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the method's settings by name. `deep` is accepted for scikit-learn's sake, and has no effect."""
        return {declared.name: getattr(self, declared.name) for declared in fields(self) if declared.init}

    def set_params(self, **settings: Any) -> Self:
        """Change the named settings and return the method. An unknown name or a bad value raises an `InputError`."""
        _check_names(self.name, type(self), settings)
        vars(self).update(replace(self, **settings).get_params())
        return self

    def dump(self) -> State:
        """Return the fitted state of the method, to be saved in a model file.

        By default, the state is every number or array whose attribute name ends in an underscore. A method that
        learns other objects must override both `dump` and `restore`.

        Returns
        -------
        arrays : dict
            NumPy arrays, by attribute name without the underscore.
        weights : dict
            Bytes by name, such as a saved XGBoost model. By default there are none.
        """
        arrays = {}
        for attribute, value in vars(self).items():
            if not attribute.endswith("_") or value is None:
                continue
            array = np.asarray(value)
            if array.dtype.hasobject:
                raise InputError(
                    f"The method {self.name} cannot be saved, because its attribute {attribute} is not an array of "
                    "numbers. Give the class its own `dump` and `restore` methods."
                )
            arrays[attribute.removesuffix("_")] = array
        return arrays, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        """Set the fitted state of the method from a model file.

        Parameters
        ----------
        arrays, weights
            The two dictionaries that `dump` returned when the model was saved.
        """
        for name, array in arrays.items():
            # Indexing with () turns an array of no dimensions back into a number.
            setattr(self, f"{name}_", array[()])


Method = TypeVar("Method", bound=BaseMethod)
Class = TypeVar("Class", bound=type)


class Registry(Generic[Method]):
    """The methods of one subject ("flares", "cycle" or "spectra"), looked up by name.

    `built_in` maps the name of each of Heliaster's own methods to its "module:Class". Installed packages add methods
    through the entry-point group `heliaster.SUBJECT`, and scripts add methods with `register`. A class is imported
    only when it is needed.
    """

    def __init__(self, subject: str, built_in: Mapping[str, str]) -> None:
        self.subject = subject
        self._built_in = dict(built_in)
        self._registered: dict[str, type] = {}

    def names(self) -> list[str]:
        """Return the sorted names of all methods: built in, registered by a script, or from an installed package."""
        return sorted({*self._built_in, *self._registered, *self._installed})

    def register(self, name: str, method: Class | None = None) -> Class | Callable[[Class], Class]:
        """Register your own method class under a name, so that it can be chosen, saved and loaded by that name.

        Parameters
        ----------
        name
            The method's name, of letters, digits and hyphens. It must differ from every built-in name.
        method
            The class to register. Leave it out to use `register` as a class decorator.

        Returns
        -------
        type or callable
            The class itself, or the decorator if no class was given.

        Examples
        --------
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
            raise InputError(
                f"{name!r} cannot name a method. Use letters, digits and hyphens, as in 'my-method'."
            )
        if name.lower() in self._built_in:
            raise InputError(
                f"Heliaster has its own method {name!r}. Register your method under another name."
            )

        def add(method: Class) -> Class:
            self._registered[name.lower()] = self._checked(name, method)
            return method

        return add if method is None else add(method)

    def name_of(self, method: type) -> str | None:
        """Return the name that a method class is known by, or None if the class is not in this registry."""
        # Classes are compared by their import paths, because running a notebook cell again makes a new class object.
        paths = {name: _import_path(known) for name, known in self._registered.items()} | self._built_in
        for name in reversed(paths):
            if paths[name] == _import_path(method):
                return name
        for name, entry_point in self._installed.items():
            if _refers_to(entry_point, method):
                return name
        return None

    def make(self, name: str, /, **settings: Any) -> Method:
        """Return a new, unfitted instance of the method called `name`, with the given settings."""
        method = self._find(name.lower())
        if method is None:
            raise InputError(f"There is no method {name!r}. Choose from: {', '.join(self.names())}.")
        _check_names(name, method, settings)
        return method(**settings)

    def store(self, method: Method) -> ModelFile:
        """Return the name, settings and fitted state of a method as a `ModelFile`. The caller may add to its card."""
        name = self.name_of(type(method))
        if name is None:
            raise InputError(
                f"The class {method.name} is not registered, so a saved model of it could not be opened again. First "
                f'call heliaster.{self.subject}.register("my-method", {method.name}).'
            )
        card = {"method": name, "settings": method.get_params()}
        if name not in self._built_in:
            card["defined_in"] = type(method).__module__  # only ever quoted in a message
        return ModelFile(card, *method.dump())

    def restore(self, file: ModelFile) -> Method:
        """Rebuild the fitted method that `store` saved in a `ModelFile`."""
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
            raise InputError(
                f"The method {name!r} cannot be imported ({error}). Reinstall the package that provides it."
            ) from error

    def _checked(self, name: str, method: Class) -> Class:
        if not isinstance(method, type) or getattr(method, "registry", None) is not self:
            raise InputError(
                f"The class registered as {name!r} must be a subclass of the base class for methods in "
                f"heliaster.{self.subject}, which is called Method or Forecaster."
            )
        return method

    @cached_property
    def _installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name.lower(): point.value for point in entry_points(group=f"heliaster.{self.subject}")}


def _import_path(method: type) -> str:
    return f"{method.__module__}:{method.__qualname__}"


def _check_value(declared: Field[Any], value: Any) -> None:
    """Refuse a setting's value if it is not among its choices, has the wrong type or is out of range."""
    kind = type(declared.default)
    if kind not in _KINDS:
        return
    choices = declared.metadata.get("choices")
    if choices is not None and value not in choices:
        raise InputError(f"The setting {declared.name} cannot be {value}. Choose {' or '.join(choices)}.")
    limits = declared.metadata.get("range")
    has_right_type = type(value) is kind or (kind is float and type(value) is int)
    if has_right_type and (limits is None or limits[0] <= value <= limits[1]):
        return
    allowed_range = f" from {limits[0]} to {limits[1]}" if limits else ""
    raise InputError(f"The setting {declared.name} cannot be {value}. Give {_KINDS[kind]}{allowed_range}.")


def _refers_to(entry_point: str, method: type) -> bool:
    """Tell whether an entry point names this class. A package may export a class from another module than its own."""
    return entry_point.endswith(f":{method.__qualname__}") and resolve_name(entry_point) is method


def _check_names(name: str, method: type[BaseMethod], settings: Mapping[str, Any]) -> None:
    known = [declared.name for declared in fields(method) if declared.init]
    unknown = [given for given in settings if given not in known]
    if unknown:
        raise InputError(
            f"The method {name} has no setting {unknown[0]}. Its settings are: {', '.join(known) or 'none'}."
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
