"""The `hf-unigram-fix` command. Each subcommand imports what it needs when it runs."""

import atexit
import gc
import os
import sys
import warnings
from typing import Any, NoReturn

import click

from ..errors import InputError
from ..reports.text import printable
from ..version import __version__
from .adapting import adapt, resize
from .help import Group
from .training import count, spm_train, sweep, train
from .vocabularies import compare, convert, evaluate, export, inspect, verify

# The exit statuses. Status 1 is left to `verify`, which reports a difference with it, as diff does.
_TROUBLE = 2
_INTERRUPTED = 130

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@click.group(
    cls=Group,
    commands=[
        train,
        sweep,
        count,
        spm_train,
        adapt,
        resize,
        evaluate,
        compare,
        inspect,
        convert,
        export,
        verify,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="hf-unigram-fix")
def commands() -> None:
    """Train tokenizers, adapt models to them, and move them between runtimes with the same ids."""


def _say(label: str, message: object) -> None:
    one_line = " ".join(str(message).splitlines())
    click.echo(f"{label}: {printable(one_line)}", err=True)


def _fail(message: object, status: int = _TROUBLE) -> NoReturn:
    _say("Error", message)
    sys.exit(status)


def _show_warning(message: Warning | str, *where: Any) -> None:
    _say("Warning", message)


def _trim_fixed_costs() -> None:
    """Lasting settings for the whole process, which no library call may make."""
    # NumPy starts OpenBLAS's threads when it is imported. We never use them, and starting them
    # takes a tenth of a short run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python's search for garbage among Numba's many objects takes a fifth of a short run. So we
    # search seldom, and at exit not at all: frozen objects are left out.
    atexit.register(gc.freeze)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake is reported in one line, without a traceback."""
    _trim_fixed_costs()
    if hasattr(sys.stdout, "reconfigure"):  # A terminal's encoding may lack a piece's characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning  # type: ignore[assignment]
        try:
            status = commands.main(arguments, "hf-unigram-fix", standalone_mode=False)
            sys.exit(status)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(_TROUBLE)
        except click.ClickException as error:
            _fail(f"{error.format_message()} See --help.")
        except click.Abort:
            _fail("interrupted.", _INTERRUPTED)
        except InputError as error:
            _fail(error)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else error)
        except MemoryError:
            _fail("out of memory. Keep a smaller sample of the words with --sample-mb.")
