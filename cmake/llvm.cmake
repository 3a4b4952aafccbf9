# Defines mjit_llvm: LLVM's C headers and libraries. Set LLVM_CONFIG to choose a version.
find_program(LLVM_CONFIG
             NAMES llvm-config-22 llvm-config-21 llvm-config-20 llvm-config-19 llvm-config)
if(NOT LLVM_CONFIG)
    message(FATAL_ERROR "No llvm-config was found, and building mjit needs LLVM 19 or later. "
                        "docs/installing.md says how to get it, with root or without.")
endif()
set(MJIT_LLVM_DEPENDENCIES z zstd stdc++ CACHE STRING "What LLVM's static libraries need")

function(llvm_config result)
    execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${LLVM_CONFIG} ${ARGN}
                    OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(output UNIX_COMMAND "${output}")
    set(${result} ${output} PARENT_SCOPE)
endfunction()

llvm_config(llvm_version --version)
if(llvm_version VERSION_LESS 19)
    message(FATAL_ERROR "mjit needs LLVM 19 or later, but ${LLVM_CONFIG} is ${llvm_version}")
endif()
llvm_config(llvm_include --includedir)
llvm_config(llvm_programs --bindir)
if(MJIT_LLVM_PROGRAMS) # for a cross build, whose LLVM is another machine's
    set(llvm_programs ${MJIT_LLVM_PROGRAMS})
endif()

add_library(mjit_llvm INTERFACE)
target_include_directories(mjit_llvm SYSTEM INTERFACE ${llvm_include})
if(WIN32)
    # Only the headers are used, and this machine's serve. The DLL that is found at run time may be
    # too old for the bitcode of the built-in maths, so there is none.
    target_compile_definitions(mjit_llvm INTERFACE LLVM_BUILD_STATIC)
    return()
elseif(MJIT_SHARED_LLVM)
    llvm_config(llvm_libraries --link-shared --libfiles)
    target_link_libraries(mjit_llvm INTERFACE ${llvm_libraries})
else()
    llvm_config(llvm_libraries --link-static --libfiles
                nvptx native orcjit passes linker bitreader bitwriter irreader)
    # Debian's llvm-config names Polly, which its packages leave out.
    list(FILTER llvm_libraries EXCLUDE REGEX Polly)
    target_link_libraries(mjit_llvm INTERFACE ${llvm_libraries} ${MJIT_LLVM_DEPENDENCIES})
    # Debian 12's ld sends one of the calls in conda-forge's LLVM astray, when it makes them direct.
    llvm_config(llvm_prefix --prefix)
    cmake_path(IS_PREFIX llvm_prefix ${CMAKE_C_COMPILER} compiler_came_with_llvm)
    if(EXISTS ${llvm_prefix}/conda-meta AND NOT compiler_came_with_llvm)
        set(llvm_link_options -Wl,--no-relax)
    endif()
    # Nothing refers to the sections that hold Criterion's tests, so collecting would drop them all.
    target_link_options(mjit_llvm INTERFACE LINKER:--exclude-libs,ALL ${llvm_link_options}
        $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,mjit_tests>>:LINKER:--gc-sections>)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/builtin_math.cmake)
