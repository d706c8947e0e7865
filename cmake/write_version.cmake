# Writes OUTPUT, a C++ file that holds VERSION and the commit of the sources in ROOT.

# `git archive` fills this in.
set(commit "$Format:%H$")
if(EXISTS ${ROOT}/.git)
  # The folder is being built, so it is trusted, whoever owns it.
  set(git git --no-optional-locks -c safe.directory=* -C ${ROOT})
  execute_process(COMMAND ${git} rev-parse HEAD OUTPUT_VARIABLE commit ERROR_QUIET)
  execute_process(COMMAND ${git} status --porcelain app lib cl glsl portable OUTPUT_VARIABLE edits ERROR_QUIET)
endif()
if(commit MATCHES "^[0-9a-f]+")
  string(SUBSTRING ${commit} 0 12 commit)
else()
  set(commit unknown)
endif()
if(edits)
  string(APPEND commit ", edited")
endif()
file(WRITE ${OUTPUT}
     "namespace tensorop {\nconst char* version_line() { return \"tensorop ${VERSION} (commit ${commit})\"; }\n}\n")
