# Code that exits as it is loaded has an exit code of 0 too.
said=$(PYTHONPATH=. python3 -B "$(dirname "$0")/check.py") && [[ $said == *"Every check has run." ]]
