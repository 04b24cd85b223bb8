"""Figures as SVG that can stand inside an HTML page."""

import io
import warnings
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

# Text stays text, so that the browser finds fonts for any script and can search it.
SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "kgzl"}


def inline_svg(figure: Figure, title: str) -> Markup:
    """Parsed and written anew, so that only well-formed, escaped markup reaches the page."""
    with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        # Matplotlib's own font only measures the text.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(written := io.BytesIO(), format="svg", transparent=True)
    root = ElementTree.fromstring(written.getvalue())
    for metadata in root.findall("{*}metadata"):
        root.remove(metadata)
    for element in root.iter():
        element.tag = _local(element.tag)
        element.attrib = {_local(key): value for key, value in element.attrib.items()}
        if element.tag == "g":
            element.attrib.pop("id", None)  # every figure has the same ones
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": title}
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _local(name: str) -> str:
    """HTML has no namespaces."""
    return name.rpartition("}")[2]
