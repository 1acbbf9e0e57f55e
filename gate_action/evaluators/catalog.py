"""The built-in evaluators."""

from importlib import import_module

from gate_action.evaluators.contract import Evaluator

# By module, so that a run imports only the evaluators that it uses.
BUILT_IN = {
    "ExactMatchEvaluator": "text",
    "NumericMatchEvaluator": "numeric",
    "ContainsEvaluator": "text",
    "RegexEvaluator": "text",
    "FuzzyMatchEvaluator": "text",
    "TokenF1Evaluator": "text",
    "JSONMatchEvaluator": "structured",
    "JSONSchemaEvaluator": "structured",
    "PIIEvaluator": "safety",
    "SecretsEvaluator": "safety",
    "ToolsEvaluator": "behaviour",
    "NoErrorEvaluator": "behaviour",
    "BudgetEvaluator": "behaviour",
    "RubricEvaluator": "judges",
    "FaithfulnessEvaluator": "judges",
}


def built_in(name: str) -> type[Evaluator]:
    kind: type[Evaluator] = getattr(import_module(f"{__package__}.{BUILT_IN[name]}"), name)
    return kind
