"""Fuzz one parser by hand, after `pip install atheris`:

    python tests/fuzz/run.py TARGET FOLDER -max_total_time=40

FOLDER keeps the inputs that were found. A traceback, or an input that takes 10 s, ends the run.
"""

import random
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bsmkit"]):
    from targets import TARGETS, mutated


def main(name, folder, *options):
    target, corpus = TARGETS[name], Path(folder, name)
    corpus.mkdir(parents=True, exist_ok=True)
    (corpus / "seed").write_text(target.seed, "utf-8")

    def mutate(content, most, seed):
        """Changed bytes alone would seldom get past the syntax of YAML or JSON."""
        chance = random.Random(seed)
        if chance.random() < 0.3:
            return atheris.Mutate(content, most)
        return mutated(content, chance)[:most]

    usual = ["-timeout=10", "-max_len=4096", "-print_final_stats=1", f"-artifact_prefix={corpus}-"]
    atheris.Setup(
        [sys.argv[0], str(corpus), *usual, *options],
        lambda content: target.accepts(content, Path(folder)),
        custom_mutator=mutate,
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
