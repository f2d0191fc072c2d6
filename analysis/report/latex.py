"""Text as LaTeX that shows it as typed, in ASCII, and needs no package."""

import re
import unicodedata
from string import ascii_letters

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho
        varsigma sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon
        Phi Psi Omega""".split(),  # noqa: SIM905
        strict=True,
    )
)
_MATHEMATICS = _GREEK | {
    **{"µ": "mu", "ℓ": "ell", "±": "pm", "∓": "mp", "×": "times", "·": "cdot", "∞": "infty"},
    **{"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "→": "to", "√": "surd", "~": "sim"},
    "\\": "backslash",
}
_LETTERS = {"ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "ł": "l", "Ł": "L"}
_ESCAPES = (
    {character: f"\\{character}" for character in "&%#_"}
    | {character: rf"$\{name}$" for character, name in _MATHEMATICS.items()}
    | {character: rf"\{name}{{}}" for character, name in _LETTERS.items()}
    | {character: f"${character}$" for character in "<>|"}
    | {"$": r"$\$$", "{": r"$\{$", "}": r"$\}$", "^": r"\^{}", "`": r"\`{}", '"': r"{\tt\char34}"}
    | {"[": "{[}", "*": "{*}"}  # after a row's \\, these would be its options
    | {
        "–": r"\textendash{}",
        "—": r"\textemdash{}",
        "−": "$-$",
        "’": "'",
        "′": "$'$",
        "°": r"$^\circ$",
    }
    | {up: f"$^{{{low}}}$" for up, low in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True)}
    | {down: f"$_{{{digit}}}$" for digit, down in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_MATH_ACCENTS = {"\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}


def latex_text(text: str) -> str:
    """On one line. A character that plain LaTeX cannot set shows as its code, such as U+4E2D."""
    line = unicodedata.normalize("NFC", " ".join(text.split()))
    letters = re.findall(".[\u0300-\u036f]*", line)  # each with its accents
    # Two hyphens or apostrophes would join into another sign.
    return re.sub("--|''", lambda pair: "{}".join(pair[0]) + "{}", "".join(map(_letter, letters)))


def _letter(letter: str) -> str:
    if letter in _ESCAPES or (letter.isascii() and letter.isprintable()):
        return _ESCAPES.get(letter, letter)
    decomposed = unicodedata.normalize("NFD", letter)
    base, accent = decomposed[0], decomposed[1:]
    if base in ascii_letters and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{base}}}"
    if base in _GREEK and accent in _MATH_ACCENTS:
        return rf"$\{_MATH_ACCENTS[accent]}\{_GREEK[base]}$"
    return "".join(f"{{[}}U+{ord(character):04X}]" for character in letter)
