# Sourced by the other scripts. Enters the checkout and its virtual environment, which it makes
# first if need be. DAFAST_VENV names another directory for it, and PYTHON another interpreter.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
"${PYTHON:-python3}" -m venv "${DAFAST_VENV:=.venv}"
source "$DAFAST_VENV/bin/activate"
export PIP_DISABLE_PIP_VERSION_CHECK=1

# install_dafast PIP_TARGET: as pip install, but the build tools and the build directory stay in the
# environment, so that a later call compiles only what has changed.
install_dafast() {
  python -c "import tomllib
print(*tomllib.load(open('pyproject.toml', 'rb'))['build-system']['requires'], sep='\n')" |
    xargs pip install -q cmake ninja
  pip install --no-build-isolation --config-settings=build-dir="$VIRTUAL_ENV/build" "$1"
}
