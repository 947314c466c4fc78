# Reads lists of `S SESSION...` and `FFOLDER` lines, and acts on the last when its input closes.
trap '' HUP INT TERM
sessions=
while IFS= read -r line; do
  case $line in
    S*) sessions=${line#S}; set -- ;;
    F*) set -- "$@" "${line#F}" ;;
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
}

for signal in ${sessions:+TERM KILL}; do
  find_members
  for member in $members; do kill -s $signal "$member"; done
  for leader in $sessions; do kill -s $signal -- "-$leader"; done
  [ $signal = TERM ] && sleep 1
done
for folder; do
  chmod -R u+rwX "$folder"
  rm -rf "$folder"
done
