"""The official SDKs read every kind of guarded reply, and take every exported list and result as their own.

Usage: sdks.py INTERLOCK, in a folder with the catalog that `interlock init` writes.
"""

import json
import sys
import urllib.request

import anthropic
import botocore.session
import botocore.validate
import openai
import pydantic
from google import genai
from model import Model, listening
from wire import Turn

WHOLE = '{"text": "Buy \\"oat\\" milk", "idempotency_key": "n-1"}'
ADD_NOTE = {"name": "add_note", "parameters": {"type": "object"}}
HELLO = [{"role": "user", "content": "Note it."}]


def dump(reply):
    return reply.model_dump(mode="json", exclude={"sdk_http_response"}, warnings=False)


def chat(url, stream, with_tools=False):
    more = {"tools": [{"type": "function", "function": {**ADD_NOTE, "strict": True}}]} if with_tools else {}
    completions = openai.OpenAI(base_url=url, _strict_response_validation=True).chat.completions
    if stream:
        with completions.stream(model="m", messages=HELLO, max_tokens=100, **more) as events:
            reply = events.until_done().current_completion_snapshot
    else:
        reply = completions.create(model="m", messages=HELLO, max_tokens=100, **more)
    [choice] = reply.choices
    assert choice.message.role == "assistant"
    return dump(reply), choice.message.content, choice.message.tool_calls, choice.finish_reason


def responses(url, stream, with_tools=False):
    more = {"tools": [{"type": "function", **ADD_NOTE}]} if with_tools else {}
    client = openai.OpenAI(base_url=url, _strict_response_validation=True)
    if stream:
        with client.responses.stream(model="m", input=HELLO, **more) as events:
            events = [event for event in events if hasattr(event, "sequence_number")]
        assert [event.sequence_number for event in events] == list(range(len(events)))
        reply = events[-1].response
        assert "".join(event.delta for event in events if event.type.endswith("text.delta")) == reply.output_text
    else:
        reply = client.responses.create(model="m", input=HELLO, **more)
    calls = [item for item in reply.output if item.type == "function_call"]
    return dump(reply), reply.output_text, calls, getattr(reply.incomplete_details, "reason", reply.status)


def messages(url, stream, with_tools=False):
    more = {"tools": [{"name": "add_note", "input_schema": {"type": "object"}}]} if with_tools else {}
    client = anthropic.Anthropic(base_url=url, _strict_response_validation=True)
    if stream:
        with client.messages.stream(model="m", messages=HELLO, max_tokens=100, **more) as events:
            reply = events.get_final_message()
    else:
        reply = client.messages.create(model="m", messages=HELLO, max_tokens=100, **more)
    text = "".join(block.text for block in reply.content if block.type == "text")
    return dump(reply), text, [block for block in reply.content if block.type == "tool_use"], reply.stop_reason


def gemini(url, stream, with_tools=False):
    with genai.Client(api_key="test", http_options={"base_url": url}) as client:
        tools = [{"function_declarations": [{"name": "add_note"}]}] if with_tools else None
        ask = {"model": "m", "contents": "Note it.", "config": {"tools": tools}}
        chunks = [*client.models.generate_content_stream(**ask)] if stream else [client.models.generate_content(**ask)]
    parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
    text, calls = "".join(part.text or "" for part in parts), [part for part in parts if part.function_call]
    return [dump(chunk) for chunk in chunks], text, calls, chunks[-1].candidates[0].finish_reason


# Each with its length stop, and the stop after a malformed call if its arguments are text.
READERS = [
    (chat, "length", "stop"),
    (responses, "max_output_tokens", "completed"),
    (messages, "max_tokens", None),
    (gemini, "MAX_TOKENS", None),
]


def check_guard(model, guard):
    def read(reader, url, stream, arguments, ending):
        model.play(Turn(tool="add_note", arguments=arguments, ending=ending))
        return reader(url, stream)

    for reader, length_stop, plain_stop in READERS:
        for stream in [False, True]:
            straight, guarded = [read(reader, url, stream, WHOLE, "clean") for url in [model.url, guard]]
            assert guarded[0] == straight[0] and len(guarded[2]) == 1, (reader, stream, guarded)
            assert "c2ln" in json.dumps(guarded[0]) and (reader is gemini or "x_unknown" in guarded[0])
            sends_text = plain_stop or (stream and reader is messages)
            endings = ["honest"] + ["relabelled"] * bool(sends_text) + ["dropped", "ended"] * stream
            cases = [(WHOLE[:cut], ending, length_stop) for ending in endings for cut in [1, 15, 29, len(WHOLE) - 1]]
            cases += [('{"a":1,}', "clean", plain_stop or "end_turn")] * bool(sends_text)
            for arguments, ending, expected in cases:
                _, text, calls, stop = seen = read(reader, guard, stream, arguments, ending)
                assert not calls and stop == expected, (reader, stream, ending, seen)
                assert text.startswith("I will do that.") and "(add_note) was withheld" in text, text
        # Long enough for a keep-alive, which each SDK must skip.
        model.pause = 2.2
        assert read(reader, guard, True, WHOLE, "clean")[0] == straight[0]
        model.pause = 0


def check_on_cut(model, raising, retrying):
    cut, whole = Turn(tool="add_note", arguments=WHOLE[:15], ending="honest"), Turn(tool="add_note", arguments=WHOLE)
    for reader, _, _ in READERS:
        for stream in [False, True]:
            model.play(cut)
            try:
                seen = reader(raising, stream)
            except (openai.APIError, anthropic.APIError, genai.errors.APIError) as error:
                seen = error
            assert isinstance(seen, Exception) and "(add_note) was withheld" in str(seen), (reader, stream, seen)
            assert len(model.requests) == 1, (reader, stream)

            model.play(cut, whole)
            _, _, calls, _ = seen = reader(retrying, stream, with_tools=True)
            assert len(calls) == 1 and "n-1" in repr(calls[0]), (reader, stream, seen)
            assert "was withheld" in json.dumps(model.requests[1]), (reader, stream)


def check_shapes(model, gateway):
    def fetch(path, body=None):
        data = body and json.dumps(body).encode()
        with urllib.request.urlopen(f"{gateway}/v1/agents/default/{path}", data) as reply:
            return json.load(reply)

    def conforms(kind, values):
        assert values
        for value in values:
            pydantic.TypeAdapter(kind).validate_python(value)

    kinds = [
        ("openai-chat", chat, openai.types.chat.ChatCompletionFunctionToolParam),
        ("openai-responses", responses, openai.types.responses.FunctionToolParam),
        ("anthropic", messages, anthropic.types.ToolParam),
        ("gemini", gemini, genai.types.Tool),
    ]
    results = [
        openai.types.chat.ChatCompletionToolMessageParam,
        openai.types.responses.response_input_param.FunctionCallOutput,
        anthropic.types.MessageParam,
        genai.types.Content,
    ]
    for (name, reader, tool), result in zip(kinds, results, strict=True):
        conforms(tool, fetch(f"tools?format={name}&strict=true")["tools"])
        model.play(Turn(tool="add_note", arguments=WHOLE))
        turn = fetch(f"turns?format={name}", reader(model.url, False)[0])
        assert [call["status"] for call in turn["calls"]] == ["succeeded"], turn
        conforms(result, turn["messages"])

    call = {"toolUse": {"toolUseId": "t1", "name": "add_note", "input": json.loads(WHOLE)}}
    message = {"role": "assistant", "content": [call]}
    turn = fetch("turns?format=bedrock", {"output": {"message": message}, "stopReason": "tool_use"})
    request = {"modelId": "m", "messages": [message, *turn["messages"]]}
    request["toolConfig"] = fetch("tools?format=bedrock&strict=true")
    converse = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    botocore.validate.validate_parameters(request, converse.input_shape)
    assert turn["calls"][0]["replayed"], turn


model = Model()
with listening(sys.argv[1], "guard", model.url) as guard, listening(sys.argv[1], "serve") as gateway:
    check_guard(model, guard)
    check_shapes(model, gateway)
with (
    listening(sys.argv[1], "guard", model.url, "--on-cut", "error") as raising,
    listening(sys.argv[1], "guard", model.url, "--on-cut", "retry") as retrying,
):
    check_on_cut(model, raising, retrying)
