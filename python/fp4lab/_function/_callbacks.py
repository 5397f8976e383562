"""Python code that the harness calls, with the user's function somewhere inside."""

import contextlib
import inspect
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from fp4lab._function._devices import Device
from fp4lab._function._result import Result
from fp4lab._library import UnsupportedError
from fp4lab.submission._failures import describe
from fp4lab.submission._journal import KernelFault, journal
from fp4lab.submission._structs import INVALID, OK, UNSUPPORTED, fitted

Function = Callable[..., Any]


def body(fn: Function) -> Function:
    return fn.forward if isinstance(fn, torch.nn.Module) else fn


def keywords_of(fn: Function | None) -> set[str]:
    """The parameters that can be given by name."""
    try:
        parameters = inspect.signature(body(fn)).parameters.values() if fn else ()
    except ValueError:  # a built-in function
        return set()
    return {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def explain(exception: BaseException, fn: Function) -> str:
    if isinstance(exception, KernelFault | UnsupportedError | NotImplementedError):
        return str(exception) or type(exception).__name__
    code = getattr(inspect.unwrap(body(fn)), "__code__", None)
    return describe(exception, Path(code.co_filename if code else ""), is_loading=False)


def _without_locals(exception: Any) -> Any:
    """Its frames hold views of the harness's buffers, which pytest would print once released."""
    lines = "".join(traceback.format_tb(exception.__traceback__))
    exception.__traceback__ = exception.__cause__ = exception.__context__ = None
    exception.__notes__ = [*getattr(exception, "__notes__", ()), lines]
    return exception


class Callbacks:
    """A subclass's methods are C's callbacks, without their last parameter."""

    def __init__(self, fn: Function, device: Device, is_timed: bool) -> None:
        self._fn, self._device, self._is_timed = fn, device, is_timed
        self._abort: BaseException | None = None
        self._is_in_callback = False
        self.result = Result()

    def _call_function(self, stream: int | None, *positional: Any, **named: Any) -> Any:
        programs = journal.progress.value
        with self._device.on(stream):
            result = self._fn(*positional, **named)
        if self._is_timed and journal.progress.value != programs:
            raise UnsupportedError("it needs a GPU: Triton's interpreter gives no times")
        return result

    def _callback(self, name: str) -> Callable[..., int]:
        """No exception may reach ctypes, which would drop it and return success."""
        method = getattr(self, name)

        def callback(*arguments: Any) -> int:
            if self._abort:
                return INVALID
            try:
                try:
                    self._is_in_callback = True
                    with journal.reviewing():
                        method(*arguments[:-1])
                finally:
                    self._is_in_callback = False
            except (UnsupportedError, NotImplementedError) as exception:
                arguments[-1][0].text = fitted(explain(exception, self._fn), 512)
                return UNSUPPORTED
            except Exception as exception:
                arguments[-1][0].text = fitted(explain(exception, self._fn), 512)
                self.result.exception = self.result.exception or _without_locals(exception)
                return INVALID
            except BaseException as exception:
                self._abort = _without_locals(exception)
                return INVALID
            return OK

        return callback

    def _interrupt(self, number: int, frame: object) -> None:
        self._abort = KeyboardInterrupt()
        if self._is_in_callback:
            raise self._abort

    @contextlib.contextmanager
    def _deferring_interrupts(self) -> Iterator[None]:
        """One that arrives in C would be raised as the next callback starts, outside its `try`."""
        is_ours = threading.current_thread() is threading.main_thread() and (
            signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if is_ours:
            signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
            if self._abort:
                raise self._abort from None
