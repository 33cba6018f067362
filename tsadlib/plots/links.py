"""A notebook's links to other pages, which are written for JupyterLab, as the site needs them."""

import posixpath
import re

_LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(([\w./-]+)\.(?:md|ipynb)(#[^)\s]*)?\)")


def to_site(text: str, site: str) -> str:
    """Point links to other pages at the published book. With no address, keep only their text.

    >>> to_site("[M[3, 4]](../book/notation.md#The-paper's-names)", "https://a.org/b/")
    '[M[3, 4]](https://a.org/b/book/notation.html#the-paper-s-names)'
    >>> to_site("See [pruning](13.ipynb), and [below](#Solutions).", "")
    'See pruning, and [below](#Solutions).'
    """

    def absolute(link: re.Match[str]) -> str:
        page = posixpath.normpath(f"notebooks/{link[2]}")
        # A page's ids have a hyphen for any punctuation, which MyST's links drop.
        anchor = "-".join(re.findall("[a-z0-9]+", (link[3] or "").replace("cell-id=", "").lower()))
        return f"[{link[1]}]({site}{page}.html{anchor and '#'}{anchor})" if site else link[1]

    return _LINK.sub(absolute, text)
