/* How a row of routines.h becomes functions. The file that includes it defines REAL_TYPE,
 * PRECISION, IS_COMPLEX, and the LETTER that starts its names; with complex numbers, also their
 * REAL_LETTER. */
#include "blas/cblas/request.h"
#include "weft/cblas.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define JOIN(a, b) JOIN_NOW(a, b)
#define JOIN_NOW(a, b) a##b
#define TEXT(name) #name
#define NAME(routine) JOIN(LETTER, routine)

#if IS_COMPLEX
#define NUMBER_TYPE REAL_TYPE _Complex
#define ELEMENT_TYPE void
#define EITHER(for_real, for_complex) NAME(for_complex)
#define WITH_REAL_FACTORS(routine) NAME(JOIN(REAL_LETTER, routine))
#define WITH_REAL_RESULT(routine) JOIN(REAL_LETTER, NAME(routine))
#define C_SCALAR(integer) const void *
#define C_VALUE_SCALAR(name) *(const NUMBER_TYPE *)name
#else
#define NUMBER_TYPE REAL_TYPE
#define ELEMENT_TYPE REAL_TYPE
#define EITHER(for_real, for_complex) NAME(for_real)
#define WITH_REAL_FACTORS NAME
#define WITH_REAL_RESULT NAME
#define C_SCALAR(integer) REAL_TYPE
#define C_VALUE_SCALAR(name) name
#endif

/* ---- Each kind of parameter: its type and its value, in CBLAS (C_) and in Fortran (F_) ---- */

#define C_LAYOUT(integer) CBLAS_LAYOUT
#define C_TRANS(integer) CBLAS_TRANSPOSE
#define C_UPLO(integer) CBLAS_UPLO
#define C_SIDE(integer) CBLAS_SIDE
#define C_DIAG(integer) CBLAS_DIAG
#define C_INT(integer) integer
#define C_REAL(integer) REAL_TYPE
#define C_IN(integer) const ELEMENT_TYPE *
#define C_OUT(integer) ELEMENT_TYPE *
#define C_REAL_OUT(integer) REAL_TYPE *

#define C_VALUE_LAYOUT(name) (int)name
#define C_VALUE_TRANS(name) (int)name
#define C_VALUE_UPLO(name) (int)name
#define C_VALUE_SIDE(name) (int)name
#define C_VALUE_DIAG(name) (int)name
#define C_VALUE_INT(name) name
#define C_VALUE_REAL(name) name
#define C_VALUE_IN(name) name
#define C_VALUE_OUT(name) name
#define C_VALUE_REAL_OUT(name) name

/* Fortran has no layout, and passes everything by its address. Each of these picks among what to
 * write for a letter, for an integer and for anything else. */
#define F_LAYOUT(letter, integer, other)
#define F_TRANS(letter, integer, other) letter
#define F_UPLO F_TRANS
#define F_SIDE F_TRANS
#define F_DIAG F_TRANS
#define F_INT(letter, integer, other) integer
#define F_SCALAR(letter, integer, other) other
#define F_REAL F_SCALAR
#define F_IN F_SCALAR
#define F_OUT F_SCALAR
#define F_REAL_OUT F_SCALAR

#define F_VALUE_LAYOUT(name) CblasColMajor
#define F_VALUE_TRANS(name) wf_constant_of(*name, "NTC", CblasNoTrans)
#define F_VALUE_UPLO(name) wf_constant_of(*name, "UL", CblasUpper)
#define F_VALUE_SIDE(name) wf_constant_of(*name, "LR", CblasLeft)
#define F_VALUE_DIAG(name) wf_constant_of(*name, "NU", CblasNonUnit)
#define F_VALUE_INT(name) *name
#define F_VALUE_SCALAR(name) *(const NUMBER_TYPE *)name
#define F_VALUE_REAL(name) *(const REAL_TYPE *)name
#define F_VALUE_IN(name) name
#define F_VALUE_OUT(name) name
#define F_VALUE_REAL_OUT(name) name

/* ---- What a signature is expanded with. Items follow a comma, and LIST drops the first. ---- */

#define NEXT(item) , item
#define LIST(...) AFTER_FIRST(__VA_ARGS__)
#define AFTER_FIRST(first, ...) __VA_ARGS__

#define C_PARAMETER_32(kind, name) , C_##kind(int) name
#define C_PARAMETER_64(kind, name) , C_##kind(int64_t) name
#define C_ARGUMENT(kind, name) , name
#define C_NARROWED(kind, name) , (C_##kind(int))name
#define C_FIELD(kind, name) , .name = C_VALUE_##kind(name)
#define C_NAME(kind, name) " " #name
#define C_LENGTH_TYPE(kind, name)
#define C_LENGTH(kind, name)
#define C_SIZE(name) (double)name
#define C_IS_FORTRAN false

#define F_PARAMETER(kind, integer, name) \
    F_##kind(NEXT(const char *name), NEXT(const integer *name), NEXT(void *name))
#define F_PARAMETER_32(kind, name) F_PARAMETER(kind, int, name)
#define F_PARAMETER_64(kind, name) F_PARAMETER(kind, int64_t, name)
#define F_ARGUMENT(kind, name) F_##kind(NEXT(name), NEXT(name), NEXT(name))
#define F_NARROWED(kind, name) F_##kind(NEXT(name), NEXT(&(int){(int)*name}), NEXT(name))
#define F_FIELD(kind, name) , .name = F_VALUE_##kind(name)
#define F_NAME(kind, name) F_##kind(" " #name, " " #name, " " #name)
/* The length of each letter follows the arguments. Callers in C leave those out, so none is read. */
#define F_LENGTH_TYPE(kind, name) F_##kind(NEXT(size_t), , )
#define F_LENGTH(kind, name) F_##kind(NEXT(1), , )
#define F_SIZE(name) (double)*name
#define F_IS_FORTRAN true

/* What a function gives: NOTHING or a VALUE. */
#define NOTHING_KEEP(type)
#define NOTHING_RETURN(type, value) return
#define NOTHING_PASS(call) call
#define VALUE_KEEP(type) type kept =
#define VALUE_RETURN(type, value) return (type)(value)
#define VALUE_PASS(call) return call

#define NEVER_LARGE(size) 0

/* ---- The functions. `L` is the language, C or F. ---- */

/* A small call costs a load, a product and a branch before it goes to the host. */
#define ENTRY(L, bits, gives, type, routine, name, signature, work, narrowed)                      \
    WEFT_API type name(LIST(signature(L##_PARAMETER_##bits)));                                     \
    type name(LIST(signature(L##_PARAMETER_##bits))) {                                             \
        typedef type host(LIST(signature(L##_PARAMETER_##bits)) signature(L##_LENGTH_TYPE));       \
        static wf_symbol symbol = {TEXT(name), signature(L##_NAME), routine,                       \
                                   {PRECISION, IS_COMPLEX}, L##_IS_FORTRAN, narrowed};             \
        wf_request request;                                                                        \
        const bool is_weighed = !symbol.is_direct || work(L##_SIZE) >= WF_LEAST_WORK;              \
        if (is_weighed) {                                                                          \
            request = (wf_request){&symbol signature(L##_FIELD)};                                  \
            if (wf_serve(&request))                                                                \
                gives##_RETURN(type, request.value);                                               \
        }                                                                                          \
        gives##_KEEP(type)                                                                         \
        ((host *)symbol.host)(LIST(signature(L##_ARGUMENT)) signature(L##_LENGTH));                \
        if (is_weighed)                                                                            \
            wf_served_by_host(&request);                                                           \
        gives##_RETURN(type, kept);                                                                \
    }

#define BOTH_WIDTHS(L, gives, type, type_64, routine, name, name_64, signature, work)              \
    ENTRY(L, 32, gives, type, routine, name, signature, work, NULL)                                \
    static type_64 JOIN(narrowed_, name)(LIST(signature(L##_PARAMETER_64))) {                      \
        gives##_PASS(name(LIST(signature(L##_NARROWED))));                                         \
    }                                                                                              \
    ENTRY(L, 64, gives, type_64, routine, name_64, signature, work,                                \
          (wf_any_function *)JOIN(narrowed_, name))

/* The names are OpenBLAS's: cblas_dgemm and cblas_dgemm64_, dgemm_ and dgemm_64_. */
#define CBLAS_AS(prefix, gives, type, type_64, routine, name, signature, work)                     \
    BOTH_WIDTHS(C, gives, type, type_64, routine, JOIN(prefix##cblas_, name),                      \
                JOIN(prefix##cblas_, JOIN(name, 64_)), signature, work)
#define FORTRAN_AS(prefix, gives, type, type_64, routine, name, signature, work)                   \
    BOTH_WIDTHS(F, gives, type, type_64, routine, JOIN(prefix, JOIN(name, _)),                     \
                JOIN(prefix, JOIN(name, _64_)), signature, work)
#define CBLAS(...) CBLAS_AS(, __VA_ARGS__)
#define FORTRAN(...) FORTRAN_AS(, __VA_ARGS__)

#define ROUTINE(...)                                                                               \
    CBLAS(NOTHING, void, void, __VA_ARGS__, NEVER_LARGE)                                           \
    FORTRAN(NOTHING, void, void, __VA_ARGS__, NEVER_LARGE)
#define FUNCTION(type, ...)                                                                        \
    CBLAS(VALUE, type, type, __VA_ARGS__, NEVER_LARGE)                                             \
    FORTRAN(VALUE, type, type, __VA_ARGS__, NEVER_LARGE)
#define INDEX_FUNCTION(...)                                                                        \
    CBLAS(VALUE, CBLAS_INDEX, CBLAS_INDEX, __VA_ARGS__, NEVER_LARGE)                               \
    FORTRAN(VALUE, int, int64_t, __VA_ARGS__, NEVER_LARGE)

/* The routines that can gain from a device also have the names of the OpenBLAS in the wheels of
 * NumPy and SciPy. */
#define LEVEL_3(...)                                                                               \
    CBLAS(NOTHING, void, void, __VA_ARGS__)                                                        \
    FORTRAN(NOTHING, void, void, __VA_ARGS__)                                                      \
    CBLAS_AS(scipy_, NOTHING, void, void, __VA_ARGS__)                                             \
    FORTRAN_AS(scipy_, NOTHING, void, void, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */
