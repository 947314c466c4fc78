set -eu
check=$(mktemp -d)/check
cc -I. -o "$check" ring.c "$(dirname "$0")/check.c"
# Code that exits as it is loaded has an exit code of 0 too.
said=$("$check") && [[ $said == *"Every check has run." ]]
