# Builds the CMake project in the folder $2, with the options after it, and has CTest write the report numbered $1.
top=$PWD report=$PWD/.trvs/report-$1.xml build=${TRVS_BUILD:-$HOME/.cache/build}/cmake-$1
cd "$2" && shift 2 && mkdir -p "$build" || exit
lists() { find . -name .git -prune -o \( -name CMakeLists.txt -o -name '*.cmake' \) -type f -print | sort; }
stand_in() { mkdir -p "${1%/*}" && case $1 in *.h | *.hh | *.hpp) ;; *) echo 'typedef int absent;' ;; esac >"$1" && echo "$1"; }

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

# Only CMake can tell a name that is made of variables. It reports one missing file for each target.
missing() {
  awk 'function flush() { if (file != "") print (file ~ /^\// ? "" : "./" dir) file; file = "" }
    /^CMake /{ flush() } /Cannot find source file:/{ getline; getline; sub(/^ +/, ""); file = $0 }
    match($0, /[^ ]*CMakeLists.txt:/){ dir = substr($0, RSTART, RLENGTH - 15) } END { flush() }' "$build/errors"
}
until cmake -S . -B "$build" -G 'Unix Makefiles' -DFETCHCONTENT_BASE_DIR="$build-deps" -DFETCHCONTENT_FULLY_DISCONNECTED=ON "$@" 2>"$build/errors"; do
  missing | while read -r file; do
    test -e "$file" || ! { echo "${file#"$top"}" | grep -qi test || grep -qsxF -e "${file##*/}" "$top/.trvs/added"; } || stand_in "$file"
  done | grep . >>"$build/absent" || { cat "$build/errors" >&2; exit 1; }
done
cd "$build" || exit
failed=0 jobs=$(getconf _NPROCESSORS_ONLN)
make -s -k -j "$jobs" || failed=1
# Some projects leave their tests out of the default target.
for target in $(ctest -N 2>&1 | sed -n 's|^Could not find executable \(.*/\)\{0,1\}||p' | sort -u); do
  make -s -k -j "$jobs" "$target"
done
ctest --output-on-failure --output-junit "$report" || failed=1
# What stood in for the agent's own tests cannot be linked.
test $failed = 0 || { test -s absent && ! grep -q '<failure' "$report"; }
