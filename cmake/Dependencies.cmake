# Finds the libraries that Weft links, and makes the targets weft_webgpu and weft_io_dependencies.
# What is found is cached under names of Weft's own, so that a parent project's searches are not
# answered by it. It also sets:
#   dependencies    the folder of the libraries, and of the Vulkan loader that finds lavapipe

# weft_link_system(<target> <name>...) adds libraries of the system. A target's property WEFT_LINKED
# lists the names of all that it links, for pkg-config.
function(weft_link_system target)
    target_link_libraries(${target} INTERFACE ${ARGN})
    set_property(TARGET ${target} APPEND PROPERTY WEFT_LINKED ${ARGN})
endfunction()

# weft_link_found(<target> <name> <header> [<option of find_library>...]) adds lib<name>. The
# property WEFT_FOUND of weft_products lists these files, for the component `runtime`.
function(weft_link_found target name header)
    find_library(WEFT_${name}_LIBRARY ${name} ${ARGN})
    find_path(WEFT_${name}_INCLUDE ${header} ${ARGN})
    mark_as_advanced(WEFT_${name}_LIBRARY WEFT_${name}_INCLUDE)
    if(NOT WEFT_${name}_LIBRARY OR NOT WEFT_${name}_INCLUDE)
        message(FATAL_ERROR "Weft needs lib${name} and its ${header}, which were not found. "
            "${remedy} See docs/installing.md.")
    endif()
    target_link_libraries(${target} INTERFACE
        $<BUILD_INTERFACE:${WEFT_${name}_LIBRARY}> $<INSTALL_INTERFACE:-l${name}>)
    target_include_directories(${target} SYSTEM INTERFACE
        $<BUILD_INTERFACE:${WEFT_${name}_INCLUDE}>)
    set_property(TARGET ${target} APPEND PROPERTY WEFT_LINKED ${name})
    set_property(TARGET weft_products APPEND PROPERTY WEFT_FOUND ${WEFT_${name}_LIBRARY})
endfunction()

# Installs environment.yml into the build folder, and again after it has changed.
function(weft_download prefix)
    file(SHA1 ${PROJECT_SOURCE_DIR}/environment.yml version)
    if(EXISTS ${prefix}/.ready-${version})
        return()
    endif()
    execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/setup.sh ${prefix} environment.yml
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "Weft's dependencies could not be downloaded. ${remedy}")
    endif()
    file(TOUCH ${prefix}/.ready-${version})
endfunction()

set(remedy "Add their prefix to CMAKE_PREFIX_PATH.")
if(WEFT_DOWNLOAD AND NOT CMAKE_CROSSCOMPILING)
    set(downloads ${PROJECT_BINARY_DIR}/dependencies)
    find_library(WEFT_wgpu_native_LIBRARY wgpu_native)
    cmake_path(IS_PREFIX downloads "${WEFT_wgpu_native_LIBRARY}" is_downloaded)
    if(is_downloaded OR NOT WEFT_wgpu_native_LIBRARY)
        weft_download(${downloads})
        list(PREPEND CMAKE_PREFIX_PATH ${downloads})
    endif()
endif()

add_library(weft_webgpu INTERFACE)
weft_publish(weft_webgpu webgpu)
if(WEFT_WEBGPU)
    weft_link_found(weft_webgpu wgpu_native wgpu.h)
endif()
weft_link_system(weft_webgpu pthread ${CMAKE_DL_LIBS})

# Vulkan's loader is opened at run time, so the build needs only headers.
add_library(weft_vulkan_headers INTERFACE)
foreach(header vulkan/vulkan_core.h spirv/unified1/spirv.h)
    cmake_path(GET header STEM name)
    find_path(WEFT_${name}_INCLUDE ${header})
    mark_as_advanced(WEFT_${name}_INCLUDE)
    if(NOT WEFT_${name}_INCLUDE)
        message(FATAL_ERROR "Weft needs ${header}, which was not found. "
            "${remedy} See docs/installing.md.")
    endif()
    target_include_directories(weft_vulkan_headers SYSTEM INTERFACE ${WEFT_${name}_INCLUDE})
endforeach()

if(WEFT_PARTS STREQUAL "all")
    set(remedy "Add their prefix to CMAKE_PREFIX_PATH, or do without with WEFT_PARTS=core.")
    add_library(weft_io_dependencies INTERFACE)
    weft_publish(weft_io_dependencies io_dependencies)
    weft_link_found(weft_io_dependencies curl curl/curl.h)
    weft_link_found(weft_io_dependencies crypto openssl/evp.h)
    weft_link_found(weft_io_dependencies jansson jansson.h)
    weft_link_found(weft_io_dependencies pcre2-8 pcre2.h)
    weft_link_found(weft_io_dependencies utf8proc utf8proc.h)
    weft_link_found(weft_io_dependencies yaml yaml.h)
    weft_link_found(weft_io_dependencies leptonica leptonica/allheaders.h)
    weft_link_found(weft_io_dependencies png16 png.h)
    weft_link_found(weft_io_dependencies turbojpeg turbojpeg.h)
    weft_link_found(weft_io_dependencies tiff tiffio.h)
    weft_link_found(weft_io_dependencies webp webp/decode.h)
    weft_link_found(weft_io_dependencies webpdemux webp/demux.h)
    weft_link_found(weft_io_dependencies exif libexif/exif-data.h)
    # These libraries are opened when they are first needed, so the build takes only their headers.
    foreach(header microhttpd.h archive.h zlib.h libxml/HTMLparser.h)
        cmake_path(GET header STEM name)
        find_path(WEFT_${name}_INCLUDE ${header} PATH_SUFFIXES libxml2)
        mark_as_advanced(WEFT_${name}_INCLUDE)
        if(NOT WEFT_${name}_INCLUDE)
            message(FATAL_ERROR "Weft needs ${header}, which was not found. "
                "${remedy} See docs/installing.md.")
        endif()
        target_include_directories(weft_io_dependencies SYSTEM INTERFACE
            $<BUILD_INTERFACE:${WEFT_${name}_INCLUDE}>)
    endforeach()
    find_library(WEFT_iconv_LIBRARY iconv) # With none, it is part of the C library.
    if(WEFT_iconv_LIBRARY)
        weft_link_found(weft_io_dependencies iconv iconv.h)
    endif()
    weft_link_system(weft_io_dependencies pthread ${CMAKE_DL_LIBS})
    if(WIN32)
        weft_link_system(weft_io_dependencies bcrypt ws2_32)
    endif()
    file(STRINGS ${WEFT_curl_INCLUDE}/curl/curlver.h curl_version REGEX "define LIBCURL_VERSION ")
    string(REGEX MATCH "[0-9.]+" curl_version "${curl_version}")
    if(curl_version VERSION_LESS 7.85)
        message(FATAL_ERROR "Weft needs libcurl 7.85 or later, not ${curl_version}. ${remedy}")
    endif()
    cmake_path(GET WEFT_jansson_LIBRARY PARENT_PATH dependencies)
elseif(WEFT_WEBGPU)
    cmake_path(GET WEFT_wgpu_native_LIBRARY PARENT_PATH dependencies)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND dependencies)
    # A linker with a sysroot, such as conda's, does not follow a library's own RPATH.
    set(CMAKE_BUILD_RPATH ${dependencies})
    target_link_options(weft_settings INTERFACE LINKER:-rpath-link,${dependencies})
    if(WEFT_SANITIZE)
        # Only a program's own RPATH leads ASan's dlopen to the loader.
        target_link_options(weft_settings INTERFACE LINKER:--disable-new-dtags)
    endif()
endif()
