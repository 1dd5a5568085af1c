#!/bin/sh
# Usage: scripts/setup.sh PREFIX [ENVIRONMENT.yml | PACKAGE=VERSION]...
# Installs packages from conda-forge into PREFIX, with no root. A prefix that exists is added to.
# Those that an environment lists under "pip:" come from PyPI, without what they depend on.
set -euf
prefix=$1
shift
rattler=py-rattler==0.30.0

specs=
wheels=
for word; do
    case $word in
    *.yml)
        specs="$specs $(sed -n 's/^  - \(.*=.*\)/\1/p' "$word")"
        wheels="$wheels$(sed -n 's/^      -//p' "$word")"
        ;;
    *) specs="$specs $word" ;;
    esac
done
verb=create
if [ -d "$prefix/conda-meta" ]; then
    verb=install
fi
echo "Installing $* into $prefix" >&2

# conda-forge's Vulkan loader looks in etc/, but its drivers list themselves in share/.
finish() {
    if [ -d "$prefix/share/vulkan" ]; then
        mkdir -p "$prefix/etc"
        ln -sfn ../share/vulkan "$prefix/etc/vulkan"
    fi
    if [ -n "$wheels" ]; then
        "$prefix/bin/python" -m pip install --quiet --no-deps --root-user-action=ignore $wheels
    fi
    exit
}

for tool in micromamba mamba conda; do
    if command -v "$tool" >/dev/null; then
        # With --quiet, micromamba does not even say why it failed.
        log=$("$tool" "$verb" --yes --prefix "$prefix" \
            --override-channels --channel conda-forge $specs 2>&1) && finish
        echo "$log" >&2
        exit 1
    fi
done

python=${PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    echo "Set-up needs micromamba, mamba, conda, or Python 3.10 or later with pip." >&2
    exit 1
fi
# pip's isolated builds have no pip, so the wheel's asks for this library beforehand.
if ! "$python" -c 'import rattler' 2>/dev/null; then
    library=$(dirname "$prefix")/$(echo "$rattler" | tr -s = -)
    [ -d "$library" ] || "$python" -m pip install --quiet --target "$library" "$rattler"
    export PYTHONPATH="$library"
fi
"$python" "$(dirname "$0")/install_with_rattler.py" "$prefix" $specs
finish
