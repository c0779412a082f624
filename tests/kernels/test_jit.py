import ast
import os

import pytest

from ..support import ROOT, W, copy_of_the_package, python, train_sentencepiece

COMPILED = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
# The kernel that fills this map is in lookup.py, and the hash that it calls is in hashing.py.
SLOT = """
import numpy as np
from hf_unigram_fix.kernels.lookup import build_map
print(build_map(np.arange(50), np.arange(50))[:, 0].tolist())
"""


@pytest.mark.compiled
def test_a_change_to_a_helper_recompiles_only_its_callers(tmp_path):
    hashing = copy_of_the_package(tmp_path) / "kernels" / "hashing.py"
    first, second = (python("-c", SLOT, cwd=tmp_path, env=COMPILED) for _ in range(2))
    assert first.stdout == second.stdout != ""
    assert ("compiling" in first.stderr, "compiling" in second.stderr) == (True, False)

    hashing.write_text(hashing.read_text().replace("_SLOT_SHIFT = 31", "_SLOT_SHIFT = 9"))
    changed = python("-c", SLOT, cwd=tmp_path, env=COMPILED)
    plain = python("-c", SLOT, cwd=tmp_path, env=COMPILED | {"NUMBA_DISABLE_JIT": "1"})
    assert changed.stdout == plain.stdout != first.stdout

    unrelated = hashing.with_name("search.py")
    unrelated.write_text(unrelated.read_text() + "# A change.\n")
    assert "compiling" not in python("-c", SLOT, cwd=tmp_path, env=COMPILED).stderr


def test_modules_with_kernels_import_in_the_way_that_the_key_follows():
    """The key follows `from .module import name`, and would miss the import of a whole module."""
    paths = (ROOT / "hf_unigram_fix").rglob("*.py")
    to_read = [path for path in paths if "@kernel" in path.read_text("utf-8")]
    assert len(to_read) > 20
    for path in to_read:  # The list grows by all that they import.
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.level:
                name = (node.module or "").replace(".", "/")
                imported = path.parents[node.level - 1] / f"{name}.py"
                assert imported.is_file(), path
                if imported not in to_read:
                    to_read.append(imported)


@pytest.mark.compiled
@pytest.mark.parametrize("beyond", ["data[at + 7]", "load8(data, at)"])
def test_bounds_checks_catch_a_read_past_the_end(beyond, tmp_path):
    (tmp_path / "reader.py").write_text(f"""
import numpy as np
from hf_unigram_fix.kernels.intrinsics import load8
from hf_unigram_fix.kernels.jit import kernel
@kernel
def read(data, at):
    return {beyond}
data = np.zeros(99, np.uint8)[:16]
print(read(data, 8), flush=True)
read(data, 9)
""")
    assert python(tmp_path / "reader.py", env=COMPILED).returncode == 0
    checked = python(tmp_path / "reader.py", env=COMPILED | {"NUMBA_BOUNDSCHECK": "1"})
    assert checked.stdout == "0\n"
    assert "IndexError" in checked.stderr


@pytest.mark.slow
def test_plain_python_gives_the_bytes_of_the_compiled_kernels(tmp_path):
    texts = [
        f"{one} é{other[:3]}語 {one}{other}{one}" for one, other in zip(W, W[::-1], strict=True)
    ]
    (tmp_path / "a.txt").write_text("\n".join(texts), "utf-8")
    for kind in ("bpe", "unigram"):
        proto = train_sentencepiece(texts, vocab_size=100, model_type=kind)
        for piece in proto.pieces if kind == "bpe" else ():
            piece.score //= 9  # Ties, for the proof.
        (tmp_path / f"{kind}.model").write_bytes(proto.SerializeToString())
    script = """
import hf_unigram_fix as huf
for recipe in ("likelihood", "compression", "tokenizers"):
    huf.train("a.txt", "out", 400, recipe=recipe, max_words=500)
    huf.resize("out", texts=["ж xyz xyz"], output="out", vocab_size=350)
    print(open("out/tokenizer.json", "rb").read())
huf.train("a.txt", "out", 400, model="bpe", temperature=2)
for size in (420, 350):
    huf.resize("out", texts=["ж xyz xyz abcdefghij"], output="out", vocab_size=size)
    print(open("out/tokenizer.json", "rb").read())
for model in ("bpe.model", "unigram.model"):
    print(huf.SentencePieceEncoder(model).encode_batch(open("a.txt", encoding="utf-8")))
print(ascii(huf.from_sentencepiece("bpe.model", standard=True).to_str()))
"""
    compiled, plain = (
        python("-c", script, cwd=tmp_path, env=os.environ | {"NUMBA_DISABLE_JIT": off})
        for off in "01"
    )
    assert plain.returncode == compiled.returncode == 0, plain.stderr + compiled.stderr
    assert plain.stdout == compiled.stdout


@pytest.mark.compiled
@pytest.mark.slow
def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path):
    env = COMPILED | {"NUMBA_CACHE_DIR": str(tmp_path)}
    right = python("-c", SLOT, env=env).stdout
    for pattern, kept in (("*.nbi", 0), ("*.nbi", 40), ("*.nbc", 0), ("*.nbc", 999)):
        for path in tmp_path.rglob(pattern):
            path.write_bytes(path.read_bytes()[:kept])
        result = python("-c", SLOT, env=env)
        assert (result.stdout, "compiling" in result.stderr) == (right, True)
    assert "compiling" not in python("-c", SLOT, env=env).stderr
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))\n"
    result = python("-c", full + SLOT, env=env | {"NUMBA_CACHE_DIR": str(tmp_path / "new")})
    assert (result.stdout, "NUMBA_CACHE_DIR" in result.stderr) == (right, True)


@pytest.mark.compiled
@pytest.mark.parametrize(
    "change",
    [
        "import sys; sys.stderr = None",
        "from numba.core.caching import Cache\n"
        "Cache.load_overload = Cache._load_overload\n"
        "del Cache._load_overload",
    ],
    ids=["no console", "another Numba"],
)
def test_kernels_compile_and_load_in_other_surroundings(change, tmp_path):
    bar = "from hf_unigram_fix.progress import percent_bar\nwith percent_bar(True, 'a'): pass"
    script = f"{change}\n{bar}{SLOT}"
    env = COMPILED | {"NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = [python("-c", script, env=env).stdout for _ in range(2)]
    assert outputs == [python("-c", SLOT).stdout] * 2 != ["", ""]
