"""A language server that only asks through the relay, since the real one chooses its own questions.

python asker.py QUESTIONS ANSWERS_FILE
"""

import json
import sys
import time
from pathlib import Path

POLL_SECONDS = 0.2


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message})
    print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", flush=True)


def receive(method):
    while header := sys.stdin.buffer.readline():
        sys.stdin.buffer.readline()
        message = json.loads(sys.stdin.buffer.read(int(header.partition(b":")[2])))
        if message.get("method") == method:
            return message
    sys.exit()


def answer(params, insists):
    """There is no answer until the other language server has loaded the project."""
    while True:
        send(id=0, method="llm/relay", params=params)
        result = receive(None)["result"]
        if result or not insists:
            return result
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    send(id=receive("initialize")["id"], result={"capabilities": {"inlineCompletionProvider": True}})
    receive("initialized")
    draft = Path(f"{sys.argv[2]}.draft")
    draft.write_text(json.dumps([answer(**question) for question in json.loads(sys.argv[1])]))
    draft.rename(sys.argv[2])
    send(id=receive("shutdown")["id"], result=None)
