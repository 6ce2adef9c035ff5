# For find_package(siskin). It defines siskin::siskin, the shared library, and siskin::static.

get_filename_component(_siskin_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET siskin::siskin)
  add_library(siskin::siskin SHARED IMPORTED)
  set_target_properties(siskin::siskin PROPERTIES
    IMPORTED_LOCATION "${_siskin_prefix}/lib/libsiskin.so.0"
    IMPORTED_SONAME libsiskin.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_siskin_prefix}/include")

  add_library(siskin::static STATIC IMPORTED)
  set_target_properties(siskin::static PROPERTIES
    IMPORTED_LOCATION "${_siskin_prefix}/lib/libsiskin.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_siskin_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")
endif()

unset(_siskin_prefix)
