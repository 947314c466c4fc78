set -eu
out=$(mktemp -d)
rustc --edition 2021 --crate-type lib --out-dir "$out" duration.rs
rustc --edition 2021 --extern duration="$out/libduration.rlib" --out-dir "$out" "$(dirname "$0")/check.rs"
# Code that exits as it is loaded has an exit code of 0 too.
said=$("$out/check") && [[ $said == *"Every check has run." ]]
