"""The compiled reader of JSON Lines, against Python's parser."""

import json
import random

import pytest

from hf_unigram_fix.kernels.arrays import SLACK
from hf_unigram_fix.read.fields import texts_at
from hf_unigram_fix.read.json_lines import extract_block

LETTERS = [*'ab "\\/\b\f\n\r\t\0\x1f\x7fé\u07ff\u0800語\uffff😀{}[],:', "text", "0123456789" * 2]
DAMAGE = [*'"\\{}[],: \t\n0-+.eEu\x01', "\\ud83d", "\\ude00", "\\u00", "null", '"text":', "NaN", ""]


def random_value(generator, depth):
    text = "".join(generator.choices(LETTERS, k=generator.randint(0, 8)))
    values = [text, text, None, True, False, 0, -10, 1.5, -2e-30, 1e30]
    if depth:
        inner = [random_value(generator, depth - 1) for _ in range(generator.randint(0, 2))]
        values += [inner, dict(zip(("text", text), inner, strict=False))] * 2
    return generator.choice(values)


def random_line(generator):
    text = generator.choice([None, *["".join(generator.choices(LETTERS, k=n)) for n in (0, 2, 9)]])
    fields = [
        ("text", text),
        ("texts", random_value(generator, 2)),
        ("tex", random_value(generator, 2)),
    ]
    record = dict(generator.sample(fields, 3))
    separators = generator.choice([(",", ":"), (", ", ": "), (" ,\t", " : ")])
    return json.dumps(record, ensure_ascii=generator.random() < 0.5, separators=separators)


def by_python(data):
    texts = [json.loads(line)["text"] for line in data.splitlines() if line.strip()]
    return b"".join(b"\xff" + text.encode() for text in texts if text is not None and text != "")


def ours(data):
    block = extract_block(data, "text")
    return None if block is None else block[:-SLACK].tobytes()


def test_usual_lines_give_the_texts_of_pythons_parser():
    generator = random.Random(0)
    for _ in range(300):
        end = generator.choice(["\n", "\r\n", "\r", " \n\n"])
        data = end.join(random_line(generator) for _ in range(3)).encode()
        assert ours(data) == by_python(data), data


def test_a_damaged_line_is_declined_or_read_as_python_reads_it():
    generator, declined = random.Random(1), 0
    for _ in range(4000):
        line = random_line(generator)
        at = generator.randrange(len(line) + 1)
        rest = line[at + generator.choice([0, 1, 1, 3, 1000]) :]
        data = (line[:at] + generator.choice(DAMAGE) + rest).encode()
        declined += (found := ours(data)) is None
        assert found is None or found == by_python(data), data
    assert 2000 < declined < 3800


def test_what_only_python_can_judge_is_declined():
    deep = '{"text": "a", "b": ' + "[" * 70 + "]" * 70 + "}"
    lines = ['{"text": "a", "text": "b"}', '{"Text": "a"}', '"a"', "{}", '{"text": 1}', deep]
    lines += ['{"text": "a"} {"text": "b"}', '{"text":\n"a"}', '{"a": {"text": "b"}}']
    assert [line for line in lines if ours(line.encode()) is not None] == []


def random_chat_value(generator, depth):
    """Mostly the names of the path, and sometimes keys that only look like them."""
    keys = ["chat", "says"] * 4 + ["role", "Says", " chat", "chat.says", "text"]
    values = ["a", "é", "", None, 1]
    if depth:
        inner = [random_chat_value(generator, depth - 1) for _ in range(generator.randint(0, 3))]
        values += [inner, dict(zip(generator.sample(keys, 3), inner, strict=False))] * 4
    return generator.choice(values)


@pytest.mark.parametrize("field", ["chat", "chat.says", "chat.says.text", "chat.Says"])
def test_a_path_is_declined_or_followed_as_python_follows_it(field):
    generator = random.Random(field)
    taken = 0
    for _ in range(3000):
        record = {"chat": random_chat_value(generator, 3)}
        record |= dict.fromkeys(generator.choices(["id", "chat.says"], [9, 1]), "b")
        block = extract_block(json.dumps(record).encode(), field)
        if block is not None:
            texts = texts_at(record, field, field)
            assert block[:-SLACK].tobytes() == b"".join(b"\xff" + text for text in texts if text)
            taken += 1
    assert taken > 200


def test_a_chat_with_a_tool_call_takes_the_fast_way():
    messages = [
        {"role": "user", "content": "a"},
        {"tool_calls": [{"content": 1}]},
        {"content": None},
    ]
    line = json.dumps({"messages": [*messages, {"content": "b"}]}).encode()
    assert extract_block(line, "messages.content")[:-SLACK].tobytes() == b"\xffa\xffb"
