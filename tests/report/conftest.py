from html.parser import HTMLParser

import pytest

pytest.importorskip("matplotlib")  # .ci/gpu collects these tests too, and may lack it


class Page(HTMLParser):
    """A report as a browser would take it apart."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.drawn, self._texts = [], [], [], []
        self._in_plot = False
        self.feed(path.read_text("utf-8"))
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        self._in_plot |= tag == "svg"

    def handle_endtag(self, tag):
        self._in_plot &= tag != "svg"

    def handle_data(self, text):
        (self.drawn if self._in_plot else self._texts).append(text)

    @property
    def plots(self):
        return {value for name, value in self.attributes if name == "aria-label"}

    def assert_inert(self):
        assert not {"script", "img", "image", "link", "iframe", "object", "embed"} & {*self.tags}
        for name, value in self.attributes:
            assert name != "src"
            assert not name.startswith("on")
            assert name != "href" or value.startswith("#")


@pytest.fixture
def report(tmp_path):
    """Runs the command, and returns its page."""
    from kgzl.cli import commands
    from kgzl.cli.arguments import build_parser

    def run(*words):
        out = tmp_path / "pages" / "page.html"
        commands.report(build_parser().parse_args(["report", *map(str, words), "--out", str(out)]))
        return Page(out)

    return run


@pytest.fixture
def quick_maps(monkeypatch):
    """t-SNE takes most of a page's time, and the tests of odd and tiny graphs run it."""
    monkeypatch.setattr("kgzl.report.maps.project", lambda vectors: vectors[:, :2].numpy())
