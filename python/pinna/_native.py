"""pinna.h, for ctypes."""

import ctypes as c
from collections.abc import Callable
from pathlib import Path
from typing import Any

MOST_CHANNELS = 64

_library = c.CDLL(str(Path(__file__).with_name("libpinna.so.0")))


class Error(ValueError):
    """Input that pinna cannot use. The message says why."""

    __module__ = "pinna"


class Handle:
    """Owns an object of the library, and stands for it in calls."""

    def __init__(self, address: int, destroy: Callable[[c.c_void_p], None]) -> None:
        self._as_parameter_, self._destroy = c.c_void_p(address), destroy

    def __del__(self) -> None:
        self._destroy(self._as_parameter_)


class LocatorConfig(c.Structure):
    _fields_ = [
        ("rate_hz", c.c_int),
        ("channels", c.c_int),
        ("whole", c.c_bool),
        ("every_s", c.c_double),
        ("voices", c.c_bool),
        ("turns", c.c_bool),
        ("has_playback", c.c_bool),
        ("playback_channel", c.c_int),
        ("used", c.c_uint64),
        ("offset_deg", c.c_double),
        ("clockwise", c.c_bool),
        ("ignored", c.c_char_p),
    ]


class SuppressorConfig(c.Structure):
    _fields_ = [
        ("rate_hz", c.c_int),
        ("channels", c.c_int),
        ("depth_db", c.c_double),
        ("transients_only", c.c_bool),
        ("examples", c.c_void_p),
        ("example_frames", c.c_size_t),
    ]


class Voice(c.Structure):
    _fields_ = [("id", c.c_uint32), ("start", c.c_uint64), ("frames", c.c_size_t), ("samples", c.c_float * 256)]


_Message = c.c_char * 768


def _plain(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return c.CFUNCTYPE(result, *arguments)((f"pinna_{name}", _library))


def _fallible(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """For a call whose last argument is a pinna_error, which is raised instead."""
    function = _plain(name, result, *arguments, c.c_char_p)

    def call(*values: Any) -> Any:
        message = _Message()
        if not (returned := function(*values, message)):
            raise Error(message.value.decode(errors="replace"))
        return returned

    return call


version = _plain("version", c.c_char_p)
model_load = _fallible("model_load", c.c_void_p, c.c_char_p, c.c_char_p)
model_destroy = _plain("model_destroy", None, c.c_void_p)
locator_create = _fallible("locator_create", c.c_void_p, c.c_void_p, c.POINTER(LocatorConfig))
locator_destroy = _plain("locator_destroy", None, c.c_void_p)
locator_feed = _fallible("locator_feed", c.c_bool, c.c_void_p, c.c_void_p, c.c_size_t)
locator_finish = _fallible("locator_finish", c.c_bool, c.c_void_p)
locator_restart = _fallible("locator_restart", c.c_bool, c.c_void_p, c.c_int, c.c_int)
locator_turn = _fallible("locator_turn", c.c_bool, c.c_void_p, c.c_double, c.c_double)
locator_next_line = _plain("locator_next_line", c.c_void_p, c.c_void_p)
locator_next_voice = _plain("locator_next_voice", c.POINTER(Voice), c.c_void_p)
locator_json = _fallible("locator_json", c.c_char_p, c.c_void_p)
locator_evidence = _plain("locator_evidence", c.POINTER(c.c_float * 360), c.c_void_p)
suppress = _fallible("suppress", c.c_bool, c.POINTER(SuppressorConfig), c.c_void_p, c.c_void_p, c.c_size_t)
suppressor_create = _fallible("suppressor_create", c.c_void_p, c.POINTER(SuppressorConfig))
suppressor_destroy = _plain("suppressor_destroy", None, c.c_void_p)
suppressor_process = _plain("suppressor_process", None, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t)
suppressor_delay_frames = _plain("suppressor_delay_frames", c.c_size_t, c.c_void_p)
