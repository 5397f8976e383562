"""What every check works with: the command, a scratch folder, random numbers and a tally."""

import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

UNEXPLAINED = "UNEXPLAINED"


def unpack(data: Any) -> Any:
    return np.stack([data & 15, data >> 4], axis=-1).reshape(len(data), -1)


def same_floats(a: Any, b: Any) -> Any:
    """Element by element: equal with the same sign, or both NaN."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    return ((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))


@dataclass
class Trial:
    command: str
    folder: Path
    random: Any
    compared: Counter[str] = field(default_factory=Counter)
    causes: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def run(self, *arguments: object) -> None:
        words = [self.command, *map(str, arguments)]
        subprocess.run(words, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def save(self, name: str, array: Any) -> str:
        np.save(self.folder / name, array)
        return name

    def load(self, name: str) -> Any:
        return np.load(self.folder / name)

    def record(self, check: str, same: Any, known: dict[str, Any] | None = None) -> None:
        """Counts the items that differ, each under the first known cause whose mask holds it."""
        left = ~np.ravel(same)
        self.compared[check] += left.size
        for cause, mask in [*(known or {}).items(), (UNEXPLAINED, left.copy())]:
            if count := int(np.sum(left & np.ravel(mask))):
                self.causes[check][cause] += count
            left &= ~np.ravel(mask)

    def report(self) -> bool:
        """Prints the tally, and says whether every difference has a known cause."""
        print(f"{'check':<52}{'compared':>10}  differences")
        for check, count in self.compared.items():
            causes = ", ".join(f"{n} {cause}" for cause, n in self.causes[check].items())
            print(f"{check:<52}{count:>10}  {causes or 'none'}")
        return not any(UNEXPLAINED in causes for causes in self.causes.values())
