"""The server that the conformance suite asks for, on the official SDK. On HTTP it prints its port.

With --only old or --only new it speaks one generation, on stdio.
"""

import asyncio
import json
import os
import socket
import sys
import warnings

import uvicorn
from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourceUpdated,
    ToolsListChanged,
)

warnings.simplefilter("ignore")
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
WATCHED = "test://watched-resource"
bus, tools, state = InMemorySubscriptionBus(), {}, {"subscribed": set(), "cancelled": 0}


def text(words):
    return {"type": "text", "text": words}


def embedded(uri, words):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": words}}


def form(message, **properties):
    schema = {"type": "object", "properties": properties}
    return {"method": "elicitation/create", "params": {"message": message, "requestedSchema": schema}}


def sampling(prompt):
    messages = [{"role": "user", "content": text(prompt)}]
    return {"method": "sampling/createMessage", "params": {"messages": messages, "maxTokens": 100}}


STRING = {"type": "string"}
NAME, ROOTS = form("What is your name?", name=STRING), {"method": "roots/list", "params": {}}


def needs(requests, request_state=None):
    return types.InputRequiredResult.model_validate({"inputRequests": requests, "requestState": request_state})


def answers(params):
    return params.model_dump(mode="json", by_alias=True, exclude_none=True).get("inputResponses", {})


def is_modern(ctx):
    return ctx.protocol_version >= "2026"


def tool(*arguments, reads=False):
    def register(handler, name=None):
        schema = {"type": "object", "properties": dict.fromkeys(arguments, STRING), "required": list(arguments)}
        definition = {"name": name or handler.__name__, "description": "A test.", "inputSchema": schema}
        tools[definition["name"]] = (definition | {"annotations": {"readOnlyHint": reads}}, handler)

    return register


def constant(name, *content):
    async def handler(ctx, params):
        return list(content)

    tool(reads=True)(handler, name)


def asking(name, requests, request_state=None):
    async def handler(ctx, params):
        if params.request_state not in [None, request_state]:
            raise MCPError(-32602, "The state is not ours.")
        if not requests.keys() <= answers(params).keys():
            return needs(requests, request_state)
        return [text(f"Hello, state-ok: {json.dumps(answers(params))}")]

    tool()(handler, name)


def eliciting(name, /, *arguments, **properties):
    async def handler(ctx, params):
        result = await ctx.session.elicit_form("Who?", {"type": "object", "properties": properties}, ctx.request_id)
        return [text(f"Elicitation completed: action={result.action}, content={json.dumps(result.content)}")]

    tool(*arguments)(handler, name)


constant("test_simple_text", text("This is a simple text response for testing."))
constant("test_image_content", IMAGE)
constant("test_audio_content", {"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"})
constant("test_embedded_resource", embedded("test://embedded-resource", "Embedded."))
constant("test_multiple_content_types", text("Several:"), IMAGE, embedded("test://mixed-content-resource", "Mixed."))
PREFIX = "test_input_required_result_"
asking(PREFIX + "elicitation", {"user_name": NAME})
asking(PREFIX + "sampling", {"capital_question": sampling("What is the capital of France?")})
asking(PREFIX + "list_roots", {"client_roots": ROOTS})
asking(PREFIX + "request_state", {"confirm": form("Please confirm", ok={"type": "boolean"})}, "one")
asking(PREFIX + "multiple_inputs", {"user_name": NAME, "greeting": sampling("Greet"), "client_roots": ROOTS}, "two")
asking(PREFIX + "tampered_state", {"user_name": NAME}, "three")
asking("test_streaming_elicitation", {"user_name": NAME})
eliciting("test_elicitation", "message", username=STRING, email=STRING)
eliciting(
    "test_elicitation_sep1034_defaults",
    name={**STRING, "default": "John Doe"},
    age={"type": "integer", "default": 30},
    score={"type": "number", "default": 95.5},
    status={**STRING, "enum": ["active", "inactive", "pending"], "default": "active"},
    verified={"type": "boolean", "default": True},
)
PLAIN = {**STRING, "enum": ["option1", "option2", "option3"]}
TITLED = [{"const": f"value{number}", "title": f"Choice {number}"} for number in [1, 2, 3]]
eliciting(
    "test_elicitation_sep1330_enums",
    untitledSingle=PLAIN,
    titledSingle={**STRING, "oneOf": TITLED},
    legacyEnum={**STRING, "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
    untitledMulti={"type": "array", "items": PLAIN},
    titledMulti={"type": "array", "items": {"anyOf": TITLED}},
)


@tool()
async def test_error_handling(ctx, params):
    return types.CallToolResult.model_validate({"content": [text("It failed, as it should.")], "isError": True})


@tool()
async def test_tool_with_progress(ctx, params):
    for progress in [0, 50, 100]:
        await ctx.session.report_progress(progress, 100)
        await asyncio.sleep(0.05)
    return [text("Done.")]


async def log_thrice(ctx, params):
    for line in ["Tool execution started", "Tool processing data", "Tool execution completed"]:
        await ctx.session.send_log_message("info", line, related_request_id=ctx.request_id)
        await asyncio.sleep(0.05)
    return [text("Done.")]


for name in ["test_tool_with_logging", "test_logging_tool"]:
    tool()(log_thrice, name)


@tool("prompt")
async def test_sampling(ctx, params):
    message = types.SamplingMessage.model_validate({"role": "user", "content": text(params.arguments["prompt"])})
    result = await ctx.session.create_message([message], max_tokens=100, related_request_id=ctx.request_id)
    return [text(f"LLM response: {result.content.text}")]


@tool()
async def test_missing_capability(ctx, params):
    if ctx.session.client_capabilities.sampling is None:
        raise MCPError(-32021, "Sampling is needed.", {"requiredCapabilities": {"sampling": {}}})
    return [text("Done.")]


@tool()
async def test_input_required_result_multi_round(ctx, params):
    if params.request_state is None:
        return needs({"step1": NAME}, "first")
    if params.request_state == "first":
        return needs({"step2": form("Which colour?", color=STRING)}, "second")
    return [text(f"Done: {json.dumps(answers(params))}")]


@tool()
async def test_input_required_result_capabilities(ctx, params):
    has = ctx.session.client_capabilities
    wanted = {"name": has.elicitation and NAME, "greeting": has.sampling and sampling("Greet")}
    return [text("Done.")] if answers(params) else needs({key: value for key, value in wanted.items() if value})


@tool()
async def test_trigger_tool_change(ctx, params):
    constant("added", text("I am new."))
    await (bus.publish(ToolsListChanged()) if is_modern(ctx) else ctx.session.send_tool_list_changed())
    return [text("Changed.")]


@tool()
async def test_trigger_prompt_change(ctx, params):
    await (bus.publish(PromptsListChanged()) if is_modern(ctx) else ctx.session.send_prompt_list_changed())
    return [text("Changed.")]


@tool()
async def touch(ctx, params):
    await bus.publish(ResourceUpdated(WATCHED))
    if WATCHED in state["subscribed"]:
        await ctx.session.send_resource_updated(WATCHED)
    return [text("Touched.")]


@tool(reads=True)
async def roots(ctx, params):
    return [text(str((await ctx.session.list_roots()).roots[0].uri))]


@tool()
async def hang(ctx, params):
    await ctx.session.report_progress(0)
    try:
        await asyncio.Event().wait()
    finally:
        state["cancelled"] += 1


@tool(reads=True)
async def cancellations(ctx, params):
    return [text(str(state["cancelled"]))]


async def list_tools(ctx, params):
    return types.ListToolsResult.model_validate({"tools": [definition for definition, _ in tools.values()]})


async def call_tool(ctx, params):
    if params.name not in tools:
        raise MCPError(-32602, "There is no such tool.")
    result = await tools[params.name][1](ctx, params)
    return types.CallToolResult.model_validate({"content": result}) if isinstance(result, list) else result


RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "This is the content of the static text resource."},
    "test://static-binary": {"mimeType": "image/png", "blob": PNG},
    WATCHED: {"mimeType": "text/plain", "text": "Watched."},
}


async def list_resources(ctx, params):
    resources = [{"uri": uri, "name": uri[7:], "description": "A test."} for uri in RESOURCES]
    return types.ListResourcesResult.model_validate({"resources": resources})


async def list_templates(ctx, params):
    template = {"uriTemplate": "test://template/{id}/data", "name": "template"}
    return types.ListResourceTemplatesResult.model_validate({"resourceTemplates": [template]})


async def read_resource(ctx, params):
    uri = str(params.uri)
    content = (
        {"text": f"Data for ID: {uri.split('/')[3]}"} if uri.startswith("test://template/") else RESOURCES.get(uri)
    )
    if not content:
        raise MCPError(-32602, "Resource not found", {"uri": uri})
    return types.ReadResourceResult.model_validate({"contents": [{"uri": uri, **content}]})


def noting(change):
    async def handler(ctx, params):
        change(params)
        return types.EmptyResult()

    return handler


PROMPTS = {
    "test_simple_prompt": ([], lambda: [text("This is a simple prompt for testing.")]),
    "test_prompt_with_arguments": (["arg1", "arg2"], lambda arg1, arg2: [text(f"arg1='{arg1}', arg2='{arg2}'")]),
    "test_prompt_with_embedded_resource": (["resourceUri"], lambda resourceUri: [embedded(resourceUri, "Embedded.")]),
    "test_prompt_with_image": ([], lambda: [IMAGE, text("Look at it.")]),
    PREFIX + "prompt": ([], lambda: [text("With context.")]),
}


async def list_prompts(ctx, params):
    prompts = [
        {"name": name, "description": "A test.", "arguments": [{"name": argument} for argument in arguments]}
        for name, (arguments, _) in PROMPTS.items()
    ]
    return types.ListPromptsResult.model_validate({"prompts": prompts})


async def get_prompt(ctx, params):
    if params.name == PREFIX + "prompt" and not answers(params):
        return needs({"user_context": form("Which context?", context=STRING)})
    blocks = PROMPTS[params.name][1](**(params.arguments or {}))
    return types.GetPromptResult.model_validate({"messages": [{"role": "user", "content": block} for block in blocks]})


async def complete(ctx, params):
    return types.CompleteResult.model_validate({"completion": {"values": [params.argument.value + "is"]}})


server = Server(
    "fixture",
    version="1.0.0",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_list_resources=list_resources,
    on_list_resource_templates=list_templates,
    on_read_resource=read_resource,
    on_subscribe_resource=noting(lambda params: state["subscribed"].add(str(params.uri))),
    on_unsubscribe_resource=noting(lambda params: state["subscribed"].discard(str(params.uri))),
    on_subscriptions_listen=ListenHandler(bus),
    on_list_prompts=list_prompts,
    on_get_prompt=get_prompt,
    on_completion=complete,
    on_set_logging_level=noting(lambda params: None),
)


async def lines():
    """The input, less the request that would begin the other generation."""
    refused = {"old": "server/discover", "new": "initialize"}.get(sys.argv[-1])
    while line := await asyncio.to_thread(sys.stdin.readline):
        message = json.loads(line)
        if refused and message.get("method") == refused:
            error = {"code": -32601, "message": "Unknown."}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": error}), file=OUT, flush=True)
        else:
            yield line


async def serve_stdio():
    async with stdio_server(stdin=lines()) as streams:
        await server.run(*streams, server.create_initialization_options(NotificationOptions(True, True, True)))


if "--http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run(sockets=[listener])
else:
    # The SDK points descriptor 1 elsewhere while it serves.
    with open(os.dup(1), "w") as OUT:
        asyncio.run(serve_stdio())
