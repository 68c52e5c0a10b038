"""A complete reward webhook. With the secret that the reward was put with:

    pip install standardwebhooks
    WEBHOOK_SECRET=whsec_... python examples/webhook.py

With ANSWER_LATER=1 it answers 202 and calls back, as a slow grader would.
"""

import json
import os
import sys
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

Json = dict[str, Any]

signatures = Webhook(os.environ["WEBHOOK_SECRET"])


def grade(task: Json, text: str) -> Json:
    """Your own grading goes here. When it cannot tell, give None and an error, never 0."""
    if task["answer"] is None:
        return {"score": None, "error": "The task has no answer."}
    if task["answer"] in text:
        return {"score": 1, "metrics": {"characters": len(text)}}
    return {"score": 0, "feedback": "The reply does not hold the answer."}


def scores_for(request: Json) -> bytes:
    scores = [
        {"id": trajectory["id"], **grade(request["task"], trajectory["text"])}
        for trajectory in request["trajectories"]
    ]
    return json.dumps({"scores": scores, "scorer_version": "example-1"}).encode()


def call_back(request: Json) -> None:
    """Sending the same scores twice is harmless. A 4xx is final."""
    scores = scores_for(request)
    for attempt in range(10):
        try:
            urllib.request.urlopen(request["callback_url"], scores, timeout=30).close()
            return
        except OSError as error:
            if isinstance(error, urllib.error.HTTPError) and error.code < 500:
                print(error.read().decode(), file=sys.stderr)
                return
            time.sleep(2**attempt)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        # The signature covers the body as it was sent, so verify it before parsing.
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            request = signatures.verify(body, dict(self.headers))["data"]
        except WebhookVerificationError as error:
            self.reply(401, str(error).encode())
            return
        if os.environ.get("ANSWER_LATER") and request["callback_url"]:
            # A real grader stores the request before its 202: Rollyard will not send it again.
            threading.Thread(target=call_back, args=(request,)).start()
            self.reply(202, b"")
        else:
            self.reply(200, scores_for(request))

    def reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    # The default of 5 drops connections when many rollouts finish together.
    request_queue_size = 1024


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(os.environ.get("PORT", "9000"))), Handler)
    print(f"http://127.0.0.1:{server.server_port}/score", flush=True)
    server.serve_forever()
