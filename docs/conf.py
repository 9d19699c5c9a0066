"""Sphinx's settings for the manual. Build it with `sphinx-build -W docs docs/_build`."""

import subprocess
import sys

from heliaster import __version__

project = "Heliaster"
author = "The Heliaster developers"
copyright = author
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]

# The pages link to each other's headings as GitHub does, so they also read well as plain Markdown.
myst_heading_anchors = 4

# Docstrings put code between single backticks, as Markdown does.
default_role = "code"
napoleon_google_docstring = False
# A class's attributes are listed like its parameters, where one entry can describe several names.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

# Smart quotes would turn the two hyphens of an option into a dash.
smartquotes = False

# Furo uses the reader's own fonts, so the site asks no other server for anything.
html_theme = "furo"
html_title = f"Heliaster {release}"
html_show_sourcelink = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]


def append_command_help(app, page, source):
    """Append the help of every command, as Typer writes it in Markdown, to the page of commands."""
    if page != "reference/commands":
        return
    command = [sys.executable, "-m", "typer", "heliaster.cli", "utils", "docs", "--name", "heliaster"]
    help_text = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    _title, _, commands = help_text.partition("\n")
    source[0] += commands


def setup(app):
    app.connect("source-read", append_command_help)
