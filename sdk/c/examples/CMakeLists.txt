# In the packaged SDK:
#
#     cmake -S examples -B build && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(ThrongExamples C)

set(THRONG_LINKAGE shared CACHE STRING "Which library to link: shared or static")
find_package(Throng REQUIRED HINTS "${CMAKE_CURRENT_SOURCE_DIR}/..")

foreach(example walk game_server)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE Throng::${THRONG_LINKAGE} $<$<BOOL:${UNIX}>:m>)
    if(WIN32 AND THRONG_LINKAGE STREQUAL "shared")
        # Windows looks for a DLL beside the program.
        add_custom_command(TARGET ${example} POST_BUILD
            COMMAND "${CMAKE_COMMAND}" -E copy_if_different $<TARGET_FILE:Throng::shared> $<TARGET_FILE_DIR:${example}>)
    endif()
endforeach()
