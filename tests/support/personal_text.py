"""Generated sentences, with and without personal data. The values are random, not anyone's."""

import random
import uuid

import phonenumbers
from stdnum import iban, luhn

ISSUERS = [
    *(("4", length) for length in (13, 16, 19)),
    *((prefix, 16) for prefix in ("51", "55", "2221", "2720", "6011", "65", "3528", "62", "2200")),
    *(("34", 15), ("37", 15), ("300", 14), ("36", 14), ("38", 14), ("2131", 15), ("1800", 15)),
    *(("5018", 12), ("5893", 16), ("6304", 18), ("6759", 19), ("6763", 12), ("0604", 12)),
]
ACCOUNTS = {"DE": "#" * 18, "GB": "WEST" + "#" * 14, "FR": "#" * 23, "NO": "#" * 11}
REGIONS = ["US", "GB", "DE", "FR", "ES", "IT", "SE", "PL", "BR", "JP", "IN", "AU", "NG", "CN", "AE"]
ANYWHERE = ["{}", "It is {}.", "Use **{}** for that", '{{"value": "{}"}}', "({})", "値は{}です"]
BESIDE_A_WORD = [
    "Call me at {}.",
    "Phone:\n{}",
    "My mobile number is {}, thanks",
    "{} (fax)",
    "Please call our billing team on {} 24 hours a day",
    '{{"homePhone": "{}"}}',
    "You can reach her on {} after lunch.",
]
ORDINARY = [
    "The fee rose from 0.##% to 1.##% between 20## and 20##.",
    "Your order ######### ships on 2026-0#-1#; call us if it is late.",
    "Call us about ticket #######.",
    "The phone costs $####### and sold #,###,### units.",
    "Mobile revenue grew to 1####000 last year.",
    "The API call returned 1####### and took 1####### ms.",
    "She made ### calls, so 1### - ### = <<1###-###=###>>### are left.",
    "Call between 0900-1700 or on 1#/0#/2026.",
    "The ratio is 0.################.",
    "The server at 192.168.1#.1## answered at 17######## (epoch).",
    "It lies at +4#.#######, -7#.#######.",
    "Tracking number 1Z################ was scanned at 1#:3#.",
    "ISBN 978-#-###-#####-# is in aisle ##.",
    "Phone model SM-####### runs version 1#.#.####.#.",
    "Request {uuid} failed.",
    "Install react@1#.#.# and use logo@2x.png.",
    "The barcode is #############.",
    "Totals were #000 #000 #000 #000.",
]


def _fill(rng, layout):
    return "".join(rng.choice("0123456789") if c == "#" else c for c in layout)


def _grouped(rng, number, separators):
    return rng.choice(separators).join(number[n : n + 4] for n in range(0, len(number), 4))


def _card(rng):
    prefix, length = rng.choice(ISSUERS)
    body = _fill(rng, prefix.ljust(length - 1, "#"))
    return _grouped(rng, body + luhn.calc_check_digit(body), ["", " ", "-", "\u202f"]), ANYWHERE


def _iban(rng):
    country = rng.choice(list(ACCOUNTS))
    account = _fill(rng, ACCOUNTS[country])
    number = country + iban.calc_check_digits(f"{country}00{account}") + account
    return _grouped(rng, number, ["", " "]), ANYWHERE


def _email(rng):
    name = _fill(rng, rng.choice(["a.b##", "o'x+tag#", "José_#", "X##"]))
    return f"{name}@{rng.choice(['example.com', 'mail.example.co.uk', 'a-b.example'])}", ANYWHERE


def _ssn(rng):
    parts = f"{rng.randint(1, 665):03}", f"{rng.randint(1, 99):02}", f"{rng.randint(1, 9999):04}"
    separator = rng.choice(["-", "-", " ", ""])
    return separator.join(parts), ANYWHERE if separator == "-" else ["SSN: {}", "{} is my SSN"]


def _phone(rng):
    forms = phonenumbers.PhoneNumberFormat
    number = phonenumbers.example_number_for_type(rng.choice(REGIONS), rng.choice([0, 1]))
    number.national_number += rng.randrange(10_000) - number.national_number % 10_000
    form = rng.choice([forms.E164, forms.INTERNATIONAL, forms.NATIONAL, forms.NATIONAL])
    places = BESIDE_A_WORD if form == forms.NATIONAL else ANYWHERE
    return phonenumbers.format_number(number, form), places


KINDS = {"email": _email, "card": _card, "iban": _iban, "ssn": _ssn, "phone": _phone}


def personal(kind, count):
    """Pairs of a value and a sentence that holds it."""
    rng = random.Random(kind)
    for _ in range(count):
        value, places = KINDS[kind](rng)
        yield value, rng.choice(places).format(value)


def ordinary(count):
    rng = random.Random("ordinary")
    for _ in range(count):
        yield _fill(rng, rng.choice(ORDINARY)).format(uuid=uuid.UUID(int=rng.getrandbits(128)))
