# Prints a Rust file with the agent's own modules of tests switched off, since the files and helpers that they use may be
# gone. Its other items for tests may then be unused, which is no fault, and get a mark. The variable file is its path less
# .rs or /mod.rs, and known names the list of the commit's own items. It fails if it changed nothing.
BEGIN { while ((getline line <known) > 0) theirs[line] = 1 }
{
  item = $0
  if (sub(/^[ \t]*#\[cfg\((all\()?test[,)][^]]*\]|^#\[test\]/, "", item)) forTests = 1
  while (sub(/^[ \t]*#\[[^]]*\]/, "", item));
  if (forTests && item !~ /^[ \t\r]*(\/\/|$)/) {
    forTests = 0
    sub(/^[ \t]*(pub(\([a-z]+\))? )?(async )?/, "", item)
    if (match(item, /^(mod|fn|use|const|static|struct|enum|type|trait|impl) [A-Za-z0-9_]+/) && !((file " " substr(item, 1, RLENGTH)) in theirs)) {
      $0 = (item ~ /^mod/ ? "#[cfg(any())] " : "#[allow(unused)] /* own */ ") $0
      changed = 1
    }
  }
  print
}
END { exit !changed }
