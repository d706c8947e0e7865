# Writes OUTPUT, a C++ file that holds VERSION and the commit of the sources in ROOT.

# `git archive` fills this in.
set(commit "$Format:%H$")
if(EXISTS ${ROOT}/.git)
  # The folder is being built, so it is trusted, whoever owns it.
  execute_process(COMMAND git -c safe.directory=* -C ${ROOT} rev-parse HEAD OUTPUT_VARIABLE commit ERROR_QUIET)
endif()
if(commit MATCHES "^[0-9a-f]+")
  string(SUBSTRING ${commit} 0 12 commit)
else()
  set(commit unknown)
endif()
file(WRITE ${OUTPUT}
     "namespace tensorop {\nconst char* version_line() { return \"tensorop ${VERSION} (commit ${commit})\"; }\n}\n")
