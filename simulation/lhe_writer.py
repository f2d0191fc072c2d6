"""The LHE file of one shower job: a range of a source's events, with only what Pythia reads."""

import re
from itertools import islice
from pathlib import Path

from bsmkit.processors.lhe_header import LheHeader
from bsmkit.processors.lhe_parser import ENCODING, open_lhe

# Under this IDWTUP Pythia accepts every event, with the weight that it has in the file.
_WEIGHTED_STRATEGY = "-4"
_STRATEGY_INDEX = 8
_UNTAGGED_SLHA = re.compile(
    r"^[ \t]*(?:block[ \t]+\w|decay[ \t]+\d).*?(?=^[ \t]*(?:<|-->))", re.I | re.M | re.S
)
_NON_SLHA_TEXT = re.compile(r"<!\[CDATA\[|\]\]>|[^\t\n -~]|[<>&]")


def copy_events(source: Path, target: Path, *, skip: int, events: int) -> None:
    """Write `events` events of `source`, starting at index `skip`, to `target`."""
    with open_lhe(source) as reader, target.open("w", encoding=ENCODING) as output:
        beam_line, *process_lines = reader.init.lines
        beam_fields = beam_line.split()
        beam_fields[_STRATEGY_INDEX] = _WEIGHTED_STRATEGY
        output.write(f'<LesHouchesEvents version="3.0">\n{_format_header(reader.header)}')
        init_table = "\n".join([" ".join(beam_fields), *process_lines])
        output.write(f"<init>\n{_format_table(init_table)}</init>\n")
        texts = (text for batch in reader.iterate_batches(skip + events) for text in batch.texts)
        for attributes, table, trailer in islice(texts, skip, None):
            trailer = trailer.strip() and f"{trailer.rstrip()}\n"
            output.write(f"<event{attributes}>\n{_format_table(table)}{trailer}</event>\n")
        output.write("</LesHouchesEvents>\n")


def _format_table(table: str) -> str:
    """Pythia does not parse Fortran's D exponent."""
    return table.upper().replace("D", "E") + "\n"


def _format_header(header: LheHeader) -> str:
    """Keep the spectrum and the declarations of the weights."""
    slha = header.get_block("slha")
    if slha is None and (match := _UNTAGGED_SLHA.search(header.text)):
        slha = match[0]
    blocks = {"slha": _NON_SLHA_TEXT.sub("", slha or ""), "initrwgt": header.get_block("initrwgt")}
    elements = (f"<{tag}>\n{text.strip()}\n</{tag}>\n" for tag, text in blocks.items() if text)
    return f"<header>\n{''.join(elements)}</header>\n"
