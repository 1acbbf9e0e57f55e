"""A weather agent on the official SDKs. Its prompt names the API, and whether to stream."""

import json

import anthropic
import openai

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOL = {"name": "weather", "description": "The forecast."}


def weather(city):
    return f"Rain in {city}"


def chat(prompt, stream):
    completions = openai.OpenAI().chat.completions
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": prompt}]
    tools = [{"type": "function", "function": {**TOOL, "parameters": SCHEMA, "strict": True}}]
    while True:
        request = {"model": "test-model", "messages": messages, "tools": tools}
        if stream:
            with completions.stream(**request, stream_options={"include_usage": True}) as events:
                answer = events.get_final_completion()
        else:
            answer = completions.create(**request)
        assert answer.usage.total_tokens == 15
        messages.append(message := answer.choices[0].message)
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            result = weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def responses(prompt, stream):
    client, items = openai.OpenAI().responses, [{"role": "user", "content": prompt}]
    tools = [{"type": "function", **TOOL, "parameters": SCHEMA}]
    while True:
        request = {"model": "test-model", "instructions": "Be brief.", "input": items}
        if stream:
            with client.stream(**request, tools=tools) as events:
                text = "".join(e.delta for e in events if e.type == "response.output_text.delta")
                answer = events.get_final_response()
        else:
            answer = client.create(**request, tools=tools)
            text = answer.output_text
        calls = [item for item in answer.output if item.type == "function_call"]
        if not calls:
            return text
        # Some frameworks name the earlier items in place of repeating them.
        items += [{"type": "item_reference", "id": c.id} for c in calls] if stream else calls
        for call in calls:
            result = weather(**json.loads(call.arguments))
            items.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": result}
            )


def claude(prompt, stream):
    client, messages = anthropic.Anthropic().messages, [{"role": "user", "content": prompt}]
    request = {"model": "test-model", "max_tokens": 99, "system": "Be brief."}
    request |= {"messages": messages, "tools": [{**TOOL, "input_schema": SCHEMA}]}
    while True:
        if stream:
            with client.stream(**request) as events:
                answer = events.get_final_message()
        else:
            answer = client.create(**request)
        if answer.stop_reason != "tool_use":
            return answer.content[0].text
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": weather(**block.input)}
            for block in answer.content
            if block.type == "tool_use"
        ]
        messages.append({"role": "assistant", "content": answer.content})
        messages.append({"role": "user", "content": results})


def run(prompt):
    api, how = prompt.split()
    return globals()[api](prompt, how == "streamed")
