# State inside a C library can be neither seen nor put back.

const PART_OF_LIBC = r"/gconv/|/lib(anl|dl|m|mvec|nsl|nss_\w+|pthread|resolv|rt|util)\.so"

"Whether `path` is one of Julia's own libraries, a package's image, or a part of the C library."
is_known_library(path::String) =
    path in WORKER.libraries || startswith(normpath(path), normpath(Sys.BINDIR, "..", "lib")) ||
    occursin(r"/compiled/v\d", path) || occursin(PART_OF_LIBC, path)

"Spends the worker if the user's own code can call into any other library."
function check_libraries()
    is_mentioned(FOREIGN_CALL) || return
    others = filter!(!is_known_library, Base.Libc.Libdl.dllist())
    isempty(others) || spend("the package or its tests call C, and the state of $(basename(others[1])) cannot be restored")
end

blas_threads() = @ccall "libblastrampoline".lbt_get_num_threads()::Cint
set_blas_threads(count::Cint) = @ccall "libblastrampoline".lbt_set_num_threads(count::Cint)::Cvoid
