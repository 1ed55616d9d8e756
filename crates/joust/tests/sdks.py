"""A tool loop in each protocol, plain and streamed, with each reply held to the SDK's types."""

import json
import os

import anthropic
import openai

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
ASKED = [{"role": "user", "content": "Weather?"}]
CITIES = [{"city": "Oslo"}, {"city": "Tromsø"}]
gpt = openai.OpenAI(_strict_response_validation=True)
claude = anthropic.Anthropic(_strict_response_validation=True)


def send(api, is_stream, final, **request):
    if not is_stream:
        return api.create(model="any", **request)
    with api.stream(model="any", **request) as stream:
        assert list(stream)
        return getattr(stream, final)()


def chat(is_stream):
    def turn(messages):
        tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
        api = gpt.chat.completions
        return send(api, is_stream, "get_final_completion", tools=tools, messages=messages)

    first = turn(ASKED).choices[0]
    calls = first.message.tool_calls
    assert first.finish_reason == "tool_calls"
    assert [json.loads(call.function.arguments) for call in calls] == CITIES
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Snow"} for call in calls]
    return turn([*ASKED, first.message, *results]).choices[0].message.content


def responses(is_stream):
    def turn(items):
        tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
        return send(gpt.responses, is_stream, "get_final_response", tools=tools, input=items)

    first = turn(ASKED)
    thought, _, *calls = first.output
    assert (thought.summary[0].text, first.output_text) == ("Hmm.", "Looking.")
    assert [json.loads(call.arguments) for call in calls] == CITIES
    assert (first.usage.input_tokens, first.usage.input_tokens_details.cached_tokens) == (9, 5)
    result = {"type": "function_call_output", "output": "Snow"}
    results = [{**result, "call_id": call.call_id} for call in calls]
    return turn([*ASKED, *first.output, *results]).output_text


def messages(is_stream):
    def turn(said):
        tools = [{"name": "weather", "input_schema": SCHEMA}]
        request = {"tools": tools, "messages": said, "max_tokens": 99}
        return send(claude.messages, is_stream, "get_final_message", **request)

    first = turn(ASKED)
    thought, text, *calls = first.content
    assert (thought.thinking, text.text, first.stop_reason) == ("Hmm.", "Looking.", "tool_use")
    assert [call.input for call in calls] == CITIES
    assert (first.usage.input_tokens, first.usage.cache_read_input_tokens) == (4, 5)
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "Snow"} for call in calls]
    said = [{"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
    return turn([*ASKED, *said]).content[0].text


def refused(loop):
    try:
        loop(False)
    except (openai.APIStatusError, anthropic.APIStatusError) as error:
        assert "is spent" in str(error) and error.request.headers["x-stainless-retry-count"] == "0"
        return error.status_code


ends = [loop(is_stream) for loop in (chat, responses, messages) for is_stream in (False, True)]
notes = {
    "loops": ends.count("It snows."),
    "spent": [*map(refused, (chat, chat, responses, messages))],
}
with open(os.environ["JOUST_ANSWER"], "w") as file:
    json.dump({"diff": "", "reasoning": json.dumps(notes)}, file)
