// The shell script of a k6 pod, which runs the pod's other programs in turn.
import { k6SlicesKey } from './inputs.ts';

/** In the pod's log. A time in milliseconds since 1970 follows `start`, from which faults are counted, and `end`. */
export const loadMarks = {
  start: 'petri: the load starts at ',
  end: 'petri: the load ends at ',
};

/** A pod gives itself this annotation once its interleaved load is ready. Its log can be read only a second later. */
export const loadReadyAnnotation = 'experiments.illm.io/load-ready';

/**
 * Unpacks the test's files, then runs k6 three times: to wait for the URL, to apply the load, and to judge the load.
 * k6 only logs an iteration that throws, and still exits 0, so the errors in its log are kept for the judgement.
 * The argument is the termination log, which Kubernetes puts in the pod's status and Argo in the step's message.
 */
export const runScript = String.raw`
termination=$1
cd "$(dirname "$0")/../work" && cp ../programs/*.* . || exit 1
work=$PWD
flush=200ms
run() { k6 run --quiet --no-color --no-usage-report --address= "$@"; }
fail() { printf '%s\n' "$2" | tee "$termination" >&2; exit "$1"; }
hubAuthority=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt
withHub() { SSL_CERT_FILE=$hubAuthority run --log-format=raw "$1" 2>hub.log; }

unpack() {
  mkdir -p test
  [ -f ../inputs/files ] || return 0
  while read -r key path; do
    mkdir -p "$(dirname "test/$path")"
    case $key in *.gz) gunzip -c ;; *) cat ;; esac <"../inputs/$key" >"test/$path" || fail 1 "$path could not be unpacked"
  done <../inputs/files
}

prepare() {
  rm -f export.json summary.json failure more
  entry=$(run --log-format=raw wait.js 2>wait.log) || fail 1 "$(sed -n 's/.*petri: //p' wait.log | sed 's/ :petri.*//' | grep . || tail -n 3 wait.log)"
  : >errors.log
  # Where the step names no address, a script's own fallback stands. So does a variable that the workflow has set.
  grep -rqE 'BASE_URL *(\|\||\?\?)' test || echo ' BASE_URL' >>variables
}

# The arguments are further flags for k6. Its log goes on to the pod's, and its samples into the timeline.
# k6 would wait for ever on a pipe that nothing reads. The reader gives way to k6, whose requests it would delay.
load() {
  set -- "$@" --env "URL=$(cat url)" --summary-export="$work/export.json"
  set -- "$@" --out csv=fileName=/dev/fd/3,timeFormat=unix_milli,saveInterval=$flush
  for name in $(cat variables); do env | grep -q "^$name=" || set -- "$@" --env "$name=$(cat origin)"; done
  {
    (
      cd "$(dirname "$entry")" && run "$@" "./$(basename "$entry")" 2>&1
      echo $? >"$work/code"
    ) | awk '{ print; fflush() } /^time="[^"]*" level=error / && !/ source=console$/ && errors++ < 200 { print >"errors.log" }' >&4
  } 3>&1 | { sh -c 'renice -n 10 -p $$ >/dev/null 2>&1; exec awk -f timeline.awk' >timeline.txt || cat >/dev/null; }
} 4>&1

judge() {
  run --log-format=raw judge.js 2>judge.log && [ -f failure ] || fail 1 "the load could not be judged: $(head -n 3 judge.log)"
}

loadTogether() {
  (withHub start.js || head -n 3 hub.log >unstarted; run release.js) &
  load --paused --no-setup --address=127.0.0.1:6565 $(cat segment)
  kill $! 2>/dev/null
  [ ! -f unstarted ] || fail 1 "$(cat unstarted)"
  [ -f start ] || { rm -f export.json; judge; fail 1 "$(cat failure)"; }
  tar -czf part.tgz start code errors.log timeline.txt $(ls export.json 2>/dev/null)
  withHub share.js || fail 1 "the runners could not share their figures: $(head -n 3 hub.log)"
  [ ! -f lost ] || fail 1 "$(cat lost)"
  [ -f part-2.base64 ] || exit 0
  for part in part-*.base64; do
    folder=$(basename "$part" .base64)
    mkdir "$folder" && base64 -d "$part" | tar -xzf - -C "$folder"
    # Argo may run a deleted pod again, whose load then has a start of its own.
    [ "$(cat start)" = "$(cat "$folder/start")" ] || fail 1 "runner $(echo "$folder" | cut -d - -f 2) was lost, and came back too late"
  done
}

# Samples are written out often, since a large batch would hold up the k6 whose slice comes next.
loadInTurns() {
  flush=10ms
  (
    SSL_CERT_FILE=$hubAuthority k6 run --quiet --no-color --no-usage-report --address= --log-format=raw meet.js &
    trap "kill $!; exit" TERM
    wait $! || echo 'the load could not be started with those of the other variants' >unstarted
    [ ! -f unstarted ] || run release.js
  ) &
  load --paused --no-setup --address=127.0.0.1:6565
  kill $! 2>/dev/null
  [ ! -f unstarted ] || fail 1 "$(cat unstarted)"
}

# The node's CPU time, that of this shell's children, the node's cores, and the pod's quota.
noteCpu() {
  head -n 1 /proc/stat
  times
  grep -c '^cpu[0-9]' /proc/stat
  cat /sys/fs/cgroup/cpu.max 2>/dev/null
}

search() {
  while :; do
    noteCpu >cpu-before; load; noteCpu >cpu-after
    judge
    run --log-format=raw capacity.js 2>judge.log || fail 1 "the search failed: $(head -n 3 judge.log)"
    [ -f more ] || return 0
    prepare
  done
}

unpack
prepare
if [ -f searching ]; then search
elif [ -f segment ]; then loadTogether; judge
elif [ -f ../inputs/${k6SlicesKey} ]; then loadInTurns; judge
else load; judge
fi
[ -s failure ] || exit 0
read -r code <code
[ "$code" != 0 ] || code=1
fail "$code" "$(cat failure)"
`;
