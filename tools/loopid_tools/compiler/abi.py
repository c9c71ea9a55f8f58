"""What native code relies on in firmware of .mpy version 6.3 (MicroPython 1.23 on).

Positions count machine words. They come from py/nativeglue.h, bc.h, objfun.h, objarray.h, objlist.h
and objtuple.h, the headers that any native module is built against.
"""

from enum import IntEnum

MPY_VERSION = 6
MPY_SUB_VERSION = 3


class Firmware(IntEnum):
    """Entries of mp_fun_table. None that is used here takes or returns a float."""

    CONST_NONE = 0
    CONST_FALSE = 1  # True follows it
    NATIVE_FROM_OBJ = 3
    NATIVE_TO_OBJ = 4
    OBJ_SUBSCR = 15
    NEW_TUPLE = 19
    CALL_FUNCTION_N_KW = 27
    RAISE = 34
    BINARY_GET_VAL_ARRAY = 70
    BINARY_SET_VAL_ARRAY = 71


NATIVE_BOOL, NATIVE_INT = 1, 2  # for NATIVE_FROM_OBJ and NATIVE_TO_OBJ
SUBSCR_LOAD = 4  # MP_OBJ_SENTINEL, which makes OBJ_SUBSCR read

# In representations A, B and C alike, an object with these bits clear points to its type.
# Representation D has no native code.
IMMEDIATE_BITS = 3

FUNCTION_MODULE, FUNCTION_CHILDREN, FUNCTION_CODE = 1, 2, 3
MODULE_OBJECTS = 3
ARRAY_TYPECODE, ARRAY_LENGTH, ARRAY_ITEMS = 1, 2, 3  # the typecode is its word's low byte
WRITABLE = 0x80  # in the typecode of a memoryview, which is otherwise laid out as an array
SMALL_ZERO = 1  # the int 0; every small int has this bit set
LIST_LENGTH, LIST_ITEMS = 2, 3
TUPLE_LENGTH, TUPLE_ITEMS = 1, 2  # the items are in the tuple itself

# Firmware may box floats of either precision, or not at all. The context's "mark" is float(MARK):
# where its word after the type holds MARK_BITS, so does that word hold every float's float32.
MARK, MARK_BITS, FLOAT_VALUE = 8407808, 0x4B004B00, 1

# Our code has no data of its own. Each function object holds this tuple in place of its children;
# "bind" points to the start of the machine code, to keep it from the collector.
CONTEXT = (
    *("firmware", "array", "list", "tuple", "float", "len"),
    *("mark", "memoryview", "TypeError", "IndexError", "bind"),
)
