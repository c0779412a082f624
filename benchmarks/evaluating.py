"""`evaluate` beside `count`, on one text and with one preset."""

from pathlib import Path

from .measure import medians, run, table


def report(text: Path, folder: Path, threads: int, repeats: int) -> str:
    rows = []
    for preset in ("llm", "byte-level"):
        tokenizer = folder / f"evaluated-{preset}"
        run(("cli", "train", text, "-o", tokenizer, "--preset", preset), threads)
        jobs = {
            "count": ("cli", "count", text, "-o", folder / "counts.tsv", "--preset", preset),
            "evaluate": ("cli", "evaluate", text, "-t", tokenizer),
        }
        count, evaluate = medians(jobs, threads, repeats).values()
        seconds = (f"{count.seconds:.1f}", f"{evaluate.seconds:.1f}")
        ratio = f"{evaluate.seconds / count.seconds:.1f}x"
        rows.append((f"`{preset}`", *seconds, ratio, f"{evaluate.megabytes:.0f}"))
    return table(("Preset", "`count`, s", "`evaluate`, s", "Time", "MB"), rows)
