# Keeps two lists, and acts on them when its input closes. `S SESSION...` replaces the first. `L`
# empties the second, to which `FFOLDER`, `RFILE` and `NNAMESPACE` add.
trap '' HUP INT TERM
sessions= namespaces= free=3
while IFS= read -r line; do
  case $line in
    S*) sessions=${line#S} ;;
    L) set --; namespaces= free=3 ;;
    # It is held open, since its number could otherwise become that of a stranger's.
    N*) eval "command exec $free<\"\${line#N}\""; namespaces="$namespaces $free" free=$((free + 1)) ;;
    *) set -- "$@" "$line" ;;
  esac
done

# Finds the members of the sessions, and adds each session that one of them has started.
find_members() {
  members=' ' more=yes
  while [ "$more" ]; do
    more=
    for file in /proc/[0-9]*/stat; do
      read -r stat < "$file" || continue
      set -- "${stat%% *}" ${stat##*) }
      [ "$2" = Z ] && continue
      case $members in *" $1 "*) continue ;; esac
      case "$sessions " in
        *" $5 "*) ;;
        *) case $members in *" $3 "*) sessions="$sessions $5" ;; *) continue ;; esac ;;
      esac
      members="$members$1 " more=yes
    done
  done
  for namespace in $namespaces; do
    for process in /proc/[0-9]*; do
      [ "$process/ns/user" -ef "/proc/$$/fd/$namespace" ] && members="$members${process#/proc/} "
    done
  done
}

# The second KILL is for a child that was forked during the first.
for signal in TERM KILL KILL; do
  [ "$sessions$namespaces" ] || break
  find_members
  for member in $members; do kill -s $signal "$member"; done
  for leader in $sessions; do kill -s $signal -- "-$leader"; done
  [ $signal = TERM ] && sleep 1
done
for line; do
  case $line in F*) chmod -R u+rwX "${line#F}" ;; esac
  rm -rf "${line#?}"
done
