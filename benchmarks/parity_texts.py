"""The texts on which conversions are compared with sentencepiece. The tests take a share."""

import lzma
import random
import sysconfig
from pathlib import Path

_CODE = (".py", ".c", ".h", ".cc", ".rs", ".js", ".css", ".html", ".sh", ".tcl", ".java", ".go")
_AWKWARD = [
    *" \t\n\r\0\x01\x7f\x85\xa0\xad\u200b\u200d\u2028\u3000\ufeff\ufffd▁_.~-=*a1<>é",
    *"\u0301\u0323\u0302\u0338\u0345\u1112\u1161\u11ab\u3099\uff9e\ufe0f\u0600한ｶﬁ①ªİ¨😀𠮷可以指定",
    *("\U00011935\U00011930", "\U0001611e", "\U0001fffe", "\U0001ffff", "\U0002fffe", "\U0002ffff"),
    *(
        "  ",
        "    ",
        "\r\n",
        "<s>",
        "</s>",
        "<unk>",
        "<0x41>",
        "[INST]",
        "if",
        "the",
        "Tie\u0302\u0301ng",
    ),
]


def read_lines(path: Path) -> list[str]:
    with (lzma.open if path.suffix == ".xz" else open)(
        path, "rt", encoding="utf-8", newline="\n"
    ) as file:
        return [line.removesuffix("\n") for line in file]


def code_blocks(count: int, folders: tuple[Path, ...] = ()) -> list[str]:
    """Blocks of 20 lines, in equal shares from each language found in Python's own folders."""
    generator, by_language = random.Random(1), {suffix: list[Path]() for suffix in _CODE}
    for folder in (*(Path(sysconfig.get_path(name)) for name in ("stdlib", "include")), *folders):
        for path in sorted(folder.rglob("*")):
            if path.suffix in by_language and "site-packages" not in path.parts:
                by_language[path.suffix].append(path)
    blocks: list[str] = []
    languages = sorted(filter(None, by_language.values()), key=len)
    for done, paths in enumerate(languages):
        goal = len(blocks) + (count - len(blocks)) // (len(languages) - done)
        for path in generator.sample(paths, len(paths)):
            if len(blocks) < goal and path.is_file():
                lines = path.read_text("utf-8", errors="replace").splitlines(keepends=True)
                found = ["".join(lines[at : at + 20])[:4000] for at in range(0, len(lines), 20)]
                blocks += found[: min(goal - len(blocks), max(count // 100, 5))]
    return blocks


def awkward_strings(count: int) -> list[str]:
    generator = random.Random(2)
    return ["".join(generator.choices(_AWKWARD, k=generator.randint(1, 12))) for _ in range(count)]


def glued_strings(pieces: list[str], count: int) -> list[str]:
    generator = random.Random(3)
    glued = ("".join(generator.choices(pieces, k=generator.randint(1, 10))) for _ in range(count))
    return [text.replace("▁", " ") for text in glued]


def corpus_texts(corpora: Path, share: float) -> dict[str, list[str]]:
    generator, found = random.Random(4), {}
    for kind, name, count in (
        ("prose", "docs.test", 15_000),
        ("multilingual", "multi.train", 15_000),
        ("CJK", "cjk.train", 6_000),
    ):
        found[kind] = generator.sample(read_lines(corpora / f"{name}.txt.xz"), int(count * share))
    return found
