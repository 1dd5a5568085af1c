# Weft as its users get it: installed, unpacked, fetched, and in parts.
weft_made(dist ${PROJECT_SOURCE_DIR} dist BUILD=${PROJECT_BINARY_DIR})
set_property(TEST make_dist PROPERTY RESOURCE_LOCK ninja)
weft_pytest(install_archive test_archive.py)
weft_pytest(install_cmake test_cmake_projects.py)
weft_tier(full install_archive NEEDS dist)
weft_tier(full install_cmake)
weft_slow(install_cmake)
