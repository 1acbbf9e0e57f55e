"""Every kind of file that users write gives the same run, however an editor saves it again."""

import pytest

from tests.support.models import fake_models

TABLE = 'id\tprompt\texpected\tmetadata.topic\nfee\t"é,\nb"\t"é,\nb"\tfees\nwrong\ta\tb\t\n'
FILES = {
    "gate.yaml": """\
        agent:
          agent_id: café
          spec_file: spec.json
        suite:
          evaluators: [ContainsEvaluator]
          controlbook: controls.yaml
          regression_suites: [cases]
          scenarios: [talks/*.yaml]
        gate:
          policy_file: policy.yaml
        """,
    "spec.json": '{\n  "model": "test-model",\n  "prompt": "Sé breve."\n}\n',
    "controls.yaml": """\
        controls:
          - id: FEE-1
            evaluator: ExactMatchEvaluator
            where: {metadata.topic: fees}
        """,
    "policy.yaml": "waivers:\n  - {case: wrong, until: 2999-01-01, reason: RISK-412}\n",
    "cases/lines.yaml": "input: |-\n  Two\n  lines\nexpect: {contains: [lines]}\n",
    "talks/hello.yaml": "turns:\n  - user: Olá\n    expect: {contains: [Olá]}\n",
    "rows.csv": TABLE.replace("\t", ","),
    "rows.tsv": TABLE,
}
ROWS = [
    {"id": "fee", "prompt": "é,\nb", "expected": "é,\nb", "metadata": {"topic": "fees"}},
    {"id": "wrong", "prompt": "a", "expected": "b"},
]
SAVES = {
    "notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no-last-line-break": lambda text: text.removesuffix("\n"),
    "blank-lines-below": lambda text: text + "\n  \r\n\n",
}


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_files_saved_again_still_match_their_baseline(project, save):
    files = {**FILES, "rows.jsonl": ROWS, "rows.json": ROWS}
    paths = [project.write(name, content) for name, content in files.items()]
    with fake_models(lambda asked: asked.prompt) as models:
        update = project.gate(
            "baseline", "update", "--trials=1", "--dataset-path=rows.jsonl", env=models.env
        )
        assert update.code == 0, update.output
        clean = project.run("--dataset-path=rows.jsonl", env=models.env)
        assert clean.json["comparison"]["paired"] >= 3
        for path in [*paths, project.path / "gate-baseline.jsonl"]:
            path.write_bytes(save(path.read_text("utf-8")).encode())
        for suffix in ("jsonl", "json", "csv", "tsv"):
            assert meaning(project.run(f"--dataset-path=rows.{suffix}", env=models.env)) == meaning(
                clean
            )


def meaning(done):
    assert done.code == 0, done.output
    keys = ("id", "verdict", "checks", "input_digest", "expect_digest", "output")
    cases = [[result[key] for key in keys] for result in done.results]
    warnings = [w for w in done.json["warnings"] if "latency" not in w["code"]]
    return cases, warnings, done.json["comparison"]["paired"]
