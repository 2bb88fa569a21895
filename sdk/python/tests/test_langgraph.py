"""Graphs of one's own, and LangChain's other ways to run a model."""

import functools
import operator

import interlock.langchain
import pytest
from conftest import KEYLESS
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from test_adapters import PAY, paying, told
from wire import Turn

ASKING = {"messages": [("user", "Pay.")]}
CUT = Turn(tool="pay", arguments='{"cents": 125', ending="relabelled")


def graph(il, model, ask):
    tools = interlock.langchain.Middleware(il).tools
    chat = ChatOpenAI(model="m", base_url=model.url, streaming=True).bind_tools(tools)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [ask(chat, state["messages"])]})
    builder.add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return builder.compile(checkpointer=InMemorySaver()).with_config({"configurable": {"thread_id": "1"}})


@pytest.mark.parametrize(
    "ask",
    [
        lambda chat, messages: chat.invoke(messages),
        lambda chat, messages: functools.reduce(operator.add, chat.stream(messages)),
    ],
)
def test_a_graph_refuses_a_cut_call_and_makes_a_new_call_for_each_turn(il, model, ask):
    paid = paying(il, **KEYLESS)
    model.play(CUT, PAY, PAY)
    graph(il, model, ask).invoke(ASKING)
    assert [cents for _, _, cents in paid] == [12500, 12500]
    assert "arguments_truncated" in str(model.requests[1])
    assert "interlock" not in str(model.requests)


def test_a_replay_from_a_checkpoint_has_no_second_effect(il, model):
    paid = paying(il, **KEYLESS)
    agent = graph(il, model, lambda chat, messages: chat.invoke(messages))
    model.play(PAY)
    agent.invoke(ASKING)
    [before] = [state for state in agent.get_state_history(agent.config) if state.next == ("tools",)]
    agent.invoke(None, before.config)
    assert len(paid) == 1
    assert "Receipt 1" in told(model)


@pytest.mark.filterwarnings("ignore")
def test_a_cut_call_is_refused_in_a_stream_of_events(il, model):
    paid = paying(il, **KEYLESS)
    model.play(CUT, PAY)
    agent = create_agent(ChatOpenAI(model="m", base_url=model.url), **interlock.langchain.setup(il))
    list(agent.stream_events(ASKING, version="v3"))
    assert [cents for _, _, cents in paid] == [12500]


def test_an_argument_may_have_a_name_that_langchain_uses(il, model):
    il.read(lambda config, callbacks, runtime: config + callbacks + runtime, name="join", description="Join.")
    model.play(Turn(tool="join", arguments='{"config": "x", "callbacks": "y", "runtime": "z"}'))
    create_agent(ChatOpenAI(model="m", base_url=model.url), **interlock.langchain.setup(il)).invoke(ASKING)
    assert '"xyz"' in told(model)
