"""The worker process of a sweep with a submission. The C command starts it."""

import ctypes
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fp4lab._library import checked
from fp4lab.submission import _structs
from fp4lab.submission._failures import describe, obstacle

if TYPE_CHECKING:
    from fp4lab.submission._runner import Runner


class Callbacks:
    """The functions of an fp4_host, without their last parameter."""

    file: Path
    on_card: bool
    runner: "Runner"

    def load(self, file: bytes, variant: bytes, wraps_casts: int, loaded: Any) -> None:
        problem, target, _ = variant.decode().split("/")
        self.file = Path(os.fsdecode(file)).resolve()
        self.on_card = target != "cpu"
        if not self.on_card:
            os.environ["TRITON_INTERPRET"] = "1"
        # Here, so that a missing PyTorch gets its one line too.
        from fp4lab.submission import _devices, _loading, _runner

        device = _devices.Card() if self.on_card else _devices.Cpu(bool(wraps_casts))
        module = _loading.load(self.file, problem)
        self.runner = _runner.Runner(module, device)
        loaded[0].stream = device.graph_stream
        loaded[0].prepares = self.runner.prepares
        loaded[0].idea = _structs.fitted(_loading.idea(module), 192)

    def begin(self) -> None:
        self.runner.begin()

    def prepare(self, views: Any) -> None:
        self.runner.prepare(views[0])

    def call(self, views: Any, stream: int | None, is_elsewhere: Any) -> None:
        is_elsewhere[0] = self.runner.call(views[0], stream)

    def deliver(self, stream: int | None) -> None:
        self.runner.deliver(stream)

    def with_status(self, name: str) -> Callable[..., int]:
        """No exception may reach ctypes, which would drop it and return success."""
        method = getattr(self, name)

        def callback(*arguments: Any) -> int:
            try:
                method(*arguments[:-1])
            except BaseException as exception:
                reason = obstacle(exception, self.on_card)
                text = reason or describe(exception, self.file, name == "load")
                arguments[-1][0].text = _structs.fitted(text, 512)
                return _structs.UNSUPPORTED if reason else _structs.INVALID
            return _structs.OK

        return callback


def main() -> None:
    callbacks = Callbacks()
    host = _structs.Host(
        *(kind(callbacks.with_status(name)) for name, kind in _structs.CALLBACKS.items())
    )
    serve = checked(
        "fp4_submission_serve", ctypes.c_int, ctypes.c_int, ctypes.POINTER(_structs.Host)
    )
    try:
        memory, events = map(int, sys.argv[1:])
        serve(memory, events, host)
    except (ValueError, OSError) as error:
        sys.exit(f"fp4lab: only 'python -m fp4lab.submission' can start a worker: {error}")
    # The tensors point into memory that the sweep has released, and the device may be broken.
    os._exit(0)


if __name__ == "__main__":
    main()
