# Run by CPack on the staged files: Debian compresses manual pages, and its zsh has a folder of its own.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
if(CPACK_GENERATOR STREQUAL DEB AND EXISTS ${share}/man)
  execute_process(COMMAND gzip -9n ${share}/man/man1/tensorop.1 COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
