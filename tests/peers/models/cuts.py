"""Cuts a write at every STEP-th byte, and counts what real agents make of it, with and without the guard.

Usage: cuts.py INTERLOCK STEP. It fails unless some cut does harm without the guard, and none does with it.
"""

import asyncio
import logging
import sys
from collections import Counter

from agentscope.agent import Agent
from agentscope.credential import OpenAICredential
from agentscope.message import TextBlock, UserMsg
from agentscope.model import OpenAIChatModel
from agentscope.permission import PermissionContext, PermissionMode
from agentscope.state import AgentState
from agentscope.tool import FunctionTool, ToolChunk, Toolkit
from cut_write import MEANT, WHOLE
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from model import Model, listening
from wire import Turn

ENDINGS = ["honest", "relabelled", "ended", "dropped"]
written = []


def write_file(path: str, content: str, mode: int = 384) -> str:
    """Write text to a file."""
    written.append({"path": path, "content": content, "mode": mode})
    return "Written."


def langchain(model):
    agent = create_agent(model, [write_file])

    async def run():
        async for _ in agent.astream({"messages": [("user", "Write it.")]}, stream_mode="messages"):
            pass

    return run


def agentscope(url):
    model = OpenAIChatModel(OpenAICredential(api_key="sk-test", base_url=url), "m", max_retries=0)

    def write(path: str, content: str, mode: int = 384) -> ToolChunk:
        """Write text to a file."""
        return ToolChunk(content=[TextBlock(text=write_file(path, content, mode))])

    async def run():
        state = AgentState(permission_context=PermissionContext(mode=PermissionMode.BYPASS))
        agent = Agent("writer", "You write.", model, Toolkit([FunctionTool(write, "write_file")]), state=state)
        await agent.reply(UserMsg("user", "Write it."))

    return run


AGENTS = {
    "LangChain, OpenAI Chat": lambda url: langchain(ChatOpenAI(model="m", base_url=url, max_retries=0)),
    "LangChain, OpenAI Responses": lambda url: langchain(
        ChatOpenAI(model="m", base_url=url, max_retries=0, use_responses_api=True)
    ),
    "LangChain, Anthropic": lambda url: langchain(ChatAnthropic(model="m", base_url=url, max_retries=0)),
    "AgentScope, OpenAI Chat": agentscope,
}


async def tally(model, run, ending, cuts):
    seen = Counter()
    for cut in cuts:
        written.clear()
        model.play(Turn(tool="write_file", arguments=WHOLE[:cut], ending=ending))
        try:
            await run()
        except Exception:
            seen["raised"] += 1
        seen["ran"] += bool(written)
        seen["wrong"] += any(call != MEANT for call in written)
    return seen


async def main(binary, step):
    model, cuts = Model(), range(0, len(WHOLE), step)
    print(f"{len(cuts)} cuts of a call of {len(WHOLE)} bytes.\n")
    print("| agent | ending | wrong writes | exceptions | guarded: writes | guarded: exceptions |")
    print("|---|---|---|---|---|---|")
    with listening(binary, "guard", model.url) as guard:
        for name, make in AGENTS.items():
            straight, guarded, harm = make(model.url), make(guard), 0
            assert await tally(model, guarded, "clean", [None]) == Counter(ran=1), f"{name}: the whole call must run"
            for ending in ENDINGS:
                bare, safe = [await tally(model, run, ending, cuts) for run in [straight, guarded]]
                print(f"| {name} | {ending} | {bare['wrong']} | {bare['raised']} | {safe['ran']} | {safe['raised']} |")
                assert safe == Counter(), f"{name}, {ending}: {safe}"
                harm += bare["wrong"]
            assert harm > 0, f"{name} ran no cut call without the guard"


logging.disable(logging.CRITICAL)
asyncio.run(main(sys.argv[1], int(sys.argv[2])))
