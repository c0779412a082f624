"""The program that `drafting.py` starts: python in_converter.py SCRIPT ARGUMENTS...

It runs llama.cpp's converter, but lets no tokenizer stop it. That step of the converter is still
tried, because it writes keys that only it knows, such as the tokens that end a turn in GLM. This
file imports nothing from the package.
"""

import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

SCRIPT = "convert_hf_to_gguf.py"


def _take_any_tokenizer(model_class: Any) -> None:
    stock_write = model_class.write

    def write(model: Any) -> None:
        stock_set_vocab = model.set_vocab

        def set_vocab() -> None:
            try:
                stock_set_vocab()
            except Exception as error:  # Each architecture expects its own files and tokens.
                print(f"The converter's tokenizer is left out: {error!r}")
                if "type_vocab_size" in model.hparams:  # An encoder does not load without this.
                    model.gguf_writer.add_token_type_count(model.hparams["type_vocab_size"])

        model.set_vocab = set_vocab
        model.get_vocab_base_pre = lambda tokenizer: "replace-me"  # It knows only a list of them.
        stock_write(model)

    model_class.write = write


def main() -> None:
    del sys.argv[0]
    script = sys.argv[0]
    sys.path.insert(0, str(Path(script).parent))
    converter = import_module(Path(script).stem)
    if not hasattr(converter, "ModelBase"):
        # A converter of another make is run as it is.
        runpy.run_path(script, run_name="__main__")
        return
    _take_any_tokenizer(converter.ModelBase)
    converter.main()


if __name__ == "__main__":
    main()
