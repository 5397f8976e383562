"""The fp4lab command, which is the C program."""

import os
import signal
import sys

from fp4lab._library import COMMAND


def main() -> None:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, ["fp4lab", *sys.argv[1:]])


if __name__ == "__main__":
    main()
