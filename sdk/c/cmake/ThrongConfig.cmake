# find_package(Throng) defines the targets Throng::shared and Throng::static. The package may be moved anywhere.

get_filename_component(_throng_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

set(_throng_static lib/libthrong_c.a)
if(WIN32)
    set(_throng_shared bin/throng_c.dll)
    set(_throng_system advapi32 bcrypt crypt32 dbghelp ncrypt ntdll secur32 userenv ws2_32)
    if(MINGW)
        set(_throng_import lib/libthrong_c.dll.a)
    else()
        set(_throng_import lib/throng_c.dll.lib)
        set(_throng_static lib/throng_c.lib)
    endif()
elseif(APPLE)
    set(_throng_shared lib/libthrong_c.dylib)
    set(_throng_soname @rpath/libthrong_c.dylib)
    set(_throng_system "-framework CoreFoundation" "-framework Security" iconv)
else()
    set(_throng_shared lib/libthrong_c.so)
    set(_throng_soname libthrong_c.so)
    set(_throng_system pthread dl m)
endif()

if(NOT EXISTS "${_throng_root}/${_throng_shared}" OR NOT EXISTS "${_throng_root}/${_throng_static}")
    set(Throng_FOUND FALSE)
    set(Throng_NOT_FOUND_MESSAGE
        "${_throng_root} is for another system or compiler: this build needs ${_throng_shared} and ${_throng_static}")
elseif(NOT TARGET Throng::shared)
    add_library(Throng::shared SHARED IMPORTED)
    set_target_properties(Throng::shared PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${_throng_root}/include"
        IMPORTED_LOCATION "${_throng_root}/${_throng_shared}")
    if(WIN32)
        set_target_properties(Throng::shared PROPERTIES IMPORTED_IMPLIB "${_throng_root}/${_throng_import}")
    else()
        set_target_properties(Throng::shared PROPERTIES IMPORTED_SONAME "${_throng_soname}")
    endif()

    add_library(Throng::static STATIC IMPORTED)
    set_target_properties(Throng::static PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${_throng_root}/include"
        INTERFACE_LINK_LIBRARIES "${_throng_system}"
        IMPORTED_LOCATION "${_throng_root}/${_throng_static}")
endif()

foreach(_throng_name root shared static import soname system)
    unset(_throng_${_throng_name})
endforeach()
