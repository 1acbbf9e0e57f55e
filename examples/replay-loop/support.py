"""A shop's support agent, with two faults to find. README.md walks through both."""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, RunContext

# The usual OpenTelemetry set-up. Nothing in this file knows about the gate.
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()

INSTRUCTIONS = "You answer questions about orders from our shop. Be brief."

ORDERS = {
    1181: {"status": "shipped", "tracking": "ZX-5520"},
    1182: {"status": "packing"},
}

agent = Agent("openai-chat:gpt-4.1-mini", instructions=INSTRUCTIONS)


@agent.tool_plain
def get_order(number: int) -> dict:
    """Looks up an order."""
    return ORDERS.get(number, {"status": "unknown"})


@agent.tool_plain
def get_refund_policy() -> str:
    """Gives the current refund policy."""
    return "Refunds are possible for 14 days after delivery."


@agent.output_validator
def add_tracking(context: RunContext, reply: str) -> str:
    for message in context.messages:
        for part in message.parts:
            if part.part_kind == "tool-return" and part.tool_name == "get_order":
                reply += f" Tracking number: {part.content['tracking']}."
    return reply


async def run(prompt: str) -> str:
    return (await agent.run(prompt)).output
