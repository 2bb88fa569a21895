"""The write that is cut at every byte."""

import json

LINES = [f'Line {number}: the "quarterly" total is {number * 1250} euros.' for number in range(1, 7)]
MEANT = {"path": "reports/summary.md", "content": "\n".join(LINES), "mode": 420}
WHOLE = json.dumps(MEANT)
