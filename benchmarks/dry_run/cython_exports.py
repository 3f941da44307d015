"""Replacing a function that one Cython module exports to others."""

import ctypes

_python = ctypes.pythonapi
_signature_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetName", _python))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", _python)
)
# C holds bare pointers to these.
_kept_alive = []


def replace_export(module, name, function):
    """Modules that are imported later call `function`, from C and from Python alike."""
    original = module.__pyx_capi__[name]
    signature = _signature_of(original)
    returned, _, parameters = ctypes.string_at(signature).decode().rstrip(")").partition("(")
    types = [_c_type(each.strip()) for each in (returned, *parameters.split(",")) if each != "void"]
    callback = ctypes.CFUNCTYPE(*types)(function)
    _kept_alive.append((original, callback))
    pointer = ctypes.cast(callback, ctypes.c_void_p)
    module.__pyx_capi__[name] = _new_capsule(pointer, signature, None)
    setattr(module, name, function)


def _c_type(declared):
    if declared.startswith("PyObject"):
        return ctypes.py_object
    is_int = declared.split()[0] in ("int", "unsigned") or declared.startswith("__pyx_t")
    return ctypes.c_int if is_int and "*" not in declared else ctypes.c_ssize_t
