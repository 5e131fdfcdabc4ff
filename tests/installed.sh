#!/usr/bin/env bash
# Installs the last commit outside the checkout, from a wheel and from a git URL, and runs it from there.
# A subpackage or data file that pyproject.toml forgets is missing only in such an install.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv venv
git clone -q "$checkout" clone
venv/bin/pip wheel -q --no-deps -w wheels ./clone
rm -rf clone

for source in wheels/*.whl "git+file://$checkout"; do
  venv/bin/pip uninstall -qy alignpool 2>/dev/null
  venv/bin/pip install -q "$source"
  site=$(venv/bin/python -c "import alignpool; print(alignpool.__path__[0])")
  git -C "$checkout" ls-files src/alignpool driver golden hdl sim synth | sed 's|^src/alignpool/||' | while read -r file; do
    [ -e "$site/$file" ] || { echo "$file is missing from $source" >&2; exit 1; }
  done
  rm -rf demo.png ip firmware
  venv/bin/alignpool demo
  venv/bin/alignpool export -o ip
  venv/bin/python "$checkout/examples/amaranth_design.py"
  venv/bin/alignpool synth --core pool
  venv/bin/pip install -q "alignpool[tflite]"
  venv/bin/python "$checkout/examples/report_tflite.py" unet --save unet.tflite
  venv/bin/alignpool compile unet.tflite -o firmware
  cc -std=c99 -Wall -Werror -shared -fPIC -Iip/driver firmware/*.c ip/driver/*.c -o firmware.so
  test -s demo.png -a -s ip/alignpool.v -a -s ip/rtl/alignpool_ram.v -a -s ip/driver/alignpool_barrier.h
done
