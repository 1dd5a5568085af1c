# Run by `cmake --install --component licences`, after the component `runtime`. It copies the
# licences of each conda package that has a file in the installation, and lists those packages.
cmake_minimum_required(VERSION 3.24)

# Each file, by the path that it has in its package.
file(GLOB unlicensed RELATIVE "$ENV{DESTDIR}${runtime}"
    "$ENV{DESTDIR}${runtime}/*.so*" "$ENV{DESTDIR}${runtime}/*.dll")
if(unlicensed MATCHES "[.]dll")
    # The first prefix has what was built from Debian's sources, and the last is conda's.
    list(GET prefixes 0 built)
    list(GET prefixes -1 folder)
    cmake_path(GET folder PARENT_PATH prefix)
    list(FILTER unlicensed EXCLUDE REGEX ^libweft)
    file(GLOB names RELATIVE "${built}/share/licenses" "${built}/share/licenses/*")
    foreach(name ${names})
        list(REMOVE_ITEM unlicensed ${name}.dll)
        file(INSTALL "${built}/share/licenses/${name}" DESTINATION "${licences}" MESSAGE_NEVER)
    endforeach()
    list(JOIN names ", " names)
    set(others "\nThese are built from the sources of Debian 13, and have their licences here too: ${names}.\n")
    list(TRANSFORM unlicensed PREPEND Library/bin/)
else()
    cmake_path(GET dependencies PARENT_PATH prefix)
    list(TRANSFORM unlicensed PREPEND lib/)
    list(APPEND unlicensed ssl/cacert.pem include/webgpu.h)
endif()

function(copy_licences record)
    foreach(key name version license extracted_package_dir)
        string(JSON ${key} GET "${record}" ${key})
    endforeach()
    file(GLOB texts "${extracted_package_dir}/info/licenses/*")
    if(NOT texts)
        # GCC's libraries have theirs among their files.
        file(GLOB texts "${extracted_package_dir}/share/licenses/*/*")
    endif()
    if(NOT texts)
        message(FATAL_ERROR "The licence of ${name} has left conda's cache, where it was in "
            "${extracted_package_dir}. Remove ${prefix}, and make downloads it again.")
    endif()
    if(license MATCHES "^GPL-3" AND EXISTS /usr/share/common-licenses/GPL-3)
        # Those are only the exception to this.
        list(APPEND texts /usr/share/common-licenses/GPL-3)
    endif()
    file(INSTALL ${texts} DESTINATION "${licences}/${name}" MESSAGE_NEVER)
    set(rows "${rows}| ${name} | ${version} | ${license} |\n" PARENT_SCOPE)
endfunction()

file(GLOB records "${prefix}/conda-meta/*.json")
foreach(path ${records})
    file(READ "${path}" record)
    set(before "${unlicensed}")
    foreach(file ${before})
        string(FIND "${record}" "\"${file}\"" position)
        if(position GREATER_EQUAL 0)
            list(REMOVE_ITEM unlicensed ${file})
        endif()
    endforeach()
    if(NOT before STREQUAL unlicensed)
        copy_licences("${record}")
    endif()
endforeach()
if(unlicensed)
    message(FATAL_ERROR "No package in ${prefix} gives a licence for ${unlicensed}")
endif()

file(WRITE "$ENV{DESTDIR}${licences}/README.md" "# Licences

`LICENSE` is Weft's. The libraries that come with it are conda-forge's builds of these packages, changed
only in the paths that conda writes into them. Each package's folder here has its licence, and its
recipe at https://github.com/conda-forge names its source.

| Package | Version | Licence |
|---|---|---|
${rows}${others}")
