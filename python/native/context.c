// A context, the hooks by which the library calls back, and results from its pool.
#include "python/native/native.h"

// A program prints on the thread that called it, so an exception there can wait for that call.
static void on_log(void *user, mjit_log_level level, const char *line) {
    (void)user;
    if (level == MJIT_LOG_DETAIL)
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred()) {
        PyObject *result = PyObject_CallFunction(hooks.log, "iy", level == MJIT_LOG_PRINT, line);
        if (!result && level != MJIT_LOG_PRINT)
            PyErr_WriteUnraisable(hooks.log);
        Py_XDECREF(result);
    }
    PyGILState_Release(state);
}

static int is_interrupted(void *user) {
    (void)user;
    PyGILState_STATE state = PyGILState_Ensure();
    bool stops = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return stops;
}

static PyObject *context_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"device",   "math",    "route",        "assembler", "arch", "without",
                            "no_cache", "threads", "check_bounds", "tf32",      NULL};
    mjit_options options = {sizeof options, .log = on_log, .interrupted = is_interrupted};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|zzzzzzpipp", names, &options.device,
                                     &options.math, &options.route, &options.assembler,
                                     &options.arch, &options.without, &options.no_cache,
                                     &options.threads, &options.check_bounds, &options.tf32))
        return NULL;
    ContextObject *self = (ContextObject *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    mjit_status status;
    WITHOUT_GIL(status = mjit_open(&options, &self->context));
    if (!went_well(status))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void context_dealloc(ContextObject *self) {
    mjit_close(self->context);
    free_object(&self->base);
}

static PyObject *context_report(ContextObject *self, PyObject *unused) {
    (void)unused;
    mjit_text json = {0};
    mjit_status status;
    WITHOUT_GIL(status = mjit_context_report(self->context, &json));
    return take_text(self->context, status, &json);
}

static PyObject *context_trim(ContextObject *self, PyObject *unused) {
    (void)unused;
    WITHOUT_GIL(mjit_trim(self->context));
    return Py_NewRef(Py_None);
}

// A consumer renames the capsule that it takes over.
static void delete_unused(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, "dltensor"))
        return;
    DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
    managed->deleter(managed);
}

static bool read_shape(PyObject *shape, mjit_tensor *tensor, size_t *bytes) {
    *bytes = mjit_type_size(tensor->type);
    tensor->rank = (int)PyTuple_Size(shape);
    for (int axis = 0; axis < tensor->rank && axis < MJIT_MAX_RANK; axis++) {
        tensor->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        *bytes *= (size_t)tensor->shape[axis];
    }
    return !PyErr_Occurred();
}

static mjit_status allocate_exported(mjit_context *context, mjit_tensor *tensor, size_t bytes,
                                     DLManagedTensor **managed) {
    mjit_status status = mjit_allocate_async(context, bytes, NULL, &tensor->data);
    if (!status && (status = mjit_to_dlpack(context, tensor, tensor->data, managed)))
        mjit_deallocate(context, tensor->data);
    return status;
}

static PyObject *context_empty(ContextObject *self, PyObject *arguments) {
    PyObject *shape;
    int type;
    size_t bytes;
    if (!PyArg_ParseTuple(arguments, "O!i", &PyTuple_Type, &shape, &type))
        return NULL;
    mjit_tensor tensor = {"result", .type = (mjit_type)type, .memory = MJIT_DEVICE};
    if (!read_shape(shape, &tensor, &bytes))
        return NULL;
    DLManagedTensor *managed = NULL;
    mjit_status status;
    WITHOUT_GIL(status = allocate_exported(self->context, &tensor, bytes, &managed));
    PyObject *capsule =
        went_well(status) ? PyCapsule_New(managed, "dltensor", delete_unused) : NULL;
    if (!capsule && managed)
        managed->deleter(managed);
    return capsule ? Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(tensor.data)) : NULL;
}

static PyMethodDef methods[] = {{"report", (PyCFunction)context_report, METH_NOARGS},
                                {"trim", (PyCFunction)context_trim, METH_NOARGS},
                                {"empty", (PyCFunction)context_empty, METH_VARARGS},
                                {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, context_new}, {Py_tp_dealloc, context_dealloc}, {Py_tp_methods, methods}, {0}};
PyType_Spec context_spec = {"mjit._native.Context", sizeof(ContextObject), 0, Py_TPFLAGS_DEFAULT,
                            slots};
