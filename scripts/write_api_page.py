"""Rewrite the list of names at the end of docs/reference/api.md from the code's signatures and docstrings."""

import inspect
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "api.md"
FIRST_HEADING = "## heliaster.flares\n"

MODULES = {
    "heliaster.flares": None,
    "heliaster.flares.method": ["make_method"],
    "heliaster.flares.fetch": ["fetch"],
    "heliaster.flares.images.measure": ["measure_keywords"],
    "heliaster.cycle": None,
    "heliaster.spectra": None,
    "heliaster.spectra.fetch": ["fetch"],
    "heliaster.kernel_ridge": None,
    "heliaster.outlook": None,
    "heliaster.tables": ["write_table"],
    "heliaster.cluster": ["workers"],
}
"""The public names of each module. None stands for its `__all__`."""


def public_names(module_name: str) -> dict[str, object]:
    module = import_module(module_name)
    return {name: getattr(module, name) for name in MODULES[module_name] or module.__all__}


def signature(thing: object) -> str:
    """Spell the parameters and their defaults. The annotations are left to `help`."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def entry(name: str, thing: object) -> str:
    summary = " ".join(inspect.getdoc(thing).partition("\n\n")[0].split())
    return f"- **`{name}`**`{signature(thing)}`\\\n  {summary}"


def listing() -> str:
    sections = []
    for module in MODULES:
        names = sorted(public_names(module).items(), key=lambda item: inspect.isclass(item[1]))
        entries = [entry(name, thing) for name, thing in names if callable(thing)]
        sections.append(f"## {module}\n\n" + "\n".join(entries) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(
        PAGE.read_text(encoding="utf-8").partition(FIRST_HEADING)[0] + listing(), encoding="utf-8"
    )
