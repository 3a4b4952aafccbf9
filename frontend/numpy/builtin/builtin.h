// The built-in functions. Each file of this folder has one group of them, and ends with its table.
#ifndef MJIT_FRONTEND_NUMPY_BUILTIN_BUILTIN_H
#define MJIT_FRONTEND_NUMPY_BUILTIN_BUILTIN_H

#include "frontend/numpy/elaborate/elaborator.h"

enum { MAX_PARAMETERS = 6 };

typedef struct Call {
    const struct Builtin *builtin;
    Namespace module;
    int positional_count;
    Object arguments[MAX_PARAMETERS]; // in the signature's order; None where one was left out
    bool given[MAX_PARAMETERS];       // tells an explicit None from that
} Call;

typedef struct Builtin {
    const char *name;
    // As in Python: "name=" is optional, and those after "*" are given by keyword. "name..." takes
    // one argument, or several as a tuple. "*name" and "**name" are Python's.
    const char *signature;
    Object (*handler)(Elaborator *e, const Call *call);
    int code; // tells apart the functions that share a handler; in the library, 1 if elementwise
    const char *definition; // its text in the library, in place of a signature and a handler
} Builtin;

// Each ends with a row that has no name.
extern const Builtin elementwise_builtins[], reduction_builtins[], shape_builtins[],
    gather_builtins[], product_builtins[], creation_builtins[], random_builtins[],
    python_builtins[], class_builtins[], sort_builtins[], scatter_builtins[], gradient_builtins[],
    library_builtins[], support_builtins[];

// Python's own, which are named as the library's are: "builtins.print", "list.append". Those with
// an underscore after the dot are there for the library.
extern const Builtin object_builtins[];

// ---- lookup.c ----

#define TYPE_CHOICES "the types are bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128"

// One in C is found before the library's of the same name, which programs get in its place.
const Builtin *builtin_find(const char *name);
// mjit's, NumPy's or Python's name for a type. MJIT_NO_TYPE if it is none.
Type type_spelled(const char *name);
// One of NumPy's codes, such as "<f8" or "d". They count bytes, so "i8" is i64.
Type type_coded(const char *code);
const char *unknown_type_message(Arena *arena, const char *name);
// Whether it names a type, a constant or a module, and so cannot be an undeclared input.
bool name_is_predefined(const char *name);
// NO_VALUE, without an error, if there is no such name.
Object builtin_value(Elaborator *e, Namespace module, const char *name);
// `owner` is a module's path or a class's name, or null for a name without a prefix.
Object refuse_unknown(Elaborator *e, const char *owner, const char *name);
Object refuse_module(Elaborator *e, Object module); // where a function or a number is needed
// `name` is null for the module itself.
Object imported(Elaborator *e, const char *module, const char *name);
Object attribute(Elaborator *e, Object subject, const char *name, bool called);

// ---- missing.c ----

// Who really has a name that mjit lacks. Null if nobody does, and `owner` if it is not listed.
const char *owner_of_missing(Elaborator *e, const char *owner, const char *name);
Object refuse_missing(Elaborator *e, const char *owner, const char *name);

// ---- library.c ----

// `module` is null for the names that every module has.
const Builtin *library_find(const char *module, const char *name);
bool library_defines_function(const Builtin *entry); // with `def`
// A closure, or what the entry assigns.
Object library_value(Elaborator *e, const Builtin *entry);
const char *library_signature(Elaborator *e, const Builtin *entry);

// Calls `helper` in the library, with errors that name `function`.
Object call_on_behalf(Elaborator *e, const char *function, const char *helper, List arguments);
bool takes_subscript(const Builtin *builtin); // as mgrid does

// ---- keywords.c ----

bool is_elementwise(const Builtin *builtin);
bool has_shared_keywords(Elaborator *e, Object function, const CallArguments *arguments);
Object call_with_shared_keywords(Elaborator *e, Object function, CallArguments arguments);

// ---- What the groups share ----

// Calls the handler, with care for arguments whose lengths are computed. It may change `call`.
Object run_builtin(Elaborator *e, Call *call);
bool takes_iterators(const Builtin *builtin);
// Python's function of the same name, if the arguments call for it; else `builtin`.
const Builtin *pythons_own(Elaborator *e, const Builtin *builtin, const CallArguments *arguments);
// What an operator does to anything but two numbers. NO_VALUE if it is arithmetic after all.
Object python_operator(Elaborator *e, const char *function, Object left, Object right);
Object identical(Elaborator *e, Object a, Object b);         // a is b
Object item_at(Elaborator *e, Object subject, Object index); // subject[index], of any value
const char *class_name(Object value);                        // "list", "str", "ndarray"
// finfo(type).name and iinfo(type).name
Object type_limit(Elaborator *e, Type type, const char *name);
Object *sequence_item(Elaborator *e, Object sequence, Object index); // null after a failure
int64_t as_step(Elaborator *e, Object value);
Size range_length(Elaborator *e, Size start, Size stop, int64_t step);

// A new array from a number, an array or nested sequences. MJIT_NO_TYPE keeps their type.
Object array_from(Elaborator *e, Object value, Type type);
Size greatest_extent(Elaborator *e, NodeId length); // refuses a computed length with no bound
// A shape in which a size may be computed, if it has a bound.
Shape as_bounded_shape(Elaborator *e, Object value, Lengths *lengths);
Object filled(Elaborator *e, Object fill, Type type, const Shape *shape);

// The value, but differentiated as `proxy` is, or with None as a constant. The two have one shape.
Object with_derivative_of(Elaborator *e, Object value, Object proxy);

Object reduce_axes(Elaborator *e, Reducer reducer, Object array, uint32_t axes);
// array[:, ..., :, index], with `axis` whole slices.
Object index_along(Elaborator *e, Object array, int axis, Object index);

#endif
