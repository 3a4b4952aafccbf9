pkg_check_modules(cli_dependencies REQUIRED IMPORTED_TARGET jansson libzip libpng)

# All but main is a library, so that the tests can call it.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM cli_sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
list(FILTER cli_sources EXCLUDE REGEX /repro/standin/)
add_subdirectory(repro/standin)
add_library(mjit_cli STATIC ${cli_sources})
target_link_libraries(mjit_cli PUBLIC mjit_support Threads::Threads mjit_embedded PkgConfig::cli_dependencies)

# These three include files with .incbin.
file(GLOB page_files explain/page/*)
set_source_files_properties(explain/page.c explain/dump.c PROPERTIES
    COMPILE_DEFINITIONS EXPLAIN_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/explain"
    OBJECT_DEPENDS "${page_files};${CMAKE_CURRENT_SOURCE_DIR}/explain/redo.sh")
set(failures_file ${CMAKE_CURRENT_SOURCE_DIR}/failures/failures.txt)
set_source_files_properties(failures/failure.c PROPERTIES
    COMPILE_DEFINITIONS FAILURES_FILE="${failures_file}" OBJECT_DEPENDS ${failures_file})

add_executable(mjit_program main.c)
set_target_properties(mjit_program PROPERTIES OUTPUT_NAME mjit
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(mjit_program PRIVATE mjit_cli mjit)
