"""The values of secrets, JSON values, and stand-ins."""

import json
import re
from urllib.parse import quote, quote_plus

import pytest

from gate_action.privacy import Masker, StandIns, environment_secrets, find_personal_data
from gate_action.reports.escape import log_text
from tests.support import personal_text
from tests.support.project import rows


def test_secrets_are_known_by_their_variables_names():
    secret = ["OPENAI_API_KEY", "INPUT_GITHUB-TOKEN", "PGPASSWORD", "GATE_SLACK_WEBHOOK_URL"]
    plain = ["INPUT_KEY", "MAX_TOKENS", "GIT_AUTHOR_NAME", "GATE_CI_OIDC_TOKEN_URL", "PATH"]
    secret += ["MYSQL_PWD", "SESSION_COOKIE", "SUPABASE_JWT", "STORAGE_CONNECTION_STRING"]
    plain += ["PWD", "OLDPWD", "COOKIE_DOMAIN", "JWT_ISSUER"]
    environ = {name: f"value of {name}" for name in secret + plain}
    environ |= {"DATABASE_URL": "postgres://app:hunter22@db/x", "SHORT_KEY": "1"}
    assert environment_secrets(environ) == [*(f"value of {name}" for name in secret), "hunter22"]


def test_a_secret_is_masked_however_it_is_spelt():
    secret = 'first line "of it"\nsecond/line of it'
    masker = Masker([secret, "first line"])
    for text in (secret, json.dumps(secret)[1:-1], quote(secret, safe=""), secret.split("\n")[1]):
        assert masker.mask(f"<{text}>") == "<[SECRET]>"


@pytest.mark.parametrize("spell", [json.dumps, repr, quote, quote_plus])
def test_a_secret_is_masked_as_programs_print_it(spell):
    secret = "pä ss/'wörd\""
    assert Masker([secret]).mask(spell(secret)).strip("'\"") == "[SECRET]"


def test_the_token_of_a_whole_header_is_a_secret_too():
    assert Masker(["Bearer abcdefgh"]).mask("bad token: abcdefgh") == "bad token: [SECRET]"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("card: \x1b[33m4111111111111111\x1b[39m.", "card: [CARD]."),
        ("\x1b[1m123\x1b[0m-\x1b[1m45\x1b[0m-6789 \x1b[4mjo@acme.com", "[SSN] [EMAIL]"),
        (f"\x1b[32mghp_{'Qw7Er5' * 6}\x1b[0m ok", "[SECRET] ok"),
        (r"Error('\x1b[33m4111111111111111')", r"Error('\x1b[33m[CARD]')"),
        ("open \x1b[1msesame\x1b[0m", "[SECRET]"),
        ("404 for /users?email=jo%40acme.com&n=1", "404 for /users?email=[EMAIL]&n=1"),
        (f"Authorization=Bearer%20ghp_{'Qw7Er5' * 6}", "Authorization=Bearer%20[SECRET]"),
    ],
)
def test_neither_colour_nor_a_url_hides_a_value(text, shown):
    masker = Masker(["open sesame"])
    assert masker.may_change(text)
    assert log_text(masker.mask(text)) == shown


def test_a_stand_in_keeps_its_colour_and_its_spelling_in_a_url():
    replaced = StandIns().replace("\x1b[4mjo@acme.com\x1b[0m /?to=jo%40acme.com")
    assert replaced == "\x1b[4mperson1@example.com\x1b[0m /?to=person1%40example.com"


def test_a_password_that_is_a_word_of_an_id_hides_no_regression(project):
    def answering(response):
        broken = {"id": "password-reset", "prompt": "?", "response": response, "expected": "right"}
        project.setup([broken, *rows(30)], gate={"max_new_failures": 0})

    answering("right")
    assert project.gate("baseline", "update").code == 0
    answering("wrong")
    run = project.run(env={"POSTGRES_PASSWORD": "password"})
    assert (run.code, run.json["comparison"]["newly_failing"]) == (1, 1)


def test_a_waiver_holds_for_a_case_whose_id_is_masked(project):
    waiver = {"case": "refund for jo@acme.com", "until": "2999-01-01", "reason": "RISK-1"}
    project.write("policy.yaml", {"waivers": [waiver]})
    passing, failing = rows(1, 1)
    project.setup([passing, failing | {"id": waiver["case"]}], gate={"policy_file": "policy.yaml"})
    assert project.run().code == 0


def test_keys_and_numbers_of_a_json_value_are_masked():
    value = {"jo@acme.com": [4111111111111111, True, 1.5], "phone": "5551234", "order": 5551234}
    assert Masker().mask_value(value) == {
        "[EMAIL]": ["[CARD]", True, 1.5],
        "phone": "[PHONE]",
        "order": 5551234,
    }


@pytest.mark.parametrize("kind", personal_text.KINDS)
def test_a_stand_in_is_another_value_of_the_same_kind_and_format(kind):
    stand_ins = StandIns()
    for value, text in personal_text.personal(kind, 100):
        replaced = stand_ins.replace(text)
        assert value not in replaced
        assert replaced == stand_ins.replace(text)
        assert [finding.kind for finding in find_personal_data(replaced)] == [kind]
        if kind in ("card", "ssn", "phone"):
            assert re.sub(r"\d", "0", replaced) == re.sub(r"\d", "0", text.replace("\u202f", " "))


def test_one_value_has_one_stand_in_wherever_and_however_it_is_written():
    said = [{"to": 4155552671}, "Call (415) 555-2671", "A@x.org a@x.org b@x.org"]
    arguments, call, emails = StandIns().replace_value(said)
    assert str(arguments["to"]) == re.sub(r"\D", "", call) != "4155552671"
    assert emails.split()[0] == emails.split()[1] != emails.split()[2]


def test_earlier_stand_ins_are_kept_and_not_given_out_again():
    earlier = "person2@example.com"
    replaced = (
        StandIns(["hunter22"], keep=earlier).replace(f"{earlier} jo@acme.com hunter22").split()
    )
    assert replaced[0] == earlier != replaced[1] != "jo@acme.com"
    assert replaced[2] == "[SECRET]"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("WhatsApp: 07911123458", "WhatsApp: [PHONE]"),
        (
            "| Who | Phone | Plan | Seats |\n|-|-|-|-|\n| A | 1 | Basic | 3 |\n"
            + "| B | 2 | Basic | 3 |\n" * 3
            + "| C | 07911 123457 | Premium for whole teams | 1234567 |",
            "| C | [PHONE] | Premium for whole teams | 1234567 |",
        ),
        ("postgres://app@db.internal:5432/x", "postgres://app@db.internal:5432/x"),
        ("x = W@h.sum()", "x = W@h.sum()"),
    ],
)
def test_what_surrounds_a_value_tells_what_it_is(text, masked):
    assert Masker().mask(text).endswith(masked)


def test_a_number_that_the_prompt_calls_a_phone_is_masked_in_the_whole_case(project):
    reply = {
        "output": "Saved 07911 123456",
        "tool_calls": [{"name": "f", "args": ["07911 123456"]}],
    }
    project.write("bot.py", f"def run(prompt):\n    return {reply}\n")
    row = {"prompt": "my phone is 07911 123456", "expected": "Done"}
    done = project.setup([row], agent={"entrypoint": "bot:run"}).run()
    assert done.results[0]["output"] == "Saved [PHONE]"
    assert "123456" not in (done.run_dir / "results.jsonl").read_text()
