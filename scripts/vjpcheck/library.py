"""The compiled-kernel half of vjpcheck.h, mirrored with ctypes."""

import ctypes as c
import functools
import os

from vjpcheck.outcome import CheckError

ABI = 2
MAX_RANK = 8
MAX_TENSORS = 16

Buffers = c.POINTER(c.c_void_p)
Forward = c.CFUNCTYPE(c.c_int32, c.c_void_p, Buffers, Buffers)
Backward = c.CFUNCTYPE(c.c_int32, c.c_void_p, Buffers, Buffers, Buffers, Buffers)


class Options(c.Structure):
    _fields_ = [("seed", c.c_uint64), ("edges", c.c_int32)]


class Summary(c.Structure):
    _fields_ = [
        ("verdict", c.c_int32),
        ("input", c.c_int32),
        ("error", c.c_double),
        ("message", c.c_char * 1024),
    ]


class Tensor(c.Structure):
    _fields_ = [
        ("name", c.c_char_p),
        ("role", c.c_int32),
        ("rank", c.c_int32),
        ("shape", c.c_int64 * MAX_RANK),
        ("low", c.c_double),
        ("high", c.c_double),
        ("values", c.c_void_p),
        ("type", c.c_int32),
    ]


class Reference(c.Structure):
    _fields_ = [
        ("stablehlo", c.c_char_p),
        ("built_in", c.c_char_p),
        ("build", c.c_void_p),
        ("forward", Forward),
    ]


class Kernel(c.Structure):
    _fields_ = [
        ("precision", c.c_int32),
        ("flags", c.c_int32),
        ("input_count", c.c_int32),
        ("output_count", c.c_int32),
        ("inputs", Tensor * MAX_TENSORS),
        ("outputs", Tensor * MAX_TENSORS),
        ("forward", Forward),
        ("backward", Backward),
        ("context", c.c_void_p),
        ("input_list", c.POINTER(Tensor)),
        ("output_list", c.POINTER(Tensor)),
        ("reference", Reference),
    ]


@functools.cache
def load() -> c.CDLL:
    path = os.environ.get("VJPCHECK_LIBRARY", f"libvjpcheck.so.{ABI}")
    try:
        library = c.CDLL(path)
    except OSError as error:
        raise CheckError(f"{error}: install libvjpcheck, or set VJPCHECK_LIBRARY to its path") from error
    if library.vjpcheck_abi() != ABI:
        raise CheckError(f"{path} has ABI {library.vjpcheck_abi()}, and this package needs {ABI}")
    return library
