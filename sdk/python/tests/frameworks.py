"""Each framework behind the same few methods. `start` and `resume` give the final text, or a `Paused`."""

import json
import pickle
from pathlib import Path


class Paused:
    """All that a later process needs is in the working folder."""


class LangChain:
    sees_stop_reason = True

    def __init__(self, il, url, api="chat", **options):
        import interlock.langchain
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI

        if api == "anthropic":
            from langchain_anthropic import ChatAnthropic

            model = ChatAnthropic(model="m", base_url=url, max_retries=0, streaming=True)
        else:
            streaming = api != "unstreamed"
            responses = api == "responses"
            model = ChatOpenAI(model="m", base_url=url, max_retries=0, streaming=streaming, use_responses_api=responses)
        self.agent = create_agent(model, **interlock.langchain.setup(il, **options))
        self.pauses = options.get("on_pending") == "interrupt"

    async def start(self, prompt, context=None):
        return await self._run({"messages": [("user", prompt)]}, context)

    def start_sync(self, prompt):
        return self.agent.invoke({"messages": [("user", prompt)]})["messages"][-1].text

    async def resume(self, consents=True):
        from langgraph.types import Command

        return await self._run(Command(resume=consents), None)

    async def _run(self, given, context):
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        if not self.pauses:
            return (await self.agent.ainvoke(given, context=context))["messages"][-1].text
        async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as self.agent.checkpointer:
            result = await self.agent.ainvoke(given, {"configurable": {"thread_id": "1"}})
        return Paused() if "__interrupt__" in result else result["messages"][-1].text


class OpenAiAgents:
    sees_stop_reason = False

    def __init__(self, il, url, api="chat", **options):
        import agents
        import interlock.openai_agents
        from openai import AsyncOpenAI

        kind = agents.OpenAIResponsesModel if api == "responses" else agents.OpenAIChatCompletionsModel
        model = kind("m", AsyncOpenAI(base_url=url, max_retries=0))
        self.agent = agents.Agent("desk", model=model, **interlock.openai_agents.setup(il, **options))
        self.streams = api == "streamed"

    async def start(self, prompt, context=None):
        from agents import Runner

        if self.streams:
            result = Runner.run_streamed(self.agent, prompt, context=context)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(self.agent, prompt, context=context)
        if not result.interruptions:
            return result.final_output
        Path("state").write_text(result.to_state().to_string())
        return Paused()

    async def resume(self, consents=True):
        import interlock.openai_agents
        from agents import RunState

        state = await RunState.from_string(self.agent, Path("state").read_text())
        if consents:
            return await self.start(await interlock.openai_agents.resume(state))
        state.reject(state.get_interruptions()[0])
        return await self.start(state)


class PydanticAi:
    sees_stop_reason = True

    def __init__(self, il, url, **options):
        import interlock.pydantic_ai
        from pydantic_ai import Agent, DeferredToolRequests
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url))
        self.agent = Agent(model, output_type=[str, DeferredToolRequests], **interlock.pydantic_ai.setup(il, **options))

    async def start(self, prompt, context=None, **more):
        result = await self.agent.run(prompt, deps=context, **more)
        if isinstance(result.output, str):
            return result.output
        ids = [call.tool_call_id for call in result.output.approvals]
        Path("state").write_text(json.dumps([ids, result.all_messages_json().decode()]))
        return Paused()

    async def resume(self, consents=True):
        from pydantic_ai import DeferredToolResults, ModelMessagesTypeAdapter

        ids, history = json.loads(Path("state").read_text())
        results = DeferredToolResults(approvals=dict.fromkeys(ids, consents))
        history = ModelMessagesTypeAdapter.validate_json(history)
        return await self.start(None, message_history=history, deferred_tool_results=results)


class AgentScope:
    sees_stop_reason = False

    def __init__(self, il, url, run=None, **options):
        import interlock.agentscope
        from agentscope.credential import OpenAICredential
        from agentscope.model import OpenAIChatModel

        self.model = OpenAIChatModel(OpenAICredential(api_key="sk-test", base_url=url), "m", max_retries=0)
        self.shared = interlock.agentscope.setup(il, run=run and (lambda agent: run(agent.name)), **options)

    async def start(self, prompt, context="desk"):
        from agentscope.message import UserMsg

        return await self._reply(context, None, UserMsg("user", prompt))

    async def resume(self, consents=True):
        from agentscope.event import ConfirmResult, UserConfirmResultEvent
        from agentscope.state import AgentState

        state, asked = pickle.loads(Path("state").read_bytes())
        results = [ConfirmResult(confirmed=consents, tool_call=call) for call in asked.tool_calls]
        event = UserConfirmResultEvent(reply_id=asked.reply_id, confirm_results=results)
        return await self._reply("desk", AgentState.model_validate_json(state), event)

    async def _reply(self, name, state, given):
        from agentscope.agent import Agent
        from agentscope.event import RequireUserConfirmEvent

        # An agent holds one conversation, so users share its parts.
        agent = Agent(name, "You help.", self.model, state=state, **self.shared)
        asked = [event async for event in agent.reply_stream(given) if isinstance(event, RequireUserConfirmEvent)]
        if not asked:
            return agent.state.context[-1].get_content_blocks("text")[-1].text
        Path("state").write_bytes(pickle.dumps((agent.state.model_dump_json(), asked[0])))
        return Paused()


ALL = [LangChain, OpenAiAgents, PydanticAi, AgentScope]
