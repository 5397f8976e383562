"""What `check` and `bench` return."""

import csv
import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

_VERDICTS = ("exact", "model", "bounded", "FAIL", "skipped")


@dataclass(frozen=True)
class Row:
    """Some columns of a results file. A number that was not measured is None."""

    variant: str
    shape: tuple[int, ...]  # (M, N, K), with L if that is over 1; or a quantizer's (rows, K)
    data: str
    verdict: str
    note: str = ""
    options: str = ""
    protocol: str = "check"
    device: str = ""
    error: float | None = None  # over that of the correctly rounded result
    repeatable: bool | None = None
    median_us: float | None = None
    floor_us: float | None = None
    cause: str | None = None  # two at once are joined by ", "
    findings: str = ""  # the diagnosis, a line for each part

    @staticmethod
    def parse(text: str, cause: str | None, findings: str) -> "Row":
        cells = next(csv.DictReader(io.StringIO(text)))
        sizes = tuple(int(cells[name]) for name in "mnkl")
        error, median, floor = (
            float(cells[name]) if cells[name] else None
            for name in ("error", "median_us", "floor_us")
        )
        return Row(
            cells["variant"],
            sizes if sizes[3] > 1 else sizes[:3],
            cells["data"],
            cells["verdict"],
            cells["note"],
            cells["options"],
            cells["protocol"],
            cells["device"],
            error=error,
            repeatable={"yes": True, "no": False}.get(cells["repeatable"]),
            median_us=median,
            floor_us=floor,
            cause=cause,
            findings=findings,
        )

    @property
    def case(self) -> str:
        options = f" {{{self.options}}}" if self.options not in ("", "invariant=0") else ""
        return "x".join(map(str, self.shape)) + options


def findings(finding: str, evidence: str, alternative: str, advice: str) -> str:
    parts = {
        "finding": finding,
        "evidence": evidence,
        "fits as well": alternative,
        "to fix it": advice,
    }
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)


def _aligned(table: Iterable[list[str]]) -> list[str]:
    lines = list(table)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _ratio(error: float) -> str:
    """A results file holds infinity as 1e308."""
    return "inf" if error >= 1e308 else f"{error:.3g}"


def _verdict_table(rows: list[Row]) -> list[str]:
    """A line for each kind of data."""
    table = [["data", "verdicts", "worst error"]]
    for kind in dict.fromkeys(row.data for row in rows):
        of_kind = [row for row in rows if row.data == kind]
        errors = [row.error for row in of_kind if row.error is not None]
        table.append([kind, _tally(of_kind), _ratio(max(errors)) if errors else ""])
    return _aligned(table)


def _time_table(rows: list[Row]) -> list[str]:
    table = [["variant", "shape", "data", "protocol", "verdict", "us", "floor", "error"]]
    for row in rows:
        error = _ratio(row.error) if row.error else ""
        table.append(
            [
                *(row.variant.rpartition("/")[2], row.case, row.data, row.protocol, row.verdict),
                f"{row.median_us:.2f}" if row.median_us else "",
                f"{row.floor_us / row.median_us:.0%}" if row.median_us and row.floor_us else "",
                error + (", not repeatable" if row.repeatable is False else ""),
            ]
        )
    return _aligned(table)


def _tally(rows: Iterable[Row]) -> str:
    counts = Counter(row.verdict for row in rows)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in _VERDICTS if counts[verdict])


@dataclass(repr=False)
class Result:
    """True if no row failed, and not all were skipped."""

    variant: str = ""
    rows: list[Row] = field(default_factory=list)  # also of the variants that ran beside it
    exception: Exception | None = None  # the first that the function raised, with its traceback

    def _own(self, *verdicts: str) -> list[Row]:
        return [r for r in self.rows if r.variant == self.variant and r.verdict in verdicts]

    def __bool__(self) -> bool:
        return bool(self._own("exact", "model", "bounded")) and not self._own("FAIL")

    @property
    def cause(self) -> str | None:
        """Of most of the failures that have one; "unknown" if none has; None without failures."""
        causes = Counter(row.cause or "unknown" for row in self._own("FAIL"))
        vague = {"ambiguous": 1, "unknown": 2}
        return min(causes, key=lambda cause: (vague.get(cause, 0), -causes[cause]), default=None)

    def _remarks(self) -> list[str]:
        """The most telling row of each verdict that needs a word."""
        failures = [r for r in self._own("FAIL") if (r.cause or "unknown") == self.cause]
        modelled = sorted(self._own("model"), key=lambda row: -row.shape[-1])
        lines = []
        for row in (*modelled[:1], *self._own("skipped")[:1], *failures[:1]):
            lines.append(f"{row.verdict} on {row.case}, {row.data}: {row.note}")
            lines += [f"    {line}" for line in row.findings.splitlines()]
        return [*lines, f"cause: {self.cause}"] if failures else lines

    def __str__(self) -> str:
        if not self.rows:
            return "no rows"
        is_timed = any(row.protocol != "check" for row in self.rows)
        title = f"{self.variant} on {self.rows[0].device}: {_tally(self._own(*_VERDICTS))}"
        table = (_time_table if is_timed else _verdict_table)(self.rows)
        return "\n".join([title, *table, *self._remarks()])

    def __repr__(self) -> str:
        """One line, since a notebook shows it under the table."""
        cause = f"; cause: {self.cause}" if self.cause else ""
        return f"<{self.variant}: {_tally(self._own(*_VERDICTS))}{cause}>"
