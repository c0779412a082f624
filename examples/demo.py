"""Train with the command on text that ships with Python, load the result, and show some tokens.

python examples/demo.py [FOLDER]
"""

import subprocess
import sys
from pydoc_data.topics import topics

from tokenizers import Tokenizer

SENTENCE = "The interpreter raises an exception for unhashable keys."

folder = sys.argv[1] if len(sys.argv) > 1 else "build/demo"
command = [
    sys.executable,
    "-m",
    "hf_unigram_fix",
    "train",
    "-",
    "-o",
    folder,
    "--vocab-size",
    "2000",
]
subprocess.run(command, input="\n".join(topics.values()).encode(), check=True)

tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
if hasattr(tokenizer, "compile"):  # tokenizers 1.x
    tokenizer = tokenizer.compile()
ids = tokenizer.encode(SENTENCE).ids
print("Tokens: ", *map(tokenizer.id_to_token, ids))
print("Decoded:", tokenizer.decode(ids))
