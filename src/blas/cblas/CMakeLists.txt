# libweft_cblas holds its own copy of the engine, so that it is one file to link or preload.
add_library(weft_cblas SHARED double.c host.c single.c xerbla.c)
set_target_properties(weft_cblas PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(weft_cblas PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(weft_cblas PRIVATE weft_static)
target_link_options(weft_cblas PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
