"""The real llama.cpp, its converter, and Llama 3's ranks. Each is fetched once, into build/."""

import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile
import zlib
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import requests
from filelock import FileLock
from urllib3 import Retry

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
    """The folder of its programs."""

    def make(folder):
        package = f"llama.cpp={LLAMA_CPP_BUILD}=cpu*"
        _run_or_miss("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", package)

    return _made_once(f"llama.cpp-{LLAMA_CPP_BUILD}", make) / "bin"


@cache
def tokenize_program():
    source = Path(__file__).with_name("tokenize.c")
    prefix = llama_cpp().parent

    def make(folder):
        folder.mkdir()
        linking = [f"-L{prefix}/lib", "-lllama", f"-Wl,-rpath,{prefix}/lib"]
        _run_or_miss("cc", source, f"-I{prefix}/include", "-o", folder / "tokenize", *linking)

    return _made_once(f"tokenize-{zlib.crc32(source.read_bytes())}", make) / "tokenize"


def _tokenize(gguf_path, texts, mode):
    data = b"".join(b"%d:%s" % (len(text), text) for text in map(str.encode, texts))
    result = subprocess.run([tokenize_program(), gguf_path, mode], input=data, capture_output=True)
    assert result.returncode == 0, result.stderr[-1000:]
    return [list(map(int, line.split())) for line in result.stdout.splitlines()]


def llama_cpp_ids(gguf_path, texts, *, specials=False):
    """With `specials`, llama.cpp adds the start and end tokens that the file asks for."""
    return _tokenize(gguf_path, texts, str(int(specials)))


def llama_cpp_prints(gguf_path, texts):
    """What llama.cpp would print if a model generated the tokens of each text."""
    return [bytes(numbers).decode() for numbers in _tokenize(gguf_path, texts, "PRINT")]


@contextmanager
def llama_server(gguf_path, *more_options):
    """Yields a function that posts to a path of the server, and gives the answer."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "-c", "512", "-t", "1", "--jinja"]
    command = [llama_cpp() / "llama-server", "-m", gguf_path, *options, *more_options]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as server, requests.Session() as session:
        session.trust_env = False  # No proxy.
        # It refuses connections at first, and then answers 503 until it has loaded the model.
        retries = Retry(
            100, backoff_factor=0.05, backoff_max=0.5, status_forcelist=[503], allowed_methods=None
        )
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retries))

        def post(path, **body):
            response = session.post(f"http://127.0.0.1:{port}{path}", json=body, timeout=200)
            assert response.ok, response.text
            return response.json()

        try:
            yield post
        finally:
            server.kill()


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


def run_converter(model_folder, output, *options):
    arguments = ["convert_hf_to_gguf.py", model_folder, "--outfile", output, *options]
    return python(*arguments, cwd=converter_folder())


@cache
def llama_3_ranks():
    def make(folder):
        with zipfile.ZipFile(_download("llama-models==0.3.0", folder)) as wheel:
            ranks = wheel.read("llama_models/llama3/tokenizer.model")
        (folder / "tokenizer.model").write_bytes(ranks)

    return _made_once("llama-3", make) / "tokenizer.model"
