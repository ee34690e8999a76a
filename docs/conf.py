"""Build the manual with `sphinx-build -W docs build/manual`."""

import rfprobit

project = "rfprobit"
author = "The rfprobit developers"
release = rfprobit.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "code"

autodoc_default_options = {"undoc-members": True}
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_param = False  # a type such as "(endog, exog)" is prose, not a link

html_show_copyright = False
html_theme_options = {"page_width": "1100px"}
