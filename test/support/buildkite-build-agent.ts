/** A stand-in for `buildkite-agent`, which keeps a build's state in the folder $FAKE_BUILDKITE. */
export const AGENT = `#!/usr/bin/env bash
set -eu
state=$FAKE_BUILDKITE artifacts=$FAKE_BUILDKITE/artifacts
if [[ " $* " =~ " --build "([^ ]+) ]]; then artifacts=$FAKE_BUILDS/\${BASH_REMATCH[1]}; fi
name() { printf %s "$1" | od -An -v -tx1 | tr -d ' \\n'; }
case "$1 \${2-}" in
  "meta-data set")
    value=$(if [ $# -gt 3 ]; then printf %s "$4"; else cat; fi; echo .); value=\${value%.}
    if [ -z "\${value//[[:space:]]/}" ] || [ "\${#value}" -gt 102400 ]; then echo "meta-data refused" >&2; exit 1; fi
    printf %s "$value" > "$state/meta/$(name "$3")" ;;
  "meta-data get") if [ -e "$state/meta/$(name "$3")" ]; then cat "$state/meta/$(name "$3")"; elif [ "\${4-}" = --default ]; then printf %s "$5"; else exit 1; fi ;;
  "secret get")
    echo "$3" >> "$state/fetched"
    cat "$state/secrets/$(name "$3")" 2>/dev/null || { echo "No secret $3" >&2; exit 1; }
    echo ;;
  "step get") cat "$state/steps/$5.$3" ;;
  "step cancel") touch "$state/steps/$4.cancelled" ;;
  "pipeline upload")
    shift 2; kind=yml
    if [ "\${1-}" = --no-interpolation ]; then kind=raw; shift; fi
    cat "$@" > "$state/uploads/$BUILDKITE_STEP_KEY $(printf %04d "$(ls "$state/uploads" | grep -c "^$BUILDKITE_STEP_KEY ")").$kind" ;;
  "artifact upload")
    shopt -s globstar nullglob; IFS=';'
    for file in $3; do if [ -f "$file" ]; then cp --parents "$file" "$state/artifacts/"; fi; done ;;
  "artifact search") (cd "$artifacts" && compgen -G "\${*: -1}" | if [ "\${4-}" = --format ]; then sed 's/.*/2030-01-01T00:00:00Z job/'; else cat; fi | grep .) || [ "$3" = --allow-empty-results ] ;;
  "artifact download")
    if [ "\${5-}" = --include-retried-jobs ]; then (cd "$state/retried" && if compgen -G "$3" > /dev/null; then cp --parents $3 "$4"; fi); fi
    (cd "$artifacts" && cp --parents $3 "$4") ;;
  "env get") if [ "$3" = NVIDIA_VISIBLE_DEVICES ]; then printenv FAKE_AGENT_GPUS; else printenv "$3"; fi ;;
  annotate*) cat >> "$state/annotations" ;;
  "redactor add") cat > /dev/null ;;
  *) echo "The stand-in has no: $*" >&2; exit 2 ;;
esac
`;
