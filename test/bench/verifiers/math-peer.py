"""Judges each [answer, reply] of a JSON file with math-verify, and prints verdicts and time."""

import json
import logging
import sys
import time
from importlib.metadata import version

from math_verify import parse, verify

logging.disable(logging.CRITICAL)


def is_correct(answer, reply):
    # It reads LaTeX only between delimiters.
    return bool(verify(parse(f"\\boxed{{{answer}}}"), parse(reply)))


def judge(pairs):
    start = time.process_time()
    verdicts = [is_correct(answer, reply) for answer, reply in pairs]
    return {"verdicts": verdicts, "cpuSeconds": time.process_time() - start}


with open(sys.argv[1], encoding="utf-8") as file:
    suites = json.load(file)
is_correct("\\frac{1}{2}", "\\boxed{0.5}")  # Loads the parser, which is not timed.
results = {name: judge(pairs) for name, pairs in suites.items()}
print(json.dumps({"version": version("math-verify"), "results": results}))
