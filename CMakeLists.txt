cmake_minimum_required(VERSION 3.24)
project(weft VERSION 0.2.0 LANGUAGES C)

set(WEFT_PARTS all CACHE STRING
    "What to build: all, core (libweft, which needs only WebGPU) or dxbc (the translator alone)")
string(COMPARE NOTEQUAL ${PROJECT_IS_TOP_LEVEL} ON is_subproject)
option(WEFT_DOWNLOAD "Get the dependencies from conda-forge if WebGPU is missing" ${is_subproject})
option(WEFT_INSTALL "Take part in cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_TESTS "Build the tests, if all parts are built" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_WEBGPU "Build the WebGPU backend and weft/interop.h, on wgpu-native" ON)
option(WEFT_WERROR "Treat warnings as errors" OFF)
option(WEFT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(WEFT_MPI "Let weft train run as the ranks of an MPI job" OFF)

if(NOT WEFT_PARTS MATCHES "^(all|core|dxbc)$")
    message(FATAL_ERROR "WEFT_PARTS is \"${WEFT_PARTS}\", but must be all, core or dxbc")
endif()
if(is_subproject AND NOT WEFT_INSTALL)
    # The parent builds only what it links.
    set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

include(cmake/Settings.cmake)
include(cmake/Targets.cmake)

weft_objects(status src/base/status.c)
target_compile_definitions(weft_status PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
weft_folder(base WITHOUT status)
weft_folder(dxbc)

if(WEFT_PARTS STREQUAL "dxbc")
    weft_library(dxbc SHARED weft_dxbc_shared STATIC weft_dxbc_archive
        OBJECTS weft_status weft_base weft_dxbc)
else()
    include(cmake/Dependencies.cmake)
    weft_folder(wgsl)
    target_link_libraries(weft_wgsl PRIVATE weft_vulkan_headers)
    if(WEFT_WEBGPU)
        weft_folder(device)
    else()
        weft_folder(device WITHOUT webgpu/.*)
        target_compile_definitions(weft_device PRIVATE WF_WITHOUT_WEBGPU)
    endif()
    target_link_libraries(weft_device PUBLIC weft_webgpu weft_vulkan_headers)
    weft_embed_shaders()
    set(engine storage graph kernels cpu compile runtime formats tokenizer nn train blas onnx ocr
        lm)
    foreach(folder ${engine})
        weft_folder(${folder} WITHOUT cblas/.* layout/.*)
    endforeach()
    weft_folder(ocr/layout)
    list(APPEND engine ocr_layout)
    list(TRANSFORM engine PREPEND weft_)
    weft_library(weft SHARED weft STATIC weft_archive
        OBJECTS weft_status weft_base weft_dxbc weft_wgsl weft_device ${engine} NEEDS weft_webgpu)
endif()

if(WEFT_PARTS STREQUAL "all")
    # libweft with its private names and headers, for libweft_cblas and the tests.
    add_library(weft_static INTERFACE)
    target_link_libraries(weft_static INTERFACE weft_archive weft_settings weft_webgpu)

    # The shared libweft_io has its own copy of the private helpers, and reaches the rest through
    # the public API. So does the command.
    include(cmake/System.cmake)
    weft_folder(io WITHOUT os/.*)
    target_link_libraries(weft_io PUBLIC weft_io_dependencies)
    weft_library(io SHARED weft_io_shared STATIC weft_io_archive
        OBJECTS weft_io weft_file NEEDS weft_io_dependencies)
    target_link_libraries(weft_io_shared PUBLIC weft PRIVATE weft_base weft_ocr_layout)
    target_sources(weft_io_shared PRIVATE
        "$<FILTER:$<TARGET_OBJECTS:weft_device>,INCLUDE,host_limits>") # wf_usable_cores
    target_link_libraries(weft_io_archive INTERFACE weft_archive)

    # libweft_cblas holds its own copy of the engine, so that it is one file to link or preload.
    weft_folder(blas/cblas)
    weft_library(cblas SHARED weft_cblas STATIC weft_cblas_archive OBJECTS weft_blas_cblas)
    target_link_libraries(weft_cblas PRIVATE weft_static ${CMAKE_DL_LIBS})
    weft_export_only(weft_cblas ${PROJECT_SOURCE_DIR}/src/blas/cblas/exports.map weft_blas_cblas)
    target_link_libraries(weft_cblas_archive INTERFACE weft_archive ${CMAKE_DL_LIBS})

    include(cmake/Command.cmake)
    if(WEFT_TESTS AND WEFT_WEBGPU)
        enable_testing()
        add_subdirectory(tests)
    endif()
    if(PROJECT_IS_TOP_LEVEL AND WEFT_WEBGPU)
        add_subdirectory(examples)
    endif()
endif()

if(WEFT_INSTALL)
    include(cmake/Install.cmake)
endif()
