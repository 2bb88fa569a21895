"""Everything that is not a plain tool call, between the official client and fixture.py, through a gateway.

Usage: relay.py SERVER MODE GENERATION, where SERVER is JSON: a URL, or a command as an array.
"""

import asyncio
import contextlib
import json
import os
import sys
import warnings

from mcp import Client, StdioServerParameters, types

warnings.simplefilter("ignore")
server, mode, generation = json.loads(sys.argv[1]), *sys.argv[2:]
logs, heard = [], []


async def elicit(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def sample(context, params):
    return types.CreateMessageResult(role="assistant", content=types.TextContent(text="Paris"), model="m")


async def list_roots(context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///work")])


async def log(params):
    logs.append(params.data)


async def hear(message):
    heard.append(type(message).__name__)


async def until(holds):
    while not holds():
        await asyncio.sleep(0.02)


async def check(client):
    async def call(name, arguments=None, **options):
        result = await client.call_tool(name, arguments or {}, **options)
        assert not result.is_error, result
        return result.content[0].text

    progress = []

    async def note(done, total, message):
        progress.append(done)

    await call("test_tool_with_progress", progress_callback=note)
    await call("test_tool_with_logging")
    await until(lambda: progress == [0, 50, 100] and len(logs) == 3)

    assert "Data for ID: 7" == (await client.read_resource("test://template/7/data")).contents[0].text
    prompt = await client.get_prompt("test_prompt_with_arguments", {"arg1": "a", "arg2": "b"})
    assert prompt.messages[0].content.text == "arg1='a', arg2='b'"
    about = types.PromptReference(name="test_prompt_with_arguments")
    assert (await client.complete(about, {"name": "arg1", "value": "par"})).completion.values == ["paris"]

    if generation == "old":
        assert "Ada" in await call("test_elicitation", {"message": "Who?"})
        assert "Paris" in await call("test_sampling", {"prompt": "Which?"})
        assert await call("roots") == "file:///work"
    else:
        answered = await call("test_input_required_result_multiple_inputs")
        assert all(word in answered for word in ["Ada", "Paris", "file:///work"]), answered
        assert "step2" in await call("test_input_required_result_multi_round")
        assert (await client.get_prompt("test_input_required_result_prompt")).messages

    progress.clear()
    hanging = asyncio.create_task(call("hang", progress_callback=note))
    await until(lambda: progress)
    hanging.cancel()
    # On modern HTTP a cancellation looks like a lost connection, which must not stop a write.
    while await call("cancellations") != "1" and (mode == "legacy" or not isinstance(server, str)):
        await asyncio.sleep(0.02)

    async with contextlib.AsyncExitStack() as stack:
        if mode == "legacy":
            await client.subscribe_resource("test://watched-resource")
        else:
            wanted = {"tools_list_changed": True, "prompts_list_changed": True}
            listening = client.listen(**wanted, resource_subscriptions=["test://watched-resource"])
            events = await stack.enter_async_context(listening)
        changes = [
            ("touch", "Resource"),
            ("test_trigger_prompt_change", "Prompt"),
            ("test_trigger_tool_change", "Tool"),
        ]
        for tool, word in changes:
            await call(tool)
            if mode != "legacy":
                await hear(await anext(aiter(events)))
            await until(lambda word=word: any(name.startswith(word) for name in heard))
    assert await call("added") == "I am new."


async def main():
    target = server
    if isinstance(server, list):
        target = StdioServerParameters(command=server[0], args=server[1:], env=dict(os.environ))
    callbacks = {"elicitation_callback": elicit, "sampling_callback": sample, "list_roots_callback": list_roots}
    callbacks |= {"logging_callback": log, "message_handler": hear}
    async with Client(target, mode=mode, log_level="info", **callbacks) as client:
        await asyncio.wait_for(check(client), 60)


asyncio.run(main())
