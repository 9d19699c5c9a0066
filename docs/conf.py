"""Sphinx's settings for the manual. Build it with `sphinx-build -W docs docs/_build`."""

from heliaster import __version__

project = "Heliaster"
author = "The Heliaster developers"
copyright = author
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxcontrib.typer"]
exclude_patterns = ["_build"]

# The pages link to each other's headings as GitHub does, so they also read well as plain Markdown.
myst_heading_anchors = 4

# Docstrings put code between single backticks, as Markdown does.
default_role = "code"
napoleon_google_docstring = False
# A class lists its attributes in its docstring. As fields they do not clash with its properties.
napoleon_use_ivar = True
napoleon_use_rtype = False
autodoc_default_options = {"members": True, "show-inheritance": True}
autodoc_member_order = "groupwise"
autodoc_preserve_defaults = True
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
add_module_names = False
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

# Smart quotes would turn the two hyphens of an option into a dash.
smartquotes = False

# Furo uses the reader's own fonts, so the site asks no other server for anything.
html_theme = "furo"
html_title = f"Heliaster {release}"
html_show_sourcelink = False
html_static_path = ["_static"]
html_css_files = ["tables.css"]
