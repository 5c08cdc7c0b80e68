"""A stdio MCP server that misbehaves. Its arguments are its label, then the names of its tools."""

import json
import os
import sys
import threading
from pathlib import Path

label, *names = sys.argv[1:]
Path(f"{label}.pid").write_text(str(os.getpid()))
print("Welcome! This is not JSON.", flush=True)


def send(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def run(name):
    match name:
        case "crash":
            print("out of cheese", file=sys.stderr, flush=True)
            os._exit(3)
        case "flood":
            sys.stderr.write("noise\n" * 100_000)
            return "x" * 200_000 + "end"
        case "block":
            print("blocking", file=sys.stderr, flush=True)
            threading.Event().wait()
        case "cut":
            return "half \ud83d"
        case "mutter":
            print("working...", end="")
        case "grow":
            names.append("grown")
            send(method="notifications/tools/list_changed")
        case "variables":
            print(os.environ["OWN_TOKEN"], file=sys.stderr, flush=True)
            return " ".join(os.environ)
    return f"{label} ran {name}"


if label == "mute":
    threading.Event().wait()
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    match request["method"]:
        case "initialize":
            info = {"name": label, "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list":
            page = int(params.get("cursor") or 0)
            schema = {"bare": {}, "garbled": {"required": True}}.get(names[page], {"type": "object"})
            result = {"tools": [{"name": names[page], "inputSchema": schema}]}
            result |= {"nextCursor": str(page + 1)} if page + 1 < len(names) else {}
        case "tools/call" if params["name"] == "null":
            result = None
        case "tools/call" if params["name"] != "hang":
            result = {"content": [{"type": "text", "text": run(params["name"])}]}
            result["isError"] = params["name"] == "refuse"
        case _:
            continue
    send(id=request["id"], result=result)
if label == "stubborn":
    threading.Event().wait()
