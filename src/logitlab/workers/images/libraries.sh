#!/usr/bin/env bash
# Installs Python and the libraries into /opt/logitlab, on Debian or Ubuntu.
set -euo pipefail
cd "@FOLDER@"
umask 022

wanted() {
    cat python.txt requirements.txt constraints.txt
}

if [ "$(wanted)" != "$(cat /opt/logitlab/installed 2>/dev/null)" ]; then
    if ! python3 -c 'import ctypes, ensurepip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
        apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install -y libseccomp2 python3-venv
    fi
    rm -rf /opt/logitlab
    # uv fetches such a Python if the system lacks one.
    python3 -m venv /opt/installer
    /opt/installer/bin/pip install --no-cache-dir uv
    export UV_PYTHON_INSTALL_DIR=/opt/python UV_NO_CACHE=1
    /opt/installer/bin/uv venv --python "$(cat python.txt)" /opt/logitlab
    /opt/installer/bin/uv pip install --python /opt/logitlab \
        --requirement requirements.txt --constraint constraints.txt
    # jsonschema spends a second importing this optional checker, for a format no notebook uses.
    /opt/installer/bin/uv pip uninstall --quiet --python /opt/logitlab rfc3987-syntax
    rm -rf /opt/installer
    # The libraries' own tests are half of their code. A file that is not Python does no harm.
    /opt/logitlab/bin/python -W ignore -m compileall -qq -j 4 -x /tests/ /opt/logitlab/lib || true
    wanted >/opt/logitlab/installed
fi
