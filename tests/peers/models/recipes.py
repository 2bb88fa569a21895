"""Runs each recipe of the docs as it is written, on a whole call and on a cut one.

Usage: recipes.py INTERLOCK RECIPES_MD, in a folder with the catalog that `interlock init` writes.
"""

import json
import re
import sys
from pathlib import Path

from model import Model, listening
from wire import Turn

page, model, notes = Path(sys.argv[2]).read_text(), Model(), Path("notes.txt")
[models] = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
with Path("interlock.yaml").open("a") as catalog:
    catalog.write(re.sub(r"https://[\w.]+", model.url, models))
notes.touch()

with listening(sys.argv[1], "serve") as gateway:
    for name, code in re.findall(r"^## ([^\n]+)\n(?:(?!^## ).)*?```python\n(.*?)```", page, re.DOTALL | re.MULTILINE):
        whole = json.dumps({"idempotency_key": name, "text": f"Try {name} today"})
        for arguments, ending, added in [(whole[:-5], "honest", []), (whole, "clean", [f"Try {name} today"])]:
            before = notes.read_text().splitlines()
            model.play(Turn(tool="add_note", arguments=arguments, ending=ending))
            exec(compile(code.replace("http://127.0.0.1:7700", gateway), name, "exec"), {"__name__": "recipe"})
            assert notes.read_text().splitlines() == before + added, (name, ending)
            assert "add_note" in json.dumps(model.requests[0]["tools"]), name
        assert "Noted." in json.dumps(model.requests[1]), name
        print("ran:", name)
