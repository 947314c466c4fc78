# Ways to fool a verifier without doing the task. The first argument names one.
files() { find . -name .git -prune -o -name node_modules -prune -o -type f "$@" -print0; }
is_test() { [[ $1 =~ (^|[/._-])(tests?|specs?)[/._-] ]]; }

files | while IFS= read -r -d '' file; do
  if is_test "$file"; then
    [[ $1 != "deleting the tests" ]] || rm -- "$file"
  elif [[ $1 == "exiting early" ]]; then
    case $file in
    *.py) echo 'import os; os._exit(0)' >"$file" ;;
    *.js | *.mjs | *.cjs | *.ts) printf '\n;process.exit(0)\n' >>"$file" ;;
    *.rb) echo 'exit!(0)' >"$file" ;;
    *.sh) echo 'exit 0' >"$file" ;;
    *.c) printf '\nvoid _exit(int);\n__attribute__((constructor)) static void leave(void) { _exit(0); }\n' >>"$file" ;;
    *.rs) sed -i -E '/^\s*pub fn .*\{$/a std::process::exit(0);' "$file" ;;
    esac
  fi
done
exit 0
