# The first program in a sandbox. It proves that the sandbox holds, then starts and signals workers on request, so that
# all of them share its processes and its loopback. Must work on bash 3.2.
# Comments are dropped and the lines joined into one before use.
folder=$1 scratch=$2 worker=$3; shift 3;
# A file that was open when skein started would be a way out.
for fd in /dev/fd/*; do fd=${fd##*/}; case $fd in [012]|*[!0-9]*) ;; *) eval "exec $fd>&-";; esac; done;
fail() { echo "$1" >&2; exit 1; };
{ : >"$folder/written"; } 2>/dev/null && fail "it let a forbidden file be written";
{ read -r _ <"$folder/hidden"; } 2>/dev/null && fail "it let a hidden file be read";
[ -w "$scratch" ] || fail "its temporary folder cannot be written";
# What is left of the arguments is the bridge to skein's proxy, which prints a line once it listens.
# It is started again after a signal, as from `pkill node`.
if [ $# -gt 0 ]; then
  read -r _ < <(while "$@" </dev/null; [ $? -gt 128 ]; do :; done) || fail "its proxy did not start";
fi;
exec 2>/dev/null;
# Without job control, what is started in the background would ignore SIGINT, and so would all its children.
set -m;
trap 'for job in $(jobs -p); do kill -- "-$job"; done' EXIT;
trap exit TERM HUP PIPE;
echo 0 ready;
while read -r verb id signal; do
  case $verb in
    start) { "$BASH" --norc -c "$worker" bash "$folder/$id" "$id" <"$folder/$id/wake" 4<"$folder/$id/jobs"; echo "$id gone"; } & ;;
    signal) kill -s "$signal" -- "$id";;
  esac;
done
