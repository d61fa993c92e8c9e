# Sourced by the other scripts. Enters the checkout and its virtual environment, which it makes
# first if need be. DAFAST_VENV names another directory for it, and PYTHON another interpreter.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
"${PYTHON:-python3}" -m venv "${DAFAST_VENV:=.venv}"
source "$DAFAST_VENV/bin/activate"
export PIP_DISABLE_PIP_VERSION_CHECK=1
