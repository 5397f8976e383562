"""Hands over to the C command, and tells it which Python its workers are to be."""

import sys

from fp4lab.__main__ import main

if __name__ == "__main__":
    sys.argv[1:1] = ["submission", sys.executable]
    main()
