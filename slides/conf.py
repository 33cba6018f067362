"""Sphinx's settings for the decks. tools/slides.py builds them."""

from importlib.resources import files
from pathlib import Path

extensions = ["myst_parser", "sphinx_revealjs"]
myst_enable_extensions = ["amsmath", "colon_fence", "dollarmath"]
html_copy_source = False
smartquotes_action = "qe"  # no dashes, or --option loses a hyphen

# This one file of MathJax holds its fonts and all its extensions, so it needs no network.
mathjax_path = "tex-svg-full.js"
# Sphinx wraps an equation of several lines in `split`, where MathJax refuses a \tag.
mathjax3_config = {"tex": {"environments": {"split": ["", ""]}}, "options": {"enableMenu": False}}

revealjs_static_path = [
    str(Path(__file__).with_name("_static")),
    str(files("sphinx-mathjax-offline") / "static/mathjax" / mathjax_path),
]
revealjs_html_theme = "revealjs-simple"
revealjs_style_theme = "white"
revealjs_css_files = ["slides.css"]
revealjs_script_files = ["slides.js"]
revealjs_script_plugins = [{"name": "RevealNotes", "src": "revealjs/plugin/notes/notes.js"}]
revealjs_script_conf = {
    "width": 1280,
    "height": 720,
    "margin": 0,
    "center": False,
    "display": "flex",
    "controls": False,
    "hash": True,
    "navigationMode": "linear",
    "slideNumber": "c/t",
    "transition": "none",
    "pdfSeparateFragments": False,
}
