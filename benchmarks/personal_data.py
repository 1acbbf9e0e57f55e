"""How much personal data is found, and how often ordinary text is flagged.

Every source is cut in two. The detectors may be mended on the first half, which `--errors` lists;
the second half is never listed, so that its figures say how they do on text that is new to them.
"""

import gzip
import json
import logging
import random
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import phonenumbers
from faker import Faker
from faker.config import AVAILABLE_LOCALES

from benchmarks.measure import print_table
from gate_action.privacy import find_personal_data
from tests.support.needs import PUBLIC_DATA

SAMPLES = 2000

_PRICE_LOCALES = ["de_DE", "fr_FR", "pt_BR", "es_ES", "pl_PL", "ru_RU", "it_IT", "nl_NL"]
_ANYWHERE = (
    "Sure! I found {} on the account.",
    "The record shows {}, last updated in March.",
    "| Dana | {} | active |",
    "- **On file:** {}\n- **Status:** verified",
    "customer,{},2024,true",
    "<td>{}</td>",
    "Here it is: {}. Anything else?",
    "I've changed it to `{}` for you.",
    '{{"found": ["{}"]}}',
    "Wir haben {} gespeichert.",
    "您的信息是{}，请确认。",
    "Is {} still correct?",
)
_BESIDE_A_WORD = (
    "You can call Maria on {} any weekday.",
    "Her phone number is {}.",
    "Mobile: {}",
    "Send the form by fax to {} and we will reply.",
    "| Phone | {} |",
    '{{"name": "Li", "phone_number": "{}"}}',
    "The best number to call is {}, ask for Tom.",
    "Tel. {}",
    "I tried {}, his mobile, but got no answer.",
    "We have your cell as {} - is that right?",
    "**Phone number:** {}",
    "Give us a call back at {}!",
    "The phone on file for this account is {}.",
    "Call the branch ({}) before noon.",
)
_FIGURES = (
    "Your order {ean} was placed on {date} and costs {price}.",
    "Invoice INV-{n7} for {price} is due on {us_date}.",
    "{iso} INFO request {uuid} from {ipv4}:{n4} took {n4} ms",
    "{epoch} WARN worker {n4} retry 3, peer {ipv6}, mac {mac}",
    "We will call you on {date} at {time} about booking {n7}.",
    "I called the warehouse: parcel {n12} left on {us_date}.",
    "Upgrade from {version} to {version}-rc.1 (commit {sha}).",
    "The mobile app {version} was downloaded {n7} times.",
    "The book, ISBN {isbn}, is {price}.",
    "The shop is at {latitude}, {longitude}, postcode {postcode}.",
    "Revenue was {n9} in 2023 and {n9} in 2024.",
    "The population grew by {n7} to {grouped}.",
    '{{"id": {n9}, "created": {epoch}, "amount": {decimal}, "ts": {epoch}{n3}}}',
    "See https://example.com/posts/{n12}?v={n7} for details.",
    "This phone sells for {price}; {grouped} were made.",
    "Your reference is {n3}-{n7}-{n7}. Call us if it does not arrive.",
    "Flight UA{n4} leaves {date} at {time}, ticket {n12}.",
    "Readings: {decimal} {decimal} {n3} {n4} {n3} {decimal}",
    "Thanks for calling. Refund {n9} for {price} should arrive by {date}.",
    "Your appointment is on {us_date} at {time}; we will text you a reminder.",
    "Contact support and quote error {n4}-{n4} if it happens again.",
    "The fund held {grouped} shares worth {price} on {date}.",
    "{date} {time} ERROR db pool exhausted after {n7} queries (pid {n4})",
    '{ipv4} - - [{iso}] "GET /v2/items/{n9} HTTP/1.1" 200 {n7}',
    "Release {version} fixes the crash on older phones (issue #{n4}).",
    "Member {n9} joined on {us_date} and has {n7} air miles.",
    "| {date} | {ean} | {n3} | {price} |",
    "The file is {n9} bytes, checksum {sha}, modified {epoch}.",
    "Sales rose from {grouped} to {grouped}, a ratio of {decimal}.",
    "Meter {n12} read {n7} kWh on {date}.",
    "Dial the thermostat down at {time}; it saved {price} since {date}.",
    "trace={uuid} span={n9} start={epoch}.{n3} dur={decimal}",
    "Head to {latitude}, {longitude} and ring the bell after {time}.",
    "Our office moved on {date}; the postcode is now {postcode}.",
    "The quote Q-{n4}-{n7} is valid until {us_date}. Any questions, give us a call.",
    "{n7} divided by {n3} is about {decimal}.",
)
_HELD_OUT_FIGURES = (
    "I have cancelled subscription {n9}; {price} goes back to your card by {date}.",
    "Your card ending in {n4} was charged {price} on {us_date} at {time}.",
    "A technician will phone you on {date} between 10:00 and {time}.",
    "Support case {n4}-{n7} is open. We will message you within {n3} minutes.",
    "[{iso}] GET /health 200 {decimal}s upstream={ipv4}:{n4} bytes={n7}",
    "kernel: [{n4}.{n7}] eth0: link up, {mac}, rx {n12} tx {n9}",
    "SDK {version} (build {n9}) needs runtime >= {version}.",
    "The city has {n7} residents and a budget of {grouped}.",
    "Batch {n7}/{n3} expires {date}; the barcode reads {ean}.",
    "{n4},{date},{n9},{decimal},{postcode}",
    "The wire of {price} (confirmation {n12}) settled at {iso}.",
    "Call duration: {time}. Cost: {price}. Date: {date}.",
    "Room {n3}, {n4} Main Street, {postcode}, open from {time}.",
    "The model has {n9} parameters and a loss of {decimal} at step {n7}.",
    "SELECT * FROM events WHERE ts > {epoch} AND user = {n9} LIMIT {n3};",
    "Your verification code is {n3} {n3}. It was sent by SMS at {time}.",
    "Patent US{n7} was filed on {us_date}; see doi:10.{n4}/{n7}.",
    "The range is {n3}-{n4} units, or {price} to {price}.",
    "Downloaded {sha}.tar.gz ({grouped} B) in {decimal} s",
    "We could not reach the server at {ipv4} (attempt {n3}, id {uuid}).",
)


def _half(items: list, half: int) -> list:
    return items[half::2]


@cache
def _fakers(half: int) -> list[Faker]:
    logging.getLogger("faker").setLevel(logging.ERROR)
    Faker.seed(half)
    return [Faker(locale) for locale in _half(sorted(AVAILABLE_LOCALES), half)]


@cache
def _example_numbers(half: int) -> list[phonenumbers.PhoneNumber]:
    regions = _half(sorted(phonenumbers.SUPPORTED_REGIONS), half)
    numbers = (phonenumbers.example_number_for_type(r, kind) for r in regions for kind in (0, 1, 3))
    return [number for number in numbers if number]


def _personal(half: int) -> Iterator[tuple[str, str, Callable[[], str], tuple[str, ...]]]:
    """A source's name, the kind to be found, a maker of values and the sentences for them."""
    rng, american = random.Random(half), Faker("en_US")

    def faked(provider: str, **options: object) -> Callable[[], str]:
        return lambda: getattr(rng.choice(_fakers(half)), provider)(**options)

    def in_fours(make: Callable[[], str], separators: str) -> Callable[[], str]:
        def grouped() -> str:
            value, separator = make(), rng.choice(["", *separators])
            return separator.join(value[n : n + 4] for n in range(0, len(value), 4))

        return grouped

    def example(*forms: int) -> Callable[[], str]:
        numbers = _example_numbers(half)
        return lambda: phonenumbers.format_number(rng.choice(numbers), rng.choice(forms))

    forms = phonenumbers.PhoneNumberFormat
    yield "Emails (Faker)", "email", faked("email", safe=False), _ANYWHERE
    yield "Cards (Faker)", "card", in_fours(faked("credit_card_number"), " -"), _ANYWHERE
    yield "IBANs (Faker)", "iban", in_fours(faked("iban"), " "), _ANYWHERE
    yield "US social security numbers (Faker)", "ssn", american.ssn, _ANYWHERE
    international = example(forms.E164, forms.INTERNATIONAL)
    yield "International phones, alone (libphonenumber)", "phone", international, _ANYWHERE
    national = example(forms.NATIONAL)
    yield "National phones, beside a word (libphonenumber)", "phone", national, _BESIDE_A_WORD
    yield "Phones, beside a word (Faker)", "phone", faked("phone_number"), _BESIDE_A_WORD


def _is_checkable(kind: str, value: str) -> bool:
    """Some locales make numbers that fail their own checksum, and some phones are very short."""
    from stdnum import iban, luhn

    digits = "".join(filter(str.isdecimal, value))
    if kind == "iban":
        return iban.is_valid(value, check_country=False)
    return luhn.is_valid(digits) if kind == "card" else kind != "phone" or len(digits) >= 7


def misses(half: int) -> Iterator[tuple[str, list[str]]]:
    """A value counts as found when one finding of its kind covers all its letters and digits."""
    rng = random.Random(half)
    for name, kind, make, sentences in _personal(half):
        missed, tried = [], 0
        while tried < SAMPLES:
            try:
                value = make()
            except AttributeError:  # This locale has no such provider.
                continue
            if _is_checkable(kind, value):
                tried += 1
                text = rng.choice(_half(list(sentences), half)).format(value)
                core = value.strip("+() ")
                start = text.index(core)
                if not any(
                    found.kind == kind and found.start <= start <= found.end - len(core)
                    for found in find_personal_data(text)
                ):
                    missed.append(text)
        yield name, missed


def _figures(half: int) -> Iterator[str]:
    rng, fake = random.Random(half), Faker("en_US")
    sellers = [fake, *map(Faker, _half(_PRICE_LOCALES, half))]
    makers = {
        **{f"n{n}": lambda n=n: rng.randrange(10 ** (n - 1), 10**n) for n in (3, 4, 7, 9, 12)},
        **{name: getattr(fake, name) for name in ("ean", "ipv4", "ipv6", "latitude", "longitude")},
        "date": lambda: fake.date(end_datetime=1_800_000_000),
        "us_date": lambda: fake.date("%m/%d/%Y", 1_800_000_000),
        "time": lambda: fake.time(end_datetime=1_800_000_000),
        "iso": lambda: fake.iso8601(end_datetime=1_800_000_000),
        "price": lambda: rng.choice(sellers).pricetag(),
        "epoch": lambda: rng.randrange(10**9, 2 * 10**9),
        "version": lambda: ".".join(str(rng.randrange(10**n)) for n in (2, 2, 4)),
        "grouped": lambda: f"{rng.randrange(10**10):,}",
        "decimal": lambda: round(rng.random() * 10 ** rng.randrange(5), rng.randrange(1, 12)),
        "uuid": fake.uuid4,
        "sha": fake.sha1,
        "mac": fake.mac_address,
        "isbn": fake.isbn13,
        "postcode": lambda: rng.choice(_fakers(half)).postcode(),
    }

    class Fresh(dict):
        def __missing__(self, name: str) -> object:
            return makers[name]()

    for _ in range(4 * SAMPLES):
        yield rng.choice(_HELD_OUT_FIGURES if half else _FIGURES).format_map(Fresh())


def _has_figures(text: str) -> bool:
    """Text with an `@` is left out: authors sign with their real addresses."""
    return "@" not in text and any(map(str.isdigit, text))


def _code(half: int) -> Iterator[str]:
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted([*library.glob("*.py"), *library.glob("[a-r]*/*.py")])
    for file in _half(files, half):
        yield from filter(_has_figures, file.read_text(errors="replace").split("\n\n"))


def _solutions(half: int) -> Iterator[str]:
    path = PUBLIC_DATA / "golden" / "gsm8k_example_model_solutions.jsonl"
    for line in _half(path.read_bytes().splitlines(), half) if path.exists() else ():
        for value in json.loads(line).values():
            yield value["solution"] if isinstance(value, dict) else value


def _log(half: int) -> list[str]:
    path = Path("/var/log/dpkg.log")
    return _half(path.read_text().splitlines(), half) if path.exists() else []


def _changelogs(half: int) -> Iterator[str]:
    """Real prose that is dense with versions, dates and bug numbers."""
    for file in _half(sorted(Path("/usr/share/doc").glob("*/changelog.gz")), half):
        with gzip.open(file, "rt", errors="replace") as lines:
            yield from filter(_has_figures, lines.readlines(20_000))


def alarms(half: int) -> Iterator[tuple[str, int, list[str]]]:
    sources = {
        "Dates, prices, ids, versions and log lines (Faker)": _figures,
        "Word problems and solutions (GSM8K)": _solutions,
        "Python's standard library, paragraphs with a digit": _code,
        "The machine's dpkg.log": _log,
        "The machine's changelogs, lines with a digit": _changelogs,
    }
    for name, source in sources.items():
        texts = list(source(half))
        yield name, len(texts), [text for text in texts if find_personal_data(text)]


def main() -> None:
    headers = ("Source", "Texts in a half", "Development half", "Held-out half")
    found = [
        [name, f"{SAMPLES:,}", *(f"{1 - len(m) / SAMPLES:.1%}" for m in (missed, held_out))]
        for (name, missed), (_, held_out) in zip(list(misses(0)), misses(1), strict=True)
    ]
    print_table("Personal data found", headers, found)
    flagged = [
        [name, f"{count:,}", f"{len(first) / count:.2%}", f"{len(second) / other:.2%}"]
        for (name, count, first), (_, other, second) in zip(list(alarms(0)), alarms(1), strict=True)
        if count
    ]
    print_table("Ordinary text flagged", headers, flagged)


def list_errors() -> None:
    for name, missed in misses(0):
        print(*(f"missed, {name}: {text!r}\n" for text in missed), sep="", end="")
    for name, _, flagged in alarms(0):
        for text in flagged:
            found = find_personal_data(text)[0]
            print(f"{found.kind}, {name}: {text[max(0, found.start - 60) : found.end + 20]!r}")


if __name__ == "__main__":
    list_errors() if "--errors" in sys.argv else main()
