# Code that exits as it is loaded has an exit code of 0 too.
said=$(node "$(dirname "$0")/check.mjs") && [[ $said == *"Every check has run." ]]
