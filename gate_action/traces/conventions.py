"""Where each instrumentation puts what. One trace can mix them, so the first name found wins.

A name that ends in a dot stands for a list that is spelt out as `name.0.…`, `name.1.…`.
"""

from typing import Literal

Kind = Literal["agent", "llm", "tool", "other"]

TEMPLATE = "logfire.msg_template"  # On every span of Logfire's, so it rules out no kind.
NOT_CAPTURED = ("<not specified>", "<elided>", "__REDACTED__")

# By attribute, then by its value in lower case. A value that is not listed is `other`.
KINDS: dict[str, dict[str, Kind]] = {
    "gen_ai.operation.name": {
        "chat": "llm",
        "generate_content": "llm",
        "text_completion": "llm",
        "completion": "llm",  # This and the next are LiteLLM's.
        "acompletion": "llm",
        "chat.completions": "llm",  # These four are Semantic Kernel's.
        "chat.streaming_completions": "llm",
        "text.completions": "llm",
        "text.streaming_completions": "llm",
        "execute_tool": "tool",
        "invoke_agent": "agent",
        "invoke_workflow": "agent",
    },
    "openinference.span.kind": {"llm": "llm", "tool": "tool", "agent": "agent", "chain": "agent"},
    "llm.request.type": {"chat": "llm", "completion": "llm"},
    "traceloop.span.kind": {"tool": "tool", "agent": "agent", "workflow": "agent"},
    "ai.operationId": {
        "ai.generatetext.dogenerate": "llm",
        "ai.generateobject.dogenerate": "llm",
        "ai.streamtext.dostream": "llm",
        "ai.streamobject.dostream": "llm",
        "ai.toolcall": "tool",
        "ai.generatetext": "agent",
        "ai.generateobject": "agent",
        "ai.streamtext": "agent",
        "ai.streamobject": "agent",
    },
    "langfuse.observation.type": {
        "generation": "llm",
        "tool": "tool",
        "agent": "agent",
        "chain": "agent",
    },
    "langsmith.span.kind": {"llm": "llm", "tool": "tool", "chain": "agent"},
    TEMPLATE: {
        "function: {name}": "tool",
        "agent run: {name!r}": "agent",
        "chat completion with {gen_ai.request.model!r}": "llm",
        "responses api with {gen_ai.request.model!r}": "llm",
    },
}
# For a span that states no kind: an attribute that gives it away.
TELLTALES: dict[str, Kind] = {
    "gen_ai.tool.name": "tool",
    "gcp.vertex.agent.tool_call_args": "tool",
    "gcp.vertex.agent.llm_request": "llm",
    "gen_ai.prompt.0.content": "llm",
    "gen_ai.completion.0.content": "llm",
    "response_data": "llm",
    "pydantic_ai.all_messages": "agent",
    "final_result": "agent",
}

# What a model was sent and what it answered.
SYSTEM = ("gen_ai.system_instructions",)
PROMPT = (
    "gen_ai.input.messages",
    "llm.input_messages.",
    "gen_ai.prompt.",
    "ai.prompt.messages",
    "gcp.vertex.agent.llm_request",
)
ANSWER = (
    "gen_ai.output.messages",
    "llm.output_messages.",
    "gen_ai.completion.",
    "gcp.vertex.agent.llm_response",
)
# LiteLLM leaves a request for a tool out of the first of those, and spells it out here alone.
ANSWER_AGAIN = ("gen_ai.completion.",)
ANSWER_TEXT = ("ai.response.text", "ai.response.object", "ai.result.text", "final_result")
ANSWER_TOOLS = ("ai.response.toolCalls", "ai.result.toolCalls")
FINISH_REASON = (
    "gen_ai.response.finish_reasons",
    "gen_ai.response.finish_reason",
    "gen_ai.completion.0.finish_reason",
    "llm.finish_reason",
    "ai.response.finishReason",
)
OFFERED_TOOLS = (
    "gen_ai.tool.definitions",
    "llm.tools.",
    "llm.request.functions.",
    "ai.prompt.tools",
)
# Span events that older OpenTelemetry instrumentations use in place of attributes.
PROMPT_EVENTS = {
    "gen_ai.system.message": "system",
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool",
}
ANSWER_EVENT = "gen_ai.choice"
EVENT_LIST = "events"

# What any span took and gave, in whatever shape its author liked.
INPUT = (
    "input.value",
    "traceloop.entity.input",
    "ai.prompt",
    "langfuse.observation.input",
    "langfuse.trace.input",
    "gen_ai.prompt",
    "request_data",
)
OUTPUT = (
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
    "langfuse.trace.output",
    "gen_ai.completion",
    "response_data",
)
# The keys under which an agent's structured input holds the user's words.
INPUT_KEYS = (
    "task",
    "input",
    "inputs",
    "prompt",
    "question",
    "query",
    "message",
    "new_message",
    "user_input",
    "messages",
    "kwargs",
    "args",
)
# These attributes hold JSON even for a plain text, which therefore comes in quotes.
ALWAYS_JSON = ("traceloop.entity.", "ai.toolCall.", "langfuse.")

TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name", "ai.toolCall.name", "name")
TOOL_SUMMARY = "(merged tools)"  # ADK's extra span after parallel calls, each with its own.
TOOL_ARGS = (
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
    "ai.toolCall.input",
    "tool_arguments",
    *INPUT,
    "input",
)
TOOL_RESULT = (
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.tool_response",
    "ai.toolCall.result",
    "ai.toolCall.output",
    "tool_response",
    *OUTPUT,
    "output",
)

MODEL = (
    "gen_ai.request.model",
    "ai.model.id",
    "llm.model_name",
    "langfuse.observation.model.name",
    "gen_ai.response.model",
)
INPUT_TOKENS = (
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
)
OUTPUT_TOKENS = (
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
)
TOTAL_TOKENS = (
    "gen_ai.usage.total_tokens",
    "llm.token_count.total",
    "llm.usage.total_tokens",
    "ai.usage.totalTokens",
)
# Langfuse keeps the counts in one object, under the provider's own keys or these.
USAGE_OBJECT = "langfuse.observation.usage_details"
USAGE_KEYS = (
    ("input", "input_tokens", "prompt_tokens", "promptTokens"),
    ("output", "output_tokens", "completion_tokens", "completionTokens"),
    ("total", "total_tokens", "totalTokens"),
)
LEVEL = "langfuse.observation.level"
ERROR_TYPE = ("exception.type", "error.type")
ERROR_MESSAGE = ("exception.message", "langfuse.observation.status_message")
# Frameworks have the model "call" these to end a run or hand it over, and no tool runs.
PSEUDO_TOOLS = ("final_result", "transfer_to_")
# A span with none of these, such as one of HTTP, says nothing about an agent.
TELLING = frozenset(
    (
        *KINDS,
        *TELLTALES,
        *INPUT,
        *OUTPUT,
        *INPUT_TOKENS,
        *OUTPUT_TOKENS,
        *TOTAL_TOKENS,
        USAGE_OBJECT,
    )
)
