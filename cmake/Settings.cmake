# The target weft_settings: what Weft's own code is compiled with. None of it reaches a user's.
include(CheckSourceCompiles)
check_source_compiles(C [[
    #if defined(__STDC_NO_ATOMICS__)
    #error
    #endif
    #include <stdatomic.h>
    static _Thread_local atomic_int count;
    int main(void) { return count; }
]] WEFT_HAS_C11)
if(NOT WEFT_HAS_C11 OR MSVC)
    unset(WEFT_HAS_C11 CACHE)
    message(FATAL_ERROR "Weft needs GCC or Clang with all of C11 (on Windows, for MinGW), which "
        "${CMAKE_C_COMPILER} (${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}) is not. "
        "Name another in CC, and build in a new folder.")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

add_library(weft_settings INTERFACE)
target_include_directories(weft_settings INTERFACE include src)
target_compile_options(weft_settings INTERFACE
    -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -Wno-missing-field-initializers -Wno-overlength-strings $<$<BOOL:${WEFT_WERROR}>:-Werror>)
if(WIN32)
    target_compile_definitions(weft_settings INTERFACE WIN32_LEAN_AND_MEAN NOGDI)
    # Each thread gets the 8 MiB of stack that it has on Linux.
    target_link_options(weft_settings INTERFACE LINKER:--stack,8388608 -static-libgcc)
elseif(APPLE)
    # Otherwise a file that asks for POSIX sees less than one that asks for nothing.
    target_compile_definitions(weft_settings INTERFACE _DARWIN_C_SOURCE)
endif()
target_link_libraries(weft_settings INTERFACE m)
if(WEFT_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(weft_settings INTERFACE ${sanitizers})
    target_link_options(weft_settings INTERFACE ${sanitizers})
endif()
