"""What a user may say about how to read a table. Everything left out is detected."""

import codecs
from dataclasses import asdict, dataclass

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import flag

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "spaces": " "}
_ALIASES = {**DELIMITERS, "\\t": "\t", "pipe": "|", "space": " ", "whitespace": " "}
_MARKS = {".": ".", ",": ",", "point": ".", "dot": ".", "comma": ","}


@dataclass(frozen=True)
class ReadOptions:
    """``header`` is the line that holds the names, counted from 1; 0 for none."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    na: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        header: int | str | None = None,
        sheet: str | int | None = None,
        na: str | list[str] | tuple[str, ...] | None = None,
    ) -> "ReadOptions":
        """Check the options, which may be spelt as on the command line."""
        if delimiter is not None:
            delimiter = _ALIASES.get(delimiter.lower(), delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
                raise InputError(
                    f"--delimiter takes one character, or one of {', '.join(DELIMITERS)}; got {delimiter!r}."
                )
        if decimal is not None and (decimal := _MARKS.get(decimal.lower())) is None:
            raise InputError("--decimal takes point or comma.")
        if encoding is not None:
            try:
                encoding = codecs.lookup(encoding).name
                "".encode(encoding)
            except LookupError:
                raise InputError(f"--encoding {encoding} is unknown. Try utf-8, utf-16, cp1252 or cp1250.") from None
        spellings = (na,) if isinstance(na, str) else tuple(map(str, na or ()))
        return cls(delimiter, decimal, encoding, _header_line(header), None if sheet is None else str(sheet), spellings)

    def flags(self) -> list[str]:
        """The words of a command that give these options."""
        values = asdict(self) | {"header": "yes" if self.header == FIRST_ROW else self.header}
        words = []
        for name, value in values.items():
            for item in value if isinstance(value, tuple) else [value]:
                if item is not None:
                    words += [flag(name), str(item)]
        return words

    def refuse(self, source: str, *names: str) -> None:
        """Refuse options that mean nothing for this kind of source."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"--{name} does not apply to {source}. Leave it out.")


FIRST_ROW = -1
"""As ``header``: there is one, wherever the table begins."""


def _header_line(header: int | str | None) -> int | None:
    word = str(header).lower()
    if header is None or word == "auto":
        return None
    if word in ("none", "no", "false"):
        return 0
    if word in ("yes", "true"):
        return FIRST_ROW
    if not word.isdecimal():
        raise InputError(f"--header takes yes, no, or the number of the line that holds the names; got {header!r}.")
    return int(word)
