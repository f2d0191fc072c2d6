"""What a file holds, by the end of its name or URL."""

from typing import Literal

from bsmkit.support.urls import name_in

LHE_ENDINGS = (".lhe", ".lhe.gz", "-lhe.gz", "_lhe.gz", ".lhef", ".lhef.gz")
TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".parquet")


def is_lhe(path: str) -> bool:
    return name_in(path).lower().endswith(LHE_ENDINGS)


def kind_of(path: str) -> Literal["delphes", "lhe", "table"]:
    if is_lhe(path):
        return "lhe"
    name = name_in(path).lower().removesuffix(".gz").removesuffix(".zst")
    return "table" if name.endswith(TABLE_ENDINGS) else "delphes"
