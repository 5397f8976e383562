"""Running GPU MODE submissions: `python -m fp4lab.submission FILE`.

The C command checks and times a submission like any other variant. This package is the worker
process in which it does so, and holds only what needs Python.
"""
