"""The stream of HIP extensions. It runs each launch on the wavefront model before it returns."""

import contextlib
import ctypes
import functools
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int64, c_uint64, c_void_p

from fp4lab._library import UnsupportedError, checked, library
from fp4lab.submission._journal import SLACK, KernelFault, UndecidedError, cannot, journal, ours
from fp4lab.submission._memory import memory

_MARK = int.from_bytes(b"fp4wave4", "little")  # FP4_WAVE_STREAM_MARK
_Launcher = CFUNCTYPE(None, c_void_p, c_void_p)


class _Stream(ctypes.Structure):  # fp4_model_stream
    _fields_ = (("mark", c_uint64), ("launch", _Launcher))


class _Span(ctypes.Structure):  # fp4_span
    _fields_ = (("start", c_void_p), ("bytes", c_int64))


class _Loan(ctypes.Structure):  # fp4_wave_loan
    _fields_ = (
        ("count", c_int64),
        ("spans", POINTER(_Span)),
        ("names", POINTER(c_char_p)),
        ("slack", c_int64),
    )


def _loan() -> _Loan:
    spans = memory.exposed()
    return _Loan(
        len(spans),
        (_Span * len(spans))(*(_Span(span.start, span.bytes) for span in spans)),
        (c_char_p * len(spans))(*(span.name.encode() for span in spans)),
        0 if memory.is_guarded else SLACK,
    )


def _finding(text: str) -> UnsupportedError | KernelFault:
    """Lanes that part ways may be what the author meant: a card runs those that remain."""
    if "unconfirmed" in text:
        return UndecidedError(text)
    if any(sign in text for sign in ("the model lacks", "diverges", "in a wavefront of only")):
        return UnsupportedError(f"the wavefront model cannot run it: {text}")
    return KernelFault(text)


@functools.cache
def _open() -> _Stream:
    if not hasattr(library, "fp4_wave_open_borrower"):
        cannot("its HIP needs the wavefront model, and this fp4lab was built without g++")
    device = c_void_p()
    checked("fp4_wave_open_borrower", POINTER(c_void_p))(device)
    run = checked("fp4_wave_run_borrowing", c_void_p, c_void_p, POINTER(_Loan))

    def launch(stream: int, description: int) -> None:
        """C++ called it, so the journal alone keeps a finding. Later launches are dropped."""
        with contextlib.suppress(UnsupportedError, KernelFault), ours("the wavefront model"):
            journal.stand_ins.add("the wavefront model")
            try:
                if not journal.finding:
                    run(device, description, _loan())
            except ValueError as error:
                journal.stop(_finding(str(error)))

    return _Stream(_MARK, _Launcher(launch))


def address() -> c_void_p:
    return c_void_p(ctypes.addressof(_open()))
