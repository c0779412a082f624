"""Texts to train on and to compare on. They share nothing with the package's own probes."""

import inspect
import json
import random
import textwrap
from functools import cache

from ..support import corpus, prose

CHAT_TEMPLATE = "{% for m in messages %}<|go|>{{ m.content }}<|stop|>{% endfor %}"


@cache
def code():
    lines = []
    for module in (inspect, textwrap, json.decoder):
        lines += inspect.getsource(module).splitlines(keepends=True)
    return ["".join(lines[start : start + 5]) for start in range(0, len(lines), 5)]


@cache
def training_texts():
    return [*prose(), *code()[::2], *corpus("cjk.train")[::20], *corpus("indic.train")[::20]]


@cache
def held_out(*specials):
    """Some thousands of texts: prose, CJK, Indic, code, whitespace, and these special tokens."""
    generator = random.Random(1)
    texts = [*corpus("pride.test")[:800], *corpus("multi.test")[::10][:600], *code()[1::2]]
    texts += [*corpus("cjk.test")[:500], *corpus("indic.test")[::3][:1000]]
    parts = [
        " ",
        "  ",
        "\t",
        "\n",
        "\r\n",
        "\u3000",
        "\xa0",
        "x",
        "The",
        "12345",
        "🙂",
        "'S",
        *specials,
    ]
    for _ in range(1500):
        texts.append("".join(generator.choices(parts, k=generator.randint(1, 9))))
    texts += [f"if x:\n{' ' * width}y" for width in range(140)]
    return texts
