"""Time and peak memory of `interlock backtest` on the support desk. Arguments: the binary, and numbers of calls."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CATALOG = Path(__file__).parent.parent / "examples/support-desk/interlock.yaml"
ORDER = {"item": "Kettle", "status": "delivered", "placed_on": "2027-03-26", "total_cents": 3500, "refunded_cents": 0}


def transcript(number: int) -> str:
    """Five calls: two reads, a refund that is refused, one that is made, and its repeat."""
    order = {"order_id": f"A{number}"}
    refunds = [order | {"amount_cents": cents, "idempotency_key": f"k-{cents}"} for cents in (9000, 3500, 3500)]
    calls = [("lookup_order", order), ("check_refund", order), *(("refund_order", refund) for refund in refunds)]
    messages: list[object] = []
    for name, arguments in calls:
        call = {"id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": "c", "content": json.dumps(ORDER)})
    return json.dumps({"id": number, "at": "2027-03-31T12:00:00Z", "messages": messages}) + "\n"


for total in map(int, sys.argv[2:]):
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(map(transcript, range(total // 5)))
        file.flush()
        started = time.monotonic()
        command = [sys.argv[1], "backtest", "--catalog", str(CATALOG), file.name]
        backtest = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        summary = list(backtest.stdout or [])[-1].strip()
        peak_kb = os.wait4(backtest.pid, 0)[2].ru_maxrss
        print(f"{time.monotonic() - started:.1f} s, {peak_kb / 1024:.0f} MB: {summary}")
