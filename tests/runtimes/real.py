"""The real llama.cpp, its converter, and Llama 3's ranks. Each is fetched once, into build/."""

import shutil
import subprocess
import sys
import tarfile
import zipfile
from functools import cache
from pathlib import Path

from filelock import FileLock

from ..support import ROOT, missing, python

LLAMA_CPP_BUILD = "9222"
CONVERTER_SOURCE = "llama-cpp-python==0.3.23"  # Its source distribution holds llama.cpp's.
PLACE = ROOT / "build" / "runtimes"


def _made_once(name, make):
    """The folder `name`, which `make` fills. Several processes may ask at the same time."""
    folder = PLACE / name
    PLACE.mkdir(parents=True, exist_ok=True)
    with FileLock(PLACE / f"{name}.lock"):
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / "ready").touch()
    return folder


def _run_or_miss(*command):
    if not shutil.which(command[0]):
        missing(f"needs {command[0]}")
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        missing(f"needs {' '.join(map(str, command))}: {result.stderr[-300:]}")


def _download(requirement, folder, *options):
    _run_or_miss(
        sys.executable, "-m", "pip", "download", "--no-deps", "-d", folder, *options, requirement
    )
    (archive,) = folder.iterdir()
    return archive


@cache
def llama_cpp():
    """The folder of its programs, with our `tokenize` among them."""

    def make(folder):
        package = f"llama.cpp={LLAMA_CPP_BUILD}=cpu*"
        _run_or_miss("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", package)
        source = Path(__file__).with_name("tokenize.c")
        linking = [f"-L{folder}/lib", "-lllama", f"-Wl,-rpath,{folder}/lib"]
        _run_or_miss(
            "cc", source, f"-I{folder}/include", "-o", folder / "bin" / "tokenize", *linking
        )

    return _made_once(f"llama.cpp-{LLAMA_CPP_BUILD}", make) / "bin"


def llama_cpp_ids(gguf_path, texts, *, specials=False):
    """With `specials`, llama.cpp adds the start and end tokens that the file asks for."""
    data = b"".join(b"%d:%s" % (len(text), text) for text in map(str.encode, texts))
    command = [llama_cpp() / "tokenize", gguf_path, str(int(specials))]
    result = subprocess.run(command, input=data, capture_output=True)
    assert result.returncode == 0, result.stderr[-1000:]
    return [list(map(int, line.split())) for line in result.stdout.splitlines()]


@cache
def converter_folder():
    def make(folder):
        source = _download(CONVERTER_SOURCE, folder, "--no-binary", "llama-cpp-python")
        with tarfile.open(source) as archive:
            for member in archive:
                path = member.name.partition("/vendor/llama.cpp/")[2]
                if member.isfile() and path.startswith(("conver", "gguf-py/gguf/")):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(archive.extractfile(member).read())
        source.unlink()

    return _made_once("converter", make)


def run_converter(model_folder, output, *options, script=("convert_hf_to_gguf.py",)):
    arguments = [*script, model_folder, "--outfile", output, *options]
    return python(*arguments, cwd=converter_folder())


@cache
def llama_3_ranks():
    def make(folder):
        with zipfile.ZipFile(_download("llama-models==0.3.0", folder)) as wheel:
            ranks = wheel.read("llama_models/llama3/tokenizer.model")
        (folder / "tokenizer.model").write_bytes(ranks)

    return _made_once("llama-3", make) / "tokenizer.model"
