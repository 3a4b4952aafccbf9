# Defines mjit::static. libmjit.a holds one object, linked from mjit's own and from the parts of
# LLVM that they need, in which every name but mjit_* is local. So it can meet another LLVM.
set(llvm_archives ${llvm_libraries})
set(static_dependencies m dl pthread)
if(MJIT_SHARED_LLVM)
    set(llvm_archives "")
    list(PREPEND static_dependencies ${llvm_libraries})
elseif(MJIT_LLVM)
    list(PREPEND static_dependencies ${MJIT_LLVM_DEPENDENCIES})
endif()

# Without --force-group-allocation, the final link could drop our copy of an inline function for
# one that our local names cannot reach. With Clang, CMake picks LLVM's linker, which may lack it.
find_program(MJIT_GNU_LD NAMES ld.bfd ld REQUIRED)
find_program(MJIT_GNU_OBJCOPY objcopy REQUIRED)
set(archive ${PROJECT_BINARY_DIR}/libmjit.a)
add_custom_command(
    OUTPUT ${archive} DEPENDS mjit_core mjit_toolchain mjit_support $<TARGET_OBJECTS:mjit_core>
    COMMAND ${MJIT_GNU_LD} -r --force-group-allocation -o mjit.o $<TARGET_OBJECTS:mjit_core>
            $<TARGET_FILE:mjit_toolchain> $<TARGET_FILE:mjit_support> ${llvm_archives}
    COMMAND ${MJIT_GNU_OBJCOPY} --wildcard --keep-global-symbol=mjit_*
            --remove-section=.llvm_addrsig mjit.o
    COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
    COMMAND ${CMAKE_AR} rcs ${archive} mjit.o
    COMMAND ${CMAKE_COMMAND} -E rm mjit.o
    COMMENT "Linking libmjit.a" COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(mjit_static ALL DEPENDS ${archive})

add_library(mjit::static STATIC IMPORTED GLOBAL)
add_dependencies(mjit::static mjit_static)
set(static_link_options -Wl,--build-id -Wl,--gc-sections ${llvm_link_options})
set_target_properties(mjit::static PROPERTIES IMPORTED_LOCATION ${archive}
                      INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include
                      INTERFACE_LINK_LIBRARIES "${static_dependencies}"
                      INTERFACE_LINK_OPTIONS "${static_link_options}")
