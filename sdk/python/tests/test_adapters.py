"""Each adapter on its real framework, with a scripted model. INTERLOCK_CUT_STEP=1 tries every cut."""

import asyncio
import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import interlock
import pytest
from conftest import BINARY, GATED, KEYLESS, command, python
from cut_write import MEANT, WHOLE
from frameworks import ALL, LangChain, OpenAiAgents, Paused
from interlock import Context
from model import listening
from wire import Turn

PAY = Turn(tool="pay", arguments='{"cents": 12500}')
each_framework = pytest.mark.parametrize("framework", ALL)
each_api = pytest.mark.parametrize(
    ("framework", "options"),
    [(framework, {}) for framework in ALL]
    + [(LangChain, {"api": api}) for api in ["unstreamed", "responses", "anthropic"]]
    + [(OpenAiAgents, {"api": "streamed", "on_pending": "interrupt"})],
)


def writing(il):
    written = []

    @il.write(**KEYLESS)
    def write_file(path: str, content: str, mode: int = 384) -> str:
        """Write text to a file."""
        written.append({"path": path, "content": content, "mode": mode})
        return "Written."

    return written


def paying(il, **contract):
    paid = []

    @il.write(**contract)
    def pay(cents: int, context: Context) -> str:
        """Pay."""
        paid.append((context.tenant, context.run, cents))
        return f"Receipt {len(paid)}"

    return paid


def told(model):
    """The last message of the model's last request."""
    request = model.requests[-1]
    return json.dumps((request.get("messages") or request["input"])[-1])


@each_api
def test_no_cut_runs_the_function_and_the_model_is_told_to_send_it_again(il, model, framework, options):
    written = writing(il)
    agent = framework(il, model.url, **options)

    async def main():
        for cut in range(0, len(WHOLE), int(os.environ.get("INTERLOCK_CUT_STEP", 49))):
            for ending in ["honest", "relabelled"]:
                model.play(Turn(tool="write_file", arguments=WHOLE[:cut], ending=ending))
                assert (await agent.start("Write it."), written) == ("All done.", []), (cut, ending)
                # No text at all, after a clean stop, is a call without arguments.
                advice = "arguments_truncated: Not executed.*again" if cut else "arguments_.*: Not executed"
                if framework.__name__ == "AgentScope":
                    # What it cannot repair, it sends back itself, before any tool sees it.
                    advice += "|recorrect the arguments"
                assert re.search(advice, told(model)), (cut, ending)
        model.play(Turn(tool="write_file", arguments=WHOLE))
        await agent.start("Write it.")

    asyncio.run(main())
    assert written == [MEANT]
    assert "Written." in told(model)
    assert '"required": ["path", "content"]' in json.dumps(model.requests[0]["tools"])


@pytest.mark.parametrize("framework", [framework for framework in ALL if framework.sees_stop_reason])
def test_whole_json_from_a_cut_turn_is_refused_where_the_stop_reason_can_be_had(il, model, framework):
    paid = paying(il, **KEYLESS)
    model.play(Turn(tool="pay", arguments=PAY.arguments, ending="honest"))
    asyncio.run(framework(il, model.url).start("Pay."))
    assert paid == []
    assert "arguments_truncated" in told(model)


@each_api
def test_an_id_that_the_model_uses_again_makes_a_new_call(il, model, framework, options):
    paid = paying(il, **KEYLESS)
    agent = framework(il, model.url, **options)

    async def main():
        for _ in range(2):
            model.play(PAY)
            await agent.start("Pay.")

    with il.run("r"):
        asyncio.run(main())
    assert len(paid) == 2


@each_framework
def test_a_pending_call_is_told_to_the_model_by_default(il, model, framework):
    paying(il, **GATED)
    model.play(PAY)
    assert asyncio.run(framework(il, model.url).start("Pay.")) == "All done."
    assert "approval_required" in told(model)


@each_framework
def test_a_paused_call_survives_its_process_and_no_resume_is_an_approval(il, model, framework):
    program = f"""
        import asyncio, os, signal
        from interlock import Interlock
        from frameworks import {framework.__name__} as Framework, Paused
        from test_adapters import GATED, paying

        il = Interlock()
        paid = paying(il, **GATED)
        agent = Framework(il, {model.url!r}, on_pending="interrupt")

        async def main():
            assert isinstance(await agent.start("Pay."), Paused)
            assert isinstance(await agent.resume(), Paused)
            assert paid == []
            os.kill(os.getpid(), signal.SIGKILL)

        with il.run("r", tenant="acme"):
            asyncio.run(main())
    """
    model.play(PAY)
    first = python(program)
    assert first.returncode == -signal.SIGKILL, first.stderr
    [call] = json.loads(command("calls", "list", "--json").stdout)["calls"]
    assert command("calls", "approve", call["id"]).returncode == 0
    saved = {path: path.read_bytes() for path in [*Path().glob("state"), *Path().glob("checkpoints*")]}

    paid = paying(il, **GATED)
    agent = framework(il, model.url, on_pending="interrupt")

    async def resume_twice():
        for _ in range(2):
            for path, content in saved.items():
                path.write_bytes(content)
            model.play()
            assert await agent.resume() == "All done."
            assert "Receipt 1" in told(model)

    with il.run("r", tenant="acme"):
        asyncio.run(resume_twice())
    assert paid == [("acme", "r", 12500)]


@pytest.mark.parametrize("framework", [framework for framework in ALL if framework is not LangChain])
def test_a_rejection_in_the_framework_withdraws_the_call(il, model, framework):
    paying(il, **GATED)
    agent = framework(il, model.url, on_pending="interrupt")

    async def main():
        assert isinstance(await agent.start("Pay."), Paused)
        assert await agent.resume(consents=False) == "All done."

    model.play(PAY)
    asyncio.run(main())
    assert [call.error.code for call in il.calls()] == ["call_withdrawn"]


@each_framework
@pytest.mark.parametrize("way", ["threads", "tasks", "context"])
def test_one_agent_serves_fifty_users_at_once(il, model, framework, way):
    def run_of(user):
        return il.run(f"r{user}", tenant=f"t{user}")

    def turn_for(request):
        if request["messages"][-1]["role"] == "tool":
            return Turn(text="All done.")
        return Turn(tool="pay", arguments=json.dumps({"cents": int(re.search(r"Pay (\d+)", str(request))[1])}))

    paid = paying(il, **KEYLESS)
    agent = framework(il, model.url, run=run_of if way == "context" else None)
    model.answer_with(turn_for)

    async def in_task(user):
        if way == "context":
            return await agent.start(f"Pay {user}", str(user))
        with run_of(user):
            return await agent.start(f"Pay {user}")

    def in_thread(user, loop):
        with run_of(user):
            if framework is LangChain:
                return agent.start_sync(f"Pay {user}")
            # The other frameworks' clients belong to one loop.
            return asyncio.run_coroutine_threadsafe(agent.start(f"Pay {user}"), loop).result(120)

    async def main():
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(50) as threads:
            if way == "threads":
                return await asyncio.gather(*(loop.run_in_executor(threads, in_thread, n, loop) for n in range(50)))
            return await asyncio.gather(*map(in_task, range(50)))

    assert asyncio.run(main()) == ["All done."] * 50
    assert sorted(paid) == sorted((f"t{user}", f"r{user}", user) for user in range(50))


@each_framework
def test_each_user_is_offered_only_their_own_tools(il, model, framework):
    writing(il)
    paying(il, available_when="caller.claims.desk == 'billing'", **KEYLESS)
    agent = framework(il, model.url)

    async def offered(desk):
        model.play()
        with il.run("r", claims={"desk": desk}):
            await agent.start("Hello.")
        return [tool["function"]["name"] for tool in model.requests[0]["tools"]]

    async def main():
        return [await offered("billing"), await offered("sales")]

    assert asyncio.run(main()) == [["write_file", "pay", "get_result"], ["write_file", "get_result"]]


@pytest.mark.parametrize(
    ("framework", "options"),
    [(framework, {}) for framework in ALL]
    + [(LangChain, {"api": api}) for api in ["responses", "anthropic"]]
    + [(OpenAiAgents, {"api": api}) for api in ["responses", "streamed"]],
)
def test_behind_a_guard_that_retries_the_task_is_finished_after_a_cut_turn(il, model, framework, options):
    paid = paying(il, **KEYLESS)
    model.play(Turn(tool="pay", arguments='{"cents": 125}', ending="honest"), PAY)
    with listening(BINARY, "guard", model.url, "--on-cut", "retry") as guard:
        assert asyncio.run(framework(il, guard, **options).start("Pay.")) == "All done."
    assert paid == [("default", None, 12500)]
    assert "was withheld and did not run" in json.dumps(model.requests[1])


def test_an_adapter_works_over_a_remote_gateway(model):
    command("init")
    model.play(Turn(tool="add_note", arguments='{"text": "Buy milk", "idempotency_key": "n-1"}'))
    with listening(BINARY, "serve") as url:
        LangChain(interlock.connect(url), model.url).start_sync("Note it.")
    assert Path("notes.txt").read_text() == "Buy milk\n"
