# A user's project, which finds an installed Weft.
cmake_minimum_required(VERSION 3.24)
project(installed C CXX)

find_package(weft 0.2 REQUIRED)
add_executable(fit_curve fit_curve.c)
target_link_libraries(fit_curve PRIVATE weft::weft m)

add_executable(fit_curve_static fit_curve.c)
target_link_libraries(fit_curve_static PRIVATE weft::weft_static)

add_executable(frame_loop frame_loop.c)
target_link_libraries(frame_loop PRIVATE weft::weft weft::webgpu m)

add_executable(every_library every_library.cpp)
target_link_libraries(every_library PRIVATE weft::io weft::cblas)

add_executable(every_library_static every_library.cpp)
target_link_libraries(every_library_static PRIVATE weft::io_static weft::cblas_static)

add_custom_target(version ALL COMMAND weft::command --version)
