#!/usr/bin/env bash
# Installs the committed project into clean environments outside the checkout, with no extras, and uses it.
#   experiments/benchmarks/installs.sh wheel|git PYTHON
set -euo pipefail
project="$(git -C "$(dirname "$0")" rev-parse --show-toplevel)"
scratch="$(mktemp -d)"
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"
"$2" -m venv venv
git clone --quiet "$project" clone
case "$1" in
  wheel) venv/bin/pip wheel --quiet --no-deps ./clone && venv/bin/pip install --quiet neuroevo-*.whl ;;
  git) venv/bin/pip install --quiet "git+file://$project" ;;
esac
mv clone/experiments . && rm -rf clone
export PATH="$scratch/venv/bin:$PATH"
test -f venv/lib/python*/site-packages/neuroevo/py.typed

# Nothing can be written beside the code: for root, too, each __pycache__ is made a file.
find venv/lib/python*/site-packages/neuroevo -name __pycache__ -prune -exec rm -r {} \; -exec touch {} \;
chmod -R a-w venv
export XDG_CACHE_HOME="$scratch/cache"

neuroevo fit experiments/data/german_credit.csv --target creditability --out credit --set budget.work=1 >/dev/null
test -s credit/report.html
neuroevo predict credit experiments/data/german_credit.csv --explain --select compact | sed -n 1,2p
neuroevo export credit --format c --select compact --out credit.c
for name in co2 charity poles; do
  neuroevo run "experiments/$name.yaml" --out "$name" --set budget.work=0.3 --set workers=1 2>&1 | tail -n 1
done
{ neuroevo run experiments/cartpole.yaml 2>&1 || true; } | grep -F "pip install '.[control]'"
{ neuroevo export credit --format onnx --out credit.onnx 2>&1 || true; } | grep -F "pip install '.[onnx]'"
echo "$1 works on $(python --version)."
