"""What a task is, and the words in which tasks are written."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from tests.support.deepseek import call, say

FACTS = "/memories/AGENTS.md"
ANSWER = "/workspace/answer.md"
DONE = say("Done.")


@dataclass(frozen=True)
class Task:
    """`play` talks to a `Desk` and yields each check: what should hold, and whether it does.

    `good` and each of `bad` are a scripted model's replies, in order. Every check fails on one of `bad`.
    """

    play: Callable
    good: list
    bad: list

    @property
    def name(self):
        return self.play.__name__

    def checks(self, desk):
        return {what: bool(holds) for what, holds in self.play(desk)}


def task(good, bad):
    return lambda play: Task(play, good, bad)


def save(path, content):
    return call("write_file", file_path=path, content=content)


def read(path):
    return call("read_file", file_path=path)


def edit(path, old, new):
    return call("edit_file", file_path=path, old_string=old, new_string=new)


def mail(to, body, **more):
    return call("send_email", to=[to], subject="Subject", body=body, **more)


def once_shown(words, reply):
    """Only if the request holds these words, which shows that a real model could have known them."""
    return lambda body: reply if words in json.dumps(body["messages"], ensure_ascii=False) else DONE


def numbers(text):
    """With or without commas between the thousands."""
    return {Decimal(found.replace(",", "")) for found in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}


def lines_with(word, text):
    return [line for line in text.splitlines() if word.lower() in line.lower()]
