# The seeds are the shaders that the translator's tests assemble.
if(TARGET dxbc_shaders)
    add_dependencies(fuzz_dxbc dxbc_shaders)
    set(fixtures dxbc_kept)
endif()
