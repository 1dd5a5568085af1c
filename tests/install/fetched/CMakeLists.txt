# A user's project, which fetches Weft from the git URL in WEFT_URL.
cmake_minimum_required(VERSION 3.24)
project(fetched C CXX)
enable_testing()

include(FetchContent)
FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG main)
FetchContent_MakeAvailable(weft)

add_executable(fit_curve fit_curve.c)
target_link_libraries(fit_curve PRIVATE weft::weft m)

add_executable(every_library every_library.cpp)
target_link_libraries(every_library PRIVATE weft::io weft::cblas)
