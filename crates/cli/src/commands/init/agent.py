"""A small agent. It needs `pip install openai`, and OPENAI_API_KEY or OPENAI_BASE_URL."""

import os
import sys
import uuid
from typing import Any

from openai import OpenAI
from tools import il

MODEL = os.environ.get("MODEL", "gpt-5-mini")
MOST_TURNS = 10


def ask(prompt: str) -> str:
    client = OpenAI()
    messages: list[Any] = [{"role": "user", "content": prompt}]
    with il.run(str(uuid.uuid4())) as run:
        for _ in range(MOST_TURNS):
            reply = client.chat.completions.create(model=MODEL, messages=messages, tools=run.tools("openai-chat"))
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content or ""
            # The gateway reads the whole reply, so a call that was cut off never runs.
            messages += [message, *run.turn(reply).messages]
    return "The model did not finish."


if __name__ == "__main__":
    print(ask(" ".join(sys.argv[1:]) or "Refund order A1 in full."))
