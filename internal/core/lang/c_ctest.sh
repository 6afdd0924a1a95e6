# Builds the CMake project in the folder $2, with the options after it, and has CTest write the report numbered $1.
top=$PWD report=$PWD/.trvs/report-$1.xml build=${TRVS_BUILD:-$HOME/.cache/build}/cmake-$1
cd "$2" && shift 2 && mkdir -p "$build" || exit
lists() { find . -name .git -prune -o \( -name CMakeLists.txt -o -name '*.cmake' \) -type f -print | sort; }
stand_in() { mkdir -p "${1%/*}" && case $1 in *.c | *.cc | *.cpp | *.cxx) echo 'typedef int absent;' ;; esac >"$1" && echo "$1"; }

# The agent's own tests are gone, and CMake refuses a list that names a missing file.
lists | while read -r list; do
  case $list in *.cmake) continue ;; esac
  sed 's/#.*//' "$list" | tr -s ' \t\r()"' '\n' | grep -E '^[A-Za-z0-9_/.-]+\.(c|cc|cpp|cxx)$' | grep -i test | while read -r file; do
    file=${list%/*}/$file
    test -e "$file" || grep -qxF "${PWD#"$top"}${file#.}" "$top/.trvs/unlisted" || stand_in "$file"
  done
done >"$build/absent"

# What an earlier build left may save time, but must not stand in for a setting or a program of this one.
sum=$(lists | tr '\n' '\0' | xargs -0 cat | cksum)
test "$sum" = "$(cat "$build/sum" 2>/dev/null)" || rm -f "$build/CMakeCache.txt"
echo "$sum" >"$build/sum"
find "$build" -name CMakeFiles -prune -o -type f -perm -u+x -exec rm -f {} +

# Only CMake can tell a name that is made of variables. It reports one missing file for each target, and wraps its messages.
missing() {
  awk 'function name(before, after,   file) {
      if (!match(text, before "[^ \"]+" after)) return
      file = substr(text, RSTART, RLENGTH); sub("^" before, "", file); sub(after "$", "", file)
      print (file ~ /^\// ? "" : "./" dir) file (text ~ /\(add_subdirectory\)/ ? "/CMakeLists.txt" : "")
    }
    function flush() {
      gsub(/ +/, " ", text)
      name("Cannot find source file: ", ""); name("could not find requested file: ", ""); name("given source \"", "\" which is not an existing")
      name("The source directory ", " does not contain"); name("File ", " does not exist"); name("file (COPY|INSTALL) cannot find \"", "\"")
      text = ""
    }
    /^CMake /{ flush() } { text = text " " $0 }
    match($0, /[^ ]*CMakeLists.txt:/){ dir = substr($0, RSTART, RLENGTH - 15) } END { flush() }' "$build/errors"
}
missing_targets() {
  tr -s ' \n' ' ' <"$build/errors" | grep -Eo '([Tt]arget "|TARGET .?|target to add properties to: )[A-Za-z0-9_.+-]+' | sed -E 's/.*[^A-Za-z0-9_.+-]//; s/[.]$//' |
    grep -i test | sort -u | while read -r target; do grep -qxF "$target" "$build/absent" || echo "$target"; done
}
configure() { cmake -S . -B "$build" -G 'Unix Makefiles' -DFETCHCONTENT_BASE_DIR="$build-deps" -DFETCHCONTENT_FULLY_DISCONNECTED=ON "$@" 2>"$build/errors"; }
export TRVS_TARGETS=
until configure "$@"; do
  missing | while read -r file; do
    test -e "$file" || ! { echo "${file#"$top"}" | grep -qi test || grep -qsxF -e "${file##*/}" "$top/.trvs/added"; } || stand_in "$file"
  done | grep . >>"$build/absent" && continue
  test -f "$top/.trvs/sources.cmake" && targets=$(missing_targets | grep .) || { cat "$build/errors" >&2; sed 's/^/Left out: /' "$build/absent" >&2; exit 1; }
  echo "$targets" >>"$build/absent"
  TRVS_TARGETS="$TRVS_TARGETS $targets"
  set -- "$@" -DCMAKE_PROJECT_INCLUDE="$top/.trvs/sources.cmake"
done

jobs=$(getconf _NPROCESSORS_ONLN)
make_all() { failed=0; (cd "$build" && make -s -k -j "$jobs") 2>"$build/errors" || failed=1; cat "$build/errors" >&2; }
new_sources() {
  find . \( -name '.?*' -o -name CMakeFiles -o -iname '*test*' \) -prune -o -type f -print | grep -E '\.(c|cc|cpp|cxx)$' | sed "s|^.|${PWD#"$top"}|" |
    grep -vxFf "$top/.trvs/sources" | while read -r file; do grep -Eq '(^|[ *])main *\(' "$top$file" || echo "$top$file"; done
}
make_all
if test -f "$top/.trvs/sources" && grep -Eqi 'undefined (reference|symbol)' "$build/errors" && TRVS_SOURCES=$(new_sources) && test -n "$TRVS_SOURCES"; then
  export TRVS_SOURCES
  configure "$@" -DCMAKE_PROJECT_INCLUDE="$top/.trvs/sources.cmake" && make_all
fi
# A program of the agent's, such as a benchmark, may include a header that is gone with its tests.
grep -Ei "fatal error: '?([^ ]*[/_])?tests?[/_.][^ ]* (No such file|file not found)" "$build/errors" >>"$build/absent"
cd "$build" || exit
# Some projects leave their tests out of the default target.
for target in $(ctest -N 2>&1 | sed -n 's|^Could not find executable \(.*/\)\{0,1\}||p' | sort -u); do
  make -s -k -j "$jobs" "$target"
done
ctest --output-on-failure --output-junit "$report" || failed=1
# What stood in for the agent's own tests cannot be linked.
test $failed = 0 || { test -s absent && ! grep -q '<failure' "$report"; }
