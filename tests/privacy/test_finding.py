"""What is found, what is left alone, and that the cheap filters hide nothing."""

import re
from datetime import date
from itertools import pairwise
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate_action.privacy import (
    Masker,
    figures,
    find_personal_data,
    find_secrets,
    personal,
    secret_formats,
)
from gate_action.privacy.screen import plain
from tests.support import personal_text

TWO = "[PHONE] and [PHONE]"
RANDOM = "a1B2c3D4" * 8
PEM = f"-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{RANDOM[:20]}==\n-----END PRIVATE KEY-----"
PREFIXES = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "glpat-", "ya29.", "xapp-1-", "rk_test_"),
    *("whsec_", "hf_", "gsk_", "npm_", "xai-", "pypi-AgE"),
)
SECRETS = [
    f"sk-ant-api03-{RANDOM}",
    *(f"{prefix}{RANDOM[:36]}" for prefix in PREFIXES),
    f"SG.{RANDOM[:22]}.{RANDOM[:43]}",
    "ASIA" + "A1B2" * 4,
    f"github_pat_{RANDOM}",
    "AKIA" + "A1B2" * 4,
    f"AIza{RANDOM[:35]}",
    f"xoxb-1234-{RANDOM[:24]}",
    f"sk_live_{RANDOM[:24]}",
    f"eyJ{RANDOM[:17]}.eyJ{RANDOM}.{RANDOM[:43]}",
    PEM,
    PEM.replace("\n", "\\n"),
]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to 'o'neil+x@mail.example.co.uk'.", "Write to '[EMAIL]'."),
        ("連絡先はjo@example.jpです", "連絡先は[EMAIL]です"),
        ('"Hi,\\njo@example.com\\n4111111111111111"', '"Hi,\\n[EMAIL]\\n[CARD]"'),
        ("Call 3782 822463 10005 now", "Call [CARD] now"),
        ("Phone 501800000009", "Phone [CARD]"),
        ("4111 1111 1111 1111 12 25", "[CARD] 12 25"),
        ("Item 1234 4111-1111-1111-1111", "Item 1234 [CARD]"),
        ("4111111111111111 5555555555554444", "[CARD] [CARD]"),
        ("４１１１１１１１１１１１１１１１", "[CARD]"),
        ("Pay BE68 5390 0754 7034 from here", "Pay [IBAN] from here"),
        ("de89370400440532013000", "[IBAN]"),
        ("078-05-1120", "[SSN]"),
        ("ssn=123456789", "ssn=[SSN]"),
        ("+49 151 1234 5678 or +44 (0)20 7946 0958", "[PHONE] or [PHONE]"),
        ("+1 743-540-6464 +44 20 7946 0958 +1 212-555-0187", "[PHONE] [PHONE] [PHONE]"),
        ("+1 415 555 2671 9 to 5", "[PHONE] 9 to 5"),
        ("(415)\u202f555\u20112671 ext. 12", "[PHONE]"),
        ("0044 20 7946 0958", "[PHONE]"),
        ("Call 5551234 or fax 555.9876", "Call [PHONE] or fax [PHONE]"),
        ("Call 415-555-2671/415-555-2672", "Call [PHONE]/[PHONE]"),
        ("Phone: 5551000", "Phone: [PHONE]"),
        ("The phone on your account is 5526793652.", "The phone on your account is [PHONE]."),
        ("The SSN for this account is 078-05-1120", "The SSN for this account is [SSN]"),
        ("I tried 9816574569, his mobile.", "I tried [PHONE], his mobile."),
        ("Call (06 1) 234 5678 or fax 04/ 604 86 75", "Call [PHONE] or fax [PHONE]"),
        ("Tel. ۰۹۱۲۳۴۵۶۷۸۹ or ९८७६५४३२१० (mobile)", "Tel. [PHONE] or [PHONE] (mobile)"),
        ("Phones: 5551234, 5559876, 5550000 and 5554321", "Phones: " + "[PHONE], " * 2 + TWO),
        ("Contact Sarah at 4155552671 and 912 345 000", f"Contact Sarah at {TWO}"),
        ("Doe,078-05-1120,100 Tax ID: 078-05-1121", "Doe,[SSN],100 Tax ID: [SSN]"),
        ("4200 0000 0000 0000", "[CARD]"),
        ("olha@пошта.укр", "[EMAIL]"),
        (f"hooks.slack.com/services/T1/B2/{RANDOM}", "hooks.slack.com/services/[SECRET]"),
        (f"AWS_SECRET_ACCESS_KEY={RANDOM[:40]}", "AWS_SECRET_ACCESS_KEY=[SECRET]"),
        ("postgres://app:s3cret@db.example.com/x", "postgres://app:[SECRET]@db.example.com/x"),
        (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer [SECRET]"),
        *((f"Use {secret} now", "Use [SECRET] now") for secret in SECRETS),
    ],
)
def test_masked_whole_and_once(text, masked):
    assert Masker().mask(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "Call about 4111 1111 1111 1112",
        "DE89 3704 0044 0532 0130 01",
        "Order 123-45-6789 and 000-12-3456",
        "123456789",
        "Contact support if you see the value 4410-2231 again",
        "Update your phone to 12.4.5021",
        "Mobile users: 1234567",
        "The phone sold 12 345 000 in a year",
        "The tracking number for your order is 415-555-2671",
        "call_12345678",
        "Call 123456 or 1234567890123456",
        "Call on 2026-01-15 10:30",
        "He calls 1000-250=750 people",
        "5000 +12000000 is the sum",
        "git@github.com:acme/agent.git",
        "postgres://app:${PASSWORD}@db/x",
        "A bearer responsibility-and-accountability note on task-1234567890-abcdefghijklmnop",
        "A key file starts with -----BEGIN PRIVATE KEY----- and goes on.",
        "Lone \ud800 surrogates 123 do no harm at all",
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    assert Masker().mask(text) is text


@pytest.mark.parametrize("kind", personal_text.KINDS)
def test_recall(kind):
    found = [
        [(f.kind, f.value) for f in find_personal_data(text)] == [(kind, plain(value))]
        for value, text in personal_text.personal(kind, 500)
    ]
    assert sum(found) >= 0.98 * len(found)


def test_false_alarms():
    assert sum(bool(find_personal_data(text)) for text in personal_text.ordinary(3000)) < 15


_VALUES = [value for kind in personal_text.KINDS for value, _ in personal_text.personal(kind, 20)]
_PIECES = st.sampled_from([*_VALUES, *SECRETS, "call ", "SSN ", "bearer ", "://a:bcd@", "\\n"])
_NOISE = st.text("0123456789 .-()/+@aA\u2011\u00a0５é", max_size=12)


@settings(max_examples=500)
@given(st.lists(_PIECES | _NOISE, max_size=4).map("".join))
def test_the_filters_hide_nothing_and_findings_never_overlap(text):
    findings = find_personal_data(text)
    assert findings == personal.detect(plain(text))
    assert find_secrets(text) == secret_formats.detect(text)
    assert Masker().may_change(f"a\n{text}\nb") or Masker().mask(text) is text
    assert all(plain(text)[f.start : f.end] == f.value for f in findings)
    assert all(a.end <= b.start for a, b in pairwise(findings))


_DATES = st.dates(date(1900, 1, 1), date(2099, 1, 1)).flatmap(
    lambda day: st.sampled_from([f"{day}", f"{day:%d.%m.%Y}", f"{day:%m/%d/%Y}", f"{day} 10"])
)


@settings(max_examples=500)
@given(st.lists(_PIECES | _NOISE | _DATES, max_size=4).map("".join))
def test_runs_that_are_passed_over_hold_nothing(text):
    text = plain(text)
    with patch.object(figures, "_HARMLESS", re.compile("(?!)")):
        every_run_read = personal.detect(text)
    assert find_personal_data(text) == every_run_read


@pytest.mark.parametrize(
    "unit",
    [
        "1",
        "1-",
        "+",
        "(",
        "a",
        "a.",
        "@a.",
        "'",
        "sk-",
        "eyJ-",
        "://a:",
        "\\n",
        "a%40",
        "%20eyJ",
        "\x1b[1m1",
    ],
)
def test_a_long_repetition_ends(unit):
    """A pattern that took quadratic time would need many minutes here."""
    text = unit * (300_000 // len(unit))
    assert Masker().mask(f"{text} jo@example.com").endswith(" [EMAIL]")
