# Writes OUTPUT, a C++ file that holds the text of every file in ROOT's cl/, glsl/ and portable/.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/cl/*.cl ${ROOT}/glsl/*.comp ${ROOT}/glsl/*.glsl
     ${ROOT}/portable/*.inc)
set(code "#include \"backend/kernel_source.hpp\"\n\n")
string(APPEND code "std::optional<std::string_view> tensorop::embedded_kernel_file(std::string_view path) {\n")
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} text)
  string(APPEND code "  if (path == \"${path}\") return R\"kernel(${text})kernel\";\n")
endforeach()
string(APPEND code "  return std::nullopt;\n}\n")
list(JOIN paths "\", \"" names)
string(APPEND code "std::vector<std::string_view> tensorop::embedded_kernel_paths() { return {\"${names}\"}; }\n")
file(WRITE ${OUTPUT} "${code}")
