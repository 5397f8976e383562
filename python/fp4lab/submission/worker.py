"""The worker process of a sweep with a submission. The C command starts it."""

import ctypes
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fp4lab._library import checked
from fp4lab.submission import _scratch, _structs
from fp4lab.submission._failures import describe, obstacle
from fp4lab.submission._journal import UndecidedError, journal, ours

if TYPE_CHECKING:
    from fp4lab.submission._runner import Runner


class Callbacks:
    """The functions of an fp4_host, without their last parameter."""

    file: Path
    on_card: bool
    runner: "Runner"

    def load(self, given: Any, loaded: Any) -> None:
        setting: _structs.Setting = given[0]
        problem, target, _ = setting.variant.decode().split("/")
        self.file = Path(os.fsdecode(setting.file)).resolve()
        self.on_card = target != "cpu"
        journal.progress = setting.progress.contents
        os.environ.pop("TRITON_INTERPRET", None)
        # Here, so that a missing PyTorch gets its one line too.
        from fp4lab.submission import _devices, _loading, _memory, _runner, _stand_ins

        is_for_amd = problem == "mxfp4-mm"
        with ours("fp4lab, with this PyTorch,"):
            device: _devices.Device
            if self.on_card:
                device = _devices.Card(_loading.has_hip(self.file))
            else:
                wraps_casts = bool(setting.wraps_casts) or _loading.says_it_is_for_amd(self.file)
                device = _devices.Cpu(is_for_amd, wraps_casts)
            _stand_ins.install(is_for_amd, device.has_fp4_units)
        _memory.memory.is_guarded = False  # nobody looks at the results of warming up
        module = _loading.load(self.file, problem)
        _memory.memory.is_guarded = bool(setting.is_guarded)
        self.runner = _runner.Runner(module, device, problem, bool(setting.is_interpreted))
        loaded[0].stream = device.graph_stream
        loaded[0].prepares = self.runner.prepares
        loaded[0].idea = _structs.fitted(_loading.idea(module), 192)

    def begin(self) -> None:
        journal.stand_ins.clear()
        self.runner.begin()

    def prepare(self, views: Any) -> None:
        self.runner.prepare(views[0])

    def call(self, views: Any, stream: int | None, report: Any) -> None:
        try:
            report[0].is_elsewhere = self.runner.call(views[0], stream)
        finally:
            report[0].is_undecided = isinstance(journal.finding, UndecidedError)
            names = ", ".join(sorted(journal.stand_ins | journal.inlined))
            report[0].stand_ins = _structs.fitted(names, 160)

    def deliver(self, stream: int | None) -> None:
        self.runner.deliver(stream)

    def with_status(self, name: str) -> Callable[..., int]:
        """No exception may reach ctypes, which would drop it and return success."""
        method = getattr(self, name)

        def callback(*arguments: Any) -> int:
            try:
                with journal.reviewing():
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
    finally:
        _scratch.remove()
    # The tensors point into memory that the sweep has released, and the device may be broken.
    os._exit(0)


if __name__ == "__main__":
    main()
