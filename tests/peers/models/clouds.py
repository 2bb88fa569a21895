"""The official SDKs of Vertex, Bedrock, Gemini's interactions and Ollama read guarded replies.

Usage: clouds.py INTERLOCK
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import botocore.exceptions
import botocore.session
import ollama
import openai
import wire
from google import genai
from model import listening

HELLO = [{"role": "user", "content": "Pay."}]
SAID = "I will do that."
ARGUMENTS = {"cents": 125}
PAY = {"name": "pay", "description": "Pays."}
script = []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        content_type, body = script.pop()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def will_say(reply):
    script.append(("application/json", json.dumps(reply)))


def will_stream(events):
    script.append(("text/event-stream", "".join(events)))


def claude(client, stream, is_cut):
    text = json.dumps(ARGUMENTS)
    turn = wire.Turn(tool="pay", arguments=text[:-1] if is_cut else text, ending="honest" if is_cut else "clean")
    (will_stream if stream else will_say)(wire.anthropic(turn, stream))
    ask = {"model": "m", "messages": HELLO, "max_tokens": 100}
    if stream:
        with client.messages.stream(**ask) as events:
            reply = events.get_final_message()
    else:
        reply = client.messages.create(**ask)
    said = "".join(block.text for block in reply.content if block.type == "text")
    return said, [block.input for block in reply.content if block.type == "tool_use"], reply.stop_reason


def vertex(url, stream, is_cut):
    client = anthropic.AnthropicVertex(base_url=url, region="r", project_id="p", access_token="t", max_retries=0)
    return claude(client, stream, is_cut)


def invoke(url, stream, is_cut):
    return claude(anthropic.AnthropicBedrock(base_url=url, aws_region="r", api_key="t", max_retries=0), stream, is_cut)


def bedrock_client(url):
    login = {"aws_access_key_id": "a", "aws_secret_access_key": "s"}
    return botocore.session.get_session().create_client("bedrock-runtime", "us-east-1", endpoint_url=url, **login)


def converse(url, _, is_cut):
    content = [{"text": SAID}, {"toolUse": {"toolUseId": "t", "name": "pay", "input": ARGUMENTS}}]
    stop = "max_tokens" if is_cut else "tool_use"
    will_say({"output": {"message": {"role": "assistant", "content": content}}, "stopReason": stop})
    reply = bedrock_client(url).converse(modelId="m", messages=[])
    content = reply["output"]["message"]["content"]
    calls = [block["toolUse"]["input"] for block in content if "toolUse" in block]
    return "".join(block.get("text", "") for block in content), calls, reply["stopReason"]


def interactions(url, stream, is_cut):
    call = {"type": "function_call", "id": "c", "name": "pay", "arguments": ARGUMENTS}
    ended = {"id": "i", "status": "incomplete" if is_cut else "requires_action"}
    with genai.Client(api_key="test", http_options={"base_url": url}) as client:
        if not stream:
            will_say({**ended, "steps": [{"type": "model_output", "content": [{"type": "text", "text": SAID}]}, call]})
            reply = client.interactions.create(model="m", input="Pay.")
            said = "".join(part.text for step in reply.steps if step.type == "model_output" for part in step.content)
            return said, [step.arguments for step in reply.steps if step.type == "function_call"], reply.status
        events = [
            ("interaction.created", {"interaction": {"id": "i", "status": "in_progress"}}),
            ("step.start", {"index": 0, "step": {"type": "model_output"}}),
            ("step.delta", {"index": 0, "delta": {"type": "text", "text": SAID}}),
            ("step.stop", {"index": 0}),
            ("step.start", {"index": 1, "step": {**call, "arguments": {}}}),
            ("step.delta", {"index": 1, "delta": {"type": "arguments_delta", "arguments": json.dumps(ARGUMENTS)}}),
            ("step.stop", {"index": 1}),
            ("interaction.completed", {"interaction": ended}),
        ]
        will_stream(f"event: {kind}\ndata: {json.dumps({'event_type': kind, **rest})}\n\n" for kind, rest in events)
        events = list(client.interactions.create(model="m", input="Pay.", stream=True))
    deltas = [event.delta for event in events if event.event_type == "step.delta"]
    calls = [json.loads(delta.arguments) for delta in deltas if delta.type == "arguments_delta"]
    return "".join(delta.text for delta in deltas if delta.type == "text"), calls, events[-1].interaction.status


def ollama_chat(url, stream, is_cut):
    def line(done=False, **message):
        return {"model": "m", "message": {"role": "assistant", "content": "", **message}, "done": done}

    calls = [{"function": {"name": "pay", "arguments": ARGUMENTS}}]
    ended = {"done_reason": "length" if is_cut else "stop"}
    if stream:
        lines = [line(content=SAID), line(tool_calls=calls), line(done=True) | ended]
        script.append(("application/x-ndjson", "".join(json.dumps(one) + "\n" for one in lines)))
    else:
        will_say(line(done=True, content=SAID, tool_calls=calls) | ended)
    replies = ollama.Client(url).chat("m", HELLO, stream=stream)
    replies = list(replies) if stream else [replies]
    calls = [dict(call.function.arguments) for reply in replies for call in reply.message.tool_calls or []]
    return "".join(reply.message.content for reply in replies), calls, replies[-1].done_reason


def check_cuts(guard):
    for reader, ways, length_stop in [
        (vertex, [False, True], "max_tokens"),
        (invoke, [False], "max_tokens"),
        (converse, [False], "max_tokens"),
        (interactions, [False, True], "incomplete"),
        (ollama_chat, [False, True], "length"),
    ]:
        for stream in ways:
            said, calls, stop = seen = reader(guard, stream, False)
            assert (said, calls) == (SAID, [ARGUMENTS]) and stop != length_stop, (reader, stream, seen)
            said, calls, stop = seen = reader(guard, stream, True)
            assert (calls, stop) == ([], length_stop), (reader, stream, seen)
            assert said.startswith(SAID) and "(pay) was withheld" in said, (reader, stream, seen)


def check_binary_stream(guard):
    tools = {"tools": [{"toolSpec": {**PAY, "inputSchema": {"json": {}}}}]}
    try:
        bedrock_client(guard).converse_stream(modelId="m", messages=[], toolConfig=tools)
    except botocore.exceptions.ClientError as error:
        assert "Turn streaming off" in str(error), error
    else:
        raise AssertionError("a binary stream with tools was let through")


def check_calls_that_share_an_index(guard):
    def chunk(delta, stop=None):
        choice = {"index": 0, "delta": delta, "finish_reason": stop}
        whole = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
        return f"data: {json.dumps(whole)}\n\n"

    texts = ['{"cents": 1}', '{"cents": 2}']
    calls = [{"index": 0, "id": text, "type": "function", "function": {**PAY, "arguments": text}} for text in texts]
    chunks = [chunk({"role": "assistant"}), *(chunk({"tool_calls": [call]}) for call in calls), chunk({}, "end_turn")]
    will_stream([*chunks, "data: [DONE]\n\n"])
    with openai.OpenAI(base_url=guard).chat.completions.stream(model="m", messages=HELLO) as events:
        [choice] = events.until_done().current_completion_snapshot.choices
    assert [call.function.arguments for call in choice.message.tool_calls] == texts, choice


model = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=model.serve_forever, daemon=True).start()
with listening(sys.argv[1], "guard", f"http://127.0.0.1:{model.server_port}") as url:
    check_cuts(url)
    check_binary_stream(url)
    check_calls_that_share_an_index(url)
