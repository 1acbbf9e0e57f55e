"""Markdown as GitHub's own parser reads it."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options


def html(markdown):
    """Raw HTML is let through, so that a test sees any that got in."""
    return cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE)


class Page(HTMLParser):
    """`visible` is the text outside folds; `live` is where GitHub looks for mentions."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.links, self.rows, self._open = [], [], [], []
        self.text = self.visible = self.live = ""
        self.feed(html(markdown))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "br":
            self.handle_data("\n")
            return
        self._open.append(tag)
        if tag == "a":
            self.links.append(dict(attributes)["href"])
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        if tag != "br":
            assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data
        if "details" not in self._open or "summary" in self._open:
            self.visible += data
        self.live += " " if "code" in self._open else data
        if {"td", "th"} & set(self._open):
            self.rows[-1][-1] += data
