"""Keys and tokens that are recognisable by their form alone."""

import re

from gate_action.privacy.finding import Finding

_PREFIXED = r"""
      sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}+          # OpenAI, Anthropic
    | gh[pousr]_[A-Za-z0-9_]{30,}+ | github_pat_\w{22,}+
    | glpat-[\w-]{20,}+
    | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])       # AWS
    | AIza[\w-]{35,}+ | ya29\.[\w-]{20,}+            # Google
    | xox[abeoprs]-[\w-]{15,}+ | xapp-[0-9]-[\w-]{15,}+
    | [sr]k_(?:live|test)_\w{16,}+ | whsec_\w{20,}+  # Stripe
    | (?:hf|gsk|npm)_[A-Za-z0-9]{30,}+ | xai-[A-Za-z0-9]{30,}+ | pypi-AgE[\w-]{30,}+
    | SG\.[\w-]{20,30}\.[\w-]{30,}+                  # SendGrid
    | eyJ[\w-]{8,}+\.eyJ[\w-]{17,}+\.[\w-]*+         # JSON Web Tokens
"""
_SECRET = re.compile(
    rf"""(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-F]))
        (?!(?<=[\w-]-)eyJ)(?!(?<=_)eyJ)({_PREFIXED})
    | (-----BEGIN\ [A-Z ]{{0,20}}PRIVATE\ KEY(?:\ BLOCK)?-----
        (?:[\s\\nr]|[\w-]{{1,20}}:\ .{{1,80}}\n){{0,80}}?[A-Za-z0-9+/]{{20}}
        (?:[A-Za-z0-9+/=\\]|\s++(?=[A-Za-z0-9+/=]{{16}}|\S{{1,16}}+\s*+-----END|-----END))*+
        (?:-----END[A-Z ]{{0,40}}-----)?)
    | hooks\.slack\.com/services/([\w/]{{20,}}+)
    | (?i:bearer)\ ((?=[\w+/-]{{20}})(?=[\w.+/-]{{0,60}}[0-9])[\w.+/-]++=*+)
    | (?i:aws_?secret_?access_?key)[\s"':=]{{1,6}}([A-Za-z0-9+/]{{40}})
    | ://[^\s:/@]{{0,64}}:(?![$<{{*\[]|(?i:pass(?:word)?)@)([^\s/@]{{3,256}})@
    """,
    re.VERBOSE | re.ASCII,
)


def detect(text: str) -> list[Finding]:
    """Each alternative has one group: the secret, without what announces it."""
    return [
        Finding("secret", *match.span(group), match[group])
        for match in _SECRET.finditer(text)
        if (group := match.lastindex)
    ]
