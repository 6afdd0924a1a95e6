# Reads three CMake lists: the parent's, the parent's with what the commit changes for its tests, and the agent's.
# Prints the agent's with those changes. It goes by commands and their arguments, since a merge of lines must
# give up one side where both add to the end of the file, or to one list of sources. Any further lists are hidden ones,
# whose targets the agent's give way to as well.

function end_word() {
  if (word != "") arg[f, n[f] + 1, ++argc] = word
  word = ""
}

function end_command(   c, k) {
  c = ++n[f]
  raw[f, c] = pending; name[f, c] = tolower(called); args[f, c] = argc
  subject[f, c] = arg[f, c, arg[f, c, 1] ~ /^(NAME|TARGET)$/ ? 2 : 1]
  key[f, c] = name[f, c] " " subject[f, c]; text[f, c] = name[f, c]
  for (k = 1; k <= argc; k++) text[f, c] = text[f, c] " " arg[f, c, k]
  count[f, text[f, c]]++
  if (name[f, c] ~ /^(function|macro)$/) defined[tolower(subject[f, c])] = 1
  # Every endif reads alike, so it is known by its if.
  if (name[f, c] ~ /^(if|foreach|while|function|macro|block)$/) opened[f, ++level[f]] = text[f, c]
  if (name[f, c] ~ /^(else|end)/) opener[f, c] = opened[f, level[f]]
  if (name[f, c] ~ /^end(if|foreach|while|function|macro|block)$/) level[f]--
  pending = called = ""; argc = 0
}

# closer is what ends the quoted text, bracket or comment that is open.
function scan(line,   i, ch) {
  for (i = 1; i <= length(line); i += length(ch)) {
    ch = substr(line, i, 1)
    if (ch == "\\" && (closer == "" || closer == "\"")) ch = substr(line, i, 2)
    if (closer != "") {
      if (substr(line, i, length(closer)) == closer) { ch = closer; closer = "" }
      if (!comment) word = word ch
    } else if ((ch == "#" || ch == "[" && word == "") && match(substr(line, i), /^#?\[=*\[/)) {
      comment = ch == "#"; closer = ch = substr(line, i, RLENGTH)
      sub(/#/, "", closer); gsub(/\[/, "]", closer)
      if (!comment) word = ch
    } else if (ch == "#") {
      end_word(); ch = substr(line, i)
    } else if (depth == 0) {
      if (ch == "(") depth = 1
      else if (ch ~ /[A-Za-z0-9_]/) called = called ch
    } else if (ch ~ /^[() \t\r\n]$/) {
      end_word(); depth += (ch == "(") - (ch == ")")
      if (depth > 0 && ch ~ /[()]/) { word = ch; end_word() }
      if (depth == 0) { pending = pending ch; end_command(); continue }
    } else {
      word = word ch
      if (ch == "\"") { closer = ch; comment = 0 }
    }
    pending = pending ch
  }
}

function pair(g, i, j) { mate[g, i] = j; old[g, j] = 1 }
function likeness(g, i, j) { return key[1, i] != key[g, j] ? 0 : text[1, i] == text[g, j] && opener[1, i] == opener[g, j] ? 3 : 2 }

# Pairs the commands of the list g with the parent's.
function align(g,   from, a, b, i, j, w, best) {
  for (from = 1; from <= n[1] && likeness(g, from, from) == 3; from++) pair(g, from, from)
  a = n[1]; b = n[g]
  while (a >= from && b >= from && likeness(g, a, b) == 3) pair(g, a--, b--)
  for (i = a; i >= from; i--) for (j = b; j >= from; j--) {
    best[i, j] = best[i + 1, j] + 0 > best[i, j + 1] + 0 ? best[i + 1, j] + 0 : best[i, j + 1] + 0
    if ((w = likeness(g, i, j)) && w + best[i + 1, j + 1] > best[i, j]) best[i, j] = w + best[i + 1, j + 1]
  }
  for (i = j = from; i <= a && j <= b;) {
    if ((w = likeness(g, i, j)) && best[i, j] == w + best[i + 1, j + 1]) pair(g, i++, j++)
    else if (best[i + 1, j] + 0 >= best[i, j + 1] + 0) i++
    else j++
  }
}

function has(g, c, w,   k) {
  for (k = 1; k <= args[g, c]; k++) if (arg[g, c, k] "" == w) return 1
  return 0
}

# Returns a command that both have changed. Each argument that the commit adds follows the one that it follows there.
function both(base, theirs, ours,   k, w, anchor, after, out) {
  for (k = 1; k <= args[2, theirs]; k++) {
    if (has(3, ours, w = arg[2, theirs, k])) anchor = w
    else if (!has(1, base, w)) after[anchor] = after[anchor] " " w
  }
  for (k = 1; k <= args[3, ours]; k++) {
    if (!has(1, base, w = arg[3, ours, k]) || has(2, theirs, w)) out = out " " w after[w]
    after[w] = ""
  }
  return "\n" name[3, ours] "(" substr(out, 2) ")"
}

# Reports whether a command may be the project's own way to declare a test.
function declares_test(g, c) {
  return !(subject[g, c] in known) && (name[g, c] in defined || name[g, c] ~ /test/ && name[g, c] !~ /^(add_test|set_tests_properties|.*_(discover|add)_tests)$/)
}

# Reports whether a new command of the agent's is about a test or a target that the commit's replaces.
function gives_way(c) {
  if (name[3, c] ~ /^(add_test|set_tests_properties)$/) return subject[3, c] in tests
  if (name[3, c] == "add_subdirectory") return key[3, c] in added
  if (subject[3, c] in targets && (name[3, c] == "add_executable" || declares_test(3, c))) replaced[subject[3, c]] = 1
  return subject[3, c] in replaced
}

# Prints the new commands that come next, the agent's first.
function print_new() {
  for (; o <= n[3] && !old[3, o]; o++) if (!gives_way(o)) printf "%s", raw[3, o]
  for (; t <= n[2] && !old[2, t]; t++) if (lacking && !(name[2, t] == "add_library" && key[2, t] in own)) printf "\n%s\n", raw[2, t]
}

BEGIN {
  for (f = 1; f < ARGC; f++) {
    pending = called = word = closer = ""; n[f] = depth = argc = 0
    while ((getline line <ARGV[f]) > 0) scan(line "\n")
    close(ARGV[f])
  }
  align(2); align(3)
  for (b = 1; b <= n[1]; b++) known[subject[1, b]] = 1
  for (o = 1; o <= n[3]; o++) own[key[3, o]] = 1
  # The solution, for one, has all of the commit's already. A command that is yet to be moved does not count.
  for (b = 1; b <= n[1]; b++) if (!mate[2, b] && mate[3, b]) count[3, text[3, mate[3, b]]]--
  for (t = 1; t <= n[2]; t++) if (!old[2, t] && count[3, text[2, t]] < count[2, text[2, t]]) lacking = 1
  for (t = 1; t <= n[2]; t++) if (!old[2, t] && lacking && subject[2, t] != "") {
    added[key[2, t]] = 1
    if (name[2, t] == "add_test" || declares_test(2, t)) tests[subject[2, t]] = 1
    if (name[2, t] == "add_executable" || declares_test(2, t)) targets[subject[2, t]] = 1
  }
  for (f = 4; f < ARGC; f++) for (t = 1; t <= n[f]; t++) if (subject[f, t] != "") {
    if (name[f, t] == "add_test" || declares_test(f, t)) tests[subject[f, t]] = 1
    if (name[f, t] == "add_executable" || declares_test(f, t)) targets[subject[f, t]] = 1
  }
  o = t = 1
  for (b = 1; b <= n[1]; b++) {
    print_new()
    if (mate[2, b] && text[2, t] == text[1, b]) { if (mate[3, b]) printf "%s", raw[3, o] }
    else if (mate[2, b] && (!mate[3, b] || text[3, o] == text[1, b])) printf "\n%s\n", raw[2, t]
    else if (mate[2, b]) printf "%s", text[3, o] == text[2, t] ? raw[3, o] : both(b, t, o)
    if (mate[2, b]) t++
    if (mate[3, b]) o++
  }
  print_new()
  printf "%s", pending
}
