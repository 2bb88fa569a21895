"""One turn of a model, in each provider's shape: some text, and perhaps one call."""

import json
from dataclasses import dataclass


@dataclass
class Turn:
    text: str = "I will do that."
    tool: str | None = None
    # What the model wrote before it stopped.
    arguments: str = ""
    # clean, honest (a length stop), relabelled (a clean stop on a cut), dropped, or ended (a stream with no end).
    ending: str = "clean"

    def pieces(self):
        return [self.arguments[at : at + 24] for at in range(0, len(self.arguments), 24)]

    def parsed(self):
        """What a provider that sends objects makes of the text: the members that were finished."""
        for end in range(len(self.arguments), 0, -1):
            for closing in ["", "}"]:
                try:
                    return json.loads(self.arguments[:end] + closing)
                except ValueError:
                    pass
        return {}

    def stop(self, length, call, end):
        return length if self.ending == "honest" else call if self.tool else end

    @property
    def has_end(self):
        return self.ending not in ["dropped", "ended"]


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def typed(kind, **fields):
    return event({"type": kind, **fields}, kind)


def chat(turn, stream):
    head = {"id": "chatcmpl-1", "created": 1, "model": "m", "x_unknown": {"kept": True}}
    usage = {"prompt_tokens": 9, "completion_tokens": 20, "total_tokens": 29}
    stop = turn.stop("length", "tool_calls", "stop")
    call = {"id": "call_1", "type": "function", "extra_content": {"google": {"thought_signature": "c2ln"}}}
    if not stream:
        message = {"role": "assistant", "content": turn.text}
        if turn.tool:
            message["tool_calls"] = [{**call, "function": {"name": turn.tool, "arguments": turn.arguments}}]
        choice = {"index": 0, "message": message, "finish_reason": stop}
        return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    head["object"] = "chat.completion.chunk"
    deltas = [{"role": "assistant", "content": turn.text}]
    if turn.tool:
        deltas.append({"tool_calls": [{"index": 0, **call, "function": {"name": turn.tool, "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in turn.pieces()]
    events = [event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}) for delta in deltas]
    if turn.has_end:
        events.append(event({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}))
        events += [event({**head, "choices": [], "usage": usage}), "data: [DONE]\n\n"]
    return events


def responses(turn, stream):
    status = turn.stop("incomplete", "completed", "completed")
    part = {"type": "output_text", "text": turn.text, "annotations": []}
    reasoning = {"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": "c2ln"}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    call = {"id": "fc_1", "type": "function_call", "call_id": "call_1", "name": turn.tool, "status": status}
    call["arguments"] = turn.arguments
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "x_unknown": {"kept": True}}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    usage = {"input_tokens": 9, "output_tokens": 20, "total_tokens": 29}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    whole = {**head, "status": status, "output": [reasoning, message] + [call] * bool(turn.tool), "usage": usage}
    whole["incomplete_details"] = {"reason": "max_output_tokens"} if status == "incomplete" else None
    if not stream:
        return whole
    in_text = {"item_id": "msg_1", "output_index": 1, "content_index": 0}
    in_call = {"item_id": "fc_1", "output_index": 2}
    steps = [
        ("created", {"response": {**head, "status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": reasoning}),
        ("output_item.done", {"output_index": 0, "item": reasoning}),
        ("output_item.added", {"output_index": 1, "item": {**message, "status": "in_progress", "content": []}}),
        ("content_part.added", {**in_text, "part": {**part, "text": ""}}),
        ("output_text.delta", {**in_text, "delta": turn.text, "logprobs": []}),
        ("output_text.done", {**in_text, "text": turn.text, "logprobs": []}),
        ("content_part.done", {**in_text, "part": part}),
        ("output_item.done", {"output_index": 1, "item": message}),
    ]
    if turn.tool:
        begun = {**call, "status": "in_progress", "arguments": ""}
        steps.append(("output_item.added", {"output_index": 2, "item": begun}))
        steps += [("function_call_arguments.delta", {**in_call, "delta": piece}) for piece in turn.pieces()]
    if turn.tool and turn.has_end:
        steps.append(("function_call_arguments.done", {**in_call, "name": turn.tool, "arguments": turn.arguments}))
        steps.append(("output_item.done", {"output_index": 2, "item": call}))
    if turn.has_end:
        steps.append((status, {"response": whole}))
    return [typed(f"response.{kind}", sequence_number=at, **fields) for at, (kind, fields) in enumerate(steps)]


def anthropic(turn, stream):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "x_unknown": {"kept": True}}
    head |= {"stop_sequence": None, "usage": {"input_tokens": 9, "output_tokens": 20}}
    stop = turn.stop("max_tokens", "tool_use", "end_turn")
    call = {"type": "tool_use", "id": "toolu_1", "name": turn.tool}
    if not stream:
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
        calls = [{**call, "input": turn.parsed()}] * bool(turn.tool)
        return {**head, "content": [thinking, {"type": "text", "text": turn.text}, *calls], "stop_reason": stop}
    thoughts = [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": "c2ln"}]
    blocks = [
        ({"type": "thinking", "thinking": "", "signature": ""}, thoughts),
        ({"type": "text", "text": ""}, [{"type": "text_delta", "text": turn.text}]),
    ]
    if turn.tool:
        pieces = [{"type": "input_json_delta", "partial_json": piece} for piece in turn.pieces()]
        blocks.append(({**call, "input": {}}, pieces))
    events = [typed("message_start", message={**head, "content": [], "stop_reason": None})]
    for index, (block, deltas) in enumerate(blocks):
        events.append(typed("content_block_start", index=index, content_block=block))
        events += [typed("content_block_delta", index=index, delta=delta) for delta in deltas]
        events.append(typed("content_block_stop", index=index))
    if not turn.has_end:
        return events[:-1]
    closing = typed("message_delta", delta={"stop_reason": stop, "stop_sequence": None}, usage={"output_tokens": 20})
    return [*events, closing, typed("message_stop")]


def gemini(turn, stream):
    def chunk(parts, stop=None):
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        usage = {"promptTokenCount": 9, "candidatesTokenCount": 20}
        candidates = [candidate | ({"finishReason": stop} if stop else {})]
        return {"candidates": candidates, "usageMetadata": usage, "modelVersion": "m", "responseId": "r1"}

    stop = turn.stop("MAX_TOKENS", "STOP", "STOP")
    calls = [{"functionCall": {"name": turn.tool, "args": turn.parsed()}, "thoughtSignature": "c2ln"}] * bool(turn.tool)
    if not stream:
        return chunk([{"text": turn.text}, *calls], stop)
    chunks = [chunk([{"text": turn.text}]), chunk(calls)] + [chunk([{"text": ""}], stop)] * turn.has_end
    return [event(chunk).replace("\n", "\r\n") for chunk in chunks]
