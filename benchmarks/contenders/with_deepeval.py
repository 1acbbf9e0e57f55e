from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import ExactMatchMetric, PatternMatchMetric
from deepeval.test_case import LLMTestCase
from task import PERSONAL, read_rows

report = evaluate(
    [
        LLMTestCase(input=r["prompt"], actual_output=r["response"], expected_output=r["expected"])
        for r in read_rows()
    ],
    [ExactMatchMetric(), PatternMatchMetric(f"(?s)(?!.*(?:{PERSONAL})).*")],
    async_config=AsyncConfig(run_async=False),
    cache_config=CacheConfig(write_cache=False),
    display_config=DisplayConfig(
        show_indicator=False, print_results=False, inspect_after_run=False
    ),
)
print(sum(result.success for result in report.test_results))
