# The libraries that Weft needs on Windows beside those of environment-windows.yml. They are built
# from Debian's sources, and installed with their headers and licences. Their own builds would first
# spend minutes on finding out what is known here.
cmake_minimum_required(VERSION 3.24)
project(weft_windows_libraries LANGUAGES C)
set(sources ${deps}/sources)
set(made ${PROJECT_BINARY_DIR}/include)
include_directories(${made} ${deps}/windows/Library/include)
add_compile_options(-w "-ffile-prefix-map=${sources}/=")

# library(<name> <Debian's package> <source or pattern>...) is lib<name>.dll.
function(library name package)
    list(TRANSFORM ARGN PREPEND ${sources}/${package}/)
    file(GLOB files ${ARGN})
    add_library(${name} SHARED ${files})
    install(TARGETS ${name})
    install(FILES ${sources}/${package}/debian/copyright DESTINATION share/licenses/lib${name})
endfunction()

function(link_from_conda target)
    list(TRANSFORM ARGN REPLACE .+ ${deps}/windows/Library/lib/\\0.lib)
    target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

library(utf8proc utf8proc utf8proc.c)
target_compile_definitions(utf8proc PRIVATE UTF8PROC_EXPORTS)
install(FILES ${sources}/utf8proc/utf8proc.h TYPE INCLUDE)

library(jansson jansson src/*.c src/jansson.def)
set(json_inline inline)
foreach(feature long_long localeconv atomic_builtins sync_builtins)
    set(json_have_${feature} 1)
endforeach()
configure_file(${sources}/jansson/src/jansson_config.h.in ${made}/jansson_config.h)
file(CONFIGURE OUTPUT ${made}/jansson_private_config.h CONTENT "")
target_compile_definitions(jansson PRIVATE HAVE_STDINT_H USE_WINDOWS_CRYPTOAPI)
install(FILES ${sources}/jansson/src/jansson.h ${made}/jansson_config.h TYPE INCLUDE)

library(exif libexif libexif/*.c libexif/*/*.c)
file(CONFIGURE OUTPUT ${made}/config.h CONTENT "#define GETTEXT_PACKAGE \"libexif\"\n")
file(CONFIGURE OUTPUT ${made}/libexif/_stdint.h CONTENT "#include <stdint.h>\n")
target_include_directories(exif PRIVATE ${sources}/libexif)
install(DIRECTORY ${sources}/libexif/libexif ${made}/libexif TYPE INCLUDE
    FILES_MATCHING PATTERN *.h)

# Weft has it write PNG, and its font is a TIFF.
library(leptonica leptonlib src/*.c)
set(APPLE_UNIVERSAL_BUILD 0)
set(ENDIANNESS L_LITTLE_ENDIAN)
configure_file(${sources}/leptonlib/src/endianness.h.in ${made}/endianness.h)
target_compile_definitions(leptonica PRIVATE HAVE_LIBJPEG=0)
target_precompile_headers(leptonica PRIVATE ${sources}/leptonlib/src/allheaders.h)
link_from_conda(leptonica png16 tiff zlib)
file(GLOB headers ${sources}/leptonlib/src/*.h)
install(FILES ${headers} ${made}/endianness.h DESTINATION include/leptonica)

set(parts basicauth connection daemon digestauth gen_auth internal md5 memorypool mhd_* postprocessor
    reason_phrase response sha256 sha512_256 sysfdsetsize tsearch)
list(TRANSFORM parts REPLACE .+ src/microhttpd/\\0.c)
library(microhttpd libmicrohttpd ${parts})
# Its settings for Windows are those of Microsoft's compiler.
file(READ ${sources}/libmicrohttpd/w32/common/MHD_config.h settings)
string(REPLACE __forceinline inline settings "${settings}")
file(CONFIGURE OUTPUT ${made}/MHD_config.h CONTENT "${settings}" @ONLY)
target_include_directories(microhttpd PRIVATE ${sources}/libmicrohttpd/src/include)
target_compile_definitions(microhttpd PRIVATE BUILDING_MHD_LIB MHD_W32DLL
    HAVE_SNPRINTF HAVE_INTTYPES_H HAVE_STDBOOL_H)
target_link_libraries(microhttpd PRIVATE ws2_32)
install(FILES ${sources}/libmicrohttpd/src/include/microhttpd.h TYPE INCLUDE)

# Only what Weft reads with. conda-forge's build would bring LZO, which is under the GPL.
set(parts acl check_magic cmdline cryptor entry entry_sparse entry_xattr hmac ppmd8 rb read
    read_add_passphrase read_open_memory string string_sprintf util virtual windows random)
foreach(name filter_bzip2 filter_xz filter_zstd format_empty format_raw format_tar format_zip)
    list(APPEND parts read_support_${name})
endforeach()
list(TRANSFORM parts REPLACE .+ libarchive/archive_\\0.c)
library(archive libarchive ${parts})
set(features BZLIB_H LIBBZ2 LZMA_H LIBLZMA ZSTD_H LIBZSTD ZLIB_H BCRYPT_H WINCRYPT_H CTYPE_H ERRNO_H
    FCNTL_H INTTYPES_H IO_H LIMITS_H LOCALE_H STDARG_H STDINT_H STDLIB_H STRING_H SYS_STAT_H
    SYS_TYPES_H TIME_H WCHAR_H EILSEQ MBRTOWC SETLOCALE WCRTOMB WCSCPY WCSLEN WMEMCMP WMEMCPY WMEMMOVE)
list(TRANSFORM features PREPEND HAVE_)
file(CONFIGURE OUTPUT ${made}/archive_config.h CONTENT
    "typedef short uid_t, gid_t, id_t;\n#define SIZEOF_WCHAR_T 2\n#define __LIBARCHIVE_CONFIG_H_INCLUDED\n")
target_compile_definitions(archive PRIVATE ${features} [[PLATFORM_CONFIG_H="archive_config.h"]])
link_from_conda(archive libbz2 zlib zstd)
target_include_directories(archive PRIVATE ${sources}/xz-utils/src/liblzma/api)
target_link_libraries(archive PRIVATE bcrypt ${deps}/windows/Library/bin/liblzma.dll)
install(FILES ${sources}/libarchive/libarchive/archive.h
    ${sources}/libarchive/libarchive/archive_entry.h TYPE INCLUDE)

# These headers are the same on every system.
foreach(folder vulkan vk_video spirv libxml2)
    install(DIRECTORY ${deps}/build/include/${folder} TYPE INCLUDE)
endforeach()
