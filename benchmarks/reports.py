"""What each report adds to a run of recorded rows, half of which fail."""

from benchmarks.measure import GATE, measure, print_table, scratch, write_rows
from benchmarks.workload import short_rows

MANIFEST = """
agent: {agent_id: bench}
suite: {dataset: rows.jsonl, evaluators: [ExactMatchEvaluator]}
"""
SIZES = (10_000, 100_000)
REPORTS = {
    "JSON": ["--json"],
    "Terminal": [],
    "Markdown": ["--json", "--summary-file", "summary.md"],
    "Artifacts": ["--json", "--artifact-dir", "artifacts"],
    "JUnit": ["--output", "junit"],
    "Azure": ["--output", "azure-pipelines"],
}


def main() -> None:
    rows = []
    for size in SIZES:
        with scratch() as folder:
            (folder / "gate.yaml").write_text(MANIFEST)
            write_rows(folder / "rows.jsonl", short_rows(size, failing=0.5))
            taken = {
                name: measure([GATE, "run", *options], folder, exit_codes=(1,))
                for name, options in REPORTS.items()
            }
        for name, each in taken.items():
            ratio = each.cpu_seconds / taken["JSON"].cpu_seconds
            figures = f"{each.cpu_seconds:.2f}", f"{ratio:.2f}x", f"{each.peak_mib:.0f}"
            rows.append((name, f"{size:,}", *figures))
    print_table("Reports", ("Report", "Rows", "CPU s", "Against JSON", "Peak MiB"), rows)


if __name__ == "__main__":
    main()
