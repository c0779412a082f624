"""Print each dependency of pyproject.toml, pinned to the lowest version that it allows."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = (
    project["optional-dependencies"][name]
    for name in ("gguf", "parquet", "dask", "remote", "report")
)
for requirement in [*project["dependencies"], *(one for some in extras for one in some)]:
    print(requirement.replace(">=", "=="))
